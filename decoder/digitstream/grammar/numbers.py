"""English digit strings as people say them: "double five", "eight hundred", "nineteen oh five"."""

from collections.abc import Sequence

from digitstream.errors import OptionError
from digitstream.words import canonical

UNITS = "one two three four five six seven eight nine".split()
TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split()
TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()

DIGIT_WORDS = {"zero": "0", "oh": "0"} | {word: str(n) for n, word in enumerate(UNITS, 1)}

NUMBERS_JSGF = f"""
<digit> = {" | ".join(DIGIT_WORDS)};
<count> = {" | ".join(UNITS + TEENS + TENS)};
<scaled> = <count> ((hundred | thousand | hundred thousand) [and <count>])+;
public <numbers> = (<digit> | <count> | <scaled> | (double | triple) <digit>)+;
"""

_VALUES = (
    {word: int(digit) for word, digit in DIGIT_WORDS.items()}
    | {word: n for n, word in enumerate(TEENS, 10)}
    | {word: 10 * n for n, word in enumerate(TENS, 2)}
)
_SCALES = {"hundred": 100, "thousand": 1000}
_REPEATS = {"double": 2, "triple": 3}


def number_digits(words: Sequence[str]) -> str:
    """Join the digits of each group, taking the longest group at each point."""
    groups, position = [], 0
    while position < len(words):
        word, following = words[position], _at(words, position + 1)
        if word in _REPEATS and following in DIGIT_WORDS:
            groups.append(DIGIT_WORDS[following] * _REPEATS[word])
            position += 2
        elif word in _VALUES:
            value, position = _number(words, position, below=10**6)
            groups.append(str(value))
        else:
            position += 1
    return "".join(groups)


def _at(words: Sequence[str], position: int) -> str:
    return words[position] if position < len(words) else ""


def _number(words: Sequence[str], position: int, below: int) -> tuple[int, int]:
    """The number that starts at `position` and uses scales under `below`, and where it ends."""
    value, end = _VALUES[words[position]], position + 1
    if words[position] in TENS and _at(words, end) in UNITS:
        value, end = value + _VALUES[words[end]], end + 1
    while value and (scale := _SCALES.get(_at(words, end), below)) < below:
        value, end = value * scale, end + 1
        joined = _at(words, end) == "and"
        if _VALUES.get(_at(words, end + joined)):
            rest, rest_end = _number(words, end + joined, below=scale)
            after = _at(words, rest_end)
            # In "eight hundred five five five", the first five starts a new group.
            starts_group = rest < 10 and not joined and after not in ("", "thousand")
            if not starts_group and rest < scale and _SCALES.get(after) != scale:
                value, end = value + rest, rest_end
    return value, end


def passes_luhn(digits: str) -> bool:
    """The check digit of payment cards."""
    values = [int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits))]
    return sum(value // 10 + value % 10 for value in values) % 10 == 0


def digit_words(named: Sequence[str], vocabulary: Sequence[str]) -> dict[str, str]:
    """English digits and numerals are known without being named, if all ten are there."""
    if not named:
        usual = DIGIT_WORDS | {str(digit): str(digit) for digit in range(10)}
        found = {word: digit for word, digit in usual.items() if word in vocabulary}
        return found if len(set(found.values())) == 10 else {}
    if len(named) != 10:
        raise OptionError(f"name the ten digit words from 0 to 9, not {len(named)}")
    found = {
        canonical(w): str(digit) for digit, words in enumerate(named) for w in words.split("/")
    }
    if missing := [word for word in found if word not in vocabulary]:
        raise OptionError(f"the digit word {missing[0]!r:.60} is not in the model's vocabulary")
    if len(set(found.values())) < 10:
        raise OptionError("a word is named for two digits")
    return found
