"""Files of transcripts, as HTK, Kaldi, Sphinx, sclite and VoxForge lay them out."""

import re
from collections.abc import Iterator
from pathlib import Path

from digitstream.corpus.manifest import find_header, parse_manifest
from digitstream.corpus.utterance import Utterance, sentence, stem
from digitstream.errors import DataError
from digitstream.htk.foreign import read_expecting
from digitstream.htk.labels import MLF_HEADER, parse_labels, parse_mlf

# Sphinx puts a score after the id.
_ID_LAST = re.compile(r"(?<!\S)\(\s*([^()\s]+)(?:\s+-?\d+)?\s*\)$")
_VARIANT = re.compile(r"(?<=\w)\(\d+\)")


def read_transcript_file(path: Path, encoding: str) -> list[Utterance]:
    text = read_expecting("transcripts", path, encoding)
    if text.lstrip().startswith(MLF_HEADER) or path.suffix.lower() == ".mlf":
        return [
            Utterance(stem(pattern), tuple(labels), f"{path}:{line}", pattern=pattern)
            for pattern, labels, line in parse_mlf(text, path, encoding)
        ]
    if find_header(text, "text") or path.suffix.lower() == ".csv" or text[:5].lower() == "path\t":
        return list(parse_manifest(text, path, "text"))
    rows = enumerate(map(str.strip, text.splitlines()), 1)
    lines = {f"{path}:{number}": line for number, line in rows if line and line[:2] != ";;"}
    if 2 * sum(bool(_ID_LAST.search(line)) for line in lines.values()) > len(lines):
        return list(_with_ids_last(lines))
    return list(_with_ids_first(lines))


def read_label_file(path: Path, encoding: str) -> tuple[str, ...]:
    text = read_expecting("labels", path, encoding)
    if path.suffix.lower() == ".txt":
        return sentence(text.split())
    return tuple(parse_labels(enumerate(text.splitlines(), 1), path, encoding))


def _with_ids_first(lines: dict[str, str]) -> Iterator[Utterance]:
    for origin, line in lines.items():
        name, *words = line.split()
        yield Utterance(name.removeprefix("*/"), sentence(words), origin)


def _with_ids_last(lines: dict[str, str]) -> Iterator[Utterance]:
    for origin, line in lines.items():
        if not (name := _ID_LAST.search(line)):
            raise DataError(f"{origin}: expected words and then (id), as on the other lines")
        words = _VARIANT.sub("", line[: name.start()]).split()
        if "{" in words:
            raise DataError(f"{origin}: sclite's alternations, {{ a / b }}, are not read")
        yield Utterance(name[1], sentence(words), origin)
