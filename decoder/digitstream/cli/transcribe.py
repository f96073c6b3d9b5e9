"""`digitstream transcribe`."""

import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter
from cyclopts.types import PositiveFloat, PositiveInt

from digitstream.cli.arguments import RECOGNITION, ModelPath, given_options, load_recognizer, note
from digitstream.errors import AudioError, OptionError
from digitstream.events import Transcript, as_json
from digitstream.htk.labels import MLF_HEADER, mlf_entry
from digitstream.options import FileOptions
from digitstream.parallel import in_parallel
from digitstream.timing import TimingTotals
from digitstream.transcript import timed_words

if TYPE_CHECKING:
    from digitstream.hypothesis import Hypothesis


def transcribe(
    files: list[Path],
    /,
    *,
    model: ModelPath = None,
    format: Literal["text", "json", "mlf"] = "text",
    online: Annotated[bool, Parameter(negative=())] = False,
    chunk_ms: PositiveFloat = 10,
    lattice_dir: Path | None = None,
    jobs: PositiveInt | None = None,
    options: Annotated[FileOptions | None, RECOGNITION] = None,
) -> None:
    """Recognise audio files.

    Parameters
    ----------
    format
        With several files, `text` puts each name before its words, as Kaldi does.
    online
        Feed the audio a chunk at a time, as if live, and print Kaldi's online figures.
    chunk_ms
        The length of those chunks.
    lattice_dir
        Write each utterance's lattice there, in HTK's SLF.
    jobs
        How many files to decode at once; by default one a core.
    """
    recognizer, settings = load_recognizer(model), given_options(options)
    recognizer.compile(FileOptions().updated(settings))
    names = _names(files)
    if lattice_dir and len({file.stem for file in files}) < len(files):
        raise OptionError("two files have the same name, so their lattices would collide")

    def recognise(file: Path) -> Transcript | AudioError:
        lattices: list[str] = []

        def keep_lattice(hypothesis: "Hypothesis") -> None:
            from digitstream.htk.slf import as_slf

            lattices.append(as_slf(hypothesis, file.stem))

        try:
            transcript = recognizer.transcribe(
                file,
                chunk_seconds=chunk_ms / 1000 if online else None,
                observer=keep_lattice if lattice_dir else None,
                **settings,
            )
        except AudioError as error:
            return error
        if lattice_dir:
            lattice_dir.mkdir(parents=True, exist_ok=True)
            for number, lattice in enumerate(lattices):
                path = lattice_dir / f"{file.stem}{f'.{number}' if number else ''}.lat"
                path.write_text(lattice, encoding="utf-8")
        return transcript

    started, totals, failed = perf_counter(), TimingTotals(), False
    if format == "mlf":
        print(MLF_HEADER)
    results = in_parallel(recognise, files, 1 if online else jobs or 0)
    for file, name, result in zip(files, names, results, strict=True):
        if isinstance(result, AudioError):
            note(f"digitstream: {result}")
            failed = True
            continue
        totals.add(result.timing, name)
        print(_formatted(result, format, file, name, several=len(files) > 1))
        if format == "text" and result.status != "match":
            heard = " ".join(word.word for final in result.utterances for word in final.words)
            note(f"{name}: {result.status}" + f" (heard: {heard})" * bool(heard))
    for line in _timing_lines(totals, online, perf_counter() - started):
        note(line)
    if failed:
        sys.exit(1)


def _names(files: list[Path]) -> list[str]:
    """Without folders, unless those are all that tells two files apart."""
    stems = [file.stem for file in files]
    return stems if len(set(stems)) == len(stems) else [f.with_suffix("").as_posix() for f in files]


def _formatted(transcript: Transcript, format: str, file: Path, name: str, several: bool) -> str:
    if format == "json":
        return as_json({"file": str(file), **asdict(transcript)})
    if format == "mlf":
        return mlf_entry(name, timed_words(transcript))
    return f"{name} {transcript.text}".rstrip() if several else transcript.text


def _timing_lines(totals: TimingTotals, online: bool, elapsed: float) -> Iterator[str]:
    if summary := totals.audio and totals.summary():
        yield (
            f"{summary.audio_seconds:.1f} s of audio: RTF {summary.rtf:.5f}, RTX {summary.rtx:.0f};"
            f" {elapsed:.3f} s in all, with reading the files"
        )
        yield from summary.kaldi_lines() if online else ()
