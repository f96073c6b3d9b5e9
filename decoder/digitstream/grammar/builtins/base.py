"""What every built-in grammar offers."""

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

from digitstream.errors import GrammarError
from digitstream.events import Cause, Value
from digitstream.grammar.sketch import Expression
from digitstream.grammar.spelling import Speller

MAX_LENGTH = 100
RARE = -2.0
"""The log weight of a way of speaking that few callers use."""

Parameters = Mapping[str, str]
Parts = Mapping[str, Sequence[str]]


class RefusalError(Exception):
    """The words are a sentence of a built-in, but have no value that it allows."""

    def __init__(self, cause: Cause) -> None:
        self.cause = cause


class BuiltIn:
    """Its sentences include impossible values, so that these are refused, not bent to fit."""

    PARAMETERS: ClassVar[Sequence[str]] = ()
    one_answer = True
    """Whether a file holds a single answer, even though that could go on for ever."""
    brisk = False
    """Whether more words are unlikely to change an answer, so that nobody need wait for them."""
    has_checksum = False
    most_digits: int | None = None

    def __init__(self, parameters: Parameters) -> None:
        pass

    def sentences(self, speller: Speller) -> Expression:
        raise NotImplementedError

    def value(self, words: Sequence[str], parts: Parts) -> Value:
        """`parts` has the words that follow each `part` mark. Raises `RefusalError`."""
        raise NotImplementedError

    def keyed(self, keys: str) -> Sequence[str]:
        """The words that keys stand for, where that is not a digit for each."""
        return ()


class Lengths:
    PARAMETERS = ("length", "minlength", "maxlength")

    def __init__(self, parameters: Parameters, shortest: int = 1) -> None:
        given = {name: _length(name, parameters) for name in self.PARAMETERS if name in parameters}
        if "length" in given and len(given) > 1:
            raise GrammarError("give either length, or minlength and maxlength")
        self.longest = given.get("length", given.get("maxlength"))
        shortest = min(shortest, self.longest or shortest)
        self.shortest = given.get("length", given.get("minlength", shortest))
        if self.longest is not None and self.longest < self.shortest:
            raise GrammarError(f"minlength {self.shortest} is more than maxlength {self.longest}")

    def check(self, characters: str) -> None:
        if len(characters) < self.shortest:
            raise RefusalError("too_short")
        if len(characters) > (self.longest or len(characters)):
            raise RefusalError("too_long")


def _length(name: str, parameters: Parameters) -> int:
    text = parameters[name]
    if not re.fullmatch("[0-9]{1,3}", text) or not 1 <= int(text) <= MAX_LENGTH:
        raise GrammarError(f"{name} must be from 1 to {MAX_LENGTH}, not {text!r:.60}")
    return int(text)


def has_switch(parameters: Parameters, name: str, only: str) -> bool:
    """Whether a parameter that has one possible value is given."""
    if parameters.get(name, only) != only:
        raise GrammarError(f"{name} can only be {only}, not {parameters[name]!r:.60}")
    return name in parameters
