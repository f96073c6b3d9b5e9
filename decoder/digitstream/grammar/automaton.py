"""A grammar as the search sees it: a weighted automaton over words."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from digitstream.arrays import Flags, Indices, Vector

Tags = tuple[str, ...]


@dataclass(frozen=True)
class Automaton:
    """Every arc carries a word, node 0 is the start, and every node lies on a sentence."""

    words: tuple[str, ...]
    arc_source: Indices
    arc_target: Indices
    arc_word: Indices
    """Indices into `words`."""
    arc_weight: Vector
    """Log weights; 0 in a grammar without weights."""
    final_weight: Vector
    """For each node, the log weight of stopping there: minus infinity unless a sentence ends."""
    arc_tags: Mapping[int, Tags]
    """The tags passed just before an arc's word, for the arcs that have any."""
    final_tags: Mapping[int, Tags]
    """The tags passed after the last word, for the nodes that have any."""
    bounded: bool
    """Whether there is a longest sentence."""

    @property
    def any_speech(self) -> Flags:
        """For each node, whether the grammar allows any speech there."""
        return np.zeros(len(self.final_weight), np.bool_)

    def tags(self, sentence: Sequence[str], silent: Collection[str]) -> Tags:
        """Those along the likeliest path of a sentence."""
        best: dict[int, tuple[float, Tags]] = dict.fromkeys(self.before_speech(silent), (0.0, ()))
        for word in sentence if self.arc_tags or self.final_tags else ():
            following: dict[int, tuple[float, Tags]] = {}
            for arc in np.flatnonzero(self.arc_word == self.words.index(word)).tolist():
                if before := best.get(int(self.arc_source[arc])):
                    path = before[0] + self.arc_weight[arc], before[1] + self.arc_tags.get(arc, ())
                    target = int(self.arc_target[arc])
                    following[target] = max(following.get(target, path), path)
            best = following
        return max(
            (weight + self.final_weight[node], tags + self.final_tags.get(node, ()))
            for node, (weight, tags) in best.items()
        )[1]

    def accepts(self, sentence: Sequence[str], silent: Collection[str] = ()) -> bool:
        """Words that are `silent` may stand anywhere in the sentence without being listed."""
        nodes = self.before_speech(silent)
        for word in sentence:
            nodes = self._past(silent, self._after(nodes, [word]))
        return any(self.final_weight[node] > -math.inf for node in nodes)

    def before_speech(self, silent: Collection[str]) -> set[int]:
        """The nodes that can be reached without saying anything."""
        return self._past(silent, {0})

    def _after(self, nodes: set[int], words: Collection[str]) -> set[int]:
        return {target for n in nodes for w in words for target in self._targets.get((n, w), ())}

    def _past(self, words: Collection[str], nodes: set[int]) -> set[int]:
        while more := self._after(nodes, words) - nodes:
            nodes = nodes | more
        return nodes

    @cached_property
    def _targets(self) -> dict[tuple[int, str], list[int]]:
        targets: dict[tuple[int, str], list[int]] = {}
        columns = (column.tolist() for column in (self.arc_source, self.arc_word, self.arc_target))
        for source, word, target in zip(*columns, strict=True):
            targets.setdefault((source, self.words[word]), []).append(target)
        return targets
