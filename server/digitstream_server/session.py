"""The logic of one live connection, with no I/O: messages in, messages out."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from pydantic_core import from_json

from digitstream.errors import DigitstreamError, LimitError
from digitstream.events import Event
from digitstream.options import StreamOptions
from digitstream.recognizer import Recognizer
from digitstream_server import client_options
from digitstream_server.errors import MessageError

_MAX_TEXT_CHARACTERS = 1_000_000


class Session(ABC):
    """A dialect says how control messages are read and how events are written."""

    answers_every_chunk = False

    def __init__(self, recognizer: Recognizer, options: StreamOptions) -> None:
        self.stream = recognizer.stream(**dict(options))
        self.model_name = recognizer.model.header.name
        self.finished = False

    def greeting(self) -> list[str]:
        return []

    def resume(self, silent_seconds: float, audio: bytes) -> None:  # noqa: B027
        """`audio` has come this long after the last, in a dialect that answers every chunk."""

    @abstractmethod
    def control(self, message: dict[str, object], queued: float) -> tuple[list[Event], list[str]]:
        """Act on a text message. Returns the events that it caused, and the replies."""

    @abstractmethod
    def replies(self, events: list[Event]) -> list[str]:
        """What to send for the events of one audio message."""

    @abstractmethod
    def end(self, queued: float) -> tuple[list[Event], list[str]]:
        """Answer for the audio so far, and finish."""

    @staticmethod
    @abstractmethod
    def complaint(error: DigitstreamError) -> list[str]:
        """How to report a bad text message and carry on; none if the dialect cannot."""

    def configure(self, changes: Mapping[str, object]) -> None:
        self.stream.configure(**dict(client_options.apply(self.stream.options, changes)))


def parse_control(text: str) -> dict[str, object]:
    if len(text) > _MAX_TEXT_CHARACTERS:
        raise LimitError(f"a text message has at most {_MAX_TEXT_CHARACTERS:,} characters")
    try:
        message = from_json(text)
    except ValueError as error:
        raise MessageError(f"text messages must be JSON, and audio binary: {error}") from None
    if not isinstance(message, dict):
        raise MessageError("a text message must be a JSON object")
    return message
