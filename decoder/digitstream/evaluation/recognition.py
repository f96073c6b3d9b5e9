"""Recognising one entry of a corpus, whatever kind of file holds its speech."""

from typing import Any

from digitstream.corpus import Utterance
from digitstream.corpus.audio import audio_of
from digitstream.errors import AudioError
from digitstream.events import Transcript
from digitstream.htk.parameters import Kind, read_statics
from digitstream.recognizer import Recognizer

BEST_GUESS = {"min_confidence": 0}
"""Results that are to be scored are not rejected unless the user asks, as with HVite."""


def recognise(recognizer: Recognizer, utterance: Utterance, **options: Any) -> Transcript:
    """Takes the keywords of `Recognizer.transcribe`."""
    design, kind = recognizer.model.front_end, recognizer.model.header.provenance.get("kind")
    try:
        if utterance.features and kind and design.statics:
            wanted = Kind.parse(str(kind))
            statics = read_statics(utterance.features, wanted, design.statics, design.frame_seconds)
            options.pop("chunk_seconds", None)
            return recognizer.transcribe_statics(statics, **options)
        channel = options.pop("channel", None) if utterance.span else None
        return recognizer.transcribe(audio_of(utterance, channel), **options)
    except AudioError as error:
        if utterance.origin in str(error):
            raise
        raise AudioError(f"{utterance.origin}: {error}") from None
