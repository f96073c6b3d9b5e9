"""The figures of one load test."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from digitstream.cli.table import table
from digitstream.scoring.rules import Rules
from digitstream.timing import TimingSummary
from digitstream_client.load.plan import Observations

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_LATENESS_MS = 20.0


@dataclass(frozen=True)
class Percentiles:
    count: int
    p50: float | None = None
    p95: float | None = None
    p99: float | None = None

    @classmethod
    def in_ms(cls, seconds: Sequence[float]) -> "Percentiles":
        values = np.percentile(seconds, [50, 95, 99]) * 1000 if seconds else np.zeros(0)
        return cls(len(seconds), *values.round(2).tolist())

    def __str__(self) -> str:
        return f"{self.p50:.1f} / {self.p95:.1f} / {self.p99:.1f}" if self.count else "-"


@dataclass(frozen=True)
class Result:
    streams: int
    most_open: int
    """Fewer than `streams` if the server refused some, or kept them waiting to connect."""
    refusals: int
    errors: dict[str, int]
    timing: TimingSummary
    """The server's own figures."""
    audio_per_second: float
    partial_lag_ms: Percentiles
    final_lag_ms: Percentiles
    words: int
    wer: float
    generator_lateness_ms: Percentiles
    generator_kept_up: bool

    @classmethod
    def of(cls, streams: int, seen: Observations, seconds: float) -> "Result":
        from digitstream.scoring.score import Counts, score

        said = [u._replace(id=str(n), labels=tuple(u.words)) for n, (u, _) in enumerate(seen.heard)]
        heard = {str(number): words for number, (_, words) in enumerate(seen.heard)}
        counts = score(said, heard, Rules(equivalents={"oh": "zero"})).total if said else Counts()
        lateness = Percentiles.in_ms(seen.lateness)
        return cls(
            streams=streams,
            most_open=seen.most_open,
            refusals=seen.refusals,
            errors=dict(seen.errors),
            timing=seen.timing.summary(),
            audio_per_second=seen.timing.audio / seconds,
            partial_lag_ms=Percentiles.in_ms(seen.partial_lags),
            final_lag_ms=Percentiles.in_ms(seen.final_lags),
            words=counts.words,
            wer=counts.word_error_rate,
            generator_lateness_ms=lateness,
            generator_kept_up=(lateness.p99 or 0) <= _MOST_LATENESS_MS,
        )

    def holds(self, limit_ms: float) -> bool:
        """Whether every stream was served, and quickly."""
        lag = self.final_lag_ms.p99
        all_served = self.most_open == self.streams and not self.refusals and not self.errors
        return all_served and lag is not None and lag < limit_ms


def tabulate(results: Sequence[Result]) -> str:
    columns = [
        {
            "most open at once": result.most_open,
            "refused": result.refusals,
            "errors": ", ".join(f"{n} {code}" for code, n in result.errors.items()) or 0,
            "utterances": result.timing.utterances,
            "RTF": f"{result.timing.rtf:.5f}",
            "RTX": f"{result.timing.rtx:.0f}",
            "online RTF": f"{result.timing.online_rtf:.4f}",
            "average wait, ms": f"{result.timing.average_wait * 1000:.1f}",
            "idle proportion": f"{result.timing.idle_proportion:.3f}",
            "audio seconds a second": f"{result.audio_per_second:.0f}",
            "partial lag p50 / p95 / p99, ms": result.partial_lag_ms,
            "final lag p50 / p95 / p99, ms": result.final_lag_ms,
            "WER, rejections included": f"{result.wer:.2f}% of {result.words}",
            "generator's lateness, ms": result.generator_lateness_ms,
            "generator kept up": "yes" if result.generator_kept_up else "NO",
        }
        for result in results
    ]
    rows = [(name, *(column[name] for column in columns)) for name in columns[0]]
    return table(["streams", *(str(result.streams) for result in results)], rows)


def draw(figure: "Figure", series: dict[str, Sequence[Result]], limit_ms: float) -> None:
    lag, rtf = figure.subplots(1, 2)
    for colour, (name, results) in enumerate(series.items()):
        served = sorted((r for r in results if r.final_lag_ms.count), key=lambda r: r.most_open)
        streams, style = (
            [r.most_open for r in served],
            {"color": f"C{colour}", "marker": "o"},
        )
        lag.plot(streams, [r.final_lag_ms.p99 for r in served], label=f"{name} p99", **style)
        lag.plot(streams, [r.final_lag_ms.p50 for r in served], ":", label=f"{name} p50", **style)
        rtf.plot(streams, [r.timing.rtf for r in served], label=name, **style)
    lag.axhline(limit_ms, color="grey", linestyle="--", label="limit")
    lag.set(title="Lag of finals at the client, ms", yscale="log")
    rtf.set(title="Real-time factor of decoding", ylim=0)
    for axes in (lag, rtf):
        axes.set(xlabel="Streams open at once", xlim=0)
        axes.grid(alpha=0.3)
        axes.legend()
