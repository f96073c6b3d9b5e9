"""The bytes of a live stream: split samples, a WAV header, or a file sent by mistake."""

import struct

import numpy as np

from digitstream.audio import FULL_SCALE, mix_down
from digitstream.audio.containers import UNDECIDED, WAV, container_of
from digitstream.audio.encodings import FORMATS, SCALED_FLOATS, SampleFormat
from digitstream.errors import AudioError, OptionError
from digitstream.options import MAX_SAMPLE_RATE, MIN_SAMPLE_RATE

Audio = bytes | bytearray | memoryview | np.ndarray

_WAV_ENCODINGS = {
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
_MAX_HEADER_BYTES = 2**20
_RIFF_BYTES = 12


class RawAudio:
    """Turns chunks of any size into whole mono samples in `format`, at `rate`."""

    def __init__(self, rate: int | None, encoding: str) -> None:
        self.started = False
        """Whether the format is settled."""
        self.plain_width = 0
        """If not 0, a chunk whose length is a multiple of this needs no `accept`."""
        self._held = b""
        self.expect(rate, encoding)

    @classmethod
    def decoded(cls, rate: int) -> "RawAudio":
        """For the blocks of a file, which are floats on the 16-bit scale."""
        raw = cls(rate, "pcm_f32le")
        raw.started, raw.format = True, SCALED_FLOATS
        return raw

    def expect(self, rate: int | None, encoding: str) -> None:
        """Say what the samples are, if no WAV header does."""
        if not self.started:
            self.rate, self._declared = rate, (rate, encoding)
            self.format: SampleFormat = FORMATS[encoding]
            self._encoding, self._width, self._channels = encoding, self.format.width, 1
            self._converts = False
        elif (rate, encoding) != self._declared:
            raise OptionError("sample_rate and encoding cannot change once audio has been sent")

    def accept(self, chunk: Audio, last: bool = False) -> bytes:
        """A chunk that is refused leaves everything as it was."""
        if isinstance(chunk, np.ndarray) and chunk.dtype != np.uint8:
            wanted = {2: "int16", 4: "float32"}.get(self._width, "uint8")
            if chunk.dtype != wanted or chunk.size != len(chunk):
                raise AudioError(
                    f"{self._encoding} takes one channel of {wanted},"
                    f" not {chunk.dtype} of shape {chunk.shape}"
                )
        data = self._held + (
            chunk.tobytes() if isinstance(chunk, np.ndarray) else bytes(memoryview(chunk))
        )
        if not self.started:
            start = self._find_samples(data, last)
            if start is None:
                self._held = data
                return b""
            data = data[start:]
        whole = len(data) - len(data) % (self._width * self._channels)
        samples = self._to_mono(data[:whole]) if self._converts else data[:whole]
        if self.format.width == 4 and not np.isfinite(np.frombuffer(samples, "<f4")).all():
            raise AudioError("the audio holds NaN or infinite samples; is the encoding right?")
        self.started, self._held = True, data[whole:]
        self.plain_width = self._width if self.format.width < 4 and not self._held else 0
        return samples

    def _find_samples(self, data: bytes, last: bool) -> int | None:
        """Where the samples start, or `None` if that takes more bytes to tell."""
        kind = container_of(data)
        if kind == WAV:
            start = self._read_wav_header(data)
            if start is None and (last or len(data) > _MAX_HEADER_BYTES):
                raise AudioError("the WAV header does not lead to any audio")
            return start
        if kind == UNDECIDED:
            if not (data and last):
                return None
        elif kind:
            raise AudioError(f"this is {kind} file, and a stream takes raw samples; upload it")
        if self.rate is None:
            raise OptionError("raw audio needs sample_rate, or a WAV header at its start")
        return 0

    def _read_wav_header(self, data: bytes) -> int | None:
        # The length of the data is ignored: streaming writers leave it wrong.
        position, description = _RIFF_BYTES, b""
        for _ in range(100):
            if position + 8 > len(data):
                return None
            name, size = struct.unpack_from("<4sI", data, position)
            position += 8
            if name == b"data":
                self._obey(description)
                return position
            description = data[position : position + size] if name == b"fmt " else description
            position += size + size % 2
        raise AudioError("the WAV header does not lead to any audio")

    def _obey(self, description: bytes) -> None:
        tag, channels, rate, bits, subtype = struct.unpack_from(
            "<HHI6xH8xH", description + bytes(26)
        )
        encoding = _WAV_ENCODINGS.get((subtype if tag == _EXTENSIBLE else tag, bits))
        if not encoding or not 1 <= channels <= 32:
            raise AudioError("a streamed WAV must hold PCM, float, mu-law or A-law; upload it")
        if not MIN_SAMPLE_RATE <= rate <= MAX_SAMPLE_RATE:
            raise AudioError(f"the WAV's rate of {rate} Hz is outside 8 to 48 kHz; upload it")
        self.rate, self._encoding, self._width, self._channels = rate, encoding, bits // 8, channels
        self._converts = channels > 1 or encoding not in FORMATS
        self.format = SCALED_FLOATS if self._converts else FORMATS[encoding]

    def _to_mono(self, data: bytes) -> bytes:
        octets = np.frombuffer(data, np.uint8).reshape(-1, self._width)
        if self._width == 1:
            samples = FORMATS[self._encoding].table[octets]
        elif "f" in self._encoding:
            samples = octets.view(f"<f{self._width}") * np.float64(FULL_SCALE)
        else:
            samples = octets[:, -2:].copy().view("<i2")
        return mix_down(samples.reshape(-1, self._channels)).tobytes()
