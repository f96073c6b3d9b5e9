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
