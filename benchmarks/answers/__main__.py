"""Answers as people give them: `python -m benchmarks.answers CORPUS`."""

import tempfile
from pathlib import Path
from typing import Literal

import cyclopts

from benchmarks.answers import an4, cost, keypad, pace, phrases
from benchmarks.answers.setting import Setting
from digitstream.cli.arguments import load_recognizer
from digitstream.cli.table import table
from recipes.english.corpus import Corpus

_PARTS = {
    "an4": an4.rows,
    "phrases": phrases.rows,
    "pace": pace.pace_rows,
    "onset": pace.onset_rows,
    "keypad": keypad.rows,
    "false-keys": keypad.false_key_rows,
    "cost": cost.rows,
}


def main(
    corpus_folder: Path,
    *,
    split: Literal["dev", "test"] = "test",
    model: Path | None = None,
    only: tuple[str, ...] = tuple(_PARTS),
    music: Path = Path("/usr/share/asterisk/moh"),
    cache: Path = Path(tempfile.gettempdir()) / "digitstream-phrases",
    show: bool = False,
) -> None:
    """With default settings. Rates come with their counts and 95% intervals.

    Parameters
    ----------
    split
        Tune on dev; run test only to report.
    only
        Any of an4, phrases, pace, onset, keypad, false-keys and cost. Only the last is timed.
    music
        A folder of hold music, such as that of Debian's asterisk-moh-opsound-wav.
    cache
        Where synthetic phrases are kept between runs.
    show
        Print each answer that is not right.
    """
    setting = Setting(load_recognizer(model), Corpus(corpus_folder), split, music, cache, show)
    print(table(("Measure", "Result"), [row for part in only for row in _PARTS[part](setting)]))


if __name__ == "__main__":
    cyclopts.run(main)
