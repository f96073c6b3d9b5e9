"""A speech-to-text service for Pipecat. It needs the extra `pipecat`."""

import asyncio
from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass, field
from typing import Any

from pipecat.frames.frames import (
    EndFrame,
    Frame,
    InputDTMFFrame,
    InterimTranscriptionFrame,
    StartFrame,
    TranscriptionFrame,
)
from pipecat.processors.frame_processor import FrameDirection
from pipecat.services.settings import STTSettings
from pipecat.services.stt_service import STTService
from pipecat.utils.time import time_now_iso8601
from pipecat.utils.types import NOT_GIVEN

from digitstream.events import Error, Final, Partial, SpeechStarted
from digitstream_client.connection import DEFAULT_URL, ServiceError
from digitstream_client.lasting import PATIENCE_SECONDS, LastingStream

_LAST_FINAL_SECONDS = 5.0
_FINAL_DELAY_SECONDS = 1.5
"""Pipecat waits this long for a final after speech, which covers the default timeouts."""


@dataclass
class DigitstreamSTTSettings(STTSettings):
    """The other recognition options go in `extra`."""

    grammar: Any = field(default_factory=lambda: NOT_GIVEN)


class DigitstreamSTTService(STTService):
    """The `result` of each transcription frame is the `Partial` or the `Final`, with its `value`.

    A final that is no match has empty text. The event `on_speech_started` is for barge-in.
    """

    Settings = DigitstreamSTTSettings

    def __init__(
        self,
        *,
        url: str = DEFAULT_URL,
        api_key: str | None = None,
        grammar: str | list[str] | None = None,
        options: Mapping[str, object] | None = None,
        patience_seconds: float = PATIENCE_SECONDS,
        **pipecat_arguments: Any,
    ) -> None:
        """`options` are the other recognition options."""
        settings = self.Settings(
            model=None, language=None, grammar=grammar, extra={**(options or {})}
        )
        if given := pipecat_arguments.pop("settings", None):
            settings.apply_update(given)
        pipecat_arguments.setdefault("ttfs_p99_latency", _FINAL_DELAY_SECONDS)
        super().__init__(settings=settings, **pipecat_arguments)
        self._url, self._api_key, self._patience = url, api_key, patience_seconds
        self._stream: LastingStream | None = None
        self._listening: asyncio.Task[None] | None = None
        self._register_event_handler("on_speech_started")

    async def configure(self, **options: object) -> None:
        """Change options, such as `grammar`, as an `STTUpdateSettingsFrame` does."""
        await self._update_settings(self.Settings.from_mapping(options))

    async def start_timer(self) -> None:
        """Count `no_input_timeout` from now, as when a prompt has ended."""
        if self._stream:
            self._stream.start_timer()

    async def start(self, frame: StartFrame) -> None:
        await super().start(frame)
        # With no grammar given, the server's default stands.
        options = {name: v for name, v in _options(self._settings).items() if v is not None}
        self._stream = LastingStream(
            self._url, self._api_key, self.sample_rate, options, self._patience
        )
        self._listening = self.create_task(self._listen(self._stream))

    async def stop(self, frame: EndFrame) -> None:
        if self._stream and self._listening:
            self._stream.end()
            await asyncio.wait([self._listening], timeout=_LAST_FINAL_SECONDS)
        await super().stop(frame)

    async def cleanup(self) -> None:
        if self._listening:
            await self.cancel_task(self._listening)
        await super().cleanup()

    async def run_stt(self, audio: bytes) -> AsyncGenerator[Frame | None, None]:
        if self._stream:
            self._stream.send(audio)
        yield None

    async def process_frame(self, frame: Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        if isinstance(frame, InputDTMFFrame) and self._stream and not self.is_muted:
            self._stream.key(frame.button.value)

    async def _update_settings(self, delta: Any) -> dict[str, Any]:
        """Even with no change, since asking again restarts the no-input timer."""
        if self._stream:
            self._stream.configure(**_options(delta))
        return await super()._update_settings(delta)

    async def _listen(self, stream: LastingStream) -> None:
        try:
            async for event in stream.events():
                await self._pass_on(event)
        except ServiceError as error:
            await self.push_error(f"{error.code}: {error}", error, force_treat_as_permanent=True)

    async def _pass_on(self, event: SpeechStarted | Partial | Final | Error) -> None:
        user, now = self._user_id, time_now_iso8601()
        match event:
            case SpeechStarted():
                await self._call_event_handler("on_speech_started")
            case Partial(text=text):
                await self.push_frame(InterimTranscriptionFrame(text, user, now, result=event))
            case Final(text=text):
                await self.push_frame(TranscriptionFrame(text, user, now, None, event, True))
            case Error(code=code, message=message):
                await self.push_error(f"{code}: {message}")


def _options(settings: STTSettings) -> dict[str, object]:
    given = settings.given_fields()
    return {name: value for name, value in given.items() if name not in ("model", "language")}
