"""`date`, as yyyymmdd with a question mark for each digit that was not said."""

import calendar
import re
from collections.abc import Sequence

from digitstream.grammar.builtins.base import RARE, BuiltIn, Parts, RefusalError
from digitstream.grammar.builtins.cardinals import BELOW_100, DIGIT, PAIR, UNIT, ZERO, scaled
from digitstream.grammar.expression import Marked, Weighted, Word, either, optional, series
from digitstream.grammar.numbers import (
    DIGIT_NAMES,
    ORDINALS,
    TEENS,
    UNITS,
    number_digits,
    ordinal_words,
)
from digitstream.grammar.sketch import Expression
from digitstream.grammar.spelling import Speller

_MONTHS = (
    "january february march april may june july august september october november december"
).split()
_CARDINALS = {ordinal: word for word, ordinal in ORDINALS.items()}
_A_LEAP_YEAR = 2000


def _part(name: str, *ways: Expression) -> Expression:
    return Marked(either(*ways), before=("part", name))


def _sentences() -> Expression:
    tens, small = Word(("twenty", "thirty")), series(optional(ZERO), UNIT)
    cardinal = _part("day", small, Word(TEENS), series(tens, optional(UNIT)))
    ordinal = _part(
        "day",
        series(optional(tens), Word([ORDINALS[word] for word in UNITS])),
        Word([ORDINALS[word] for word in [*TEENS, "twenty", "thirty"]]),
    )
    the_ordinal = series(optional("the"), ordinal)

    century = Word(("eighteen", "nineteen", "twenty"))
    year_in_digits = series(either("one nine", series("two", ZERO)), DIGIT, DIGIT)
    full_year = _part(
        "year",
        series(century, PAIR),
        scaled(century, "hundred", BELOW_100),
        scaled("two", "thousand", BELOW_100),
        Weighted(year_in_digits, RARE),
    )
    # "May nineteen sixty five" is a month of 1965 sooner than a day in '65.
    year = optional(optional("of"), either(full_year, Weighted(_part("year", PAIR), -0.1)))

    month = _part("month", Word(_MONTHS))
    all_in_digits = series(
        _part("month", small, series("one", either(ZERO, "one", "two"))),
        _part("day", small, series(Word(UNITS[:3]), DIGIT)),
        optional(_part("year", series(DIGIT, DIGIT), year_in_digits)),
    )
    return either(
        series(month, either(the_ordinal, cardinal), year),
        series(either(the_ordinal, cardinal), optional("of"), month, year),
        series(month, optional("of"), full_year),
        series(_part("month", small, Word(TEENS[:3])), cardinal, year),
        Weighted(all_in_digits, RARE),
    )


class Date(BuiltIn):
    """A date in numbers has its month first."""

    def sentences(self, speller: Speller) -> Expression:
        return _sentences()

    def value(self, words: Sequence[str], parts: Parts) -> str:
        year, month, day = (_digits(parts.get(name, ())) for name in ("year", "month", "day"))
        known_year = int(year or 0) + (_A_LEAP_YEAR if len(year) < 4 else 0)
        if day and not 1 <= int(day) <= calendar.monthrange(known_year, int(month))[1]:
            raise RefusalError("out_of_range")
        return f"{year:?>4}{month:0>2}{day.zfill(2) if day else '??'}"

    def keyed(self, keys: str) -> Sequence[str]:
        if not (date := re.fullmatch(r"(\d{4})(0[1-9]|1[0-2])(?!00)(\d\d)", keys)):
            return ()
        year = [DIGIT_NAMES[key] for key in date[1]]
        return [_MONTHS[int(date[2]) - 1], *ordinal_words(int(date[3])), *year]


def _digits(words: Sequence[str]) -> str:
    if words and words[0] in _MONTHS:
        return str(_MONTHS.index(words[0]) + 1)
    return number_digits([_CARDINALS.get(w, w) for w in words if w not in ("the", "of")])
