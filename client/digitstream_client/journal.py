"""What a stream has sent and had no final for, to send again if its connection is lost."""

from collections import deque
from dataclasses import dataclass

from digitstream.events import as_json

_SAMPLE_BYTES = 2
_LONGEST_SECONDS = 130.0
"""More than the longest utterance that a server allows."""


@dataclass(eq=False)
class Entry:
    message: bytes | str
    end: int
    """The bytes of audio up to and including it, since the start of the stream."""
    changes: dict[str, object] | None = None


class Journal:
    def __init__(self, options: dict[str, object], sample_rate: int) -> None:
        self.options = options
        """Those in force before the first entry."""
        self._bytes_a_second = _SAMPLE_BYTES * sample_rate
        self._entries: deque[Entry] = deque()
        self._unconfirmed: deque[Entry] = deque()
        self._start = self._end = 0

    @property
    def start_seconds(self) -> float:
        return self._start / self._bytes_a_second

    def add(self, message: bytes | str) -> None:
        self._end += len(message) if isinstance(message, bytes) else 0
        self._entries.append(Entry(message, self._end))
        self.forget_until(self._end / self._bytes_a_second - _LONGEST_SECONDS)

    def add_changes(self, changes: dict[str, object]) -> str:
        message = as_json({"type": "configure", **changes})
        self._entries.append(entry := Entry(message, self._end, changes))
        self._unconfirmed.append(entry)
        return message

    def settle_changes(self, accepted: bool) -> None:
        """The server answers each `configure` in turn."""
        if self._unconfirmed:
            entry = self._unconfirmed.popleft()
            if not accepted:
                self._entries.remove(entry)

    def forget_until(self, seconds: float) -> None:
        position, entries = round(seconds * self._bytes_a_second), self._entries
        while entries and entries[0].end <= position and entries[0] not in self._unconfirmed:
            entry = entries.popleft()
            self._start = entry.end
            self.options |= entry.changes or {}
        position -= position % _SAMPLE_BYTES
        if entries and isinstance(audio := entries[0].message, bytes) and position > self._start:
            entries[0].message, self._start = audio[position - self._start :], position

    def replay(self) -> list[bytes | str]:
        self._unconfirmed = deque(entry for entry in self._entries if entry.changes is not None)
        return [entry.message for entry in self._entries]
