"""What counts as the same word, and what each kind of error costs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

from digitstream.words import SILENCE_LABELS, canonical

_DROPPED = ("", "???")
"""A label made equivalent to one of these is left out. The second is HResults' spelling."""


class Costs(NamedTuple):
    substitution: int
    deletion: int
    insertion: int
    insertion_wins_ties: bool
    """Against a deletion. The diagonal wins any tie."""


HTK_COSTS = Costs(10, 7, 7, insertion_wins_ties=False)
NIST_COSTS = Costs(4, 3, 3, insertion_wins_ties=True)
EDIT_DISTANCE = Costs(1, 1, 1, insertion_wins_ties=False)


@dataclass(frozen=True)
class Rules:
    costs: Costs = HTK_COSTS
    case_sensitive: bool = False
    keep_silence: bool = False
    equivalents: Mapping[str, str] = field(default_factory=dict)
    """Each label on the left is scored as the one on the right."""

    def apply(self, labels: Sequence[str]) -> list[str]:
        return [word for word in map(self._spell, labels) if word]

    @cached_property
    def _spell(self) -> Callable[[str], str]:
        fold = str if self.case_sensitive else canonical
        same = {fold(label): fold(other) for label, other in self.equivalents.items()}

        @cache
        def spell(label: str) -> str:
            word = same.get(fold(label), fold(label))
            is_silence = word.lower() in SILENCE_LABELS and not self.keep_silence
            return "" if is_silence or word in _DROPPED else word

        return spell
