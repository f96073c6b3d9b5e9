"""The topology of one HMM, with HTK's non-emitting entry and exit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from digitstream.arrays import DoubleMatrix, Doubles, Indices


@dataclass(frozen=True, eq=False)
class Hmm:
    states: Indices
    """The mixture that each emitting state uses. HMMs may share them."""
    transitions: DoubleMatrix
    """Probabilities. The first row and column are the entry, the last the exit."""

    @classmethod
    def left_to_right(cls, states: Sequence[int], stay: float = 0.6) -> "Hmm":
        transitions = np.eye(len(states) + 2, k=1)
        return cls(np.array(states, np.int32), transitions).with_stays(np.full(len(states), stay))

    @classmethod
    def in_series(cls, parts: Sequence["Hmm"]) -> "Hmm":
        """One part after another. A part that can be skipped stays so."""
        if len(parts) == 1:
            return parts[0]
        size = sum(len(part) for part in parts) + 2
        transitions = np.zeros((size, size))
        leaving = np.eye(1, size)[0]
        first = 1
        for part in parts:
            own = slice(first, first + len(part))
            transitions[:, own] = np.outer(leaving, part.transitions[0, 1:-1])
            transitions[own, own] = part.transitions[1:-1, 1:-1]
            leaving *= part.transitions[0, -1]
            leaving[own] = part.transitions[1:-1, -1]
            first += len(part)
        transitions[:, -1] = leaving
        return cls(np.concatenate([part.states for part in parts]), transitions)

    @classmethod
    def in_parallel(cls, parts: Sequence["Hmm"]) -> "Hmm":
        """Any one of the parts. As with HTK's pronunciations, the choice costs nothing."""
        if len(parts) == 1:
            return parts[0]
        size = sum(len(part) for part in parts) + 2
        transitions = np.zeros((size, size))
        first = 1
        for part in parts:
            own = slice(first, first + len(part))
            transitions[0, own] = part.transitions[0, 1:-1]
            transitions[own, own] = part.transitions[1:-1, 1:-1]
            transitions[own, -1] = part.transitions[1:-1, -1]
            first += len(part)
        return cls(np.concatenate([part.states for part in parts]), transitions)

    def __len__(self) -> int:
        return len(self.states)

    @cached_property
    def arcs(self) -> tuple[Indices, Indices, Doubles]:
        """Source, target and probability of each transition that takes at least one frame."""
        source, target = np.nonzero(self.transitions)
        keep = (source > 0) | (target <= len(self))
        source, target = source[keep], target[keep]
        return source.astype(np.int32), target.astype(np.int32), self.transitions[source, target]

    def with_stays(self, stays: Doubles) -> "Hmm":
        """New self-loop probabilities; each state's other transitions keep their proportions."""
        transitions = self.transitions.copy()
        emitting = np.arange(1, len(self) + 1)
        transitions[emitting, emitting] = 0
        transitions[emitting] *= ((1 - stays) / transitions[emitting].sum(axis=1))[:, None]
        transitions[emitting, emitting] = stays
        return Hmm(self.states, transitions)
