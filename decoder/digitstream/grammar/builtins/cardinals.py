"""The ways to say a number, from which amounts, dates and times are put together."""

from digitstream.grammar.expression import Word, either, optional, series
from digitstream.grammar.numbers import DIGIT_WORDS, TEENS, TENS, UNITS
from digitstream.grammar.sketch import Expression

ZERO, UNIT, DIGIT = Word(("zero", "oh")), Word(UNITS), Word([*DIGIT_WORDS])
TWO_DIGITS = either(Word(TEENS), series(Word(TENS), optional(UNIT)))
BELOW_100 = either(UNIT, TWO_DIGITS)
PAIR = either(TWO_DIGITS, series(ZERO, UNIT))
"""Two digits that follow others: "oh five", "sixty two"."""


def scaled(count: Expression | str, scale: str, rest: Expression) -> Expression:
    return series(count, scale, optional(optional("and"), rest))


def _cardinal() -> Expression:
    count = lower = either(BELOW_100, scaled(UNIT, "hundred", BELOW_100))
    first_count = either(count, "a", scaled("a", "hundred", BELOW_100))
    ways = [count, scaled(either("a", TWO_DIGITS), "hundred", BELOW_100)]
    for scale in ("thousand", "million", "billion"):
        ways.append(scaled(first_count, scale, lower))
        lower = either(lower, scaled(count, scale, lower))
    return either("zero", *ways)


CARDINAL = _cardinal()
