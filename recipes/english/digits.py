"""Stages 2 and 3: the projection, and then digits, silence and garbage trained to compete."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import count, groupby

import numpy as np

from digitstream.grammar.numbers import DIGIT_WORDS
from digitstream.model.hmm import Hmm
from digitstream.model.mixtures import Mixtures
from digitstream.model.model import GARBAGE_HMM, Model
from digitstream.parallel import in_parallel
from digitstream.training.baum_welch import Report, doublings, reestimate, with_mixtures
from digitstream.training.discriminative import Schedule, train_discriminatively
from digitstream.training.examples import Example, as_example, as_examples
from digitstream.training.flat_start import SILENCE
from digitstream.training.projection import with_learnt_projection
from digitstream.training.scenes import SceneMaker
from digitstream.training.trainer import DIMENSIONS
from digitstream.words import UNKNOWN

SHARES = {
    "commands": (0.27, 0.11),
    "an4": (0.18, 0.05),
    "speechocean": (0.12, 0.0),
    "heidelberg": (0.07, 0.0),
    "fsdd": (0.05, 0.0),
    "librispeech": (0.04, 0.11),
    "audiomnist": (0.03, 0.0),
}
MIXTURES, SILENCE_MIXTURES = 16, 64
SCHEDULE = Schedule(steps=900, garbage_penalty=25.0, likelihood_share=0.03)

_BATCH = 96
_HOMOPHONES = {"o": "oh", "owe": "oh", "won": "one", "too": "two", "fore": "four", "ate": "eight"}
_NEARLY_DIGITS = {"to", "for"}


def project(model: Model, maker: SceneMaker, seed: int, report: Report) -> Model:
    scenes = list(in_parallel(maker.scene, ([seed, 0, n] for n in range(8_000))))
    model, _ = reestimate(model, as_examples(model.front_end, scenes), 2, report)
    return with_learnt_projection(model, scenes, DIMENSIONS)


def train_digits(projected: Model, maker: SceneMaker, seed: int, report: Report) -> Model:
    model = _with_garbage(projected)

    def example(number: int) -> Example:
        scenes = (maker.scene([seed, 1, number, attempt]) for attempt in count())
        scene = next(scene for scene in scenes if _NEARLY_DIGITS.isdisjoint(scene.words))
        return as_example(projected.front_end, scene._replace(words=_digits_only(scene.words)))

    examples = list(in_parallel(example, range(12_000)))
    for mixtures in doublings(MIXTURES):
        model = with_mixtures(model, mixtures, mixtures * SILENCE_MIXTURES // MIXTURES)
        model, _ = reestimate(model, examples, 2, report)
    return train_discriminatively(
        model,
        lambda step: [example(len(examples) + step * _BATCH + n) for n in range(_BATCH)],
        [*DIGIT_WORDS, UNKNOWN],
        SCHEDULE,
        report,
    )


def _digits_only(words: Iterable[str]) -> tuple[str, ...]:
    runs = groupby((_HOMOPHONES.get(word, word) for word in words), DIGIT_WORDS.__contains__)
    return tuple(word for are_digits, run in runs for word in (run if are_digits else [UNKNOWN]))


def _with_garbage(model: Model) -> Model:
    """The phones become one HMM, which takes any one of them in two states."""
    kept = {name: model.hmms[name] for name in (SILENCE, *DIGIT_WORDS)}
    first = sum(map(len, kept.values()))
    phones = np.array([hmm.states for name, hmm in model.hmms.items() if name not in kept])
    halves = np.stack([phones[:, :2], phones[:, 1:]], axis=1).reshape(-1, 2)
    means, variances = model.mixtures.means[halves], model.mixtures.variances[halves]
    sounds = Mixtures.single(means.mean(axis=1), variances.mean(axis=1) + means.var(axis=1))
    pairs = np.arange(first, first + len(sounds)).reshape(-1, 2).tolist()
    garbage = Hmm.in_parallel([Hmm.left_to_right(pair) for pair in pairs])
    return replace(
        model.with_header(dictionary=None, dictionary_additions={}),
        mixtures=Mixtures.joined([*map(model.mixtures.state, range(first)), sounds]),
        hmms=kept | {GARBAGE_HMM: garbage},
    )
