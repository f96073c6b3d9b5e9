"""Live audio, as 10 ms chunks of 16-bit samples: from a microphone, or from a paced file."""

import asyncio
from collections.abc import AsyncGenerator
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import Protocol

import numpy as np

from digitstream.audio import FULL_SCALE, to_pcm
from digitstream.errors import AudioError
from digitstream.options import MAX_SAMPLE_RATE

CHUNKS_A_SECOND = 100
_MICROPHONE_PATIENCE = 3.0


class Source(Protocol):
    name: str
    rate: int

    def chunks(self) -> AsyncGenerator[bytes, None]: ...


def level(chunk: bytes) -> float:
    """In decibels below full scale."""
    samples = np.frombuffer(chunk, "<i2")
    return float(20 * np.log10((samples.std() + 0.1) / FULL_SCALE))


def _portaudio() -> ModuleType:
    try:
        import sounddevice
    except OSError:
        raise AudioError("a microphone needs PortAudio: install libportaudio2") from None
    module: ModuleType = sounddevice
    return module


def input_devices() -> list[str]:
    portaudio = _portaudio()
    return [
        f"{'*' if device['index'] == portaudio.default.device[0] else ' '} {device['index']:2}"
        f"  {device['name']} ({device['default_samplerate']:.0f} Hz)"
        for device in portaudio.query_devices()
        if device["max_input_channels"]
    ]


class Microphone:
    def __init__(self, device: str | None) -> None:
        """`device` is a number or part of a name; without one, the system's default."""
        self._portaudio = _portaudio()
        try:
            chosen = int(device) if device and device.isdecimal() else device
            found = self._portaudio.query_devices(chosen, "input")
        except (ValueError, self._portaudio.PortAudioError) as error:
            raise AudioError(f"no such microphone ({error}); see listen --list-devices") from None
        self._index, self.name = found["index"], str(found["name"])
        self.rate = min(int(found["default_samplerate"]), MAX_SAMPLE_RATE)
        self.overflows = 0

    async def chunks(self) -> AsyncGenerator[bytes, None]:
        loop, queue = asyncio.get_running_loop(), asyncio.Queue[bytes]()

        def captured(data: memoryview, _frames: int, _time: object, trouble: object) -> None:
            self.overflows += bool(trouble)
            loop.call_soon_threadsafe(queue.put_nowait, bytes(data))

        try:
            with self._portaudio.RawInputStream(
                self.rate, self.rate // CHUNKS_A_SECOND, self._index, 1, "int16", callback=captured
            ):
                while True:
                    async with asyncio.timeout(_MICROPHONE_PATIENCE):
                        chunk = await queue.get()
                    yield chunk
        except self._portaudio.PortAudioError as error:
            raise AudioError(f"cannot record from {self.name}: {error}") from None
        except TimeoutError:
            raise AudioError(f"{self.name} has stopped sending audio") from None


class PacedFile:
    def __init__(self, path: Path) -> None:
        from digitstream.audio.files import read_blocks

        blocks = read_blocks(path)
        first = next(blocks)
        self.name, self.rate, self._blocks = str(path), first[1], chain([first], blocks)

    async def chunks(self) -> AsyncGenerator[bytes, None]:
        loop, size = asyncio.get_running_loop(), self.rate // CHUNKS_A_SECOND
        due = loop.time()
        for samples, _ in self._blocks:
            for chunk in np.split(to_pcm(samples), range(size, len(samples), size)):
                due += len(chunk) / self.rate
                await asyncio.sleep(due - loop.time())
                yield chunk.tobytes()
