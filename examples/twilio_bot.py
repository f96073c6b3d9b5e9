"""A payment line as a Pipecat bot, for Twilio's media streams: `python examples/twilio_bot.py`."""

import asyncio
import logging
import os
import wave
from pathlib import Path

import uvicorn
from fastapi import FastAPI, WebSocket
from pipecat.frames.frames import (
    EndFrame,
    Frame,
    InterruptionFrame,
    OutputAudioRawFrame,
    TranscriptionFrame,
)
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker, ProcessorUnusablePolicy
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor
from pipecat.runner.utils import parse_telephony_websocket
from pipecat.serializers.twilio import TwilioFrameSerializer
from pipecat.transports.websocket.fastapi import FastAPIWebsocketParams, FastAPIWebsocketTransport
from pipecat.workers.runner import WorkerRunner

from digitstream.events import Final, Value
from digitstream_client.connection import DEFAULT_URL
from digitstream_client.pipecat import DigitstreamSTTService

PROMPTS = Path(__file__).with_name("prompts")
RATE = 8000
TRIES = 3
PATIENCE_SECONDS = 5

app = FastAPI()
log = logging.getLogger("uvicorn")


class Dialogue(FrameProcessor):
    def __init__(self, stt: DigitstreamSTTService) -> None:
        super().__init__()
        self._stt = stt
        self._finals: asyncio.Queue[Final] = asyncio.Queue()

    async def process_frame(self, frame: Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        if isinstance(frame, TranscriptionFrame) and isinstance(frame.result, Final):
            self._finals.put_nowait(frame.result)
        else:
            await self.push_frame(frame, direction)

    async def run(self) -> None:
        await self.play("paid" if await self.take_payment() else "operator")

    async def take_payment(self) -> bool:
        if await self.ask("menu", "payment | operator") != "payment":
            return False
        if not (pin := await self.ask("pin", "digits?length=4")):
            return False
        while amount := await self.ask("amount", "currency"):
            confirmed = await self.ask("confirm", "boolean")
            if confirmed is None:
                break
            if confirmed:
                # Check the PIN and make the payment here.
                log.info("paid %s with a PIN that ends in %s", amount, str(pin)[-1])
                return True
        return False

    async def ask(self, prompt: str, grammar: str) -> Value:
        """The value of the caller's answer, or `None` if none of the tries gives one."""
        apology: list[str] = []
        for _ in range(TRIES):
            seconds = await self.play(*apology, prompt)
            await self._stt.configure(grammar=grammar, no_input_timeout=seconds + PATIENCE_SECONDS)
            final = await self._finals.get()
            await self.push_frame(InterruptionFrame())  # The answer may have come in mid-prompt.
            if final.status == "match":
                return final.value
            apology = ["no_input" if final.status == "no_input" else "no_match"]
        return None

    async def play(self, *prompts: str) -> float:
        """Queues the prompts, and returns their length in seconds."""
        audio = b""
        for prompt in prompts:
            with wave.open(str(PROMPTS / f"{prompt}.wav")) as file:
                audio += file.readframes(file.getnframes())
        await self.push_frame(OutputAudioRawFrame(audio, RATE, num_channels=1))
        return len(audio) / 2 / RATE


@app.websocket("/twilio")
async def answer_call(websocket: WebSocket) -> None:
    await websocket.accept()
    _, call = await parse_telephony_websocket(websocket)
    # Twilio hangs up when the stream closes and its TwiML has no more to do.
    serializer = TwilioFrameSerializer(
        call["stream_id"], params=TwilioFrameSerializer.InputParams(auto_hang_up=False)
    )
    transport = FastAPIWebsocketTransport(
        websocket,
        FastAPIWebsocketParams(
            audio_in_enabled=True, audio_out_enabled=True, serializer=serializer
        ),
    )
    stt = DigitstreamSTTService(
        url=os.environ.get("DIGITSTREAM_URL", DEFAULT_URL),
        api_key=os.environ.get("DIGITSTREAM_API_KEY"),
    )
    dialogue = Dialogue(stt)
    worker = PipelineWorker(
        Pipeline([transport.input(), stt, dialogue, transport.output()]),
        params=PipelineParams(audio_in_sample_rate=RATE, audio_out_sample_rate=RATE),
        processor_unusable_policy=ProcessorUnusablePolicy.END,
        enable_rtvi=False,
    )

    async def converse() -> None:
        await dialogue.run()
        await worker.queue_frame(EndFrame())

    talking: list[asyncio.Task[None]] = []
    worker.add_event_handler(
        "on_pipeline_started", lambda *_: talking.append(asyncio.create_task(converse()))
    )

    async def hang_up(*_: object) -> None:
        await worker.cancel()

    transport.add_event_handler("on_client_disconnected", hang_up)
    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    try:
        await runner.run()
    finally:
        for task in talking:
            task.cancel()


if __name__ == "__main__":
    uvicorn.run(app, port=int(os.environ.get("PORT", 8765)))
