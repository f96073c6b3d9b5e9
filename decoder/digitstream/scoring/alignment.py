"""The cheapest way to turn a reference into a hypothesis."""

from collections.abc import Sequence

import numpy as np

from digitstream.compiled.kernel import kernel
from digitstream.scoring.rules import HTK_COSTS, Costs

Pair = tuple[str | None, str | None]
"""A reference word and the hypothesis word for it; `None` marks an insertion or deletion."""

_DIAGONAL, _DELETION, _INSERTION = range(3)


def align(
    reference: Sequence[str], hypothesis: Sequence[str], costs: Costs = HTK_COSTS
) -> list[Pair]:
    if reference == hypothesis:
        return [(word, word) for word in reference]
    numbers = {word: number for number, word in enumerate(reference)}
    moves = np.empty((len(reference) + 1, len(hypothesis) + 1), np.uint8)
    _choose_moves(
        np.array([numbers[word] for word in reference], np.int64),
        np.array([numbers.get(word, -1) for word in hypothesis], np.int64),
        np.empty(len(hypothesis) + 1, np.int64),
        moves,
        *costs,
    )
    pairs: list[Pair] = []
    i, j = len(reference), len(hypothesis)
    while i or j:
        move = moves.item(i, j)
        i, j = i - (move != _INSERTION), j - (move != _DELETION)
        pairs.append(
            (
                None if move == _INSERTION else reference[i],
                None if move == _DELETION else hypothesis[j],
            )
        )
    return pairs[::-1]


@kernel
def _choose_moves(
    reference: np.ndarray,
    hypothesis: np.ndarray,
    row: np.ndarray,
    moves: np.ndarray,
    substitution: int,
    deletion: int,
    insertion: int,
    insertion_wins_ties: bool,
) -> None:
    for j in range(len(row)):
        row[j], moves[0, j] = j * insertion, _INSERTION
    for i in range(1, len(moves)):
        diagonal, row[0], moves[i, 0] = row[0], i * deletion, _DELETION
        for j in range(1, len(row)):
            best = diagonal + substitution * (reference[i - 1] != hypothesis[j - 1])
            move, diagonal = _DIAGONAL, row[j]
            if row[j] + deletion < best:
                best, move = row[j] + deletion, _DELETION
            if row[j - 1] + insertion < best + (insertion_wins_ties and move == _DELETION):
                best, move = row[j - 1] + insertion, _INSERTION
            row[j], moves[i, j] = best, move
