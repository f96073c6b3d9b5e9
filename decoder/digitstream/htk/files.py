"""The files that make up an HTK model."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self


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
    """By default `wordnet` or `wdnet`, or else HParse's input: `grammar` or `gram`."""
    tiedlist: Path | None = None
    """The list that maps logical triphones to physical HMMs."""

    def found_in(self, folder: Path) -> Self:
        def find(*names: str) -> Path | None:
            return next(filter(Path.is_file, (folder / name for name in names)), None)

        return replace(
            self,
            hmmdefs=self.hmmdefs or tuple(filter(None, [find("macros"), folder / "hmmdefs"])),
            dictionary=self.dictionary or find("dict"),
            wordnet=self.wordnet or find("wordnet", "wdnet", "grammar", "gram"),
            tiedlist=self.tiedlist or find("tiedlist"),
        )
