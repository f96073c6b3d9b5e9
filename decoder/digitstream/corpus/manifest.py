"""Tables with a row for each recording."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from digitstream.corpus.utterance import Utterance, sentence, stem
from digitstream.errors import DataError

_DELIMITERS = "\t,;"


def find_header(text: str, column: str) -> tuple[int, str] | None:
    """The index of the line that names the columns, with `column` among them, and its delimiter."""
    for index, line in enumerate(text.split("\n", 20)[:20]):
        for delimiter in _DELIMITERS:
            names = {name.strip().strip('"').lower() for name in line.split(delimiter)}
            if column in names and names & {"path", "id"}:
                return index, delimiter
    return None


def parse_manifest(text: str, path: Path, column: str) -> Iterator[Utterance]:
    """`column` is the one that the caller cannot do without."""
    if not (header := find_header(text, column)):
        raise DataError(f"{path}:1: expected a header row with the columns path and text")
    skipped, delimiter = header
    rows = csv.reader(
        io.StringIO(text.split("\n", skipped)[-1]),
        delimiter=delimiter,
        skipinitialspace=True,
        strict=True,
    )
    try:
        names = [name.strip().lower() for name in next(rows)]
        if twice := [name for name in ("path", "text", "id", "speaker") if names.count(name) > 1]:
            raise csv.Error(f"two columns are called {twice[0]}")
        for row in rows:
            cells = [cell.strip() for cell in row]
            if not any(cells) or [cell.lower() for cell in cells] == names:
                continue
            if any(cells[len(names) :]):
                raise csv.Error(f"{len(cells)} cells under {len(names)} headings")
            yield _utterance(dict(zip(names, cells, strict=False)), path, skipped + rows.line_num)
    except csv.Error as error:
        raise DataError(f"{path}:{skipped + rows.line_num}: {error}") from None


def _utterance(fields: dict[str, str], manifest: Path, line: int) -> Utterance:
    audio = fields.get("path", "")
    if not audio and not fields.get("id"):
        raise csv.Error("the row has no path")
    return Utterance(
        id=fields.get("id") or stem(audio),
        labels=sentence(fields.get("text", "").split()),
        origin=f"{manifest}:{line}",
        audio=Path(manifest.parent, audio.replace("\\", "/")) if audio else None,
        speaker=fields.get("speaker", ""),
    )
