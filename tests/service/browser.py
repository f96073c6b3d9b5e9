"""A real browser, and a real proxy that serves the page under a prefix."""

import os
import socket
import subprocess
from contextlib import contextmanager

from playwright.sync_api import expect

from tests.support import program

expect.set_options(timeout=60_000)

SPY_ON_MICROPHONE = """
    window.tracks = [];
    const open = navigator.mediaDevices?.getUserMedia.bind(navigator.mediaDevices);
    if (open) navigator.mediaDevices.getUserMedia = async (wanted) => {
      const media = await open(wanted);
      tracks.push(...media.getTracks());
      await window.permission;
      return media;
    };
"""
PROXY = """
defaults
    mode http
    timeout connect 60s
    timeout client 60s
    timeout server 60s
frontend site
    bind "${BIND}"
    http-request deny deny_status 404 unless { path_beg /speech/ }
    http-request deny deny_status 413 if { req.hdr_val(content-length) gt 150000 }
    http-request replace-path /speech(/.*) \\1
    default_backend service
backend service
    server one "${SERVER}"
"""


def launch_chromium(playwright, voice):
    """Its microphone plays `voice` over and over, and no other host can be reached."""
    flags = [
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={voice}",
        "--deny-permission-prompts",
        "--host-resolver-rules=MAP insecure.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    return playwright.chromium.launch(executable_path=program("chromium"), args=flags)


@contextmanager
def behind_proxy(server, folder):
    """Yields the address of the page. Uploads of over 150 kB get the proxy's own 413."""
    (folder / "haproxy.cfg").write_text(PROXY)
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        subprocess.Popen(
            [program("haproxy"), "-f", folder / "haproxy.cfg"],
            env=os.environ | {"BIND": f"fd@{listener.fileno()}", "SERVER": server.address},
            pass_fds=[listener.fileno()],
        ) as proxy,
    ):
        try:
            yield f"127.0.0.1:{listener.getsockname()[1]}/speech"
        finally:
            proxy.terminate()
