"""What people wrap an answer in, and how they take one back."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from digitstream.grammar.automaton import Automaton
from digitstream.grammar.budget import Budget
from digitstream.grammar.determinise import determinised
from digitstream.grammar.expression import either
from digitstream.grammar.minimise import minimised
from digitstream.grammar.numbers import DIGIT_WORDS
from digitstream.grammar.sketch import Sketch

WRAPPER_COST = 6.0
"""The log probability that each wrapper, negation or word of correction takes off a sentence."""

_HESITATIONS = "um", "uh"
_NOUNS = "number", "phone number", "account number", "card number", "pin", "code"
_OPENINGS = (
    *("it's", "it is", "yes", "yeah", "please", "sorry", "i mean"),
    *("i want", "i want to", "i'd like", "i'd like to", "i said"),
    *(f"{whose} {noun} is" for whose in ("my", "the") for noun in _NOUNS),
)
_CLOSINGS = "please", "thanks", "thank you"
_CORRECTIONS = "no", "sorry"
_NEGATIONS = "no", "not", "never", "don't", "i don't", "isn't", "it isn't"
"""These are listened for in order to be refused, so that they cannot pass as something else."""
_POINT = "point"
"""So is this, in a grammar of whole numbers, where it would pass for "twenty"."""

Phrases = tuple[str, ...]


@dataclass(frozen=True)
class Wrappers:
    hesitations: Phrases = ()
    """These may stand anywhere."""
    openings: Phrases = ()
    closings: Phrases = ()
    corrections: Phrases = ()
    negations: Phrases = ()
    spoilers: Phrases = ()
    """In mid-answer, these make it no answer."""

    @classmethod
    def suiting(cls, answers: Automaton, rejecting: bool) -> "Wrappers":
        """Leaves out those that mean something in the grammar, or that its any-speech covers."""

        def foreign(words: Phrases) -> Phrases:
            return tuple(word for word in words if word not in answers.words)

        def no_answers(phrases: Phrases) -> Phrases:
            return tuple(phrase for phrase in phrases if not answers.accepts(phrase.split()))

        open_ended = answers.any_speech[answers.final_weight > -np.inf].any()
        guarded = rejecting and not answers.any_speech.any()
        return cls(
            foreign(_HESITATIONS),
            () if answers.any_speech[0] else no_answers(_OPENINGS),
            () if open_ended else no_answers(_CLOSINGS),
            foreign(_CORRECTIONS) if guarded else (),
            foreign(_NEGATIONS) if guarded else (),
            foreign((_POINT,))
            if guarded and not DIGIT_WORDS.keys().isdisjoint(answers.words)
            else (),
        )

    @cached_property
    def words(self) -> set[str]:
        """Those that say nothing."""
        return set(" ".join(self.hesitations + self.openings + self.closings).split())

    def unwrapped(self, words: Sequence[str]) -> list[Sequence[str]]:
        """The words without their openings and closings, after the ways that leave some on.

        An answer may itself start with "I want" or end in "please".
        """
        if self.words.isdisjoint(words):
            return [words]
        starts = _past(words, [phrase.split() for phrase in self.openings])
        ends = _past(words[::-1], [phrase.split()[::-1] for phrase in self.closings])
        return [words[start : len(words) - end] for start in _few(starts) for end in _few(ends)]

    def around(self, answers: Automaton) -> Automaton:
        """Openings return to the start, so that no arc of the answers is needed twice."""
        splice = _Splice(answers)
        nodes = np.arange(len(answers.final_weight))
        splice.add(tuple(dict.fromkeys(self.openings + self.negations)), nodes[:1], 0)
        splice.add(self.corrections + self.spoilers, nodes[1:], 0)
        splice.add(self.hesitations, nodes, nodes)
        if self.closings:
            ends = nodes[1:][answers.final_weight[1:] > -np.inf]
            closed = splice.node(final_weight=0.0)
            weights = np.append(answers.final_weight[ends], 0)
            splice.add(self.closings, np.append(ends, closed), closed, weights)
        return splice.automaton()


def _past(words: Sequence[str], phrases: Collection[list[str]]) -> list[int]:
    """The places that can be reached from the first word by way of the `phrases`."""
    places = [0]
    for place in places:
        ends = (place + len(p) for p in phrases if p == list(words[place : place + len(p)]))
        places += [end for end in ends if end not in places]
    return sorted(places)


def _few(places: list[int]) -> list[int]:
    """The first and last three, so that a long run of wrappers costs little."""
    return places[:3] + places[3:][-3:]


@lru_cache(maxsize=64)
def _automaton_of(phrases: Phrases) -> Automaton:
    return minimised(determinised(Sketch.of(either(*phrases), Budget())))


class _Splice:
    """Adds phrases to an automaton, and keeps the numbers of its nodes and words."""

    def __init__(self, base: Automaton) -> None:
        self._base, self._final_weight = base, base.final_weight.tolist()
        self._words = {word: number for number, word in enumerate(base.words)}
        self._arcs: list[Sequence[np.ndarray]] = [
            (base.arc_source, base.arc_target, base.arc_word, base.arc_weight)
        ]

    def node(self, final_weight: float = -np.inf) -> int:
        self._final_weight.append(final_weight)
        return len(self._final_weight) - 1

    def add(
        self,
        phrases: Phrases,
        sources: np.ndarray,
        target: np.ndarray | int,
        weights: np.ndarray | float = 0.0,
    ) -> None:
        if not phrases:
            return
        piece = _automaton_of(phrases)
        inner = {node: self.node() for node in np.unique(piece.arc_source)[1:].tolist()}
        columns = (
            column.tolist() for column in (piece.arc_source, piece.arc_target, piece.arc_word)
        )
        for source, following, word in zip(*columns, strict=True):
            number = self._words.setdefault(piece.words[word], len(self._words))
            start, weight = ([inner[source]], 0.0) if source else (sources, weights - WRAPPER_COST)
            ends = [target] if piece.ends_at([following]) else []
            for end in [*ends, inner[following]] if following in inner else ends:
                self._arcs.append(np.broadcast_arrays(start, end, number, weight))

    def automaton(self) -> Automaton:
        source, target, word, weight = map(np.concatenate, zip(*self._arcs, strict=True))
        added = (0, len(self._final_weight) - len(self._base.final_weight))
        return Automaton(
            words=tuple(self._words),
            arc_source=source.astype(np.int32),
            arc_target=target.astype(np.int32),
            arc_word=word.astype(np.int32),
            arc_weight=weight.astype(np.float32),
            final_weight=np.array(self._final_weight, np.float32),
            any_speech=np.pad(self._base.any_speech, added),
            looping=np.ones(len(self._final_weight), np.bool_),
        )
