"""What each built-in and the wrappers cost, in CPU time."""

from collections.abc import Iterator
from time import thread_time

import numpy as np

from benchmarks.answers.setting import Row, Setting
from digitstream.grammar.builtins.names import BUILT_INS
from digitstream.grammar.compiler import GrammarKey, compile_grammar
from digitstream.training.examples import RATE

_ROUNDS = 9
_CHUNK_BYTES = RATE // 50
_GRAMMARS = *BUILT_INS, "digits?length=16", "numbers?length=10", "alphanumeric?length=8"


def rows(setting: Setting) -> Iterator[Row]:
    """All decode the same AN4 recordings, in 10 ms chunks. The best of some rounds is taken."""
    recognizer = setting.recognizer
    clips = setting.corpus.clips(f"{setting.split}-an4")[::4]
    audio = [clip.samples.tobytes() for clip in clips]
    calls = [[a[n : n + _CHUNK_BYTES] for n in range(0, len(a), _CHUNK_BYTES)] for a in audio]

    def compiling(grammar: str) -> float:
        started = thread_time()
        compile_grammar(recognizer.model, GrammarKey(grammar, (), rejecting=True))
        return thread_time() - started

    def decoding(options: dict[str, object]) -> float:
        started = thread_time()
        for chunks in calls:
            stream = recognizer.stream(sample_rate=RATE, **options)  # type: ignore[arg-type]
            for chunk in chunks:
                stream.feed(chunk)
            stream.finish()
        return thread_time() - started

    variants: dict[str, dict[str, object]] = {name: {"grammar": name} for name in _GRAMMARS}
    variants["bare"] = {"grammar": "digits", "wrappers": False}
    rounds = [[decoding(options) for options in variants.values()] for _ in range(_ROUNDS)]
    best = dict(zip(variants, np.min(rounds, axis=0), strict=True))
    for name in _GRAMMARS:
        milliseconds = 1000 * min(compiling(name) for _ in range(_ROUNDS))
        yield (
            f"`{name}`: compile; decoding against `digits`",
            f"{milliseconds:.0f} ms; {best[name] / best['digits']:.1f} times",
        )
    yield "Added to the CPU of `digits` by wrappers", f"{best['digits'] / best['bare'] - 1:.0%}"
