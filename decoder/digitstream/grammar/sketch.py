"""An automaton with empty moves, which is easy to build, and its conversion to one without."""

from collections import defaultdict
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter

import numpy as np

from digitstream.errors import GrammarError
from digitstream.grammar.automaton import Automaton, Tags

MAX_NODES = 300_000
MAX_ARCS = 200_000
MAX_WORDS = 5_000
_MAX_STEPS = 2_000_000

_Label = tuple[str, float, Tags]
_Ending = tuple[float, Tags]


class Sketch:
    """Sentences run from `START` to `END`."""

    START, END = 0, 1

    def __init__(self) -> None:
        self._size = 2
        self._words: dict[int, list[tuple[str, int]]] = defaultdict(list)
        self._skips: dict[int, list[tuple[int, float, Tags]]] = defaultdict(list)
        self._steps = 0

    def node(self) -> int:
        self._size += 1
        if self._size > MAX_NODES:
            raise GrammarError(f"the grammar expands to more than {MAX_NODES:,} positions")
        return self._size - 1

    def word(self, source: int, target: int, word: str) -> None:
        self._spend(1)
        self._words[source].append((word, target))

    def skip(self, source: int, target: int, weight: float = 0.0, tags: Tags = ()) -> None:
        """A move that takes no word. `weight` is a log probability."""
        self._spend(1)
        self._skips[source].append((target, min(weight, 0.0), tags))

    def sequence(self, source: int, target: int, choices: list[list[str]]) -> None:
        """One word from each of the `choices`, in order."""
        for index, words in enumerate(choices, 1):
            following = target if index == len(choices) else self.node()
            for word in words:
                self.word(source, following, word)
            source = following

    def loop(self, words: Iterable[str]) -> None:
        """Any one or more of `words`."""
        self.sequence(self.START, self.END, [list(words)])
        self.skip(self.END, self.START)

    def automaton(self) -> Automaton:
        """The subset construction, which makes sentences share their common beginnings."""
        subsets = [frozenset([self.START])]
        numbers = {subsets[0]: 0}
        arcs: list[tuple[int, int, _Label]] = []
        endings: dict[int, _Ending] = {}
        for source, subset in enumerate(subsets):
            reachable = self._closure(subset)
            if self.END in reachable:
                endings[source] = reachable[self.END]
            moves: dict[_Label, set[int]] = defaultdict(set)
            for node, (weight, tags) in reachable.items():
                for word, target in self._words.get(node, ()):
                    moves[word, weight, tags].add(self._past_plain_skips(target))
            for label, targets in moves.items():
                following = frozenset(targets)
                if following not in numbers:
                    numbers[following] = len(subsets)
                    subsets.append(following)
                arcs.append((source, numbers[following], label))
                self._spend(len(targets))
            if len(arcs) > MAX_ARCS:
                raise GrammarError(f"the grammar expands to more than {MAX_ARCS:,} arcs")
        return _trimmed(arcs, endings)

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MAX_STEPS:
            raise GrammarError("the grammar is too large or too ambiguous to compile")

    def _past_plain_skips(self, node: int) -> int:
        """Skip over nodes that only lead on, so that words with the same future share a node."""
        while node != self.END and node not in self._words:
            skips = self._skips.get(node, ())
            if len(skips) != 1 or skips[0][1:] != (0.0, ()):
                break
            node = skips[0][0]
            self._spend(1)
        return node

    def _closure(self, subset: frozenset[int]) -> dict[int, _Ending]:
        """The best way to each node that needs no word."""
        reachable: dict[int, _Ending] = dict.fromkeys(sorted(subset), (0.0, ()))
        pending = [node for node in reachable if node in self._skips]
        for node in pending:
            weight, tags = reachable[node]
            for target, more_weight, more_tags in self._skips.get(node, ()):
                self._spend(1 + len(tags))
                if target not in reachable or weight + more_weight > reachable[target][0]:
                    reachable[target] = weight + more_weight, tags + more_tags
                    pending.append(target)
        return reachable


def _trimmed(arcs: list[tuple[int, int, _Label]], endings: dict[int, _Ending]) -> Automaton:
    """Keep what leads to the end of a sentence."""
    sources: dict[int, list[int]] = defaultdict(list)
    for source, target, _ in arcs:
        sources[target].append(source)
    useful, pending = set(endings), list(endings)
    for node in pending:
        fresh = set(sources[node]) - useful
        useful |= fresh
        pending += fresh
    numbers = {node: number for number, node in enumerate(sorted(useful))}
    arcs = [arc for arc in arcs if arc[1] in useful]

    words = {word: index for index, word in enumerate(dict.fromkeys(arc[2][0] for arc in arcs))}
    if not words:
        raise GrammarError("the grammar has no sentence with a word in it")
    if len(words) > MAX_WORDS:
        raise GrammarError(f"the grammar has {len(words):,} different words; at most {MAX_WORDS:,}")
    final_weight = np.full(len(numbers), -np.inf, np.float32)
    final_weight[[numbers[node] for node in endings]] = [weight for weight, _ in endings.values()]
    return Automaton(
        words=tuple(words),
        arc_source=np.array([numbers[source] for source, _, _ in arcs], np.int32),
        arc_target=np.array([numbers[target] for _, target, _ in arcs], np.int32),
        arc_word=np.array([words[label[0]] for _, _, label in arcs], np.int32),
        arc_weight=np.array([label[1] for _, _, label in arcs], np.float32),
        final_weight=final_weight,
        arc_tags={index: label[2] for index, (_, _, label) in enumerate(arcs) if label[2]},
        final_tags={numbers[node]: tags for node, (_, tags) in endings.items() if tags},
        bounded=_acyclic({node: sources[node] for node in useful}),
    )


def _acyclic(sources: dict[int, list[int]]) -> bool:
    try:
        TopologicalSorter(sources).prepare()
    except CycleError:
        return False
    return True
