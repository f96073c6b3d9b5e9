"""Accuracy and speed against mixtures, beside the best model's confusions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from digitstream.evaluation.run import Evaluation

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_WORDS = 25


def draw(figure: "Figure", evaluations: Sequence[Evaluation]) -> None:
    ordered = sorted(evaluations, key=lambda evaluation: evaluation.mixtures)
    counts = [str(evaluation.mixtures) for evaluation in ordered]
    if len(set(counts)) < len(counts):
        counts = [f"{evaluation.mixtures}\n{evaluation.name}" for evaluation in ordered]
    accuracy, speed, confusion = figure.subplots(1, 3, width_ratios=(1, 1, 1.2))

    values = np.array([evaluation.score.total.accuracy for evaluation in ordered])
    bounds = 100 - np.array([evaluation.score.interval() for evaluation in ordered]).T
    accuracy.errorbar(
        range(len(ordered)), values, np.abs(bounds - values)[::-1], marker="o", capsize=4
    )
    accuracy.set_title("Word accuracy, % (95% interval)")
    speed.plot([evaluation.timing.rtx for evaluation in ordered], marker="o", color="C1")
    speed.set_title("Speed, times real time (RTX)")
    speed.set_ylim(0, 1.15 * max(evaluation.timing.rtx for evaluation in ordered))
    for axes in (accuracy, speed):
        axes.set_xticks(range(len(ordered)), counts, parse_math=False)
        axes.set_xlabel("Gaussians a state")
        axes.grid(alpha=0.3)
    _draw_confusions(confusion, ordered[int(values.argmax())])


def _draw_confusions(axes: "Axes", evaluation: Evaluation) -> None:
    counts = evaluation.score.confusions()
    errors_first = sorted(counts, key=lambda pair: (pair[0] == pair[1], -counts[pair]))
    ranked = dict.fromkeys(word for pair in errors_first for word in pair if word)
    words = sorted(list(ranked)[:_MOST_WORDS])
    matrix = np.array(
        [[counts[said, heard] for heard in (*words, None)] for said in (*words, None)]
    )
    axes.imshow(np.sqrt(matrix), cmap="Blues")
    for (row, column), count in np.ndenumerate(matrix):
        colour = "white" if count > matrix.max() / 3 else "black"
        axes.text(column, row, str(count or ""), ha="center", va="center", color=colour, size=8)
    axes.set_xticks(range(len(matrix)), [*words, "(deleted)"], rotation=90, parse_math=False)
    axes.set_yticks(range(len(matrix)), [*words, "(inserted)"], parse_math=False)
    axes.set_title(f"Said (rows) and heard: {evaluation.name}", parse_math=False)
