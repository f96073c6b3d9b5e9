from collections import Counter, defaultdict
from math import log10

import arpa
import numpy as np
import pytest

from digitstream.language.arpa_reader import read_arpa
from digitstream.language.text import number_words
from digitstream.language.trie import score_word
from tests.language.support import estimated, random_sentences


def textbook(sentences, order):
    """Chen and Goodman's equations, on dictionaries."""
    seen = Counter()
    for sentence in sentences:
        words = ("<s>", *sentence, "</s>")
        for n in range(1, order + 1):
            seen.update(words[i : i + n] for i in range(len(words) - n + 1))
    del seen["<s>",]
    predecessors = Counter(ngram[1:] for ngram in seen)
    after, counts_of_counts = defaultdict(dict), Counter()
    for ngram, count in seen.items():
        if len(ngram) < order and ngram[0] != "<s>":
            count = predecessors[ngram]
        after[ngram[:-1]][ngram[-1]] = count
        counts_of_counts[len(ngram), count] += 1

    def discount(n, count):
        k, t = min(count, 3), [counts_of_counts[n, c] for c in range(5)]
        return k and k - (k + 1) * t[1] / (t[1] + 2 * t[2]) * t[k + 1] / t[k]

    def probability(history, word):
        lower = probability(history[1:], word) if history else 1 / (len(after[()]) + 1)
        if not (counts := after.get(history)):
            return lower
        n, count = len(history) + 1, counts.get(word, 0)
        spare = sum(discount(n, c) for c in counts.values())
        return (count - discount(n, count) + spare * lower) / sum(counts.values())

    return probability


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_probabilities_are_the_textbook_ones(tmp_path, order):
    sentences = random_sentences(600, size=1000)
    notes = estimated(sentences, tmp_path / "m.arpa", [0] * order)
    assert not any("fixed" in note for note in notes)
    model, probability = read_arpa(tmp_path / "m.arpa"), textbook(sentences, order)
    for sentence in random_sentences(20, seed=1, size=1000):
        words = ("<s>", *sentence, "</s>")
        expected = [
            log10(probability(words[max(0, i - order + 1) : i], words[i]))
            for i in range(1, len(words))
        ]
        assert model.log_probabilities(sentence) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("sentences", "min_counts", "max_words"),
    [
        (60, [0], None),
        (60, [0, 1, 1], None),
        (60, [0, 1, 1, 1], 10),
        (200, [0, 2, 2], None),
        (200, [0, 1, 2, 3], 20),
        (60, [0, 999, 999], None),
        (1, [0, 1, 1, 1], None),
    ],
)
def test_every_context_sums_to_one(tmp_path, sentences, min_counts, max_words):
    estimated(random_sentences(sentences, size=30), tmp_path / "m.arpa", min_counts, max_words)
    model = read_arpa(tmp_path / "m.arpa")
    for state in range(len(model.trie.backoff_link)):
        scores = [score_word(model.trie, state, word)[0] for word in model.numbers.values()]
        assert np.power(10.0, scores).sum() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("min_counts", [[0, 1], [0, 1, 1], [0, 1, 2, 2]])
def test_another_reader_finds_the_same_perplexity(tmp_path, min_counts):
    estimated(random_sentences(300), tmp_path / "m.arpa", min_counts, max_words=40)
    [other] = arpa.loadf(tmp_path / "m.arpa")
    sentences, known = random_sentences(50, seed=1), set(other.vocabulary())
    expected = []
    for sentence in sentences:
        words = ("<s>", *sentence, "</s>")
        expected += [other.log_p(words[: i + 1]) for i, w in enumerate(words) if i and w in known]
    result = read_arpa(tmp_path / "m.arpa").perplexity(number_words(sentences))
    assert result.value == pytest.approx(10 ** -np.mean(expected), rel=1e-5)
    assert result.unknown_words == sum(w not in known for s in sentences for w in s) > 0


def test_pruning_keeps_the_ngrams_that_are_seen_often_enough(tmp_path):
    estimated([["a", "b"], ["a", "b"], ["a", "c"]], tmp_path / "m.arpa", [0, 2, 3])
    lines = (tmp_path / "m.arpa").read_text().splitlines()
    listed = {line.split("\t")[1] for line in lines if "\t" in line}
    assert listed == {"<unk>", "<s>", "</s>", "a", "b", "c", "<s> a", "a b", "b </s>"}
