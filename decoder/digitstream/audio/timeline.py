"""The times of a track's packets, which can show a loss that left its framing intact."""

from math import inf

import av

_SHORTFALL_SECONDS = {"flac": 0.0, "nistsphere": 0.0, "au": 0.0, "mov": 0.05}
"""Formats that state their duration, and how exactly. In others it may be FFmpeg's guess."""
_JUMP_SECONDS = {"flac": 0.0, "matroska": 0.1, "mov": 0.1}
"""Formats whose packets state their times, and how far a recorder's clock may stray."""


class Timeline:
    """Counts in the track's own units of time."""

    def __init__(self) -> None:
        self._covered = self._longest_jump = 0
        self._end: int | None = None

    def add(self, packet: "av.Packet[av.AudioStream]") -> None:
        self._covered += packet.duration or 0
        if packet.pts is not None and self._end is not None:
            self._longest_jump = max(self._longest_jump, packet.pts - self._end)
        self._end = (
            None if packet.pts is None or not packet.duration else packet.pts + packet.duration
        )

    def shows_loss(self, format_names: str, track: av.AudioStream) -> bool:
        kind, unit = format_names.partition(",")[0], track.time_base or 0
        is_short = ((track.duration or 0) - self._covered) * unit > _SHORTFALL_SECONDS.get(
            kind, inf
        )
        return is_short or self._longest_jump * unit > _JUMP_SECONDS.get(kind, inf)
