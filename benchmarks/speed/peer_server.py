"""PocketSphinx behind a plain FastAPI websocket handler, with as much of our protocol as a load
test needs. It sends no partials, which spares it work that our server does."""

from time import perf_counter

import uvicorn
from fastapi import FastAPI, WebSocket

from benchmarks.peer import PEER_RATE, Peer
from digitstream.events import Final, Ready, Summary, as_json
from digitstream.timing import Timing, TimingTotals

app = FastAPI()
MOST_STREAMS = 400

_idle: list[Peer] = []


@app.get("/healthz")
async def healthz() -> str:
    return "ok"


@app.websocket("/v1/stream")
async def stream(websocket: WebSocket) -> None:
    await websocket.accept()
    await websocket.send_text(as_json(Ready(model="tidigits", sample_rate=PEER_RATE)))
    peer, received, compute = _idle.pop() if _idle else Peer(), 0, 0.0
    peer.start()
    while (message := await websocket.receive())["type"] != "websocket.disconnect":
        if audio := message.get("bytes"):
            started = perf_counter()
            peer.feed(audio)
            received, compute = received + len(audio), compute + perf_counter() - started
        elif "finalize" in message["text"]:
            timing = Timing.of(received / 2 / PEER_RATE, compute, 0.0, 0.0, 0.0)
            await websocket.send_text(as_json(_final(peer.finish(), timing)))
            received, compute = 0, 0.0
            peer.start()
        else:
            await websocket.send_text(as_json(Summary(timing=TimingTotals().summary())))
    peer.finish()
    _idle.append(peer)


def _final(words: list[str], timing: Timing) -> Final:
    return Final(
        utterance=0,
        grammar="digits",
        status="match",
        reason="finalize",
        text=" ".join(words),
        digits="",
        tags=[],
        confidence=None,
        score=0.0,
        words=[],
        alternatives=[],
        timing=timing,
    )


if __name__ == "__main__":
    _idle += [Peer() for _ in range(MOST_STREAMS)]  # Loading models is not part of the race.
    uvicorn.run(app, port=0, ws="websockets-sansio", ws_per_message_deflate=False, access_log=False)
