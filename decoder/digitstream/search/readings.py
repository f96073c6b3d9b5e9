"""The lattice of a finished utterance, and the best sentences in it."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from digitstream.search.graph import SPOKEN
from digitstream.search.state import ROOT, Search

# These bound the time that one long utterance can take from the other streams.
_MOST_RIVALS = 1_500
_MOST_EXPANSIONS = 5_000


TimedWord = tuple[int, int, int]
"""A word, its first frame, and the frame after its last."""


class LatticeArc(NamedTuple):
    source: int
    target: int
    kind: int
    word: int
    score: float


class Reading(NamedTuple):
    score: float
    """Relative to the best path."""
    words: list[TimedWord]


@dataclass(frozen=True)
class Lattice:
    """Nodes are named by their winning links, which are in order of time."""

    arcs: list[LatticeArc]
    frames: dict[int, int]
    best_scores: dict[int, float]
    ends: dict[int, tuple[int, float]]
    """For the nodes where paths stop: the node of the graph, and the slack of stopping."""

    @classmethod
    def of(cls, search: Search) -> "Lattice":
        """Call after `best_path`."""
        slack = search.links["slack"][: search.link_count]
        rivals = np.sort(slack[(slack > 0) & (slack < np.inf)])[:_MOST_RIVALS]
        kept = np.flatnonzero(slack <= rivals.max(initial=0))
        links = search.links[kept]
        arcs = search.graph.arcs[links["arc"]]
        scores = links["score"] - search.links["score"][links["previous"]]
        columns = links["previous"], links["winner"], arcs["kind"], arcs["word"], scores
        wins = links["winner"] == kept
        is_end = wins & ~np.isin(kept, links["previous"][1:])
        ends = zip(arcs["target"][is_end].tolist(), links["slack"][is_end].tolist(), strict=True)
        nodes = kept[wins].tolist()
        return cls(
            arcs=[LatticeArc(*arc) for arc in zip(*(c[1:].tolist() for c in columns), strict=True)],
            frames=dict(zip(nodes, links["end"][wins].tolist(), strict=True)),
            best_scores=dict(zip(nodes, links["score"][wins].tolist(), strict=True)),
            ends=dict(zip(kept[is_end].tolist(), ends, strict=True)),
        )

    def readings(self, end_nodes: list[int]) -> Iterator[Reading]:
        """Different sentences, best first, by A* backwards with the exact forward scores."""
        into: dict[int, list[LatticeArc]] = defaultdict(list)
        for arc in self.arcs:
            into[arc.target].append(arc)
        # Paths share their tails, so that a step costs the same however long the sentence is.
        tails = [_Tail(sentence=0, word=None, rest=0)]
        sentences: dict[tuple[int, int], int] = {}
        queue = sorted((self.ends[node][1], node, 0) for node in end_nodes)
        visited = set()
        for _ in range(_MOST_EXPANSIONS):
            if not queue:
                return
            slack, node, tail = heapq.heappop(queue)
            sentence = tails[tail].sentence
            if (node, sentence) in visited:
                continue
            visited.add((node, sentence))
            if node == ROOT:
                yield Reading(0 - slack, list(_words(tails, tail)))
            for arc in into[node]:
                loss = self.best_scores[node] - self.best_scores[arc.source] - arc.score
                longer = tail
                if arc.kind == SPOKEN:
                    number = sentences.setdefault((arc.word, sentence), len(sentences) + 1)
                    word = arc.word, self.frames[arc.source], self.frames[node]
                    longer = len(tails)
                    tails.append(_Tail(number, word, tail))
                heapq.heappush(queue, (slack + round(loss, 3), arc.source, longer))


class _Tail(NamedTuple):
    """What a path says from some node to the end."""

    sentence: int
    """The same for tails with the same words, whatever their times."""
    word: TimedWord | None
    rest: int


def _words(tails: list[_Tail], index: int) -> Iterator[TimedWord]:
    while word := tails[index].word:
        yield word
        index = tails[index].rest
