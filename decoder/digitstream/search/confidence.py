"""From what the search saw of each word and gap to the chance that it is right."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from digitstream.model.evidence import SegmentEvidence
from digitstream.model.header import Calibration
from digitstream.search.graph import GARBAGE, SILENT, SPOKEN


class Segment(NamedTuple):
    """One row of `traceback.SEGMENT`."""

    arc: int
    kind: int
    word: int
    start: int
    end: int
    score: float
    misfit: float
    margin: float


_TOUCHING_SECONDS = 0.1
_MISFITS = 0.3, 20.0


def gather_evidence(
    segments: Sequence[Segment], lattice_beam: float, frame_seconds: float
) -> list[SegmentEvidence]:
    """For each segment, the inputs of the regression for its kind."""
    speech = [segment for segment in segments if segment.kind != SILENT]
    spoken = [segment for segment in speech if segment.kind == SPOKEN]
    reach = _TOUCHING_SECONDS / frame_seconds
    touching = {
        segment
        for before, after in pairwise(speech)
        if before.kind != after.kind and after.start - before.end <= reach
        for segment in (before, after)
    }
    any_garbage = float(len(speech) > len(spoken))
    evidence = []
    for segment in segments:
        margin, is_garbage = min(max(segment.margin / lattice_beam, 0), 1), segment.kind == GARBAGE
        between = bool(spoken) and spoken[0].start < segment.start < spoken[-1].start
        evidence.append(
            SegmentEvidence(
                bias=1.0,
                margin=margin,
                root_margin=math.sqrt(margin),
                log_misfit=math.log(min(max(segment.misfit, _MISFITS[0]), _MISFITS[1])),
                log_seconds=math.log((segment.end - segment.start) * frame_seconds),
                touches_garbage=segment in touching,
                any_garbage=any_garbage,
                only_word=len(spoken) == 1,
                is_garbage=is_garbage,
                is_inner_garbage=is_garbage and between,
            )
        )
    return evidence


def chance_right(calibration: Calibration, segment: Segment, evidence: SegmentEvidence) -> float:
    """That a word was really said, or that a pause or `<unk>` hides none."""
    weights = calibration.word_weights if segment.kind == SPOKEN else calibration.gap_weights
    log_odds = sum([weight * getattr(evidence, name) for name, weight in weights.items()])
    return 0.5 + 0.5 * math.tanh(log_odds / 2)
