"""Audio files and raw sample formats."""

import numpy as np

from digitstream.arrays import Vector

FULL_SCALE = 32768
"""Inside the library, samples are floats on the 16-bit scale."""

SUFFIXES = frozenset(
    ".wav .flac .mp3 .ogg .oga .opus .webm .m4a .mp4 .aac .sph .nist .aif .aiff .au .caf".split()
)


def to_pcm(samples: np.ndarray) -> np.ndarray:
    """Rounded and clipped to 16-bit integers."""
    pcm: np.ndarray = samples.clip(-FULL_SCALE, FULL_SCALE - 1).round().astype("<i2")
    return pcm


def mix_down(channels: np.ndarray) -> Vector:
    """The mean of the columns. One that is wired backwards is turned over, lest it cancel."""
    count = channels.shape[1]
    if count == 1:
        return np.asarray(channels[:, 0], np.float32)
    channels = channels.astype(np.float32, copy=False)
    with np.errstate(all="ignore"):
        products = channels.T @ channels
        loudest = products[products.diagonal().argmax()]
        opposed = loudest < -0.5 * np.sqrt(products.diagonal()) * np.sqrt(loudest.max())
        return np.asarray(channels @ np.where(opposed, -1 / count, 1 / count), np.float32)
