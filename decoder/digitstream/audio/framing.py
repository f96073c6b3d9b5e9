"""Following the chain of lengths in a container, to see whether any of it is missing.

FFmpeg is made to play what it can, so it passes over most losses without a word.
"""

import re
import struct
import zlib
from dataclasses import dataclass
from typing import NamedTuple

from digitstream.audio.containers import MPEG_HEADER_BYTES, is_placeholder, mpeg_frame_length
from digitstream.audio.span import Span

_NOT_PADDING = re.compile(rb"[^\0\r\n]")
_TRAILING_TAGS = (b"TAG", b"APETAGEX", b"LYRICSBEGIN", b"ID3")
_ID3V1_BYTES = 128


class Framing(NamedTuple):
    trusted: int
    """No other file can begin before this offset."""
    audio: Span
    """What to decode."""
    whole: bool


def unframed(span: Span) -> Framing:
    return Framing(1, span, True)


def _ends_at(span: Span, offset: int) -> bool:
    """Whether only tags or padding follow."""
    is_tag = span.at(offset, 16).startswith(_TRAILING_TAGS)
    return offset <= span.size and (is_tag or span.find(_NOT_PADDING, offset) == span.size)


def _chain(span: Span, trusted: int, end: int, closed: bool = True) -> Framing:
    """For a chain that could be followed as far as `end`."""
    if not (closed and _ends_at(span, end)):
        return Framing(trusted + 1, span, False)
    return Framing(trusted + 1, span.before(end), True)


@dataclass(frozen=True)
class Chunks:
    """RIFF and its kin: named chunks, one of which has all the samples."""

    first: int
    header: struct.Struct
    """A name and a length."""
    samples: bytes
    alignment: int
    counted_header: int = 0
    """How much of the header its length includes."""

    def __call__(self, span: Span) -> Framing:
        position = self.first
        while (chunk := self._chunk(span, position)) and chunk[0] != self.samples:
            position = self._following(position, chunk[1])
        if not chunk:
            return unframed(span)
        start, length = position + self.header.size, _large_length(span) or chunk[1]
        if length and self._only_chunks_follow(span, position, length):
            return Framing(span.size, span, True)
        present = span.size - start
        is_file_length = length in (span.size, span.size - 8)  # A common slip of writers.
        whole = length <= present or is_file_length or is_placeholder(length)
        # The samples run to the end, whatever the header says.
        field = self.header.pack(b"", min(present + self.counted_header, 2**32 - 1))
        name_bytes = len(self.header.unpack(field)[0])
        return Framing(
            start, span.before(span.size, (position + name_bytes, field[name_bytes:])), whole
        )

    def _chunk(self, span: Span, position: int) -> tuple[bytes, int] | None:
        header = span.at(position, self.header.size)
        if len(header) < self.header.size or not re.match(rb"[\w ]{4}", header):
            return None
        name, length = self.header.unpack(header)
        return name[:4], max(length - self.counted_header, 0)

    def _following(self, position: int, length: int) -> int:
        end = position + self.header.size + length
        return end + -end % self.alignment

    def _only_chunks_follow(self, span: Span, position: int, length: int) -> bool:
        while position + self.header.size + length <= span.size:
            position = self._following(position, length)
            is_tag = span.at(position, 3) == b"TAG" and position + _ID3V1_BYTES == span.size
            if position >= span.size or is_tag:
                return True
            chunk = self._chunk(span, position)
            if not chunk or chunk[0] in (b"RIFF", b"RIFX", b"RF64", b"FORM", b"riff", b"caff"):
                return False
            length = chunk[1]
        return False


def _large_length(span: Span) -> int:
    """RF64 keeps the length of its samples apart."""
    return int.from_bytes(span.at(28, 8), "little") if span.at(12, 4) == b"ds64" else 0


_BITS_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_OGG_FIRST, _OGG_LAST = 2, 4
_OGG_HEADER = struct.Struct("<4sxB8xII4sB")


