"""Older model files, rewritten in memory as the current format."""

from typing import Any

import numpy as np

Header = dict[str, Any]
Arrays = dict[str, np.ndarray]

_WORD_INPUTS = "bias margin log_misfit log_seconds touches_garbage any_garbage only_word".split()
_GAP_INPUTS = "bias margin log_misfit root_margin is_garbage is_inner_garbage".split()


def from_format_1(header: Header, arrays: Arrays) -> None:
    """Its front end was cepstra and then contexts, and its regressions' inputs had no names."""
    header["layers"] = []
    for index, context in enumerate(header.pop("contexts")):
        left, right = min(context["left"], 99), min(context["right"], 99)
        matrix, name = arrays.pop(f"context_{index}"), f"layer_{2 * index + 1}"
        if index == 0:
            cepstra = arrays.pop("cepstra").astype(float)
            matrix = np.concatenate(cepstra @ matrix.reshape(-1, cepstra.shape[1], matrix.shape[1]))
        splice = {"offsets": list(range(-left, right + 1)), "stride": context["stride"]}
        header["layers"] += [{"kind": "splice", **splice}, {"kind": "affine"}]
        arrays[f"{name}_matrix"] = matrix
        arrays[f"{name}_scale"] = np.ones(matrix.shape[1])
        arrays[f"{name}_bias"] = np.zeros(matrix.shape[1])

    rejection = header["model"].get("rejection") or {}
    for calibration in filter(None, map(rejection.get, ("own_words", "any_words"))):
        for name, inputs in (("word_weights", _WORD_INPUTS), ("gap_weights", _GAP_INPUTS)):
            calibration[name] = dict(zip(inputs, calibration[name], strict=True))


MIGRATIONS = {1: from_format_1}
"""By format: what turns it into the next."""
