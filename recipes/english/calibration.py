"""The last stage: confidences, fitted on the dev sets and on harder copies of them."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit

from digitstream.audio import to_pcm
from digitstream.grammar.numbers import DIGIT_WORDS
from digitstream.hypothesis import Hypothesis
from digitstream.model.header import Rejection
from digitstream.model.model import Model
from digitstream.recognizer import Recognizer
from digitstream.scoring.alignment import align
from digitstream.search.confidence import Evidence
from digitstream.search.graph import SPOKEN
from digitstream.training.augment import lose_packets, telephone
from digitstream.training.baum_welch import Report
from digitstream.training.examples import RATE, Clip
from digitstream.training.scenes import find_words
from recipes.english.corpus import Corpus
from recipes.english.trials import Joiner, changed, digits_of, in_noise, trimmed

SEARCH = {"beam": 100.0, "lattice_beam": 70.0, "word_penalty": -3.0, "cut_off_penalty": 35.0}
REJECTION = Rejection(
    min_confidence=0.42,
    garbage_penalty=40.0,
    off_grammar_penalty=10.0,
    word_weights=(0.0,) * 6,
    gap_weights=(0.0,) * 6,
)


@dataclass
class Trial:
    right: bool
    words: list[Evidence]
    words_right: list[bool]
    gaps: list[Evidence]


def calibrate(model: Model, aligner: Model, corpus: Corpus, seed: int, report: Report) -> Model:
    model = model.with_header(**SEARCH, rejection=REJECTION)
    recognizer = Recognizer(model)
    trials = [
        trial for clip in dev_clips(aligner, corpus, seed) for trial in run_trial(recognizer, clip)
    ]
    word_weights, gap_weights = (tuple(half.round(4).tolist()) for half in np.split(fit(trials), 2))
    report(f"{len(trials)} trials; words {word_weights}; gaps {gap_weights}")
    fitted = REJECTION.model_copy(update={"word_weights": word_weights, "gap_weights": gap_weights})
    return model.with_header(rejection=fitted)


def dev_clips(aligner: Model, corpus: Corpus, seed: int) -> list[Clip]:
    random, noises = np.random.default_rng(seed), corpus.sounds("noise/train")
    digits, other = corpus.clips("dev-digits"), corpus.clips("dev-other")
    # A sentence holds many false digits, and all of them would drown out the near misses.
    singles = [*digits, *(c for n, c in enumerate(other) if len(c.words) == 1 or n % 3 == 0)]
    singles += unfamiliar_words(aligner, corpus)[::2]
    joiner = Joiner(aligner, digits, random)
    strings = [joiner.string(length) for length in (4, 10, 16) for _ in range(100)]

    # Another word before or after a number is harmless. Inside one, it may have been a digit.
    mixed = []
    for word in trimmed(aligner, other):
        clips, place = joiner.pick(4), random.integers(5)
        mixed.append(joiner.join([*clips[:place], word, *clips[place:]]))
    return [
        *singles,
        *changed(singles, telephone),
        *in_noise(singles, noises, 15, random),
        *strings[::2],
        *changed(strings[1::2], lambda samples: lose_packets(samples, 0.03, random)),
        *mixed,
        *(Clip(to_pcm(noise[: 5 * RATE]), ()) for noise in noises),
    ]


def unfamiliar_words(aligner: Model, corpus: Corpus) -> list[Clip]:
    """Words cut from dev's sentences. Its single words are all ones that training has too."""
    clips = [*corpus.clips("dev-other"), *corpus.clips("dev-an4")]
    sentences = [c for c in clips if len(c.words) > 1 and all(map(aligner.pronunciations, c.words))]
    words = {spoken.word: spoken for spoken in find_words(aligner, sentences)}
    return [
        Clip(to_pcm(np.pad(spoken.alone(400), RATE // 5)), (word,))
        for word, spoken in words.items()
        if len(word) > 3 and word not in DIGIT_WORDS
    ]


def run_trial(recognizer: Recognizer, clip: Clip) -> list[Trial]:
    """One trial if any digit was heard in the clip, which is taken as a single utterance."""
    trials: list[Trial] = []
    has_hole = any(word not in DIGIT_WORDS for word in clip.words[1:-1])

    def observe(hypothesis: Hypothesis) -> None:
        pairs = list(zip(hypothesis.segments, hypothesis.evidence(), strict=True))
        spoken = [(segment.word, evidence) for segment, evidence in pairs if segment.kind == SPOKEN]
        said, heard = (
            digits_of(clip.words),
            digits_of(hypothesis.grammar.words[w] for w, _ in spoken),
        )
        if heard:
            words_right = [truth == guess for truth, guess in align(said, heard) if guess]
            gaps = [evidence for segment, evidence in pairs if segment.kind != SPOKEN]
            right = said == heard and not has_hole
            trials.append(Trial(right, [evidence for _, evidence in spoken], words_right, gaps))

    stream = recognizer.stream(sample_rate=RATE, incomplete_timeout=60, observer=observe)
    stream.feed(clip.samples)
    stream.finish()
    return trials


def fit(trials: list[Trial]) -> np.ndarray:
    """Maximum likelihood of each word's outcome, and of each utterance's as their product."""
    words = np.array([evidence for trial in trials for evidence in trial.words])
    gaps = np.array([evidence for trial in trials for evidence in trial.gaps])
    word_owner = np.repeat(np.arange(len(trials)), [len(trial.words) for trial in trials])
    gap_owner = np.repeat(np.arange(len(trials)), [len(trial.gaps) for trial in trials])
    word_sign = np.array([1 if right else -1 for trial in trials for right in trial.words_right])
    right = np.array([trial.right for trial in trials])

    def loss(weights: np.ndarray) -> float:
        word_odds, gap_odds = words @ weights[:6], gaps @ weights[6:]
        whole = np.bincount(word_owner, log_expit(word_odds), len(trials))
        whole += np.bincount(gap_owner, log_expit(gap_odds), len(trials))
        utterances = np.where(right, whole, np.log(1e-12 - np.expm1(whole))).sum()
        return float(0.05 * weights @ weights - utterances - log_expit(word_sign * word_odds).sum())

    weights: np.ndarray = minimize(loss, np.zeros(12), method="BFGS").x
    return weights
