"""Splicing neighbouring frames and projecting them: deltas and LDA are both this."""

import numpy as np

from digitstream.arrays import Matrix, Vector
from digitstream.compiled.kernel import step
from digitstream.compiled.lanes import WIDTH, aligned, load, multiply, padded, splat, store
from digitstream.compiled.struct import Struct
from digitstream.features.design import Context


class Projection(Struct):
    """What all streams share of a context. Each frame's rows are padded to whole lanes."""

    left: int
    right: int
    stride: int
    matrix: Matrix


class Splicer(Struct):
    projection: Projection
    ring: Matrix
    """Frame t is in row t modulo the span."""
    window: Vector
    received: int = 0
    centre: int = 0
    """The next frame to project."""


def prepare_projection(context: Context) -> Projection:
    config = context.config
    frames = context.matrix.reshape(config.span, -1, context.matrix.shape[1])
    rows = np.pad(frames, ((0, 0), (0, padded(frames.shape[1]) - frames.shape[1]), (0, 0)))
    return Projection(
        left=config.left,
        right=config.right,
        stride=config.stride,
        matrix=aligned(rows.reshape(-1, rows.shape[2])),
    )


def new_splicer(projection: Projection) -> Splicer:
    window = np.zeros(len(projection.matrix), np.float32)
    ring = window.reshape(projection.left + projection.right + 1, -1).copy()
    return Splicer(projection=projection, ring=ring, window=window)


@step
def next_slot(splicer: Splicer) -> Vector:
    """Where to write the next frame."""
    splicer.received += 1
    slot: Vector = splicer.ring[(splicer.received - 1) % len(splicer.ring)]
    return slot


@step
def is_ready(splicer: Splicer, flushing: bool) -> bool:
    return splicer.centre + (0 if flushing else splicer.projection.right) < splicer.received


@step
def project(splicer: Splicer, reference: Vector, features: Vector) -> None:
    """Splice the frames less any `reference`, repeating the first or last to fill the span."""
    projection, ring = splicer.projection, splicer.ring
    span, width = ring.shape
    frame = splicer.centre - projection.left
    row = max(frame, 0) % span
    for offset in range(span):
        for lane in range(0, width, WIDTH):
            level = load(reference, lane) if len(reference) else splat(0)
            store(splicer.window, offset * width + lane, load(ring[row], lane) - level)
        if 0 <= frame + offset < splicer.received - 1:
            row = row + 1 if row + 1 < span else 0
    multiply(splicer.window, projection.matrix, features)
    splicer.centre += projection.stride
