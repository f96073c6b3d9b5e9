"""Audio files, decoded by FFmpeg into mono blocks on the 16-bit scale."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer

from digitstream.arrays import Vector
from digitstream.audio import FULL_SCALE, mix_down
from digitstream.audio.containers import UNDECIDED, container_of
from digitstream.errors import AudioError, LimitError
from digitstream.options import MAX_SAMPLE_RATE, MIN_SAMPLE_RATE

AudioSource = str | os.PathLike[str] | bytes | BinaryIO


# Playlists and concat scripts are formats too, and they open other files and URLs.
_FORMATS = "wav,w64,flac,mp3,ogg,matroska,webm,mov,mp4,m4a,aac,nistsphere,aiff,au,caf"
_MAX_FILE_RATE = 384_000
_BLOCK_SAMPLES = 32_768
_SNIFFED_BYTES = 8192


class _Unnamed:
    """Hides a file's name, so that its contents alone decide the format."""

    def __init__(self, file: BinaryIO) -> None:
        self.read, self._file = file.read, file
        self.tell, self.seekable = file.tell, file.seekable

    def seek(self, offset: int, whence: int) -> int:
        try:
            return self._file.seek(offset, whence)
        except (OSError, ValueError, OverflowError):
            return -1  # A damaged header asked for an impossible offset; FFmpeg reports it.


def read_blocks(
    source: AudioSource,
    rate: int | None = None,
    channel: int | None = None,
    max_seconds: float = float("inf"),
    headerless: tuple[int, str] | None = None,
) -> Iterator[tuple[Vector, int]]:
    """Yield samples with their rate: `rate` if given, or else the file's own up to 48 kHz.

    `headerless` is the sample rate and encoding of a file that does not state its own.
    """
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the audio"
    seconds = 0.0
    try:
        with ExitStack() as stack:
            if isinstance(source, str | os.PathLike):
                source = stack.enter_context(Path(source).open("rb"))
            file = io.BytesIO(source) if isinstance(source, bytes) else source
            for frame in _frames(_open(file, headerless), rate):
                seconds += frame.samples / frame.rate
                if seconds > max_seconds:
                    raise LimitError(f"{name} is longer than the limit of {max_seconds:g} seconds")
                yield _mono(frame, channel), frame.rate
        if not seconds:
            raise AudioError("holds no samples")
    except AudioError as error:
        raise AudioError(f"{name}: {error}") from None
    except (av.FFmpegError, ValueError):
        if seconds:
            raise AudioError(f"{name}: damaged after {seconds:.1f} seconds") from None
        raise AudioError(
            f"{name}: empty, damaged, or not wav, flac, mp3, ogg, opus, webm, m4a or NIST sphere;"
            " audio without a header needs sample_rate"
        ) from None
    except OSError as error:
        raise AudioError(f"{name}: {error.strerror}") from None


def read_audio(source: AudioSource, rate: int | None = None) -> tuple[Vector, int]:
    """All the samples of a file, and their rate."""
    blocks = list(read_blocks(source, rate))
    return np.concatenate([samples for samples, _ in blocks]), blocks[0][1]


def _open(file: BinaryIO, headerless: tuple[int, str] | None) -> InputContainer:
    name, options = None, {"format_whitelist": _FORMATS}
    if headerless:
        start = file.read(_SNIFFED_BYTES)
        file.seek(-len(start), os.SEEK_CUR)
        if container_of(start) in (None, UNDECIDED):
            name, options = headerless[1].removeprefix("pcm_"), {"sample_rate": str(headerless[0])}
    # By default FFmpeg spends a millisecond looking for other codecs hidden in a WAV's samples.
    options |= {"protocol_whitelist": "none", "max_probe_packets": "1"}
    return av.open(_Unnamed(file), "r", name, container_options=options)


def _frames(container: InputContainer, rate: int | None) -> Iterator[av.AudioFrame]:
    with container:
        if not container.streams.audio or not container.streams.audio[0].codec_context:
            raise AudioError("holds no audio track that can be decoded")
        frames = container.decode(audio=0)
        if (first := next(frames, None)) is None:
            return
        if not MIN_SAMPLE_RATE <= first.rate <= _MAX_FILE_RATE:
            raise AudioError(f"its rate of {first.rate} Hz is outside 8 to 384 kHz")
        # Asked for what it is given, the resampler does nothing, which saves most of a short
        # file's cost. PyAV misreads frames with many planes, so those are always interleaved.
        form = first.format if first.layout.nb_channels <= 2 else "flt"
        resampler = av.AudioResampler(form, rate=rate or min(first.rate, MAX_SAMPLE_RATE))
        queue = av.AudioFifo()
        for frame in chain([first], frames, [None]):
            for converted in resampler.resample(frame):
                converted.pts = None
                queue.write(converted)
            while block := queue.read(_BLOCK_SAMPLES, partial=frame is None):
                yield block


def _mono(frame: av.AudioFrame, channel: int | None) -> Vector:
    values = frame.to_ndarray()
    channels = values.T if frame.format.is_planar else values.reshape(frame.samples, -1)
    if channel is not None:
        if channel >= channels.shape[1]:
            raise AudioError(f"has no channel {channel}, only {channels.shape[1]} counted from 0")
        channels = channels[:, channel : channel + 1]
    if values.dtype.kind == "f":
        if not np.isfinite(channels).all():
            raise AudioError("holds NaN or infinite samples")
        return mix_down(channels.clip(-FULL_SCALE, FULL_SCALE) * FULL_SCALE)
    half_range = 2.0 ** (frame.format.bits - 1)
    centred = channels - np.float32(half_range * (values.dtype.kind == "u"))
    return mix_down(centred * np.float32(FULL_SCALE / half_range))
