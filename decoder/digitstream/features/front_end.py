"""The streaming front end: raw bytes in, one feature vector at a time out."""

from functools import lru_cache

import numpy as np

from digitstream.arrays import Matrix, Octets, Vector
from digitstream.audio.encodings import SCALED_FLOATS, SampleFormat, decode_samples
from digitstream.compiled.kernel import kernel, step
from digitstream.compiled.lanes import padded
from digitstream.compiled.struct import Struct
from digitstream.features.cascade import Cascade, advance, new_cascade, push
from digitstream.features.config import Distortion
from digitstream.features.design import FrontEndDesign
from digitstream.features.filterbank import (
    Analysis,
    analyse,
    design_filterbank,
    frame_start,
    new_analysis,
)
from digitstream.features.normaliser import (
    Normaliser,
    NormaliserSettings,
    new_normaliser,
    observe,
    prepare_normaliser,
)
from digitstream.features.stages import Stages, lay_out_stages


class FrontEnd(Struct):
    sample_format: SampleFormat
    samples: Vector
    analysis: Analysis
    normaliser: Normaliser
    cascade: Cascade
    filled: int = 0
    position: int = 0
    """How many bytes of the current chunk have been read."""


@lru_cache(maxsize=64)
def _shared_parts(design: FrontEndDesign) -> tuple[NormaliserSettings, Stages]:
    stages = lay_out_stages(design.layers, design.filterbank.outputs)
    return prepare_normaliser(design.normaliser), stages


def new_front_end(
    design: FrontEndDesign,
    rate: int,
    sample_format: SampleFormat,
    distortion: Distortion | None = None,
) -> FrontEnd:
    config = design.filterbank.distorted(distortion) if distortion else design.filterbank
    bank = design_filterbank(config, rate)
    settings, stages = _shared_parts(design)
    return FrontEnd(
        sample_format=sample_format,
        samples=np.zeros(len(bank.window), np.float32),
        analysis=new_analysis(bank),
        normaliser=new_normaliser(settings, config.outputs),
        cascade=new_cascade(stages),
    )


@step
def _read_frame(front_end: FrontEnd, data: Octets) -> bool:
    """Give the layers one frame of energies, if `data` has the samples for it."""
    samples, width = front_end.samples, front_end.sample_format.width
    count = min(len(samples) - front_end.filled, (len(data) - front_end.position) // width)
    fresh = samples[front_end.filled : front_end.filled + count]
    decode_samples(front_end.sample_format, data[front_end.position :], fresh)
    front_end.position += count * width
    front_end.filled += count
    if front_end.filled < len(samples):
        return False

    analysis, frame = front_end.analysis, front_end.cascade.counts[0]
    analyse(analysis, samples)
    observe(front_end.normaliser, analysis.log_mel)
    push(front_end.cascade, analysis.log_mel)

    overlap = samples[frame_start(analysis.bank, frame + 1) - frame_start(analysis.bank, frame) :]
    for n in range(len(overlap)):
        samples[n] = overlap[n]
    front_end.filled = len(overlap)
    return True


@kernel
def next_features(front_end: FrontEnd, data: Octets, flushing: bool, features: Vector) -> bool:
    """Fill `features` if `data` has enough left. Flushing does not wait for the look-ahead."""
    while not advance(front_end.cascade, front_end.normaliser.reference, flushing, features):
        if not _read_frame(front_end, data):
            return False
    return True


@kernel
def _extract(front_end: FrontEnd, data: Octets, features: Matrix) -> int:
    count = 0
    for flushing in (False, True):
        while next_features(front_end, data, flushing, features[count]):
            count += 1
    return count


def extract_features(
    design: FrontEndDesign, samples: Vector, rate: int, distortion: Distortion | None = None
) -> Matrix:
    """Exactly what a cold stream computes for a recording. Rows are padded to whole lanes."""
    front_end = new_front_end(design, rate, SCALED_FLOATS, distortion)
    most = int(len(samples) / rate / design.frame_seconds / (distortion or Distortion()).tempo) + 2
    features = np.empty((most, padded(design.dimensions)), np.float32)
    data = np.ascontiguousarray(samples, np.float32).view(np.uint8)
    return features[: _extract(front_end, data, features)]
