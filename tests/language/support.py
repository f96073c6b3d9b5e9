"""Texts and models for the tests of language models."""

import numpy as np

from digitstream.language.arpa_writer import write_arpa
from digitstream.language.kneser_ney import estimate
from digitstream.language.text import number_words, with_commonest_words


def random_sentences(count, seed=0, size=150):
    """Zipf's law, with each word depending on the one before."""
    random = np.random.default_rng(seed)
    walks = (np.cumsum(random.zipf(1.6, random.integers(1, 9))) % size for _ in range(count))
    return [[f"w{word}" for word in walk] for walk in walks]


def estimated(sentences, path, min_counts, max_words=None):
    """Write a model, and give the progress notes."""
    notes = []
    text = with_commonest_words(number_words(sentences), max_words)
    write_arpa(estimate(text, min_counts, notes.append), path)
    return notes
