"""`digits`, `numbers` and `phone`."""

from collections.abc import Sequence

from digitstream.errors import GrammarError
from digitstream.grammar.builtins.base import (
    BuiltIn,
    Lengths,
    Parameters,
    Parts,
    RefusalError,
    has_switch,
)
from digitstream.grammar.builtins.counting import Counted, Step
from digitstream.grammar.expression import Repeat, Word, optional, series
from digitstream.grammar.numbers import (
    DIGIT_NAMES,
    DIGIT_WORDS,
    TEENS,
    TENS,
    UNITS,
    number_digits,
    passes_luhn,
)
from digitstream.grammar.sketch import Expression
from digitstream.grammar.spelling import Speller

_SHORTEST_PHONE, _LONGEST_PHONE = 3, 15


def _new_group(owed: int = 0) -> dict[str, Step]:
    """`owed` is for a digit after a scale, which turns out to have started a group of its own."""
    return {
        "zero": Step(("zero", "oh"), "between", owed + 1),
        "unit": Step(UNITS, "count", owed + 1),
        "teen": Step(TEENS, "count", owed + 2),
        "tens": Step(TENS, "tens", owed + 2),
        "double": Step(("double",), "repeat", owed + 2),
        "triple": Step(("triple",), "repeat", owed + 3),
    }


def _scales(hundred: int, thousand: int) -> dict[str, Step]:
    return {
        "hundred": Step(("hundred",), "hundred", hundred),
        "thousand": Step(("thousand",), "thousand", thousand),
    }


_REST = {"teen": Step(TEENS, "rest", 0), "tens": Step(TENS, "rest tens", 0)}
_AFTER_SCALE = _new_group() | _REST | {"and": Step(("and",), "and", 0)}
_GROUPS = {
    "between": _new_group(),
    "count": _new_group() | _scales(2, 3),
    "tens": _new_group() | _scales(2, 3) | {"unit": Step(UNITS, "count", 0)},
    "repeat": {"digit": Step([*DIGIT_WORDS], "between", 0)},
    "hundred": _AFTER_SCALE
    | {"unit": Step(UNITS, "hundred unit", 0), "thousand": _scales(2, 3)["thousand"]},
    "thousand": _AFTER_SCALE | {"unit": Step(UNITS, "thousand unit", 0)},
    "hundred unit": _new_group(owed=1) | _scales(3, 3),
    "thousand unit": _new_group(owed=1) | _scales(0, 4),
    "and": _REST | {"unit": Step(UNITS, "rest", 0)},
    "rest": _new_group() | _scales(4, 3),
    "rest tens": _new_group() | _scales(4, 3) | {"unit": Step(UNITS, "rest", 0)},
}
"""How many digits each word adds, as `number_digits` reads them."""


def _groups(lengths: Lengths) -> Expression:
    steps = {mode: list(own.values()) for mode, own in _GROUPS.items()}
    return Counted(steps, ("repeat", "and"), lengths)


class Digits(BuiltIn):
    PARAMETERS = (*Lengths.PARAMETERS, "checksum")

    def __init__(self, parameters: Parameters) -> None:
        self.lengths = Lengths(parameters)
        self.most_digits = self.lengths.longest
        self.one_answer = self.has_checksum = has_switch(parameters, "checksum", "luhn")

    def sentences(self, speller: Speller) -> Expression:
        self._digit_words = speller.vocabulary.digit_words
        if not self._digit_words:
            raise GrammarError("this model names no digit words; train it with --digits")
        return Repeat(Word([*self._digit_words]), self.lengths.shortest, self.lengths.longest)

    def value(self, words: Sequence[str], parts: Parts) -> str:
        return self._checked("".join([self._digit_words[word] for word in words]))

    def _checked(self, digits: str) -> str:
        self.lengths.check(digits)
        if self.has_checksum and not passes_luhn(digits):
            raise RefusalError("checksum")
        return digits


class Numbers(Digits):
    def sentences(self, speller: Speller) -> Expression:
        return _groups(self.lengths)

    def value(self, words: Sequence[str], parts: Parts) -> str:
        return self._checked(number_digits(words))


class Phone(BuiltIn):
    """An extension follows an "x" in the value, and a star on the keypad."""

    PARAMETERS = Lengths.PARAMETERS

    def __init__(self, parameters: Parameters) -> None:
        self.lengths = Lengths(parameters, _SHORTEST_PHONE)
        self.most_digits = self.lengths.longest

    def sentences(self, speller: Speller) -> Expression:
        number = series(optional("area code"), _groups(self.lengths))
        if self.lengths.longest:  # Otherwise no number would ever be complete.
            return number
        return series(number, optional("extension", _groups(Lengths({}))))

    def value(self, words: Sequence[str], parts: Parts) -> str:
        spoken = " ".join(words).removeprefix("area code").split("extension")
        number, *extension = (number_digits(part.split()) for part in spoken)
        self.lengths.check(number)
        if len(number) > max(self.lengths.longest or _LONGEST_PHONE, self.lengths.shortest):
            raise RefusalError("too_long")
        return "x".join([number, *extension])

    def keyed(self, keys: str) -> list[str]:
        return [(DIGIT_NAMES | {"*": "extension"}).get(key, key) for key in keys]
