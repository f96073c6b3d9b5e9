"""How far behind a worker's event loop is running."""

import asyncio
from collections import deque
from statistics import median
from time import perf_counter

_TICK_SECONDS = 0.005
_REMEMBERED_TICKS = 9


class LagMonitor:
    """A timer is as late as the messages that arrive beside it."""

    def __init__(self) -> None:
        self._due = perf_counter()
        self._recent = deque([0.0] * _REMEMBERED_TICKS, _REMEMBERED_TICKS)

    async def run(self) -> None:
        while True:
            self._due = perf_counter() + _TICK_SECONDS
            await asyncio.sleep(_TICK_SECONDS)
            self._recent.append(max(perf_counter() - self._due, 0.0))

    def queued(self, now: float) -> float:
        """The longest that a message being handled at `now` can have waited for the worker."""
        return self._recent[-1] + (now - self._due if now > self._due else 0.0)

    @property
    def sustained(self) -> float:
        """The lag of late, which one slow moment does not raise."""
        return median(self._recent)
