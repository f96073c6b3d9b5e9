"""How the written form of a phrase is spoken."""

import re
import unicodedata
from collections.abc import Mapping

from digitstream.errors import GrammarError
from digitstream.words import canonical

_PUNCTUATION = re.compile(r"[.,;:!?()\"/_#+-]+")


class Speller:
    """Turns `AB-120` into a, b, one, two, and zero or oh."""

    def __init__(self, digit_words: Mapping[str, str], whole_words: frozenset[str]) -> None:
        """`whole_words` are taken as they are, whatever characters they hold."""
        self._whole_words = whole_words
        self._spoken_digits: dict[str, list[str]] = {}
        for word, digit in digit_words.items():
            self._spoken_digits.setdefault(digit, []).append(word)

    def choices(self, phrase: str) -> list[list[str]]:
        """For each spoken word in turn, the ways to say it."""
        choices: list[list[str]] = []
        for token in canonical(phrase).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").split():
            if token in self._whole_words:
                choices.append([token])
            elif any(character.isdecimal() for character in token):
                choices += [self._character(c, token) for c in _PUNCTUATION.sub("", token)]
            else:
                choices += [[word] for word in _PUNCTUATION.sub(" ", token).split()]
        return choices

    def _character(self, character: str, token: str) -> list[str]:
        if not character.isdecimal():
            return [character]
        if not self._spoken_digits:
            raise GrammarError(f"cannot say {token!r:.60}: the model names no digit words")
        return self._spoken_digits[str(unicodedata.decimal(character))]
