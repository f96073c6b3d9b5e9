"""One entry of a corpus, apart from its audio."""

from pathlib import Path
from typing import NamedTuple

from digitstream.words import SILENCE_LABELS, canonical

_PUNCTUATION = '.,;:!?"\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}'


class Utterance(NamedTuple):
    id: str
    labels: tuple[str, ...]
    """The transcript as it was written."""
    origin: str
    """The file and line that it came from, for messages."""
    audio: Path | None = None
    speaker: str = ""

    @property
    def words(self) -> list[str]:
        """The labels in the recogniser's spelling, without silences."""
        words = (canonical(label).strip(_PUNCTUATION) for label in self.labels)
        return [word for word in words if word and word not in SILENCE_LABELS]


def stem(path: str) -> str:
    """A file's name without folders or extension, from a path of any system."""
    name = path.replace("\\", "/").rpartition("/")[2]
    return name.rpartition(".")[0] or name
