"""Telling that the speech so far was an echo or a bystander, once the caller is heard over it."""

import numpy as np

from digitstream.arrays import Vector
from digitstream.compiled.kernel import step
from digitstream.compiled.struct import Struct

ONSET_FRAMES = 14
"""A word may take this long to reach its full level."""
_LOUD_FRAMES = 5
"""A click or a knock is over sooner."""


class Talkers(Struct):
    gap: float
    """How much louder than other talkers the caller is taken to be."""
    recent: Vector
    """The levels of the latest frames: minus infinity for those without speech."""
    earlier: float = -np.inf
    """The highest level of the speech before those."""
    loud_frames: int = 0


def new_talkers(gap: float | None) -> Talkers:
    return Talkers(gap=gap or np.inf, recent=np.zeros(ONSET_FRAMES, np.float32))


@step
def hears_the_caller(talkers: Talkers, frame: int, level: float, speaking: bool) -> bool:
    """Whether a much louder voice has taken over. `frame` counts from 1 in each utterance."""
    if frame == 1:
        talkers.recent[:] = talkers.earlier = -np.inf
        talkers.loud_frames = 0
    slot = frame % ONSET_FRAMES
    talkers.earlier = max(talkers.earlier, talkers.recent[slot])
    talkers.recent[slot] = level if speaking else -np.inf
    if talkers.earlier > -np.inf and talkers.recent[slot] > talkers.earlier + talkers.gap:
        talkers.loud_frames += 1
    return talkers.loud_frames >= _LOUD_FRAMES
