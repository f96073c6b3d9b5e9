"""A score in the layout of HResults, or as JSON."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from digitstream.corpus.names import printable
from digitstream.scoring.rules import Rules

if TYPE_CHECKING:
    from digitstream.scoring.score import Counts, Score, Scored

_WIDTH = 67
_MOST_MATRIX_LABELS = 200


@dataclass(frozen=True)
class Sections:
    """The parts of a report beyond the totals."""

    utterances: bool = False
    """Show the counts of each utterance."""
    alignments: bool = False
    """Show the aligned transcripts of the utterances with errors."""
    confusion: bool = False
    """Show the confusion matrix."""
    speakers: bool = False
    """Show the counts of each speaker."""


def report(score: Score, rules: Rules, sections: Sections, reference: str, hypothesis: str) -> str:
    return "\n".join(map(printable, _lines(score, rules, sections, reference, hypothesis)))


def _lines(
    score: Score, rules: Rules, sections: Sections, reference: str, hypothesis: str
) -> Iterator[str]:
    yield _rule("HTK Results Analysis", "=")
    yield f"  Date: {time.ctime()}"
    for label, name in (("Ref", reference), ("Rec", hypothesis)):
        yield f"  {label} : {name if len(name) <= 70 else '>' + name[-69:]}"
    if sections.utterances:
        yield _rule("File Results")
    for scored in score.utterances:
        if sections.utterances:
            unknown = scored.out_of_vocabulary
            yield _counts_line(scored.id, scored.counts) + f" OOV={unknown}" * (unknown is not None)
        if sections.alignments and scored.counts.errors:
            yield from _aligned(scored)
    if sections.speakers:
        yield _rule("Speaker Results")
        for speaker, own in score.by_speaker().items():
            yield _counts_line(speaker or "(none)", own.total)

    total, right, sentences = score.total, score.right_sentences, len(score.utterances)
    yield _rule("Overall Results")
    yield (
        f"SENT: %Correct={100 * right / sentences:.2f}"
        f" [H={right}, S={sentences - right}, N={sentences}]"
    )
    yield (
        f"WORD: %Corr={total.correct:.2f}, Acc={total.accuracy:.2f} [H={total.hits},"
        f" D={total.deletions}, S={total.substitutions}, I={total.insertions}, N={total.words}]"
    )
    if sections.confusion:
        yield _rule("Confusion Matrix")
        yield from _confusion_matrix(score)
    yield "=" * _WIDTH
    yield from _notes(score, rules)


def as_data(score: Score, sections: Sections) -> dict[str, object]:
    """Rates are percentages."""
    data = _counts_data(score.total) | {
        "wer_interval": score.interval(),
        "sentences": len(score.utterances),
        "right_sentences": score.right_sentences,
        "missing_hypotheses": score.missing,
        "empty_hypotheses": score.empty,
        "unreferenced_hypotheses": score.unreferenced,
        "out_of_vocabulary": _out_of_vocabulary(score),
    }
    if sections.utterances or sections.alignments:
        data["utterances"] = [
            {"id": scored.id, "out_of_vocabulary": scored.out_of_vocabulary}
            | _counts_data(scored.counts)
            | ({"alignment": scored.pairs} if sections.alignments else {})
            for scored in score.utterances
        ]
    if sections.speakers:
        data["speakers"] = {
            name: _counts_data(own.total) for name, own in score.by_speaker().items()
        }
    if sections.confusion:
        data["confusions"] = [[*pair, count] for pair, count in score.confusions().most_common()]
    return data


def _counts_data(counts: Counts) -> dict[str, object]:
    return counts._asdict() | {
        "words": counts.words,
        "correct": counts.correct,
        "accuracy": counts.accuracy,
        "wer": counts.word_error_rate,
    }


def _out_of_vocabulary(score: Score) -> int | None:
    counts = [scored.out_of_vocabulary for scored in score.utterances]
    return None if None in counts else sum(filter(None, counts))


def _rule(title: str, mark: str = "-") -> str:
    return f"{mark * ((_WIDTH - 3 - len(title)) // 2)} {title} ".ljust(_WIDTH, mark)


def _counts_line(name: str, counts: Counts) -> str:
    return (
        f"{name}:  {counts.correct:6.2f}({counts.accuracy:6.2f})  [H={counts.hits:4},"
        f" D={counts.deletions:3}, S={counts.substitutions:3}, I={counts.insertions:3},"
        f" N={counts.words:3}]"
    )


def _aligned(scored: Scored) -> Iterator[str]:
    yield f"Aligned transcription: {scored.id}.lab vs {scored.id}.rec"
    for side, label in enumerate(("LAB", "REC")):
        cells = (
            (pair[side] or "").ljust(1 + max(len(word or "") for word in pair))
            for pair in scored.pairs
        )
        yield f" {label}: {''.join(cells)}"


def _confusion_matrix(score: Score) -> Iterator[str]:
    counts = score.confusions()
    rows, columns = (sorted({word for pair in counts if (word := pair[side])}) for side in (0, 1))
    if max(len(rows), len(columns)) > _MOST_MATRIX_LABELS:
        yield f"More than {_MOST_MATRIX_LABELS} labels; --json lists the confusions."
        return
    height = min(max(map(len, rows + columns), default=1), 5)
    for line in range(height):
        letters = "".join(f"  {name[line : line + 1]:1} " for name in columns)
        yield f"     {letters}" + " Del [ %c / %e]" * (line == height - 1)
    for said in rows:
        cells = [counts[said, heard] for heard in columns]
        text = f"{said[:4]:>4} " + "".join(f" {n:2} " if n < 100 else f"{n:4}" for n in cells)
        text += f"{counts[said, None]:4}"
        if wrong := sum(cells) - counts[said, said]:
            text += (
                f" [{100 - 100 * wrong / sum(cells):4.1f}/{100 * wrong / score.total.words:3.1f}]"
            )
        yield text
    yield "Ins " + "".join(f"{counts[None, heard]:4}" for heard in columns)


def _notes(score: Score, rules: Rules) -> Iterator[str]:
    low, high = score.interval()
    yield f"WER: {score.total.word_error_rate:.2f}% (95% interval {low:.2f} to {high:.2f})"
    if (unknown := _out_of_vocabulary(score)) is not None:
        yield f"Out of vocabulary: {unknown} of {score.total.words} reference words."
    if score.missing or score.empty:
        yield f"Counted as deletions: {score.missing} missing and {score.empty} empty hypotheses."
    if score.unreferenced:
        yield f"Not scored: {score.unreferenced} hypotheses with no reference."
    if not rules.exact:
        yield "Case, punctuation and the spelling of digits are ignored."
    if not rules.keep_silence:
        yield "Labels of silence, such as sil, sp and SENT-START, are dropped."
