"""The record of what has been recognised, true across workers: log lines, totals and metrics."""

import asyncio
import json
import logging
import os
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector, mark_process_dead

from digitstream.errors import DigitstreamError
from digitstream.events import Final
from digitstream.timing import Timing, TimingSummary, TimingTotals

LIVE, UPLOAD = SOURCES = "live", "upload"

log = logging.getLogger("digitstream")

_WAIT_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0)
_SECONDS = {
    "audio": "Audio recognised",
    "compute": "Time spent recognising",
    "idle": "Time spent waiting for audio",
    "gap": "Pauses in the clients' sending",
}


class Ledger:
    """One worker's side. `PROMETHEUS_MULTIPROC_DIR` must name `folder` before this is imported."""

    def __init__(self, folder: Path, log_words: bool) -> None:
        self._folder, self._log_words = folder, log_words
        self._totals = {source: TimingTotals() for source in SOURCES}
        shared: dict[str, Any] = {"namespace": "digitstream", "registry": None}
        self._seconds = {
            name: Counter(f"{name}_seconds", text, ["source"], **shared)
            for name, text in _SECONDS.items()
        }
        self._utterances = Counter("utterances", "Finals", ["source", "status"], **shared)
        self._wait = Histogram(
            "wait_seconds", "From audio to its final", ["source"], buckets=_WAIT_BUCKETS, **shared
        )
        self.errors = Counter("errors", "Errors and refusals", ["code"], **shared)
        self.open = Gauge("open", "In progress", ["source"], multiprocess_mode="livesum", **shared)
        self.lag = Gauge("lag_seconds", "The worst worker's", multiprocess_mode="livemax", **shared)
        self.workers = Gauge("workers", "Ready to decode", multiprocess_mode="livesum", **shared)
        for source in SOURCES:
            self._wait.labels(source), self.open.labels(source)

    def record(self, source: str, call: str, final: Final) -> None:
        timing, totals, name = final.timing, self._totals[source], f"{call}/{final.utterance}"
        totals.add(timing, name)
        self._add_seconds(source, timing)
        self._utterances.labels(source, final.status).inc()
        self._wait.labels(source).observe(timing.wait_seconds)
        if totals.max_wait_utterance == name:
            asyncio.get_running_loop().call_soon(self._share_longest_wait, source, name)
        log.info(
            "%s utterance=%s status=%s audio=%.2fs rtf=%.5f wait=%.4fs"
            " average_wait=%.4fs idle=%.3f%s",
            source,
            name,
            final.status,
            timing.audio_seconds,
            timing.rtf,
            timing.wait_seconds,
            totals.wait / totals.utterances,
            timing.idle_proportion,
            f" text={final.text!r}" if self._log_words else "",
        )

    def count_error(self, error: DigitstreamError) -> None:
        self.errors.labels(error.code).inc()

    def _share_longest_wait(self, source: str, name: str) -> None:
        """In a burst each final waits longer than the last, and only the last is worth a write."""
        totals, path = self._totals[source], self._folder / f"{os.getpid()}.{source}"
        if totals.max_wait_utterance == name:
            path.with_suffix(".new").write_text(json.dumps([totals.max_wait, name]))
            path.with_suffix(".new").replace(path)

    def _add_seconds(self, source: str, timing: Timing) -> None:
        own = TimingTotals()
        own.add_silence(timing)
        for name, counter in self._seconds.items():
            counter.labels(source).inc(getattr(own, name))


def _registry(folder: Path) -> CollectorRegistry:
    """A killed worker's counts stay, but its streams are gone."""
    for path in folder.glob("gauge_livesum_*.db"):
        pid = int(path.stem.rpartition("_")[2])
        try:
            os.kill(pid, 0)
        except ProcessLookupError:
            with suppress(FileNotFoundError):
                mark_process_dead(pid, str(folder))
    registry = CollectorRegistry()
    MultiProcessCollector(registry, str(folder))
    return registry


def read_metrics(folder: Path) -> bytes:
    return generate_latest(_registry(folder))


class Stats:
    """All workers' figures."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._samples = [s for metric in _registry(folder).collect() for s in metric.samples]

    def _value(self, name: str, **labels: str) -> float:
        named = (sample for sample in self._samples if sample.name == f"digitstream_{name}")
        return sum(sample.value for sample in named if labels.items() <= sample.labels.items())

    def timing(self, source: str) -> TimingSummary:
        longest = [json.loads(path.read_text()) for path in self._folder.glob(f"*.{source}")]
        max_wait, max_wait_utterance = max(longest, default=(0.0, ""))
        return TimingTotals(
            utterances=int(self._value("wait_seconds_count", source=source)),
            wait=self._value("wait_seconds_sum", source=source),
            max_wait=max_wait,
            max_wait_utterance=max_wait_utterance,
            **{name: self._value(f"{name}_seconds_total", source=source) for name in _SECONDS},
        ).summary()

    def as_data(self) -> dict[str, object]:
        errors = [s for s in self._samples if s.name == "digitstream_errors_total"]
        return {
            "workers": int(self._value("workers")),
            "open_streams": int(self._value("open", source=LIVE)),
            "open_uploads": int(self._value("open", source=UPLOAD)),
            "lag_seconds": self._value("lag_seconds"),
            **{source: asdict(self.timing(source)) for source in SOURCES},
            "errors": {sample.labels["code"]: int(sample.value) for sample in errors},
        }
