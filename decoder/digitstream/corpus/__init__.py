"""Recordings with their transcripts, however they are laid out on disk."""

from digitstream.corpus.reader import read_corpus, read_recordings, read_transcripts
from digitstream.corpus.utterance import Utterance

__all__ = ["Utterance", "read_corpus", "read_recordings", "read_transcripts"]