def ogg_pages(span: Span) -> Framing:
    """Each track's pages are numbered and checksummed, and its last says so."""
    position = last_page = 0
    expected: dict[int, int] = {}
    while len(header := span.at(position, _OGG_HEADER.size)) == _OGG_HEADER.size:
        _, flags, track, number, checksum, segments = _OGG_HEADER.unpack(header)
        table = span.at(position + len(header), segments)
        page = span.at(position, len(header) + segments + sum(table))
        may_open = track not in expected and max(expected.values(), default=0) <= 1
        in_order = may_open if flags & _OGG_FIRST else number == expected.get(track)
        if not in_order or _ogg_checksum(page) != checksum:
            break
        expected[track], last_page, position = number + 1, position, position + len(page)
        if flags & _OGG_LAST:
            del expected[track]
        if not expected:
            break
    return _chain(span, last_page, position, closed=position > 0 and not expected)


def _ogg_checksum(page: bytes) -> bytes:
    """zlib's CRC, but with the bits in the other order and not inverted."""
    covered = (page[:22] + bytes(4) + page[26:]).translate(_BITS_REVERSED)
    return (zlib.crc32(covered, 0xFFFFFFFF) ^ 0xFFFFFFFF).to_bytes(4).translate(_BITS_REVERSED)


def mpeg_frames(span: Span) -> Framing:
    """MP3 and AAC. The first frame of most MP3s gives the number of the others."""
    position = count = 0
    while len(header := span.at(position, MPEG_HEADER_BYTES)) == MPEG_HEADER_BYTES:
        if header.startswith(b"TAG") and position + _ID3V1_BYTES < span.size:
            position += _ID3V1_BYTES
        elif length := mpeg_frame_length(header):
            position, count = position + length, count + 1
        else:
            break
    stated = re.search(rb"(?:Xing|Info)\0\0\0[\x01\x03\x07\x0f](....)", span.at(0, 64), re.DOTALL)
    # Frames are often of one length, so the chain may run from a cut file into the next.
    return _chain(span, 0, position, not stated or count >= int.from_bytes(stated[1]))


_SEGMENT, _CLUSTER = 0x18538067, 0x1F43B675
_IN_A_SEGMENT = {0x114D9B74, 0x1549A966, 0x1654AE6B, 0x1C53BB6B, 0x1941A469, 0x1043A770, 0x1254C367}
_IN_A_CLUSTER = {0xE7, 0x5854, 0xA7, 0xAB, 0xA3, 0xA0}
_MATROSKA_LEAVES = {*_IN_A_SEGMENT, *_IN_A_CLUSTER, 0xEC, 0xBF}  # With padding and checksums.


def matroska_elements(span: Span) -> Framing:
    """Segments and clusters are entered, since a live recorder leaves their lengths open."""
    position = first_cluster = promised = 0
    while len(header := span.at(position, 12)) > 1:
        name_bytes = 9 - header[0].bit_length()
        length_bytes = 9 - int.from_bytes(header[name_bytes : name_bytes + 1]).bit_length()
        name, unknown = int.from_bytes(header[:name_bytes]), 2 ** (7 * length_bytes) - 1
        length = int.from_bytes(header[name_bytes : name_bytes + length_bytes]) & unknown
        body = position + name_bytes + length_bytes
        if name in (_SEGMENT, _CLUSTER):
            promised = max(promised, 0 if length == unknown else body + length)
            first_cluster = first_cluster or position * (name == _CLUSTER)
            position = body
        elif name in _MATROSKA_LEAVES or not position:
            position = body + length
        else:
            break
    return _chain(span, first_cluster, position, closed=position >= promised and first_cluster > 0)


_BOX_HEADER = struct.Struct(">I4sQ")


def mp4_boxes(span: Span) -> Framing:
    """A cut in the index need not lose audio, so that is left to the count of its packets."""
    position, last_box, names = 0, 0, [b""]
    while len(header := span.at(position, _BOX_HEADER.size)) >= 8:
        length, name, long_length = _BOX_HEADER.unpack(header.ljust(_BOX_HEADER.size, b"\0"))
        length = {0: span.size - position, 1: long_length}.get(length, length)
        if length < 8 or not re.fullmatch(rb"[a-z0-9 ]{4}", name) or (position and name == b"ftyp"):
            break
        last_box, position = position, position + length
        names.append(name)
    if b"mdat" in names and names[-1] in (b"moov", b"mfra", b"free"):
        position = min(position, span.size)
    return _chain(span, last_box + 4, position, closed=b"mdat" in names)
