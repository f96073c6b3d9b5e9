"""The named inputs of the regressions that give confidences. A model has weights for some."""

from typing import NamedTuple


class SegmentEvidence(NamedTuple):
    """About one word, pause or stretch of other speech."""

    bias: float
    margin: float
    """How far behind the best path with other words here is, as a share of the lattice's beam."""
    root_margin: float
    log_misfit: float
    """How far its score is below the yardstick for each frame, within limits."""
    log_seconds: float
    touches_garbage: float
    any_garbage: float
    only_word: float
    is_garbage: float
    is_inner_garbage: float
    lead: float
    """How much better it explains its frames than the yardstick does, on a compressed scale."""
    log_shortfall: float
    """How far it is below the best state, for each frame."""


class AnswerEvidence(NamedTuple):
    """About a whole answer, on compressed scales.

    A lead is a log likelihood over the background's. A shortfall is one under the best state's.
    """

    bias: float
    margin: float
    """How far behind the best reading that means something else is, as a share of the beam."""
    close_calls: float
    """Roughly how many words and pauses have a close rival."""
    lead: float
    worst_stretch: float
    """The least lead of any run of words and pauses."""
    worst_word: float
    worst_pause: float
    shortfall: float
    """Of the words, for each of their frames."""
    excess_shortfall: float
    """How much more than that the worst word has."""
    log_words: float
    log_shortest_word: float
