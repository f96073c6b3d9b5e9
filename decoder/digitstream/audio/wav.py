"""A WAV header that arrives on a stream, perhaps a few bytes at a time."""

import struct
from typing import NamedTuple

from digitstream.errors import AudioError
from digitstream.options import MAX_SAMPLE_RATE, MIN_SAMPLE_RATE

_ENCODINGS = {
    (1, 8): "pcm_u8",
    (1, 16): "pcm_s16le",
    (1, 24): "pcm_s24le",
    (1, 32): "pcm_s32le",
    (3, 32): "pcm_f32le",
    (3, 64): "pcm_f64le",
    (6, 8): "alaw",
    (7, 8): "mulaw",
}
_EXTENSIBLE = 0xFFFE
_MOST_BYTES, _MOST_CHUNKS = 2**20, 100
_RIFF_BYTES = 12


class Layout(NamedTuple):
    rate: int | None
    encoding: str
    width: int
    channels: int


class Header(NamedTuple):
    layout: Layout
    end: int
    length: int
    """The bytes of samples that it says will follow."""


def read_header(data: bytes, start: int, last: bool) -> Header | None:
    """`None` if the rest of it is still to come."""
    position, description = start + _RIFF_BYTES, b""
    for _ in range(_MOST_CHUNKS):
        if position + 8 > len(data):
            if last or len(data) - start > _MOST_BYTES:
                break
            return None
        name, size = struct.unpack_from("<4sI", data, position)
        position += 8
        if name == b"data":
            return Header(_layout(description), position, size)
        description = data[position : position + size] if name == b"fmt " else description
        position += size + size % 2
    raise AudioError("the WAV header does not lead to any audio")


def _layout(description: bytes) -> Layout:
    tag, channels, rate, bits, subtype = struct.unpack_from("<HHI6xH8xH", description + bytes(26))
    encoding = _ENCODINGS.get((subtype if tag == _EXTENSIBLE else tag, bits))
    if not encoding or not 1 <= channels <= 32:
        raise AudioError("a streamed WAV must hold PCM, float, mu-law or A-law; upload it")
    if not MIN_SAMPLE_RATE <= rate <= MAX_SAMPLE_RATE:
        raise AudioError(f"the WAV's rate of {rate} Hz is outside 8 to 48 kHz; upload it")
    return Layout(rate, encoding, bits // 8, channels)
