"""The lattice of a finished utterance, and the best sentences in it."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from digitstream.search.graph import SPOKEN
from digitstream.search.state import ROOT, Search

_MOST_EXPANSIONS = 3_000


class LatticeArc(NamedTuple):
    source: int
    target: int
    kind: int
    word: int
    score: float


class Reading(NamedTuple):
    score: float
    """Relative to the best path."""
    words: list[tuple[int, int, int]]
    """Each word, with its first frame and the frame after its last."""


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
        kept = np.flatnonzero(search.links["slack"][: search.link_count] < np.inf)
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
        # An entry holds a path's slack, and what it says from a node to the end.
        queue: list[tuple[float, int, tuple[int, ...], tuple[tuple[int, int, int], ...]]]
        queue = sorted((self.ends[node][1], node, (), ()) for node in end_nodes)
        visited = set()
        for _ in range(_MOST_EXPANSIONS + 20 * len(self.arcs)):
            if not queue:
                return
            slack, node, sentence, words = heapq.heappop(queue)
            if (node, sentence) in visited:
                continue
            visited.add((node, sentence))
            if node == ROOT:
                yield Reading(0 - slack, list(words))
            for arc in into[node]:
                loss = max(self.best_scores[node] - self.best_scores[arc.source] - arc.score, 0)
                said = sentence, words
                if arc.kind == SPOKEN:
                    word = arc.word, self.frames[arc.source], self.frames[node]
                    said = (arc.word, *sentence), (word, *words)
                heapq.heappush(queue, (slack + loss, arc.source, *said))
