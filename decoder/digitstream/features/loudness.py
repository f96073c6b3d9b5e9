"""How loud each recent frame was. This is known before the layers have finished with the frame."""

import numpy as np

from digitstream.arrays import Vector
from digitstream.compiled.kernel import step
from digitstream.compiled.struct import Struct

_REMEMBERED_FRAMES = 256
_ABOVE_NOISE, _BELOW_PEAK = 2.5, 9.0
_NOISE_RISE, _PEAK_DECAY = 0.02, 0.005


class Loudness(Struct):
    """Levels are the natural logarithm of the energy in a frame's strongest channel."""

    levels: Vector
    frames: int = 0
    noise: float = np.inf
    peak: float = -np.inf
    last_sound: int = -1
    """The latest frame that stood out from the noise, and was not far below the peak."""


def new_loudness() -> Loudness:
    return Loudness(levels=np.zeros(_REMEMBERED_FRAMES, np.float32))


@step
def note_level(loudness: Loudness, log_mel: Vector) -> None:
    level = log_mel[0]
    for energy in log_mel:
        level = max(level, energy)
    loudness.levels[loudness.frames % _REMEMBERED_FRAMES] = level
    loudness.noise = min(level, loudness.noise + _NOISE_RISE)
    loudness.peak = max(level, loudness.peak - _PEAK_DECAY)
    if level > max(loudness.noise + _ABOVE_NOISE, loudness.peak - _BELOW_PEAK):
        loudness.last_sound = loudness.frames
    loudness.frames += 1


@step
def level_at(loudness: Loudness, frame: int) -> float:
    return float(loudness.levels[frame % _REMEMBERED_FRAMES])
