import os
import socket as sockets
import subprocess
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import httpx
import yaml
from websockets.exceptions import ConnectionClosed

from benchmarks.encoding import encode
from benchmarks.servers import serving
from tests.conftest import ROOT
from tests.support import PIN, eventually, open_socket, program, sample, say


def test_compose_publishes_only_on_loopback():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert [port.rsplit(":", 2)[0] for port in ports] == ["127.0.0.1"] * 2


def test_haproxy_shares_out_calls_and_survives_a_killed_replica(tmp_path):
    with ExitStack() as stack:
        replicas = [stack.enter_context(serving("--max-lag", "5")) for _ in range(2)]
        listed = "".join(
            f"    server r{n} {replica.address}\n" for n, replica in enumerate(replicas)
        )
        (tmp_path / "replicas.cfg").write_text(f"backend replicas\n{listed}")
        listener = stack.enter_context(sockets.create_server(("127.0.0.1", 0)))
        proxy = SimpleNamespace(address=f"127.0.0.1:{listener.getsockname()[1]}")
        process = subprocess.Popen(
            [
                program("haproxy"),
                "-f",
                ROOT / "deploy/haproxy.cfg",
                "-f",
                tmp_path / "replicas.cfg",
            ],
            env=os.environ | {"BIND": f"fd@{listener.fileno()}"},
            pass_fds=[listener.fileno()],
            stdout=stack.enter_context((tmp_path / "log").open("w")),
        )
        stack.callback(process.terminate)

        path = "/v1/stream?sample_rate=16000&key=s3cret"
        calls = [stack.enter_context(open_socket(proxy, path)) for _ in range(6)]
        assert [replica.get("/v1/stats")["open_streams"] for replica in replicas] == [3, 3]
        replicas[0].process.kill()
        replicas[0].process.wait()
        calls += [stack.enter_context(open_socket(proxy, path)) for _ in range(4)]
        answers = []
        for call in calls:
            with suppress(ConnectionClosed):
                answers.append(say(call, sample("pin"))["digits"])
        assert answers == [PIN] * 7

        reply = httpx.post(
            f"http://{proxy.address}/v1/recognize?key=s3cret",
            content=encode(sample("pin")),
            timeout=60,
        )
        assert reply.json()["digits"] == PIN
        eventually(lambda: "POST /v1/recognize 200" in (tmp_path / "log").read_text())
    assert "s3cret" not in (tmp_path / "log").read_text()
