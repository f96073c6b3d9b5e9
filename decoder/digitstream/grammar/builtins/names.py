"""From a name such as `digits?length=4` to a built-in."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import parse_qsl

from digitstream.errors import GrammarError
from digitstream.grammar.builtins.alphanumeric import Alphanumeric
from digitstream.grammar.builtins.amounts import Currency, Number
from digitstream.grammar.builtins.base import BuiltIn, Parameters, has_switch
from digitstream.grammar.builtins.boolean import Boolean
from digitstream.grammar.builtins.dates import Date
from digitstream.grammar.builtins.digit_strings import Digits, Numbers, Phone
from digitstream.grammar.builtins.times import Time
from digitstream.grammar.expression import NOTHING, Choice, Marked, Repeat, Word
from digitstream.grammar.sketch import Expression
from digitstream.grammar.spelling import Speller

BUILT_INS: dict[str, type[BuiltIn]] = {
    "digits": Digits,
    "numbers": Numbers,
    "phone": Phone,
    "boolean": Boolean,
    "number": Number,
    "currency": Currency,
    "date": Date,
    "time": Time,
    "alphanumeric": Alphanumeric,
}
NAMES = (*BUILT_INS, "loop")

_NAME = re.compile(r"(builtin:(?:grammar/|dtmf/)?)?([\w./\\:-]+)(?:\?([^|\n]*))?", re.IGNORECASE)


class Name(NamedTuple):
    kind: str
    query: str
    explicit: bool
    """Whether a prefix or a parameter shows that this is no phrase."""

    @classmethod
    def of(cls, text: str) -> "Name | None":
        """`None` unless the text has the form of a name."""
        if not (match := _NAME.fullmatch(text)):
            return None
        return cls(match[2].lower(), match[3] or "", bool(match[1]) or "=" in (match[3] or ""))

    def sentences(self, speller: Speller) -> Expression:
        if self.kind not in NAMES:
            raise GrammarError(
                f"unknown grammar {self.kind!r:.60}; give one of {', '.join(NAMES)},"
                " phrases between | signs, or the text of a JSGF grammar"
            )
        if self.kind == "loop":
            return _loop(self._parameters(("words", "unknown")), speller)
        speller.budget.spend(2_000)
        built_in = BUILT_INS[self.kind](self._parameters(BUILT_INS[self.kind].PARAMETERS))
        return Marked(built_in.sentences(speller), ("built_in", built_in), ("close", None))

    def _parameters(self, allowed: Sequence[str]) -> Parameters:
        pairs = parse_qsl(self.query.replace(";", "&"), keep_blank_values=True)
        parameters = {name.strip().lower(): value.strip().lower() for name, value in pairs}
        if unknown := parameters.keys() - allowed:
            raise GrammarError(
                f"{self.kind} has no parameter {min(unknown)!r:.60};"
                f" it takes {', '.join(allowed) or 'none'}"
            )
        if len(pairs) > len(parameters):
            raise GrammarError(f"a parameter of {self.kind} is given twice")
        return parameters


def _loop(parameters: Parameters, speller: Speller) -> Expression:
    skipping, can_say = has_switch(parameters, "unknown", "skip"), speller.vocabulary.pronunciations
    if "words" not in parameters:
        return Repeat(Word(speller.vocabulary.words))
    options: list[Expression] = []
    for word in map(speller.canonical, parameters["words"].replace(",", " ").split()):
        if can_say(word):
            options.append(Word((word,)))
        elif not skipping and (spoken := speller.phrase(word)) is not NOTHING:
            options.append(spoken)
    return Repeat(Choice(options))
