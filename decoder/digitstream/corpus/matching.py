"""Which transcript belongs to a file, when each tool has named the file in its own way."""

import fnmatch
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from math import inf
from typing import NamedTuple

from digitstream.corpus.files import KNOWN_SUFFIXES
from digitstream.corpus.names import as_field
from digitstream.corpus.utterance import Utterance, stem
from digitstream.errors import DataError

_Key = tuple[str, ...]
"""Folders and then a name, without an extension."""


class Matches(NamedTuple):
    found: list[int | None]
    """For each name, the index of its transcript."""
    required: Collection[int]
    """The transcripts that promise a file: neither wildcards nor repeats."""


def find_transcripts(transcripts: Sequence[Utterance], names: Sequence[str]) -> Matches:
    """A name gets the transcript with that id, or the one whose path ends most like it.

    As in HTK, an MLF's pattern serves every file that fits, and repeated entries serve in turn.
    """
    index = _Index(transcripts)
    keys = [_key(name) for name in names]
    claims = [index.closest(key) for key in keys]
    likest: dict[int | None, float] = defaultdict(float)
    for first, likeness in claims:
        likest[first] = max(likest[first], likeness)

    found: list[int | None] = []
    turns: Counter[int] = Counter()
    for key, (first, likeness) in zip(keys, claims, strict=True):
        if first is None or likeness < likest[first]:
            found.append(index.by_wildcard(key))
        else:
            repeats = index.repeats[first]
            found.append(repeats[turns[first] % len(repeats)])
            turns[first] += 1
    return Matches(found, index.repeats.keys())


def full_name(utterance: Utterance) -> str:
    """Its path without an extension, unless it has an id of its own."""
    path = _path(utterance)
    if path == utterance.id or not (utterance.pattern or stem(path) == _last(utterance.id)):
        return utterance.id
    return path[: len(path) - len(_last(path)) + len(stem(path))]


def _last(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


class _Index:
    def __init__(self, transcripts: Sequence[Utterance]) -> None:
        self._transcripts = transcripts
        self.repeats = _with_repeats(transcripts)
        self._wildcards = {
            number: _compile_wildcard(entry.pattern)
            for number, entry in enumerate(transcripts)
            if _is_wild(entry.pattern)
        }
        self._by_id: dict[_Key, int] = {}
        self._by_ending: dict[_Key, list[int]] = defaultdict(list)
        for first in self.repeats:
            entry = transcripts[first]
            keys = {_key(_path(entry))}
            if not entry.pattern:
                self._by_id[own := _key(entry.id)] = first
                keys.add(own)
            for ending in {key[start:] for key in keys for start in range(len(key))}:
                self._by_ending[ending].append(first)

    def closest(self, key: _Key) -> tuple[int | None, float]:
        """A transcript, and for how many parts its path agrees."""
        if key in self._by_id:
            return self._by_id[key], inf
        for start in range(len(key)):
            rivals = self._by_ending.get(ending := key[start:], [])
            if len(rivals) > 1:
                whole = [n for n in rivals if _key(_path(self._transcripts[n])) == ending]
                if not whole and not start:
                    one, other = (self._transcripts[n].origin for n in rivals[:2])
                    raise DataError(
                        f"{'/'.join(key)!r:.60} could be {one} or {other}; name it with its folder"
                    )
                return (whole[0], len(ending)) if whole else (None, 0)
            if rivals:
                return rivals[0], len(ending)
        return None, 0

    def by_wildcard(self, key: _Key) -> int | None:
        path = f"/{'/'.join(key)}.lab"
        return next((number for number, wild in self._wildcards.items() if wild.match(path)), None)


def _compile_wildcard(pattern: str) -> re.Pattern[str]:
    """For a path with a leading slash, spelt as keys are."""
    pattern = re.sub(r"\.rec$", ".lab", re.sub(r"^[*.]?/", "", pattern.replace("\\", "/")))
    literal = re.sub(r"[^*?/]+", lambda part: as_field(part[0]).replace("[", "[[]"), pattern)
    return re.compile(fnmatch.translate(f"*/{literal}"))


def _with_repeats(transcripts: Sequence[Utterance]) -> dict[int, list[int]]:
    """Each entry that is no wildcard, with its repeats, under the index of the first."""
    groups: dict[object, list[int]] = defaultdict(list)
    for number, entry in enumerate(transcripts):
        if not _is_wild(entry.pattern):
            groups[_key(entry.pattern) if entry.pattern else number].append(number)
    return {numbers[0]: numbers for numbers in groups.values()}


def _is_wild(pattern: str) -> bool:
    return bool(pattern and re.search(r"[*?]", re.sub(r"^\*[/\\]", "", pattern)))


def _path(entry: Utterance) -> str:
    has_file = (entry.audio or entry.features) and not entry.span
    return entry.pattern or (entry.file.as_posix() if has_file else entry.id)


def _key(name: str) -> _Key:
    if name.replace("_", "").replace("-", "").isalnum() and name.isascii():
        return (name,)
    rest, dot, suffix = name.rpartition(".")
    if rest and dot + suffix.lower() in KNOWN_SUFFIXES:
        name = rest
    parts = re.split(r"[/\\]", unicodedata.normalize("NFC", name))
    return tuple([as_field(part) for part in parts if part not in ("", ".", "*")])
