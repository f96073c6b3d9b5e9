"""Finds the distinct n-grams of a text, and how often each occurs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from digitstream.language.ngrams import Longs, WordRows
from digitstream.language.text import START_NUMBER, Text


class Counts(NamedTuple):
    """The n-grams of one order, sorted."""

    words: WordRows
    occurrences: Longs
    histories: Longs
    """Each n-gram without its last word, as a row of the order below."""
    suffixes: Longs
    """The same, without its first word."""


def count_ngrams(text: Text, highest_order: int) -> Iterator[Counts]:
    size = len(text.words)
    occurrences = np.bincount(text.tokens, minlength=size)
    occurrences[START_NUMBER] = 0  # It is given, never predicted.
    empty = np.zeros(size, np.int64)
    counts = Counts(np.arange(size, dtype=np.int32).reshape(-1, 1), occurrences, empty, empty)
    yield counts

    # The row of the n-gram that ends at each token, or -1 where the sentence so far is too short.
    ending_at = text.tokens.astype(np.int64)
    for _ in range(1, highest_order):
        ends = 1 + np.flatnonzero((ending_at[:-1] >= 0) & (text.tokens[1:] != START_NUMBER))
        keys, rows, occurrences = np.unique(
            ending_at[ends - 1] * size + text.tokens[ends], return_inverse=True, return_counts=True
        )
        histories, last_words = np.divmod(keys, size)
        suffixes = np.empty_like(keys)
        suffixes[rows] = ending_at[ends]
        words = np.column_stack([counts.words[histories], last_words.astype(np.int32)])
        counts = Counts(words, occurrences, histories, suffixes)
        yield counts
        ending_at.fill(-1)
        ending_at[ends] = rows
