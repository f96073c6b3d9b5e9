"""Runs the stages in order. Each is saved, and a later run starts after the last that was."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import cyclopts
from threadpoolctl import threadpool_limits

from digitstream.model.file import BUNDLED, load_model, save_model
from digitstream.model.model import Model
from digitstream.training.scenes import SceneMaker, Spoken, find_words
from recipes.english import digits, words
from recipes.english.bootstrap import bootstrap
from recipes.english.calibration import calibrate
from recipes.english.corpus import Corpus
from recipes.english.material import Shares, scene_maker

CREDITS = (
    "CMU AN4; Google Speech Commands; Heidelberg Digits; Free Spoken Digit Dataset;"
    " speechocean762; AudioMNIST; LibriSpeech; ESC-10; IR-Library; CMUdict"
)


def build(
    corpus_folder: Path,
    *,
    out: Path = BUNDLED,
    work: Path = Path("build/english"),
    digits_only: bool = False,
    seed: int = 0,
) -> None:
    """Train the bundled English model.

    Parameters
    ----------
    corpus_folder
        Holds train.tsv, dev-digits.tsv, dev-other.tsv, noise/train and rooms.
    work
        Keeps each stage. Delete a stage's file, and those after it, to train it again.
    digits_only
        Leave out the triphones, and so all words but the digits.
    """
    corpus, started, work = Corpus(corpus_folder), time.monotonic(), work / f"seed-{seed}"
    work.mkdir(parents=True, exist_ok=True)

    def report(message: str) -> None:
        print(f"{time.monotonic() - started:6.0f} s  {message}", flush=True)

    def stage(name: str, make: Callable[[], Model]) -> Model:
        path = work / f"{name}.npz"
        report(f"== {name}" + " (kept from an earlier run)" * path.exists())
        if not path.exists():
            save_model(make(), path)
        return load_model(path)

    @cache
    def spoken_words() -> list[Spoken]:
        return find_words(first, corpus.training)

    def maker(shares: Shares, harshness: float = 1.0) -> SceneMaker:
        return scene_maker(
            spoken_words(), shares, replace(corpus.surroundings, harshness=harshness)
        )

    first = stage("1-bootstrap", lambda: bootstrap(corpus, report))
    projected = stage(
        "2-projected", lambda: digits.project(first, maker(digits.SHARES), seed, report)
    )
    model = stage(
        "3-digits", lambda: digits.train_digits(projected, maker(digits.SHARES), seed, report)
    )
    if not digits_only:
        triphones = stage(
            "4-triphones",
            lambda: words.train_triphones(
                projected, corpus, maker(words.SHARES, words.HARSHNESS), seed, report
            ),
        )
        model = stage(
            "5-words",
            lambda: words.join_words(
                model, triphones, corpus, maker(words.SHARES, words.HARSHNESS), seed, report
            ),
        )
    model = calibrate(model, first, corpus, seed, report)
    save_model(model.with_header(provenance={"seed": seed, "trained_on": CREDITS}), out)
    report(f"wrote {out}")


if __name__ == "__main__":
    with threadpool_limits(1):
        cyclopts.run(build)
