"""The page's main path in the stock Firefox, with speech from a virtual microphone."""

import json
import subprocess

import pytest
from websockets.sync.client import connect

from digitstream.samples import SAMPLES
from tests.service.test_clients import microphone  # noqa: F401
from tests.support import PHONE, PIN, eventually, joined, program

PREFERENCES = {
    "media.navigator.permission.disabled": True,
}


class Tab:
    """A few commands of WebDriver BiDi. Playwright drives only its own build of Firefox."""

    def __init__(self, socket):
        self._socket = socket
        self._send("session.new", capabilities={})
        self._context = self._send("browsingContext.getTree")["contexts"][0]["context"]

    def _send(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        reply = json.loads(self._socket.recv(60))
        assert reply["type"] == "success", reply
        return reply["result"]

    def _evaluate(self, selector, member=""):
        return self._send(
            "script.evaluate",
            expression=f"document.querySelector({json.dumps(selector)}){member}",
            target={"context": self._context},
            awaitPromise=False,
            userActivation=True,
        )["result"]

    def open(self, url):
        self._send("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def click(self, selector):
        self._evaluate(selector, ".click()")

    def text(self, selector):
        return self._evaluate(selector, "?.textContent").get("value", "")

    def choose_file(self, selector, path):
        element = {"sharedId": self._evaluate(selector)["sharedId"]}
        self._send("input.setFiles", context=self._context, element=element, files=[str(path)])


@pytest.fixture
def firefox(microphone, tmp_path):  # noqa: F811
    lines = [f"user_pref({json.dumps(k)}, {json.dumps(v)});" for k, v in PREFERENCES.items()]
    (tmp_path / "user.js").write_text("\n".join(lines))
    flags = "--headless", "--profile", tmp_path, "--remote-debugging-port", "0"
    announced = tmp_path / "WebDriverBiDiServer.json"
    with subprocess.Popen([program("firefox-esr"), *flags], env=microphone.env) as browser:
        try:
            port = json.loads(eventually(lambda: announced.exists() and announced.read_text()))
            with connect(f"ws://127.0.0.1:{port['ws_port']}/session", proxy=None) as socket:
                yield Tab(socket)
        finally:
            browser.terminate()


def test_speaking_playing_and_uploading(server, firefox, microphone):  # noqa: F811
    def wait_for(selector, text):
        eventually(lambda: firefox.text(selector).startswith(text))

    firefox.open(f"http://{server.address}/")
    firefox.click("#talk")
    wait_for("#status", "Listening")
    microphone.wait_for_recording()
    microphone.play(joined(0.5, "pin", 0.5))
    wait_for("#finals strong", PIN)
    firefox.click("#talk")
    wait_for("#talk", "Start listening")

    firefox.click("#sample")
    wait_for("#finals strong", PHONE)
    firefox.choose_file("#file", SAMPLES / "repeats.wav")
    wait_for("#finals strong", "770003")
    assert firefox.text("#problem") == ""
