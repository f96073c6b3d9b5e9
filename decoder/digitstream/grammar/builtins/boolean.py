"""`boolean`: yes, no and their kin."""

from collections.abc import Sequence

from digitstream.grammar.builtins.base import RARE, BuiltIn, Parts, RefusalError
from digitstream.grammar.expression import (
    NOTHING,
    Choice,
    Marked,
    Weighted,
    either,
    optional,
    series,
)
from digitstream.grammar.sketch import Expression
from digitstream.grammar.spelling import Speller

_VERDICTS = "right", "correct", "true"
_STRESSES = "absolutely", "definitely", "certainly", "of course"

_YES = "yes", "yeah", "yep", "sure", "okay"
_MORE_YES = (
    *(f"{start} {verdict}" for start in ("that's", "that is") for verdict in (*_VERDICTS, "it")),
    *("right", "correct", "all right", "that's fine", "exactly", "affirmative", *_STRESSES),
)
_RARE_YES = "yup", "true", "uh-huh", "it is", "i do", "go ahead", "sounds good"

_NO = "no", "nope"
_MORE_NO = (
    *(
        f"{start} {verdict}"
        for start in ("not", "that's not", "that is not", "that isn't")
        for verdict in (*_VERDICTS, "it")
    ),
    *(f"{start} {word}" for start in ("", "that's", "that is") for word in ("wrong", "incorrect")),
    *("no way", "not at all", "negative", *(f"{stress} not" for stress in _STRESSES)),
)
_RARE_NO = "nah", "false", "it isn't", "it's not", "it is not"

_NEITHER = (
    *("i don't know", "don't know", "i do not know", "no idea", "i have no idea", "no problem"),
    *("not sure", "i'm not sure", "i am not sure", "maybe"),
)
"""These sound like answers, so they are listened for in order to be refused."""


class Boolean(BuiltIn):
    brisk = True

    def sentences(self, speller: Speller) -> Expression:
        vocabulary = speller.vocabulary

        def any_of(phrases: Sequence[str]) -> Expression:
            """A model that was trained on "yes" and "no" has only those."""
            return either(*(p for p in phrases if all(map(vocabulary.pronunciations, p.split()))))

        def answers(tag: str, *kinds: Sequence[str]) -> Expression:
            plain, more, rare = map(any_of, kinds)
            any_one = Choice([plain, more, Weighted(rare, RARE)])
            # As in "yes, that's right".
            first = optional(Weighted(plain, RARE)) if vocabulary.open_english else NOTHING
            return Marked(series(first, any_one), ("part", tag), ("tag", tag))

        yes = answers("true", _YES, _MORE_YES, _RARE_YES)
        return Choice([yes, answers("false", _NO, _MORE_NO, _RARE_NO), any_of(_NEITHER)])

    def value(self, words: Sequence[str], parts: Parts) -> bool:
        if not parts:
            raise RefusalError("not_in_grammar")
        return "true" in parts

    def keyed(self, keys: str) -> Sequence[str]:
        return {"1": ["yes"], "2": ["no"]}.get(keys, ())
