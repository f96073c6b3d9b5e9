"""The one reader behind every command that takes a corpus or transcripts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from digitstream.audio import SUFFIXES
from digitstream.corpus.manifest import find_header, parse_manifest
from digitstream.corpus.utterance import Utterance, stem
from digitstream.errors import DataError
from digitstream.htk.labels import MLF_HEADER, parse_labels, parse_mlf
from digitstream.textfile import read_text

_LABEL_SUFFIXES = (".lab", ".rec", ".txt")
_MOST_PROBLEMS = 5


def read_corpus(path: Path, mlf: Path | None = None) -> list[Utterance]:
    """A manifest, a folder, or an HTK script. Every entry has a transcript and an audio file."""
    if path.is_dir():
        found = _labelled(_audio_in(path), mlf, word_folders=path)
    elif path.suffix.lower() == ".scp":
        beside = sorted(path.parent.glob("*.mlf"), key=lambda other: other.stem != path.stem)
        if not mlf and beside and (len(beside) == 1 or beside[0].stem == path.stem):
            mlf = beside[0]
        found = _labelled(_audio_listed(path), mlf)
    else:
        found = parse_manifest(read_text(path), path)
    utterances = _with_unique_ids(list(found), path)

    problems = [f"{u.origin}: {problem}" for u in utterances if (problem := _problem(u))]
    if problems:
        more = len(problems) - _MOST_PROBLEMS
        raise DataError("; ".join(problems[:_MOST_PROBLEMS]) + f"; and {more} more" * (more > 0))
    if not utterances:
        raise DataError(f"{path}: holds no recordings")
    return utterances


def read_transcripts(path: Path) -> list[Utterance]:
    """An MLF, a folder of labels, Kaldi's `text` or a manifest. The audio need not exist."""
    if path.is_dir():
        files = _files_in(path)
        suffix = next((s for s in _LABEL_SUFFIXES if any(f.suffix.lower() == s for f in files)), "")
        found = [
            Utterance(file.stem, _read_labels(file), str(file), file)
            for file in files
            if file.suffix.lower() == suffix
        ]
        return _with_unique_ids(found, path) if suffix else read_corpus(path)
    text = read_text(path)
    if text.lstrip().startswith(MLF_HEADER) or path.suffix.lower() == ".mlf":
        found = [
            Utterance(stem(entry.pattern), tuple(entry.words), f"{path}:{entry.line}", Path(named))
            for entry in parse_mlf(text, path)
            for named in [entry.pattern.replace("\\", "/")]
        ]
    elif find_header(text) or path.suffix.lower() == ".csv" or text.lower().startswith("path\t"):
        found = list(parse_manifest(text, path))
    else:
        rows = enumerate(map(str.split, text.splitlines()), 1)
        found = [Utterance(row[0], tuple(row[1:]), f"{path}:{line}") for line, row in rows if row]
    return _with_unique_ids(found, path)


def _problem(utterance: Utterance) -> str | None:
    if not utterance.audio or not utterance.audio.is_file():
        return f"no such audio file: {utterance.audio or utterance.id}"
    return (
        None
        if utterance.labels
        else f"the transcript of {utterance.audio.name} is missing or empty"
    )


def _files_in(folder: Path) -> list[Path]:
    """Without hidden files, such as the `._` twins that macOS puts in archives."""
    return sorted(
        file
        for file in folder.rglob("*")
        if not any(part.startswith(".") for part in file.relative_to(folder).parts)
    )


def _audio_in(folder: Path) -> Iterator[tuple[Path, str]]:
    return ((file, str(file)) for file in _files_in(folder) if file.suffix.lower() in SUFFIXES)


def _audio_listed(script: Path) -> Iterator[tuple[Path, str]]:
    """Scripts name feature files, often on another computer, so look for the audio nearby."""
    nearby: dict[str, list[Path]] = defaultdict(list)
    for number, line in enumerate(read_text(script).splitlines(), 1):
        if not (name := line.strip().strip('"').replace("\\", "/")):
            continue
        if (first := PurePosixPath(name.split()[0].strip('"'))).suffix.lower() in SUFFIXES:
            name = str(first)  # HCopy's scripts have the source and then the target.
        if not Path(name).name:
            raise DataError(f"{script}:{number}: {name!r:.60} names no file")
        listed = Path(script.parent, name)
        candidates = (
            base.with_suffix(s) for base in (listed, Path(name)) for s in (base.suffix, ".wav")
        )
        audio = next((c for c in candidates if c.suffix.lower() in SUFFIXES and c.is_file()), None)
        if not audio:
            if not nearby:
                for file, _ in _audio_in(script.parent):
                    nearby[file.stem].append(file)
            matches = nearby[listed.stem]
            if len(matches) > 1:
                matches = [match for match in matches if match.parent.name == listed.parent.name]
            audio = matches[0] if len(matches) == 1 else Path(name).with_suffix(".wav")
        yield audio, f"{script}:{number}"


def _labelled(
    recordings: Iterable[tuple[Path, str]], mlf: Path | None, word_folders: Path | None = None
) -> Iterator[Utterance]:
    master = {entry.id: entry.labels for entry in read_transcripts(mlf)} if mlf else {}
    found = []
    for audio, origin in recordings:
        beside = (audio.with_suffix(suffix) for suffix in (".lab", ".LAB", ".txt", ".TXT"))
        labels = master.get(f"{audio.parent.name}/{audio.stem}", master.get(audio.stem))
        if labels is None and (file := next(filter(Path.is_file, beside), None)):
            labels = _read_labels(file)
        found.append((audio, origin, labels))
    # A folder names the word only if nothing has labels; otherwise it is taken for a speaker.
    by_word = not mlf and all(labels is None for _, _, labels in found)
    for audio, origin, labels in found:
        folder = audio.parent.name if audio.parent != word_folders else ""
        if by_word and word_folders:
            yield Utterance(audio.stem, tuple(folder.split()), origin, audio)
        else:
            yield Utterance(audio.stem, labels or (), origin, audio, folder)


def _read_labels(file: Path) -> tuple[str, ...]:
    lines = read_text(file).splitlines()
    if file.suffix.lower() == ".txt":
        return tuple(" ".join(lines).split())
    return tuple(parse_labels(enumerate(lines, 1), file))


def _with_unique_ids(utterances: list[Utterance], source: Path) -> list[Utterance]:
    """Files of the same name are told apart by their folders."""
    counts = Counter(utterance.id for utterance in utterances)
    unique: dict[str, Utterance] = {}
    for utterance in utterances:
        if counts[utterance.id] > 1 and utterance.audio and utterance.audio.stem == utterance.id:
            base = source if source.is_dir() else source.parent
            inside = utterance.audio.is_relative_to(base)
            folder = utterance.audio.parent.relative_to(base) if inside else utterance.audio.parent
            utterance = utterance._replace(
                id=f"{folder.as_posix()}/{utterance.id}".removeprefix("*/")
            )
        if (first := unique.setdefault(utterance.id, utterance)) is not utterance:
            raise DataError(f"{utterance.origin}: {utterance.id!r:.60} is also at {first.origin}")
    return list(unique.values())
