"""What the recogniser reports. Each class is also a JSON message, field for field."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pydantic_core import to_json

from digitstream.timing import Timing, TimingSummary

Status = Literal["match", "no_match", "no_input", "incomplete"]
Reason = Literal["endpoint", "finalize", "end", "max_length"]
Cause = Literal["too_short", "too_long", "checksum", "out_of_range", "not_in_grammar", "unsure"]
Value = str | bool | dict[str, Any] | list[Any] | None
"""What the caller meant."""


@dataclass(frozen=True, slots=True)
class Word:
    word: str
    start: float
    """Seconds from the start of the stream."""
    end: float
    confidence: float | None


@dataclass(frozen=True, slots=True)
class Alternative:
    text: str
    digits: str
    confidence: float | None
    score: float
    """Log likelihood relative to the best reading: 0 or less."""
    words: list[Word]
    value: Value = None
    """`None` only for a best guess that the grammar refuses."""
    tags: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True, kw_only=True)
class SpeechStarted:
    type: Literal["speech_started"] = "speech_started"
    utterance: int
    start: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Partial:
    type: Literal["partial"] = "partial"
    utterance: int
    text: str
    digits: str
    stable_words: int
    """How many words at the start of `text` can no longer change."""
    time: float
    """How many seconds of the stream had been received."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Final:
    type: Literal["final"] = "final"
    utterance: int
    grammar: str
    status: Status
    reason: Reason
    cause: Cause | None = None
    """Why the status is `no_match`."""
    input: Literal["speech", "keypad"] = "speech"
    text: str
    digits: str
    value: Value = None
    tags: list[str]
    confidence: float | None
    score: float
    """Log likelihood of the best path, penalties included."""
    words: list[Word]
    alternatives: list[Alternative]
    timing: Timing

    def incomplete(self) -> "Final":
        """For audio that may have lost speech: what was heard is shown, but is no answer."""
        return replace(
            self,
            status="incomplete",
            cause=None,
            text="",
            digits="",
            value=None,
            tags=[],
            alternatives=[],
        )


Event = SpeechStarted | Partial | Final


@dataclass(frozen=True, slots=True, kw_only=True)
class Ready:
    type: Literal["ready"] = "ready"
    model: str
    sample_rate: int | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Configured:
    type: Literal["configured"] = "configured"
    grammar: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Summary:
    type: Literal["summary"] = "summary"
    timing: TimingSummary


@dataclass(frozen=True, slots=True, kw_only=True)
class Error:
    type: Literal["error"] = "error"
    code: str
    message: str


Message = Event | Ready | Configured | Summary | Error
"""All that the server sends on a stream."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Transcript:
    """A whole file."""

    status: Status
    text: str
    digits: str
    value: Value = None
    utterances: list[Final]
    timing: TimingSummary


def as_json(message: object) -> str:
    return to_json(message).decode()
