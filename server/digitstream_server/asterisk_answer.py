"""The answer to a prompt, in the forms that a dialplan can read."""

from dataclasses import dataclass, field

from digitstream.events import Alternative, Final, Value, as_json

_FULL_SCORE = 1000
"""What Asterisk itself gives to keys."""


@dataclass(frozen=True)
class Answer:
    """Each field is a name for `SPEECH_ENGINE`, but `results`, which is for `SPEECH_TEXT`."""

    status: str
    value: str = ""
    text: str = ""
    cause: str = ""
    input: str = "speech"
    results: list[dict[str, object]] = field(default_factory=list)

    @classmethod
    def failed(cls, status: str, cause: str = "", input: str = "speech") -> "Answer":
        """With no result a dialplan would learn nothing, so the status stands in for a grammar."""
        result = {"text": "", "score": 0, "grammar": status, "best": 0}
        return cls(status, cause=cause, input=input, results=[result])

    @classmethod
    def of(cls, final: Final) -> "Answer":
        if final.status != "match":
            return cls.failed(final.status, final.cause or "", final.input)
        readings: list[Final | Alternative] = [final, *final.alternatives]
        results = [
            {
                "text": _as_text(reading.value),
                "score": _score(reading.confidence),
                "grammar": final.grammar,
                "best": rank,
            }
            for rank, reading in enumerate(readings)
        ]
        return cls("match", _as_text(final.value), final.text, "", final.input, results)


def _as_text(value: Value) -> str:
    return value if isinstance(value, str) else as_json(value)


def _score(confidence: float | None) -> int:
    return _FULL_SCORE if confidence is None else round(_FULL_SCORE * confidence)
