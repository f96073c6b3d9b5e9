"""The description of a front end, and the classic matrices to fill it with."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from digitstream.arrays import Matrix
from digitstream.features.config import ContextConfig, FilterbankConfig, NormaliserConfig


@dataclass(frozen=True)
class Context:
    config: ContextConfig
    matrix: Matrix
    """From the frames of a span, earliest first, to one output."""


@dataclass(frozen=True, eq=False)
class FrontEndDesign:
    """Log mel energies, normalised, times `cepstra`, and then through each context."""

    filterbank: FilterbankConfig
    normaliser: NormaliserConfig | None
    cepstra: Matrix
    contexts: Sequence[Context]

    @property
    def dimensions(self) -> int:
        return self.contexts[-1].matrix.shape[1]

    @property
    def frame_seconds(self) -> float:
        """The time from one feature vector to the next."""
        return self.filterbank.frame_seconds * math.prod(c.config.stride for c in self.contexts)


def cosine_transform(channels: int, count: int) -> Matrix:
    """Cepstra from c0 upwards, scaled as in HTK."""
    angles = np.pi / channels * np.outer(np.arange(channels) + 0.5, np.arange(count))
    matrix: Matrix = (np.sqrt(2 / channels) * np.cos(angles)).astype(np.float32)
    return matrix


def with_deltas(width: int, last: int, reach: int) -> Context:
    """Append the slope, over `reach` frames each way, of the `last` of `width` values."""
    offsets = np.arange(-reach, reach + 1)
    kept = np.kron((offsets == 0)[:, None], np.eye(width))
    slopes = np.kron((offsets / np.sum(offsets**2))[:, None], np.eye(width)[:, width - last :])
    return Context(
        ContextConfig(left=reach, right=reach), np.hstack([kept, slopes], dtype=np.float32)
    )
