"""Moving bytes between a websocket and its session."""

import asyncio
from contextlib import suppress
from functools import partial
from time import perf_counter

from starlette.websockets import WebSocket, WebSocketDisconnect

from digitstream.errors import AudioError, DigitstreamError
from digitstream.events import Event, Final
from digitstream_server import client_options
from digitstream_server.errors import IdleError, OverloadedError, ShutdownError, close_code
from digitstream_server.ledger import LIVE
from digitstream_server.session import Session, parse_control
from digitstream_server.transport import SLICE_BYTES, TURN_SECONDS
from digitstream_server.worker import Worker

_CLOSE_REASON_BYTES = 123
_CHECK_SECONDS = 0.5


class Connection:
    def __init__(self, worker: Worker, websocket: WebSocket, dialect: type[Session]) -> None:
        self._worker, self._websocket, self._dialect = worker, websocket, dialect
        self._name = ""

    async def serve(self) -> None:
        offered = self._websocket.scope["subprotocols"]
        with suppress(WebSocketDisconnect):
            await self._websocket.accept("ws" if "ws" in offered else None)
            try:
                await self._converse(await self._open())
            except DigitstreamError as error:
                self._worker.ledger.errors.labels(error.code).inc()
                await self._send([], self._dialect.complaint(error))
                reason = f"{error.code}: {error}".encode(errors="replace")[:_CLOSE_REASON_BYTES]
                await self._websocket.close(close_code(error), reason.decode(errors="ignore"))
            else:
                await self._websocket.close()

    async def _open(self) -> Session:
        worker, fields = self._worker, client_options.gather(self._websocket.query_params)
        self._name = client_options.take_id(fields)
        options = client_options.apply(worker.stream_defaults, fields)
        session = await worker.with_grammar(partial(self._dialect, worker.recognizer, options))
        await self._send([], session.greeting())
        return session

    async def _converse(self, session: Session) -> None:
        """However the server ends a call, the caller first gets an answer for what was said."""
        idle_seconds = self._worker.settings.idle_seconds
        error: DigitstreamError
        try:
            async with asyncio.timeout(idle_seconds) as idle:
                return await self._pump(session, idle)
        except TimeoutError:
            error = IdleError(f"nothing was received for {idle_seconds:g} seconds")
        except asyncio.CancelledError:
            error = ShutdownError("the server is stopping")
        if session.stream.in_speech and not session.finished:
            await self._send(*session.end(0.0))
        raise error

    async def _pump(self, session: Session, idle: asyncio.Timeout) -> None:
        feed, queued_at = session.stream.feed, self._worker.lag.queued
        previous = next_check = perf_counter()

        def decode_at_once(audio: bytes) -> list[Event] | None:
            """This runs a hundred times a second for every stream. The loop below does the rest."""
            now = perf_counter()
            if now > next_check or len(audio) > SLICE_BYTES:
                return None
            try:
                return feed(audio, queued_at(now))
            except DigitstreamError:
                return None

        if not session.answers_every_chunk:
            self._websocket.state.shortcut.decode = decode_at_once
        while not session.finished:
            message = await self._websocket.receive()
            now, audio, events = perf_counter(), message.get("bytes"), message.get("events")
            if message["type"] == "websocket.disconnect":
                raise WebSocketDisconnect(message["code"])
            if now > next_check:
                next_check = now + _CHECK_SECONDS
                self._check(session, idle)
            if audio is not None:
                session.resume(now - previous - queued_at(now), audio)
                events = await self._feed_in_slices(session, audio)
                previous = perf_counter()
            if events is None:
                await self._control(session, message["text"], queued_at(now))
            else:
                await self._send(events, session.replies(events))

    def _check(self, session: Session, idle: asyncio.Timeout) -> None:
        settings = self._worker.settings
        if session.stream.backlog > settings.max_backlog:
            raise OverloadedError(f"the server fell {session.stream.backlog:.1f} seconds behind")
        deadline = asyncio.get_running_loop().time() + settings.idle_seconds
        if deadline - (idle.when() or 0) > settings.idle_seconds / 100:
            idle.reschedule(deadline + _CHECK_SECONDS)

    async def _feed_in_slices(self, session: Session, audio: bytes) -> list[Event]:
        """Other streams get a turn between slices."""
        events, turn_ends = [], perf_counter() + TURN_SECONDS
        for start in range(0, len(audio), SLICE_BYTES):
            if perf_counter() > turn_ends:
                await asyncio.sleep(0)
                turn_ends = perf_counter() + TURN_SECONDS
            piece = audio[start : start + SLICE_BYTES]
            events += session.stream.feed(piece, self._worker.lag.queued(perf_counter()))
        return events

    async def _control(self, session: Session, text: str, queued: float) -> None:
        try:
            action = partial(session.control, parse_control(text), queued)
            await self._send(*await self._worker.with_grammar(action))
        except DigitstreamError as error:
            if isinstance(error, AudioError) or not (complaint := session.complaint(error)):
                raise
            self._worker.ledger.errors.labels(error.code).inc()
            await self._send([], complaint)
        await asyncio.sleep(0)

    async def _send(self, events: list[Event], replies: list[str]) -> None:
        """Replies go first, and other calls' too, as callers are waiting and the log is not."""
        try:
            for reply in replies:
                await self._websocket.send_text(reply)
        finally:
            for event in events:
                if isinstance(event, Final):
                    record = partial(self._worker.ledger.record, LIVE, self._name, event)
                    asyncio.get_running_loop().call_soon(record)
