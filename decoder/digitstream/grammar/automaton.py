"""A grammar as the search sees it: a weighted automaton over words."""

from collections.abc import Mapping
from dataclasses import dataclass

from digitstream.arrays import Indices, Vector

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
