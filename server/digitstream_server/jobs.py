"""Slow work, done in other processes so that it never holds a worker's GIL."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import reduction
from multiprocessing.context import SpawnContext, SpawnProcess
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, TypeVar

from digitstream.events import Transcript
from digitstream.grammar.compiler import CompiledGrammar, GrammarKey, compile_grammar
from digitstream.options import FileOptions
from digitstream.recognizer import Recognizer
from digitstream_server.errors import OverloadedError

Result = TypeVar("Result")

SPOOL_BYTES = 2**20
"""Uploads beyond this size wait in a temporary file, which has no name and so cannot be left."""

_MOST_WAITING_GRAMMARS = 256
_NICENESS = 10

_recognizer: Recognizer


class _Helper(SpawnProcess):
    """It ignores SIGTERM, and a broken pool would wait for it for ever, holding up the worker."""

    def terminate(self) -> None:
        self.kill()


class _HelperContext(SpawnContext):
    Process = _Helper


class Jobs:
    def __init__(self, model: Path, upload_processes: int) -> None:
        self._model, self._processes = model, upload_processes + 1
        # Uploads leave one process free, so that a caller's next grammar waits for none of them.
        self._upload_turns = asyncio.Semaphore(upload_processes)
        self._grammar_turn = asyncio.Lock()
        self._compiling: dict[GrammarKey, asyncio.Task[CompiledGrammar]] = {}
        self._pool = self._new_pool()

    async def warm_up(self) -> None:
        await asyncio.gather(self._run(os.getpid), self._run(os.getpid))

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        for child in multiprocessing.active_children():
            child.kill()

    async def compile(self, key: GrammarKey) -> CompiledGrammar:
        """Callers that want the same grammar share one job."""
        if key not in self._compiling:
            if len(self._compiling) >= _MOST_WAITING_GRAMMARS:
                raise OverloadedError("too many grammars are waiting to be compiled")
            self._compiling[key] = asyncio.create_task(self._compile_in_turn(key))
        return await asyncio.shield(self._compiling[key])

    async def transcribe(
        self, file: SpooledTemporaryFile[bytes], options: FileOptions, max_seconds: float
    ) -> Transcript:
        async with self._upload_turns:
            size = file.seek(0, os.SEEK_END)
            file.seek(0)
            source = file.read() if size <= SPOOL_BYTES else reduction.DupFd(file.fileno())
            return await self._run(_transcribe, source, options, max_seconds)

    async def _compile_in_turn(self, key: GrammarKey) -> CompiledGrammar:
        try:
            async with self._grammar_turn:
                return await self._run(_compile, key)
        finally:
            del self._compiling[key]

    async def _run(self, job: Callable[..., Result], *arguments: object) -> Result:
        pool = self._pool
        try:
            return await asyncio.get_running_loop().run_in_executor(pool, job, *arguments)
        except BrokenProcessPool:
            if pool is self._pool:
                self._pool = self._new_pool()
            raise OverloadedError("a decoding process died; try again") from None

    def _new_pool(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(self._processes, _HelperContext(), _start, (self._model,))


def _start(model: Path) -> None:
    global _recognizer
    # The worker decides when its jobs stop; but if it is killed, they must not outlive it.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    os.nice(_NICENESS)
    _recognizer = Recognizer.load(model)
    _recognizer.warm_up()
    _recognizer.model.pronunciations("")  # Loads the dictionary.


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)


def _compile(key: GrammarKey) -> CompiledGrammar:
    return compile_grammar(_recognizer.model, key)


def _transcribe(source: Any, options: FileOptions, max_seconds: float) -> Transcript:
    if isinstance(source, bytes):
        return _recognizer.transcribe(source, max_seconds=max_seconds, **dict(options))
    with os.fdopen(source.detach(), "rb") as file:
        file.seek(0)
        return _recognizer.transcribe(file, max_seconds=max_seconds, **dict(options))
