"""The last stage: search settings, and confidences fitted to how dev's prompts turn out."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit

from digitstream.grammar.numbers import DIGIT_WORDS
from digitstream.hypothesis import Hypothesis
from digitstream.model.header import Calibration, Rejection
from digitstream.model.model import Model
from digitstream.recognizer import Recognizer
from digitstream.scoring.alignment import align
from digitstream.search.confidence import Evidence
from digitstream.search.graph import SPOKEN
from digitstream.training.baum_welch import Report
from digitstream.training.examples import RATE
from recipes.english.corpus import Corpus
from recipes.english.prompts import Prompt, Prompts

SEARCH = {
    "beam": 100.0,
    "lattice_beam": 70.0,
    "word_penalty": 4.0,
    "pause_penalty": 0.7,
    "cut_off_penalty": 35.0,
}
_UNFITTED = {"word_weights": (0.0,) * 7, "gap_weights": (0.0,) * 6}
REJECTION = Rejection(
    min_confidence=0.35,
    own_words=Calibration(garbage_penalty=38.0, off_grammar_penalty=10.0, **_UNFITTED),
    any_words=Calibration(garbage_penalty=16.0, off_grammar_penalty=40.0, **_UNFITTED),
)


@dataclass
class Trial:
    right: bool
    words: list[Evidence]
    words_right: list[bool]
    gaps: list[Evidence]


def calibrate(model: Model, aligner: Model, corpus: Corpus, seed: int, report: Report) -> Model:
    rejection = REJECTION
    if model.triphones is None:
        rejection = rejection.model_copy(update={"any_words": None})
    model = model.with_header(**SEARCH, rejection=rejection)
    recognizer, prompts = Recognizer(model), Prompts(aligner, corpus, seed)
    for kind, make in (("own_words", prompts.for_digits), ("any_words", prompts.for_words)):
        if calibration := getattr(rejection, kind):
            trials = [trial for prompt in make() for trial in run_trial(recognizer, prompt)]
            report(f"{kind}, {len(trials)} trials: {(weights := fit(trials))}")
            rejection = rejection.model_copy(update={kind: calibration.model_copy(update=weights)})
    return model.with_header(rejection=rejection)


def run_trial(recognizer: Recognizer, prompt: Prompt) -> list[Trial]:
    """One trial if the clip, taken as a single utterance, was heard as a sentence."""
    trials: list[Trial] = []

    def observe(hypothesis: Hypothesis) -> None:
        if not hypothesis.is_sentence:
            return
        vocabulary = hypothesis.grammar.words
        pairs = list(zip(hypothesis.segments, hypothesis.evidence(), strict=True))
        spoken = [(segment.word, evidence) for segment, evidence in pairs if segment.kind == SPOKEN]
        gaps = [evidence for segment, evidence in pairs if segment.kind != SPOKEN]
        # Another word before or after a sentence is harmless. Inside one, it leaves a hole.
        words = prompt.clip.words
        said = _meanings(
            w for n, w in enumerate(words) if w in vocabulary or 0 < n < len(words) - 1
        )
        heard = _meanings(vocabulary[word] for word, _ in spoken)
        words_right = [truth == guess for truth, guess in align(said, heard) if guess]
        trials.append(Trial(said == heard, [own for _, own in spoken], words_right, gaps))

    stream = recognizer.stream(
        sample_rate=RATE, grammar=prompt.grammar, incomplete_timeout=60, observer=observe
    )
    stream.feed(prompt.clip.samples)
    stream.finish()
    return trials


def _meanings(words: Iterable[str]) -> list[str]:
    return [DIGIT_WORDS.get(word, word) for word in words]


def fit(trials: list[Trial]) -> dict[str, tuple[float, ...]]:
    """Maximum likelihood of each word's outcome, and of each utterance's as their product."""
    words = np.array([evidence for trial in trials for evidence in trial.words])
    gaps = np.array([evidence for trial in trials for evidence in trial.gaps])
    word_owner = np.repeat(np.arange(len(trials)), [len(trial.words) for trial in trials])
    gap_owner = np.repeat(np.arange(len(trials)), [len(trial.gaps) for trial in trials])
    word_sign = np.array([1 if right else -1 for trial in trials for right in trial.words_right])
    right, split = np.array([trial.right for trial in trials]), words.shape[1]

    def loss(weights: np.ndarray) -> float:
        word_odds, gap_odds = words @ weights[:split], gaps @ weights[split:]
        whole = np.bincount(word_owner, log_expit(word_odds), len(trials))
        whole += np.bincount(gap_owner, log_expit(gap_odds), len(trials))
        utterances = np.where(right, whole, np.log(1e-12 - np.expm1(whole))).sum()
        return float(0.05 * weights @ weights - utterances - log_expit(word_sign * word_odds).sum())

    best = minimize(loss, np.zeros(split + gaps.shape[1]), method="BFGS").x.round(4).tolist()
    return {"word_weights": tuple(best[:split]), "gap_weights": tuple(best[split:])}
