"""From a corpus to a model, with defaults that suit a few hundred recordings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from digitstream.errors import DataError, OptionError
from digitstream.grammar.numbers import digit_words
from digitstream.lexicon import Lexicon
from digitstream.model.header import Header
from digitstream.model.model import Model
from digitstream.parallel import in_parallel
from digitstream.training.augment import Surroundings
from digitstream.training.baum_welch import Report, doublings, reestimate, with_mixtures
from digitstream.training.discriminative import Schedule, train_discriminatively
from digitstream.training.examples import RATE, Clip, Example, as_example, as_examples
from digitstream.training.flat_start import SILENCE, first_front_end, flat_start, word_sizes
from digitstream.training.projection import with_learnt_projection
from digitstream.training.scenes import SceneMaker, balanced, find_words
from digitstream.training.statistics import Statistics
from digitstream.training.tree import with_tied_triphones

DIMENSIONS = 40

_FRAMES_A_GAUSSIAN = 10
_SCENES_A_MINUTE = 150
_SCENE_COUNTS = 2_500, 20_000
_PROJECTION_SCENES = 2_500
_BATCH = 48


@dataclass(frozen=True)
class Recipe:
    name: str = "model"
    mixtures: int = 8
    lexicon: Lexicon | None = None
    """With one, words are made of phones; without, each word has its own HMM."""
    tied_states: int = 0
    """If not 0, the phones become triphones with at most this many states among them."""
    digits: Sequence[str] = ()
    """The words for 0 to 9. `zero/oh` gives a digit two words."""
    augment: bool = True
    discriminative: bool = True
    every_stage: bool = False
    seed: int = 0


def train(clips: Sequence[Clip], recipe: Recipe, report: Report) -> Iterator[tuple[int, Model]]:
    """Yield the finished model with its mixtures a state, after any smaller ones asked for."""
    vocabulary = sorted({word for clip in clips for word in clip.words})
    model, phones = _first_model(clips, vocabulary, recipe)
    examples = as_examples(model.front_end, clips)
    model, _ = reestimate(model, examples, 8, report)
    model, statistics = reestimate(with_mixtures(model, 1, 4), examples, 2, report)
    words = find_words(model, clips)
    _warn(model, statistics, recipe.mixtures, report)
    fitted = {id(spoken.clip) for spoken in words}
    if unfit := [clip.origin for clip in clips if clip.words and id(clip) not in fitted]:
        report(f"warning: {len(unfit)} recordings do not fit their words, such as {unfit[0]}")

    if recipe.augment and words:
        maker = SceneMaker(words, balanced(words), Surroundings())
        minutes = sum(len(clip.samples) for clip in clips) / RATE / 60
        count = int(np.clip(minutes * _SCENES_A_MINUTE, *_SCENE_COUNTS))
        report(f"Making {count} varied and joined copies, and learning a projection")
        scenes = list(
            in_parallel(maker.scene, ([recipe.seed, n] for n in range(_PROJECTION_SCENES)))
        )
        model, _ = reestimate(
            with_mixtures(model, 2, 8), as_examples(model.front_end, scenes), 2, report
        )
        model = with_learnt_projection(model, scenes, DIMENSIONS)
        design, seeds = model.front_end, ([recipe.seed, n] for n in range(len(scenes), count))
        examples = as_examples(design, [*clips, *scenes])
        examples += in_parallel(lambda seed: as_example(design, maker.scene(seed)), seeds)
        del scenes
    if recipe.tied_states:
        model, _ = reestimate(with_mixtures(model, 2, 8), examples, 2, report)
        model = with_tied_triphones(model, examples, phones, recipe.tied_states)
        report(f"Tied the triphones into {len(model.mixtures) - 1} states")

    for mixtures in doublings(recipe.mixtures):
        model, _ = reestimate(with_mixtures(model, mixtures, 4 * mixtures), examples, 3, report)
        if recipe.every_stage or mixtures == recipe.mixtures:
            finished = _sharpened(model, examples, vocabulary, recipe, report)
            yield mixtures, finished.with_header(provenance=_provenance(clips, recipe, mixtures))


def _first_model(
    clips: Sequence[Clip], vocabulary: list[str], recipe: Recipe
) -> tuple[Model, list[str]]:
    if not vocabulary:
        raise DataError("the transcripts hold nothing but silence")
    if recipe.tied_states and not recipe.lexicon:
        raise OptionError("triphones need a lexicon")
    design = first_front_end(clips)
    if recipe.lexicon:
        lexicon = _trainable(recipe.lexicon, clips)
        phones = sorted({phone for variants in lexicon.values() for p in variants for phone in p})
        whole_words = {}
    else:
        lexicon, phones = {word: [(word,)] for word in vocabulary}, []
        whole_words = word_sizes(clips, design)
    header = Header(
        name=recipe.name,
        lexicon=lexicon,
        digit_words=digit_words(recipe.digits, list(lexicon)),
        silence=SILENCE,
        word_penalty=0.0 if recipe.discriminative else 30.0,
    )
    return flat_start(header, design, clips, whole_words, phones), phones


def _trainable(lexicon: Lexicon, clips: Sequence[Clip]) -> dict[str, list[tuple[str, ...]]]:
    """The words whose phones all occur in the corpus. Silence is added between words anyway."""
    spoken = {
        word: list(
            dict.fromkeys(
                tuple(p for p in phones if p.lower() not in ("sil", "sp")) for phones in variants
            )
        )
        for word, variants in lexicon.words.items()
        if word not in lexicon.silent
    }
    for clip in clips:
        if missing := [word for word in clip.words if word not in spoken]:
            raise DataError(f"{clip.origin}: {missing[0]!r:.60} is not in the lexicon")
    heard = {word for clip in clips for word in clip.words}
    phones = {phone for word in heard for variant in spoken[word] for phone in variant}
    return {
        w: variants for w, variants in spoken.items() if all(phones >= set(v) for v in variants)
    }


def _warn(model: Model, statistics: Statistics, mixtures: int, report: Report) -> None:
    """Copies add no new speech, so count only the frames that were recorded."""
    frames = model.mixtures.state_sums(statistics.occupancy)
    leanest = {name: frames[hmm.states].min() for name, hmm in model.hmms.items()}
    short = {
        name: least for name, least in leanest.items() if least < _FRAMES_A_GAUSSIAN * mixtures
    }
    if short:
        names = ", ".join(
            f"{name} ({short[name]:.0f})" for name in sorted(short, key=short.__getitem__)[:8]
        )
        report(
            f"warning: too little data for {mixtures} mixtures: {len(short)} HMMs have a state with"
            f" under {_FRAMES_A_GAUSSIAN * mixtures} frames: {names}"
        )


def _sharpened(
    model: Model, examples: Sequence[Example], vocabulary: list[str], recipe: Recipe, report: Report
) -> Model:
    if not recipe.discriminative:
        return model
    order = np.random.default_rng(recipe.seed).permutation(len(examples))
    batches = np.array_split(order, len(order) // _BATCH + 1)
    return train_discriminatively(
        model,
        lambda step: [examples[index] for index in batches[step % len(batches)]],
        vocabulary,
        Schedule(steps=2 * len(batches)),
        report,
    )


def _provenance(clips: Sequence[Clip], recipe: Recipe, mixtures: int) -> dict[str, object]:
    return {
        "recordings": len(clips),
        "minutes": round(sum(len(clip.samples) for clip in clips) / RATE / 60, 1),
        "mixtures": mixtures,
        "augmented": recipe.augment,
        "discriminative": recipe.discriminative,
        "seed": recipe.seed,
    }
