"""`number` and `currency`."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from digitstream.errors import GrammarError
from digitstream.grammar.builtins.base import RARE, BuiltIn, Parameters, Parts, RefusalError
from digitstream.grammar.builtins.cardinals import (
    BELOW_100,
    CARDINAL,
    DIGIT,
    PAIR,
    TWO_DIGITS,
    ZERO,
)
from digitstream.grammar.expression import Repeat, Weighted, Word, either, optional, series
from digitstream.grammar.numbers import DIGIT_NAMES, SCALES, number_digits, number_words
from digitstream.grammar.sketch import Expression
from digitstream.grammar.spelling import Speller

_SIGNS = "minus", "negative"
_HALF = "and a half"
_LARGE = Word(("thousand", "million", "billion"))
_DECIMALS = series("point", either(Repeat(DIGIT), TWO_DIGITS), optional(_LARGE))
_IN_PAIRS = series(BELOW_100, PAIR)


class _Currency(NamedTuple):
    code: str
    major: tuple[str, ...]
    minor: tuple[str, ...]


_CURRENCIES = (
    _Currency("USD", ("dollars", "dollar", "bucks"), ("cents", "cent")),
    _Currency("EUR", ("euros", "euro"), ("cents", "cent")),
    _Currency("GBP", ("pounds", "pound"), ("pence", "penny")),
)


class _Amount(BuiltIn):
    PARAMETERS = ("min", "max")

    def __init__(self, parameters: Parameters) -> None:
        for name, text in parameters.items():
            if not re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]{1,15})?", text):
                raise GrammarError(f"{name} must be a number such as 12.5, not {text!r:.60}")
        self._least = Decimal(parameters.get("min", "-Infinity"))
        self._most = Decimal(parameters.get("max", "Infinity"))
        if self._least > self._most:
            raise GrammarError(f"min {self._least} is more than max {self._most}")

    def keyed(self, keys: str) -> Sequence[str]:
        """The star is the decimal point."""
        if not (entry := re.fullmatch(r"(\d{0,12})(?:\*(\d*))?", keys)):
            return ()
        decimals = [] if entry[2] is None else ["point", *(DIGIT_NAMES[key] for key in entry[2])]
        return [*number_words(int(entry[1] or 0)), *decimals]

    def _check(self, amount: Decimal) -> None:
        if not self._least <= amount <= self._most:
            raise RefusalError("out_of_range")


class Number(_Amount):
    def sentences(self, speller: Speller) -> Expression:
        whole = either(CARDINAL, _IN_PAIRS, Weighted(Repeat(DIGIT, least=2), RARE))
        unsigned = either(
            series(whole, optional(either(_DECIMALS, _HALF))), series(optional("oh"), _DECIMALS)
        )
        return series(optional(Word(_SIGNS)), unsigned)

    def value(self, words: Sequence[str], parts: Parts) -> str:
        negative = words[0] in _SIGNS
        amount = _decimal(words[negative:])
        amount = amount.copy_negate() if negative and amount else amount
        self._check(amount)
        return f"{amount:f}"


class Currency(_Amount):
    """The value starts with the currency's code only if the caller named one."""

    def sentences(self, speller: Speller) -> Expression:
        in_major_units = either(
            *(
                series(Word(major), optional(optional("and"), _change(optional(Word(minor)))))
                for _, major, minor in _CURRENCIES
            )
        )
        any_major = Word([word for currency in _CURRENCIES for word in currency.major])
        any_minor = Word([word for currency in _CURRENCIES for word in currency.minor])
        decimal = series(_DECIMALS, optional(any_major))
        return either(
            series(CARDINAL, optional(either(in_major_units, decimal))),
            series(either("a", _IN_PAIRS), in_major_units),
            series(either("a", "zero", BELOW_100), any_minor),
            _IN_PAIRS,
        )

    def value(self, words: Sequence[str], parts: Parts) -> str:
        code, units, change = _split_at_currency(words)
        if not code and (place := _start_of_last_pair(words)):
            units, change = words[:place], words[place:]
        amount = _decimal(units) + _decimal(change) / 100
        if (cents := 100 * amount) != int(cents):
            raise RefusalError("out_of_range")
        self._check(amount)
        return f"{code}{amount:.2f}"


def _change(name: Expression) -> Expression:
    return series(either("zero", BELOW_100, series(ZERO, DIGIT)), name)


def _split_at_currency(words: Sequence[str]) -> tuple[str, Sequence[str], Sequence[str]]:
    """The currency's code, and the words for its major and its minor units."""
    for code, major, minor in _CURRENCIES:
        for place, word in enumerate(words):
            if word in major:
                rest = [later for later in words[place + 1 :] if later not in ("and", *minor)]
                return code, words[:place], rest
    for code, _, minor in _CURRENCIES:
        if words[-1] in minor:
            return code, (), words[:-1]
    return "", words, ()


def _start_of_last_pair(words: Sequence[str]) -> int:
    """In a price such as "nine ninety nine". It is 0 if the words are a single number."""
    digits = number_digits(words)
    if len(digits) < 3 or not SCALES.keys().isdisjoint(words):
        return 0
    return len(number_words(int(digits[:-2])))


def _decimal(words: Sequence[str]) -> Decimal:
    whole, _, fraction = " ".join(words).replace(_HALF, "point five").partition("point")
    decimals = fraction.split()
    scale = SCALES[decimals.pop()] if decimals and decimals[-1] in SCALES else 1
    units = "1" if whole == "a" else number_digits(whole.split()) or "0"
    amount = Decimal(f"{units}.{number_digits(decimals)}")
    return amount if scale == 1 else (amount * scale).normalize()
