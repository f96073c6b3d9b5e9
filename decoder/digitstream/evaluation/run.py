"""Recognising a corpus with a model, and scoring what comes out."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from digitstream.corpus import Utterance
from digitstream.errors import AudioError, DataError
from digitstream.events import Transcript
from digitstream.options import FileOptions
from digitstream.parallel import in_parallel
from digitstream.recognizer import Recognizer
from digitstream.scoring.rules import Rules
from digitstream.scoring.score import Score, score
from digitstream.timing import TimingSummary, TimingTotals


@dataclass(frozen=True)
class Evaluation:
    name: str
    mixtures: int
    """The Gaussians in a typical state."""
    score: Score
    rules: Rules
    timing: TimingSummary
    speaker_timing: Mapping[str, TimingSummary]
    outside_grammar: list[Utterance]


def evaluate(
    name: str,
    recognizer: Recognizer,
    corpus: Sequence[Utterance],
    rules: Rules,
    options: Mapping[str, Any],
) -> Evaluation:
    """Without rejection, unless `options` ask for it. Words for the same digit count as one."""
    options = {"min_confidence": 0, **options}
    grammar = recognizer.compile(FileOptions().updated(options)).grammar.automaton
    header = recognizer.model.header

    def recognise(utterance: Utterance) -> Transcript:
        try:
            return recognizer.transcribe(utterance.audio or "", **options)
        except AudioError as error:
            raise DataError(f"{utterance.origin}: {error}") from None

    hypotheses, whole = {}, TimingTotals()
    by_speaker: dict[str, TimingTotals] = defaultdict(TimingTotals)
    for utterance, transcript in zip(corpus, in_parallel(recognise, corpus), strict=True):
        hypotheses[utterance.id] = [word for u in transcript.utterances for word in u.text.split()]
        whole.add(transcript.timing, utterance.id)
        by_speaker[utterance.speaker].add(transcript.timing, utterance.id)

    first_words = {digit: word for word, digit in reversed(header.digit_words.items())}
    synonyms = {word: first_words[digit] for word, digit in header.digit_words.items()}
    rules = replace(rules, equivalents=synonyms | dict(rules.equivalents))
    references = [utterance._replace(labels=tuple(utterance.words)) for utterance in corpus]
    sizes = sorted(recognizer.model.mixtures.sizes)
    return Evaluation(
        name=name,
        mixtures=int(header.provenance.get("mixtures", sizes[len(sizes) // 2])),
        score=score(references, hypotheses, rules, grammar.words),
        rules=rules,
        timing=whole.summary(),
        speaker_timing={speaker: totals.summary() for speaker, totals in by_speaker.items()},
        outside_grammar=[
            u for u in corpus if u.words and not grammar.accepts(u.words, header.silent_words)
        ],
    )
