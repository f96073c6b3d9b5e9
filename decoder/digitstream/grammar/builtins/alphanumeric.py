"""`alphanumeric`: letters and digits, with "B as in boy" and the NATO alphabet."""

import re
from collections.abc import Sequence
from string import ascii_lowercase

from digitstream.errors import GrammarError
from digitstream.grammar.builtins.base import (
    MAX_LENGTH,
    RARE,
    BuiltIn,
    Lengths,
    Parameters,
    Parts,
    RefusalError,
)
from digitstream.grammar.builtins.counting import Counted, Step
from digitstream.grammar.numbers import DIGIT_WORDS, TEENS, TENS, UNITS, number_digits
from digitstream.grammar.sketch import Expression
from digitstream.grammar.spelling import Speller

_NATO = """
    alpha bravo charlie delta echo foxtrot golf hotel india juliet kilo lima mike november oscar
    papa quebec romeo sierra tango uniform victor whiskey x-ray yankee zulu
""".split()
_EXAMPLES = """
    apple adam able boy baker bob ball banana cat charles dog david edward elephant egg easy frank
    fox fred george girl goat henry house harry ice ida igloo indigo john jack james king kite
    kangaroo larry lion love lincoln london mary michael monkey mother nancy nora orange ocean
    oliver peter paul queen robert roger rabbit richard sam sugar snake tom thomas tiger umbrella
    uncle union unicorn victoria violin william water xylophone yellow young zebra zoo
""".split()
_LETTER = "AX"
_OH = "?"
"""The letter O and the digit "oh" sound the same."""


class Alphanumeric(BuiltIn):
    PARAMETERS = (*Lengths.PARAMETERS, "pattern")

    def __init__(self, parameters: Parameters) -> None:
        self._pattern = parameters.get("pattern", "").upper()
        if "pattern" in parameters:
            if len(parameters) > 1:
                raise GrammarError("give either a pattern or a length")
            if not re.fullmatch(f"[A9X]{{1,{MAX_LENGTH}}}", self._pattern):
                raise GrammarError(
                    f"a pattern is up to {MAX_LENGTH} of A for a letter, 9 for a digit and X for"
                    f" either, not {self._pattern!r:.60}"
                )
            parameters = {"length": str(len(self._pattern))}
        self._lengths = Lengths(parameters)

    def sentences(self, speller: Speller) -> Expression:
        letters = [speller.letter(letter) for letter in ascii_lowercase]
        letter = [
            Step(letters, "letters", 1, _LETTER),
            Step([*_NATO, "zed"], "letters", 1, _LETTER, RARE),
        ]
        unit = Step(UNITS, "digits", 1)
        digit = [
            Step(("zero", "oh"), "digits", 1),
            Step(TEENS, "digits", 2, weight=RARE),
            Step(TENS, "tens", 2, weight=RARE),
        ]
        double = Step(("double",), "double", 0, weight=RARE)

        def switching(steps: list[Step]) -> list[Step]:
            """Letters and digits come in runs, which helps to tell "A" from "eight"."""
            return steps if self._pattern else [s._replace(weight=s.weight + RARE) for s in steps]

        # Any example may follow any letter: a node for each would cost 26 times as much, and the
        # example says more of the letter than the letter does.
        steps = {
            "start": [*letter, *digit, unit, double],
            "letters": [*letter, *switching([*digit, unit]), double, Step(("as",), "as", 0)],
            "digits": [*switching(letter), *digit, unit, double],
            "tens": [*switching(letter), *digit, Step(UNITS, "digits", 0), double],
            "double": [
                Step([letter for letter in letters if letter != "u"], "letters", 2, _LETTER),
                Step([*DIGIT_WORDS], "digits", 2),
            ],
            "as": [Step(("in",), "in", 0)],
            "in": [Step([*_NATO, *_EXAMPLES], "letters", 0, weight=RARE)],
        }
        return Counted(steps, ("double", "as", "in"), self._lengths, self._pattern)

    def value(self, words: Sequence[str], parts: Parts) -> str:
        heard = _characters(words)
        self._lengths.check(heard)
        pattern = self._pattern or "X" * len(heard)
        return "".join(
            _settled(heard, place, pattern[place]) if character == _OH else character
            for place, character in enumerate(heard)
        )


def _characters(words: Sequence[str]) -> str:
    characters, place = "", 0
    while place < len(words):
        word, following = words[place], [*words[place + 1 : place + 3], "", ""]
        if word == "as":
            characters, place = characters[:-1] + following[1][0].upper(), place + 3
        elif word == "double":
            characters, place = characters + 2 * _character(following[0]), place + 2
        elif word in TENS and following[0] in UNITS:
            characters, place = characters + number_digits([word, following[0]]), place + 2
        elif following[0] == "four" and following[1] in _NATO and following[1][0] == word:
            characters, place = characters + word.upper(), place + 3  # "B for Bravo"
        else:
            characters, place = characters + _character(word), place + 1
    return characters


def _character(word: str) -> str:
    return _OH if word in ("o", "oh") else number_digits([word]) or word[0].upper()


def _settled(heard: str, place: int, kind: str) -> str:
    """An "oh" is what the pattern wants there, or else what its neighbours are."""
    if kind != "X":
        return "O" if kind == "A" else "0"
    neighbours = heard[:place].rstrip(_OH)[-1:] + heard[place:].lstrip(_OH)[:1]
    if neighbours.isalpha() or neighbours.isdigit():
        return "O" if neighbours.isalpha() else "0"
    raise RefusalError("unsure")
