"""Finding the files of a corpus: in a folder, or from a list made on another computer."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

from digitstream.audio import SUFFIXES
from digitstream.corpus.utterance import Utterance
from digitstream.errors import DataError
from digitstream.htk.places import exists, places_near

LABEL_SUFFIXES = (".lab", ".rec", ".txt")
FEATURE_SUFFIXES = frozenset(".mfc .mfcc .fbank .fbk .fb .fea .feat .htk .plp .par".split())
KNOWN_SUFFIXES = SUFFIXES | FEATURE_SUFFIXES | {*LABEL_SUFFIXES}

_LIST_SUFFIXES = frozenset(".scp .lst .list .flist .fileids .ctl .txt .tsv .csv".split())
_FIRST_LINE_BYTES = 1024


def is_collection(path: Path) -> bool:
    """Whether a path stands for many recordings, and is not one itself."""
    suffix = path.suffix.lower()
    if path.is_dir() or suffix in _LIST_SUFFIXES:
        return True
    if suffix in KNOWN_SUFFIXES or not exists(path):
        return False
    with path.open("rb") as file:
        line = file.readline(_FIRST_LINE_BYTES).decode("latin-1").strip().strip('"')
    return "\0" not in line and PurePosixPath(line).suffix.lower() in KNOWN_SUFFIXES


def recording(file: Path, origin: str = "") -> Utterance:
    """An audio or feature file, as yet without a transcript."""
    if file.suffix.lower() in FEATURE_SUFFIXES:
        return Utterance(file.stem, (), origin or str(file), features=file)
    return Utterance(file.stem, (), origin or str(file), audio=file)


def files_in(folder: Path) -> list[Path]:
    """Without hidden files, such as the `._` twins that macOS puts in archives."""
    return sorted(
        file
        for file in folder.rglob("*")
        if not any(part.startswith(".") for part in file.relative_to(folder).parts)
    )


def recordings_in(folder: Path) -> list[Utterance]:
    """Its audio files, or else its feature files."""
    files = files_in(folder)
    audio = [file for file in files if file.suffix.lower() in SUFFIXES]
    found = audio or [file for file in files if file.suffix.lower() in FEATURE_SUFFIXES]
    return [recording(file) for file in found]


def recordings_listed(text: str, listing: Path) -> Iterator[Utterance]:
    """Lists often name feature files, or files on another computer, so look nearby too."""
    places = [*places_near(listing), listing.absolute().parent.parent / "wav"]

    @cache
    def nearby() -> dict[str, list[Path]]:
        by_stem = defaultdict(list)
        for file in files_in(listing.parent):
            by_stem[file.stem].append(file)
        return by_stem

    def find(name: Path, suffixes: frozenset[str]) -> Path | None:
        spellings = (name, name.with_suffix(".wav"), Path(f"{name}.wav"), Path(f"{name}.sph"))
        candidates = (place / spelling for place in places for spelling in spellings)
        if found := next(
            (c for c in candidates if c.suffix.lower() in suffixes and exists(c)), None
        ):
            return found
        matches = [file for file in nearby().get(name.stem, ()) if file.suffix.lower() in suffixes]
        if len(matches) > 1:
            matches = [match for match in matches if match.parent.name == name.parent.name]
        return matches[0] if len(matches) == 1 else None

    for number, line in enumerate(text.splitlines(), 1):
        if line.strip():
            name, origin = _listed_name(line, f"{listing}:{number}"), f"{listing}:{number}"
            audio = find(name, SUFFIXES)
            is_features = name.suffix.lower() in FEATURE_SUFFIXES
            features = find(name, FEATURE_SUFFIXES) if is_features else None
            if not audio and not features:
                audio = name.with_suffix(".wav") if is_features else name
            yield Utterance((audio or name).stem, (), origin, audio, features=features)


def _listed_name(line: str, origin: str) -> Path:
    name = line.strip().replace("\\", "/")
    if re.search(r"\[\d+,\d+\]$", name):
        raise DataError(f"{origin}: HTK's extended file names, with [first,last], are not read")
    # HCopy's scripts have the source and then the target.
    for source in re.finditer(r'"?(?:\s+|$)', name):
        if PurePosixPath(name[: source.start()]).suffix.lower() in SUFFIXES:
            name = name[: source.start()]
            break
    if Path(name := name.strip('"')).name in ("", ".."):
        raise DataError(f"{origin}: {name!r:.60} names no file")
    return Path(name)
