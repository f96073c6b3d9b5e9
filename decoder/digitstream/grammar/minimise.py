"""Merging the nodes that have the same future, so that the search keeps one token for them."""

import numpy as np

from digitstream.grammar.automaton import Automaton

_MOST_ROUNDS = 128
_MOST_WORK = 4_000_000


def minimised(automaton: Automaton) -> Automaton:
    """Moore's algorithm, without the marks. One that is too deep to finish is left as it is."""
    source, target, size = automaton.arc_source, automaton.arc_target, len(automaton.final_weight)
    labels = _mixed(_bits(automaton.arc_weight) << 32 | automaton.arc_word.astype(np.uint64))
    # The start stays apart, because it also stands for having said nothing.
    traits = 2 * (np.arange(size) == 0) + automaton.any_speech
    signatures = _mixed(_bits(automaton.final_weight) << 32 | traits.astype(np.uint64))
    classes = 0
    for _ in range(min(_MOST_ROUNDS, _MOST_WORK // len(source))):
        _, first, group = np.unique(signatures, return_index=True, return_inverse=True)
        if len(first) == classes:
            return _merged(automaton, np.sort(first), first[group])
        classes = len(first)
        futures = _mixed(labels + _mixed(signatures)[target])
        np.add.at(signatures, source, futures)
        signatures = _mixed(signatures)
    return _merged(automaton, np.arange(size), np.arange(size))


def _bits(weights: np.ndarray) -> np.ndarray:
    unsigned_zeros: np.ndarray = weights + np.float32(0)
    return unsigned_zeros.view(np.uint32).astype(np.uint64)


def _mixed(values: np.ndarray) -> np.ndarray:
    """SplitMix64's hash. Sums of these tell sets of arcs apart."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ values >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ values >> 27) * np.uint64(0x94D049BB133111EB)
    mixed: np.ndarray = values ^ values >> 31
    return mixed


def _merged(automaton: Automaton, kept: np.ndarray, stand_in: np.ndarray) -> Automaton:
    """`stand_in` gives, for each node, the one among `kept` that takes its place."""
    numbers = np.searchsorted(kept, stand_in).astype(np.int32)
    arcs = stand_in[automaton.arc_source] == automaton.arc_source
    return Automaton(
        words=automaton.words,
        arc_source=numbers[automaton.arc_source[arcs]],
        arc_target=numbers[automaton.arc_target[arcs]],
        arc_word=automaton.arc_word[arcs],
        arc_weight=automaton.arc_weight[arcs],
        final_weight=automaton.final_weight[kept],
        any_speech=automaton.any_speech[kept],
        looping=np.bincount(numbers, automaton.looping) > 0,
    )
