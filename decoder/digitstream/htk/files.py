"""The files that make up an HTK model."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class HtkFiles:
    """Each defaults to the file of the usual name in the folder."""

    hmmdefs: tuple[Path, ...] = ()
    """HMM definitions, in order. By default `macros`, if there is one, and `hmmdefs`."""
    config: Path | None = None
    """HCopy's configuration."""
    dictionary: Path | None = None
    """By default `dict`. Without one, each HMM is a word."""
    wordnet: Path | None = None
    """HParse's output, by default `wordnet` or `wdnet`. Without one, words come in any order."""
    tiedlist: Path | None = None
    """The list that maps logical triphones to physical HMMs."""
