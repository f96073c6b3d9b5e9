"""Sorts tables of n-grams into a trie."""

import numpy as np

from digitstream.language.ngrams import Longs, Table, WordRows
from digitstream.language.trie import ABSENT, ROOT, Trie, link_histories


class RepeatedNgramError(ValueError):
    def __init__(self, order: int, row: int) -> None:
        super().__init__(f"row {row} of the {order}-grams repeats an earlier one")
        self.order, self.row = order, row


def pack(tables: list[Table]) -> Trie:
    """Rows may come in any order, and pruning may have taken an n-gram's history away."""
    size = len(tables[0].words)
    # An n-gram's key is its parent's place in the order below, times `size`, plus its last word.
    keys: list[Longs] = [np.arange(size)]
    sortings: list[Longs] = [np.arange(size)]
    for order, table in enumerate(tables[1:], 2):
        parents = _places(table.words[:, :-1], keys)
        if (parents == ABSENT).any():
            completed = _with_unlisted(tables[order - 2], table.words[parents == ABSENT, :-1])
            return pack([*tables[: order - 2], completed, *tables[order - 1 :]])
        unsorted = parents * size + table.words[:, -1]
        sortings.append(np.argsort(unsorted, kind="stable"))
        keys.append(unsorted[sortings[-1]])
        if len(repeats := sortings[-1][1:][np.diff(keys[-1]) == 0]):
            raise RepeatedNgramError(order, int(repeats.min()))
    trie = _lay_out(tables, keys, sortings)
    link_histories(trie)
    return trie


def _places(rows: WordRows, keys: list[Longs]) -> Longs:
    """Where each row is among the sorted n-grams of its order, or `ABSENT`."""
    places = rows[:, 0].astype(np.int64)
    for column, known in enumerate(keys[1:], 1):
        wanted = places * len(keys[0]) + rows[:, column]
        # Searching in sorted order stays in the processor's cache, and is several times faster.
        sorting = np.argsort(wanted)
        places[sorting] = np.searchsorted(known, wanted[sorting])
        places[np.append(known, np.iinfo(np.int64).max)[places] != wanted] = ABSENT
    return places


def _with_unlisted(table: Table, rows: WordRows) -> Table:
    rows = np.unique(rows, axis=0)
    return Table(
        np.concatenate([table.words, rows]),
        np.append(table.log_probabilities, np.full(len(rows), np.nan, np.float32)),
        np.append(table.backoff_weights, np.zeros(len(rows), np.float32)),
    )


def _lay_out(tables: list[Table], keys: list[Longs], sortings: list[Longs]) -> Trie:
    size = len(keys[0])
    root = np.zeros(1, np.float32)
    words, probabilities, weights = [np.array([ABSENT], np.int32)], [root], [root]
    child_counts = []
    for table, sorted_keys, sorting in zip(tables, keys, sortings, strict=True):
        child_counts.append(np.bincount(sorted_keys // size, minlength=len(words[-1])))
        words.append(table.words[sorting, -1])
        probabilities.append(table.log_probabilities[sorting])
        weights.append(table.backoff_weights[sorting])
    backoff_weight = np.concatenate(weights[:-1])
    return Trie(
        word=np.concatenate(words),
        log_probability=np.concatenate(probabilities),
        first_child=np.cumsum(np.concatenate([[ROOT + 1], *child_counts]), dtype=np.int32),
        backoff_weight=backoff_weight,
        backoff_link=np.full(len(backoff_weight), ROOT, np.int32),
    )
