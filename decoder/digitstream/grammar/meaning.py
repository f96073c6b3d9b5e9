"""What a grammar makes of some words: a value, or the cause of its refusal."""

from collections.abc import Hashable
from dataclasses import dataclass

from digitstream.events import Cause, Value


@dataclass(frozen=True, slots=True)
class Meaning:
    text: str
    """The words of the answer, without those that wrap it."""
    digits: str
    value: Value = None
    tags: tuple[str, ...] = ()
    cause: Cause | None = None
    """Why the grammar refuses the words. Then there is no value."""
    gist: Hashable = None
    """Equal for readings that mean the same, however they are worded. Refusals have none."""
