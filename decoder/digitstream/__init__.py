"""A streaming GMM-HMM speech recogniser for digits and small grammars."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from digitstream.errors import DigitstreamError
    from digitstream.events import Final, Partial, SpeechStarted, Transcript
    from digitstream.recognizer import Recognizer
    from digitstream.stream import Stream

__all__ = [
    "DigitstreamError",
    "Final",
    "Partial",
    "Recognizer",
    "SpeechStarted",
    "Stream",
    "Transcript",
]

_HOMES = {"DigitstreamError": "errors", "Recognizer": "recognizer", "Stream": "stream"}


def __getattr__(name: str) -> object:
    # Imported on first use, so that `--help` and the network client never wait for numba.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'events')}"), name)
