"""Strings of some length, said in words that stand for different numbers of characters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from digitstream.grammar.builtins.base import Lengths
from digitstream.grammar.sketch import Sketch


class Step(NamedTuple):
    words: Sequence[str]
    mode: str
    """What the words leave the speaker in the middle of."""
    characters: int
    kinds: str = "9X"
    """The places of a pattern that those characters can fill."""
    weight: float = 0.0


@dataclass
class Counted:
    """A node for each mode and count, so that the search knows when the string is complete."""

    steps: Mapping[str, Sequence[Step]]
    """From each mode. The first is where a string starts."""
    unfinished: Sequence[str]
    """The modes in which a string cannot end."""
    lengths: Lengths
    pattern: str = ""

    def draw(self, sketch: Sketch, source: int, target: int) -> None:
        shortest, longest = self.lengths.shortest, self.lengths.longest
        pending = [(next(iter(self.steps)), 0)]
        nodes = {pending[0]: (first := sketch.node())}
        sketch.skip(source, first)
        for mode, count in pending:
            node = nodes[mode, count]
            if count >= shortest and mode not in self.unfinished:
                sketch.skip(node, target)
            for step in self.steps[mode]:
                total = count + step.characters
                fits = set(self.pattern[count:total]) <= set(step.kinds)
                if not fits or total > (longest or total):
                    continue
                place = step.mode, total if longest else min(total, shortest)
                if place not in nodes:
                    nodes[place] = sketch.node()
                    pending.append(place)
                sketch.move(sketch.weighted(node, step.weight), nodes[place], step.words)
        if not longest:
            sketch.close_loop(first)
