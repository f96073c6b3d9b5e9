"""Many faulty connections beside healthy ones, on loopback: `python -m benchmarks.soak`."""

import random
import socket
import struct
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import cyclopts

from benchmarks.raw_socket import STREAM, dial, frame, handshake
from benchmarks.servers import serving
from digitstream.cli.table import table
from digitstream.corpus import read_corpus
from digitstream.samples import MANIFEST, SAMPLES
from digitstream_client.load.plan import Plan
from digitstream_client.load.runner import LoadTest

_WAV = (SAMPLES / "pin.wav").read_bytes()
_TEXT = 0x81
_ROUNDS = 10

_MESSAGES: list[Callable[[random.Random], bytes]] = [
    lambda r: frame(_WAV[44 : r.randrange(44, len(_WAV))]),
    lambda r: frame(r.randbytes(r.randrange(5000))),
    lambda r: frame(b"OggS" + r.randbytes(100)),
    lambda r: frame(_WAV[: r.randrange(60)]),
    lambda r: frame(b"\0") * r.randrange(500),
    lambda r: frame(r.randbytes(20), _TEXT),
    lambda r: frame(
        r.choice([b'{"type":"end"}', b'{"type":"finalize"}', b'{"eof":1}', b"{"]), _TEXT
    ),
    lambda r: frame(b'{"type":"configure","grammar":"digits?length=%d"}' % r.randrange(30), _TEXT),
    lambda r: frame(b"", r.choice([0x02, 0x00, 0x88, 0x89, 0x83])),
    lambda r: b"\x82\xff" + r.randbytes(8),
    lambda r: r.randbytes(50),
]


def misbehave(address: str, seed: int) -> None:
    chance = random.Random(seed)
    if chance.random() < 0.15:
        kind = chance.choice(["audio/wav", "multipart/form-data; boundary=x"])
        body = chance.choice([_WAV, chance.randbytes(len(_WAV))])
        head = f"POST /v1/recognize HTTP/1.1\r\nHost: x\r\nContent-Type: {kind}\r\n"
        opening, rest = f"{head}Content-Length: {len(body)}\r\n\r\n".encode(), body
    else:
        opening = handshake(address, chance.choice([STREAM, STREAM, "/", "/v1/stream", "/absent"]))
        rest = b"".join(make(chance) for make in chance.choices(_MESSAGES, k=chance.randrange(5)))
    with suppress(OSError), dial(address) as client:
        client.settimeout(0.05)
        if chance.random() < 0.5:  # Closing then resets the connection, as a crash does.
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        for part in (opening, rest):
            client.sendall(
                part[: chance.randrange(len(part) + 1)] if chance.random() < 0.15 else part
            )
            with suppress(TimeoutError):
                client.recv(chance.choice([1, 4096]))


def main(*, connections: int = 10_000, healthy: int = 20) -> None:
    """Exits with an error if a healthy stream suffers, a slot leaks or the server logs a fault."""
    rows, faults, each = [], [], connections // _ROUNDS
    with serving() as server, ThreadPoolExecutor(8) as pool:
        test = LoadTest(Plan(server.address, None, read_corpus(MANIFEST), seconds=3))
        time.sleep(3)
        for number in range(_ROUNDS):
            work = pool.map(
                misbehave, [server.address] * each, range(number * each, (number + 1) * each)
            )
            result = test.run(healthy)
            list(work)
            time.sleep(0.5)
            stats, files = (
                server.get("/v1/stats"),
                len(list(Path(f"/proc/{server.process.pid}/fd").iterdir())),
            )
            held = stats["open_streams"] + stats["open_uploads"]
            faults += [f"round {number}"] * bool(held or result.wer or result.errors)
            memory = f"{server.resident_megabytes():.1f}"
            rows.append(
                (
                    (number + 1) * each,
                    result.words,
                    result.wer,
                    result.refusals,
                    result.final_lag_ms.p99,
                    held,
                    files,
                    memory,
                )
            )
        faults += [server.log[server.log.find("Traceback") :][:5000]] * ("Traceback" in server.log)
    headings = (
        "Faulty connections",
        "Healthy words",
        "WER",
        "Refused",
        "p99 lag, ms",
        "Slots held",
        "Open files",
        "MB",
    )
    print(table(headings, rows))
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    cyclopts.run(main)
