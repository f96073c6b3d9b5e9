"""The words that a grammar may use."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from digitstream.lexicon import Lexicon
from digitstream.model.model import Model


class Vocabulary(NamedTuple):
    """What a grammar needs to know of a model."""

    words: Sequence[str]
    """The model's own."""
    digit_words: Mapping[str, str]
    pronunciations: Callable[[str], object]
    """Empty for a word that cannot be said."""
    silent_words: Sequence[str] = ()
    open_english: bool = False
    """Whether any English word can join a grammar, and compete evenly with the rest."""


def vocabulary_of(model: Model, given: Lexicon) -> Vocabulary:
    header = model.header
    # Whole-word HMMs score on another scale than words that are spelt in phones.
    units = {unit for variants in header.lexicon.values() for own in variants for unit in own}
    return Vocabulary(
        [*model.words, *given.words],
        header.digit_words,
        lambda word: given.words.get(word) or model.pronunciations(word),
        header.silent_words,
        open_english=bool(header.dictionary) and units <= set(header.phones),
    )
