"""From what the search saw of each word and gap to the chance that it is right."""

import math
from collections.abc import Sequence
from itertools import pairwise
from operator import mul
from typing import NamedTuple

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


Evidence = tuple[float, ...]

_TOUCHING_SECONDS = 0.1
_MISFITS = 0.3, 20.0


def gather_evidence(
    segments: Sequence[Segment], lattice_beam: float, frame_seconds: float
) -> list[Evidence]:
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
    evidence: list[Evidence] = []
    particular: Evidence
    for segment in segments:
        margin = min(max(segment.margin / lattice_beam, 0), 1)
        misfit = math.log(min(max(segment.misfit, _MISFITS[0]), _MISFITS[1]))
        if segment.kind == SPOKEN:
            length = math.log((segment.end - segment.start) * frame_seconds)
            particular = length, float(segment in touching), any_garbage, float(len(spoken) == 1)
        else:
            is_garbage = float(segment.kind == GARBAGE)
            between = bool(spoken) and spoken[0].start < segment.start < spoken[-1].start
            particular = math.sqrt(margin), is_garbage, is_garbage * between
        evidence.append((1.0, margin, misfit, *particular))
    return evidence


def chance_right(calibration: Calibration, segment: Segment, evidence: Evidence) -> float:
    """That a word was really said, or that a pause or `<unk>` hides none."""
    weights = calibration.word_weights if segment.kind == SPOKEN else calibration.gap_weights
    return 0.5 + 0.5 * math.tanh(sum(map(mul, weights, evidence)) / 2)
