"""The service's own websocket dialect, at `/v1/stream`."""

from digitstream.errors import DigitstreamError
from digitstream.events import Configured, Event, Ready, Summary, as_json
from digitstream_server.errors import MessageError, error_message
from digitstream_server.session import Session

_TYPES = ("configure", "finalize", "cancel", "end")


class NativeSession(Session):
    def greeting(self) -> list[str]:
        return [as_json(Ready(model=self.model_name, sample_rate=self.stream.sample_rate))]

    def control(self, message: dict[str, object], queued: float) -> tuple[list[Event], list[str]]:
        kind, fields = message.get("type"), {k: v for k, v in message.items() if k != "type"}
        if kind not in _TYPES:
            raise MessageError(f"unknown type {kind!r:.60}; the types are {', '.join(_TYPES)}")
        if kind == "configure":
            self.configure(fields)
            return [], [as_json(Configured(grammar=self.stream.grammar))]
        if fields:
            raise MessageError(f"{kind} takes no {next(iter(fields))!r:.60}")
        if kind == "end":
            return self.end(queued)
        if kind == "cancel":
            self.stream.cancel()
            return [], []
        events = self.stream.finalize(queued)
        return events, self.replies(events)

    def replies(self, events: list[Event]) -> list[str]:
        return [as_json(event) for event in events]

    def end(self, queued: float) -> tuple[list[Event], list[str]]:
        events = self.stream.finish(queued)
        self.finished = True
        return events, [*self.replies(events), as_json(Summary(timing=self.stream.timing))]

    @staticmethod
    def complaint(error: DigitstreamError) -> list[str]:
        return [as_json(error_message(error))]
