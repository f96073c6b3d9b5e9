"""Running one load test, or a sweep of them."""

import asyncio
import gc
import sys
from collections.abc import Callable
from functools import cached_property
from time import perf_counter

from digitstream.cli.arguments import note
from digitstream_client.connection import connect
from digitstream_client.load.live import LiveLoad, Recording, cut_into_chunks
from digitstream_client.load.plan import Observations, Plan
from digitstream_client.load.result import Result
from digitstream_client.load.uploads import run_uploads, upload

_SWEEP_PRECISION = 0.07

if sys.platform == "win32":
    from asyncio import run as run_loop
else:
    from uvloop import run as run_loop


class LoadTest:
    def __init__(self, plan: Plan, uploads: bool = False) -> None:
        self.plan, self._uploads = plan, uploads

    @cached_property
    def _recordings(self) -> list[Recording]:
        return cut_into_chunks(self.plan)

    def check(self) -> None:
        """A wrong address, key or grammar should be one clear error, not a table of them."""
        plan = self.plan

        async def call() -> None:
            async with connect(plan.url, api_key=plan.api_key, **plan.options):
                pass

        if self._uploads:
            upload(plan, plan.corpus[0])
        else:
            asyncio.run(call())

    def run(self, streams: int) -> Result:
        seen = Observations()
        if self._uploads:
            load = run_uploads(self.plan, seen, streams)
        else:
            load = LiveLoad(self.plan, self._recordings, seen).run(streams)

        async def with_progress() -> None:
            task = asyncio.create_task(load)
            while (await asyncio.wait([task], timeout=2))[1]:
                recent = max(seen.final_lags[-100:], default=0) * 1000
                note(
                    f"{perf_counter() - started:4.0f} s: {seen.open} of {streams} open,"
                    f" {len(seen.final_lags)} finals, recent lag up to {recent:.0f} ms,"
                    f" {seen.refusals} refused, {seen.errors.total()} errors"
                )
            task.result()

        gc.freeze()  # A long collection here would show up as the server's lag.
        started = perf_counter()
        run_loop(with_progress())
        gc.unfreeze()
        return Result.of(streams, seen, perf_counter() - started)


def sweep(run: Callable[[int], Result], first: int, most: int, limit_ms: float) -> list[Result]:
    """Double the streams until the limit is broken, and then halve the gap."""
    results, good, bad, streams = [], 0, None, min(first, most)
    while streams > good:
        results.append(run(streams))
        good, bad = (streams, bad) if results[-1].holds(limit_ms) else (good, streams)
        if bad is None:
            streams = min(2 * good, most)
        else:
            streams = (good + bad) // 2 if bad - good > _SWEEP_PRECISION * bad else good
    return sorted(results, key=lambda result: result.streams)


def capacity(results: list[Result], limit_ms: float) -> int:
    return max((result.streams for result in results if result.holds(limit_ms)), default=0)
