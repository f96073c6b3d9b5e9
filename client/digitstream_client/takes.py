"""One recording from a microphone: until the speaker stops, and checked for faults."""

from contextlib import aclosing
from typing import NamedTuple

import numpy as np

from digitstream.audio import FULL_SCALE
from digitstream_client.display import Display
from digitstream_client.sources import CHUNKS_A_SECOND, Source, level

_ABOVE_BACKGROUND = 12.0
_QUIETEST_SPEECH = -60.0
_BELOW_PEAK = 35.0
_LEAST_SPEECH = 0.12
_PATIENCE, _LONGEST = 8.0, 60.0
_MARGIN = 0.4


class Take(NamedTuple):
    samples: np.ndarray
    """Empty if nobody spoke."""
    problem: str | None


async def record_take(source: Source, pause_seconds: float) -> Take:
    """It goes by loudness alone, so that it works in any language and before there is a model."""
    chunks: list[bytes] = []
    levels: list[float] = []
    with Display() as display:
        async with aclosing(source.chunks()) as incoming:
            async for chunk in incoming:
                chunks.append(chunk)
                levels.append(level(chunk))
                display.show_level(levels[-1])
                loud, seconds = _loud_chunks(levels), len(chunks) / CHUNKS_A_SECOND
                ends = loud[-1] / CHUNKS_A_SECOND + pause_seconds if len(loud) else _PATIENCE
                if seconds >= min(ends, _LONGEST):
                    break
    if not len(loud):
        return Take(np.zeros(0, np.int16), "nothing was heard; is the microphone muted?")
    margin = int(_MARGIN * CHUNKS_A_SECOND)
    samples = np.frombuffer(b"".join(chunks[max(loud[0] - margin, 0) : loud[-1] + margin]), "<i2")
    clipped = np.mean(np.abs(samples.astype(int)) >= 0.99 * FULL_SCALE) > 0.0005
    return Take(samples, "the recording is clipped; turn the microphone down" if clipped else None)


def _loud_chunks(levels: list[float]) -> np.ndarray:
    background, peak = np.percentile(levels, [10, 100])
    threshold = max(background + _ABOVE_BACKGROUND, peak - _BELOW_PEAK, _QUIETEST_SPEECH)
    loud = np.flatnonzero(np.array(levels) > threshold)
    return loud if len(loud) >= _LEAST_SPEECH * CHUNKS_A_SECOND else loud[:0]
