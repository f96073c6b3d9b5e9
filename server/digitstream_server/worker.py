"""What one server process holds: the model, its limits, and its account of the load."""

import asyncio
import gc
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from digitstream.options import FileOptions, StreamOptions
from digitstream.parallel import usable_cores
from digitstream.recognizer import Recognizer
from digitstream_server import client_options
from digitstream_server.errors import OverloadedError
from digitstream_server.jobs import Jobs
from digitstream_server.lag import LagMonitor
from digitstream_server.ledger import LIVE, Ledger
from digitstream_server.settings import Settings
from digitstream_server.turns import SpareTime

MODEL_FILE = "model.npz"
"""In the run's folder: a copy, so that every process has the same whatever happens to the file."""


class Worker:
    def __init__(self, settings: Settings, folder: Path, recognizer: Recognizer | None) -> None:
        self.settings, self.folder = settings, folder
        self.stream_defaults = client_options.apply(StreamOptions(), settings.defaults)
        self.file_defaults = FileOptions().updated(settings.defaults)
        self.recognizer = recognizer or Recognizer.load(folder / MODEL_FILE)
        self.recognizer.warm_up()
        self.recognizer.compile(self.stream_defaults)
        self.ledger = Ledger(folder, settings.log_words)
        self.lag, self.spare_time = LagMonitor(), SpareTime()
        processes = settings.upload_processes or max(usable_cores() // settings.workers, 1)
        self.jobs = Jobs(folder / MODEL_FILE, processes)
        self._open: Counter[str] = Counter()

    @asynccontextmanager
    async def running(self, _app: object) -> AsyncIterator[None]:
        # A full collection would otherwise walk all of numba's objects, and stall every stream.
        gc.freeze()
        chores = [
            asyncio.create_task(c)
            for c in (self.lag.run(), self._publish_lag(), self.jobs.warm_up())
        ]
        self.ledger.workers.set(1)
        try:
            yield
        finally:
            for chore in chores:
                chore.cancel()
            await asyncio.wait(chores)
            await asyncio.sleep(0.1)  # Calls cut off by the drain limit are sending their finals.
            self.jobs.close()

    @contextmanager
    def slot(self, source: str) -> Iterator[None]:
        """Admit a stream or an upload, unless that would hurt those in progress."""
        most = self.settings.max_streams if source == LIVE else self.settings.max_uploads
        if self._open[source] >= most:
            raise OverloadedError(f"the server is at its limit of {most} {source} connections")
        lag = max(self.lag.sustained, self.spare_time.delay)
        if self._open[LIVE] and lag > self.settings.max_lag:
            raise OverloadedError("the server is too busy to take more work")
        self._open[source] += 1
        try:
            with self.ledger.open.labels(source).track_inprogress():
                yield
        finally:
            self._open[source] -= 1

    @property
    def share(self) -> float:
        """The part of this worker's time that each call can count on."""
        return 1 / max(self._open[LIVE], 1)

    async def _publish_lag(self) -> None:
        while True:
            self.ledger.lag.set(self.lag.sustained)
            await asyncio.sleep(0.5)
