"""A stream that outlasts its connection, for the length of a phone call."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import replace

from digitstream.events import (
    Configured,
    Error,
    Event,
    Final,
    Message,
    Partial,
    SpeechStarted,
    Summary,
    Word,
    as_json,
)
from digitstream_client.connection import Connection, ServiceError, connect
from digitstream_client.journal import Journal

PATIENCE_SECONDS = 30.0
"""For how long to keep trying to reach a server."""

_PASSING_ERRORS = {"unreachable", "lost", "http", "overloaded", "shutting_down", "idle"}
_SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.05, 2.0


class LastingStream:
    """Takes 16-bit audio. After a lost connection it sends again whatever has had no final.

    So a server that restarts in mid-number costs a delay, and no digit. Sending never waits.
    """

    def __init__(
        self,
        url: str,
        api_key: str | None,
        sample_rate: int,
        options: dict[str, object],
        patience_seconds: float,
    ) -> None:
        self._url, self._api_key, self._patience = url, api_key, patience_seconds
        self._journal = Journal({**options, "sample_rate": sample_rate}, sample_rate)
        self._connection: Connection | None = None
        self._ending = self._in_speech = False
        self._utterance = 0
        self._waited = 0.0
        """Between tries to connect, since the last final."""
        self._offset = self._answered = 0.0
        """Where the present connection's audio starts, and where its last final's ended."""

    def send(self, message: bytes | str) -> None:
        self._journal.add(message)
        self._forward(message)

    def configure(self, **changes: object) -> None:
        self._forward(self._journal.add_changes(changes))

    def key(self, key: str) -> None:
        self.send(as_json({"type": "key", "key": key}))

    def start_timer(self) -> None:
        self.send('{"type":"start_timer"}')

    def finalize(self) -> None:
        self.send('{"type":"finalize"}')

    def end(self) -> None:
        """`events` stops after the last final."""
        self._ending = True
        self._forward('{"type":"end"}')

    async def events(self) -> AsyncIterator[Event | Error]:
        """An `Error` is a refused message. `ServiceError` is raised if the stream cannot go on."""
        while True:
            try:
                options = self._journal.options
                async with connect(self._url, api_key=self._api_key, **options) as connection:
                    async for event in self._resume(connection):
                        yield event
                    return
            except ServiceError as error:
                self._connection = None
                if error.code not in _PASSING_ERRORS or self._waited >= self._patience:
                    raise
            pause = min(max(self._waited, _SHORTEST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
            self._waited += pause
            await asyncio.sleep(pause)

    def _forward(self, message: bytes | str) -> None:
        if self._connection:
            self._connection.send_nowait(message)

    async def _resume(self, connection: Connection) -> AsyncIterator[Event | Error]:
        self._connection = connection
        self._offset = self._answered = self._journal.start_seconds
        for sent in self._journal.replay():
            self._forward(sent)
        if self._ending:
            self.end()
        was_cut_off = False
        while True:
            message = await connection.receive()
            if isinstance(message, Summary) and self._ending and not was_cut_off:
                return
            if isinstance(message, Final) and message.status == "incomplete":
                was_cut_off = True  # The server is stopping, and the next will hear it whole.
            elif news := self._follow(message):
                yield news

    def _follow(self, message: Message) -> Event | Error | None:
        """The message as one unbroken connection would have given it, if at all."""
        match message:
            case Configured():
                self._journal.settle_changes(accepted=True)
            case Error(code=code) if code not in _PASSING_ERRORS:
                self._journal.settle_changes(accepted=False)
                return message
            case SpeechStarted(start=start) if not self._in_speech:
                self._in_speech = True
                return replace(message, utterance=self._utterance, start=self._offset + start)
            case Partial(time=time):
                return replace(message, utterance=self._utterance, time=self._offset + time)
            case Final():
                return self._conclude(message)
        return None

    def _conclude(self, final: Final) -> Final | None:
        self._waited = 0.0
        self._answered += final.timing.audio_seconds
        self._journal.forget_until(self._answered)
        self._in_speech = False
        if final.status == "no_input" and final.reason != "endpoint":
            return None  # Only a timeout is news.
        self._utterance += 1
        return replace(
            final,
            utterance=self._utterance - 1,
            words=self._shifted(final.words),
            alternatives=[replace(a, words=self._shifted(a.words)) for a in final.alternatives],
        )

    def _shifted(self, words: list[Word]) -> list[Word]:
        return [replace(w, start=self._offset + w.start, end=self._offset + w.end) for w in words]
