"""The streaming front end: raw bytes in, one feature vector at a time out."""

from functools import lru_cache

import numpy as np

from digitstream.arrays import Matrix, Octets, Vector
from digitstream.audio.encodings import SCALED_FLOATS, SampleFormat, decode_samples
from digitstream.compiled.kernel import kernel, step
from digitstream.compiled.lanes import aligned, multiply, padded
from digitstream.compiled.struct import Struct
from digitstream.features.config import Distortion
from digitstream.features.context import (
    Projection,
    Splicer,
    is_ready,
    new_splicer,
    next_slot,
    prepare_projection,
    project,
)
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


class FrontEnd(Struct):
    sample_format: SampleFormat
    samples: Vector
    analysis: Analysis
    normaliser: Normaliser
    cepstra: Matrix
    reference: Vector
    """The normaliser's reference as cepstra."""
    first: Splicer
    last: Splicer
    two_contexts: int
    """If 0, `first` and `last` are the same."""
    filled: int = 0
    position: int = 0
    """How many bytes of the current chunk have been read."""


@lru_cache(maxsize=64)
def _shared_parts(design: FrontEndDesign) -> tuple[NormaliserSettings, Matrix, list[Projection]]:
    spare_rows = padded(len(design.cepstra)) - len(design.cepstra)
    return (
        prepare_normaliser(design.normaliser),
        aligned(np.pad(design.cepstra, ((0, spare_rows), (0, 0)))),
        [prepare_projection(context) for context in design.contexts],
    )


def new_front_end(
    design: FrontEndDesign,
    rate: int,
    sample_format: SampleFormat,
    distortion: Distortion | None = None,
) -> FrontEnd:
    config = design.filterbank.distorted(distortion) if distortion else design.filterbank
    bank = design_filterbank(config, rate)
    settings, cepstra, projections = _shared_parts(design)
    splicers = [new_splicer(projection) for projection in projections]
    return FrontEnd(
        sample_format=sample_format,
        samples=np.zeros(len(bank.window), np.float32),
        analysis=new_analysis(bank),
        normaliser=new_normaliser(settings, config.outputs),
        cepstra=cepstra,
        reference=np.zeros(cepstra.shape[1], np.float32),
        first=splicers[0],
        last=splicers[-1],
        two_contexts=len(splicers) == 2,
    )


@step
def _read_frame(front_end: FrontEnd, data: Octets) -> bool:
    """Add one frame of cepstra to the first context, if `data` has the samples for it."""
    samples, width = front_end.samples, front_end.sample_format.width
    count = min(len(samples) - front_end.filled, (len(data) - front_end.position) // width)
    fresh = samples[front_end.filled : front_end.filled + count]
    decode_samples(front_end.sample_format, data[front_end.position :], fresh)
    front_end.position += count * width
    front_end.filled += count
    if front_end.filled < len(samples):
        return False

    analysis, frame = front_end.analysis, front_end.first.received
    analyse(analysis, samples)
    observe(front_end.normaliser, analysis.log_mel)
    multiply(analysis.log_mel, front_end.cepstra, next_slot(front_end.first))

    overlap = samples[frame_start(analysis.bank, frame + 1) - frame_start(analysis.bank, frame) :]
    for n in range(len(overlap)):
        samples[n] = overlap[n]
    front_end.filled = len(overlap)
    return True


@kernel
def next_features(front_end: FrontEnd, data: Octets, flushing: bool, features: Vector) -> bool:
    """Fill `features` if `data` has enough left. Flushing does not wait for the look-ahead."""
    first, last = front_end.first, front_end.last
    while True:
        if front_end.two_contexts and is_ready(last, flushing and not is_ready(first, True)):
            project(last, front_end.reference[:0], features)
            return True
        if is_ready(first, flushing):
            multiply(front_end.normaliser.reference, front_end.cepstra, front_end.reference)
            output = next_slot(last) if front_end.two_contexts else features
            project(first, front_end.reference, output)
            if not front_end.two_contexts:
                return True
        elif not _read_frame(front_end, data):
            return False


@kernel
def _extract(front_end: FrontEnd, data: Octets, features: Matrix, windows: Matrix) -> int:
    count = 0
    for flushing in (False, True):
        while next_features(front_end, data, flushing, features[count]):
            for column in range(windows.shape[1]):
                windows[count, column] = front_end.last.window[column]
            count += 1
    return count


def _run(
    design: FrontEndDesign, samples: Vector, rate: int, distortion: Distortion | None, windows: bool
) -> tuple[Matrix, Matrix]:
    front_end = new_front_end(design, rate, SCALED_FLOATS, distortion)
    most = int(len(samples) / rate / design.frame_seconds / (distortion or Distortion()).tempo) + 2
    features = np.empty((most, padded(design.dimensions)), np.float32)
    spliced = np.empty((most, len(front_end.last.window) if windows else 0), np.float32)
    data = np.ascontiguousarray(samples, np.float32).view(np.uint8)
    count = _extract(front_end, data, features, spliced)
    return features[:count], spliced[:count]


def extract_features(
    design: FrontEndDesign, samples: Vector, rate: int, distortion: Distortion | None = None
) -> Matrix:
    """Exactly what a cold stream computes for a recording. Rows are padded to whole lanes."""
    return _run(design, samples, rate, distortion, windows=False)[0]


def extract_windows(
    design: FrontEndDesign, samples: Vector, rate: int, distortion: Distortion | None = None
) -> Matrix:
    """The spliced frames that the last context projects, for training that projection."""
    context, windows = design.contexts[-1], _run(design, samples, rate, distortion, windows=True)[1]
    span, width = context.config.span, len(context.matrix) // context.config.span
    unpadded = windows.reshape(len(windows), span, padded(width))[..., :width]
    return unpadded.reshape(len(windows), span * width)
