"""Kernels do not check their indices, so a model is checked before any of them sees it."""

import numpy as np

from digitstream.errors import ModelError
from digitstream.features.design import FrontEndDesign
from digitstream.features.layers import Affine, Shortcut, Splice, output_width
from digitstream.model.background import Background
from digitstream.model.mixtures import Mixtures
from digitstream.model.model import GARBAGE_HMM, Model

_LARGEST = 1e10
_WIDEST_LAYER = 8192
_LONGEST_LOOK_AHEAD = 10.0
_MOST_SLOTS = 2**18


def validate(model: Model) -> None:
    _check_front_end(model.front_end)
    _check_mixtures(model.mixtures, model.front_end.dimensions)
    for name, hmm in model.hmms.items():
        _require(hmm.states.ndim == 1 and len(hmm) > 0, f"HMM {name!r} has no states")
        _require(_within(hmm.states, 0, len(model.mixtures) - 1), f"HMM {name!r} lacks a state")
        _require(
            hmm.transitions.shape == (len(hmm) + 2,) * 2
            and _within(hmm.transitions, 0, 1.001)
            and not hmm.transitions[-1].any()
            and not hmm.transitions[:, 0].any()
            and hmm.transitions[0, 1:-1].any()
            and hmm.transitions[1:-1, -1].any(),
            f"HMM {name!r} has impossible transitions",
        )
    _check_names(model)
    if model.background:
        _check_background(model.background, len(model.mixtures))


def _require(holds: object, problem: str) -> None:
    if not holds:
        raise ModelError(problem)


def _within(values: np.ndarray, least: float = -_LARGEST, most: float = _LARGEST) -> bool:
    return values.size > 0 and bool(values.min() >= least and values.max() <= most)


def _check_front_end(design: FrontEndDesign) -> None:
    _require(
        design.normaliser is None or len(design.normaliser.prior) == design.filterbank.outputs,
        "the normaliser does not fit the filterbank",
    )
    _require(not design.whole_file or design.statics, "it has no statics to normalise")
    widths = [design.filterbank.outputs]
    for index, layer in enumerate(design.layers):
        match layer:
            case Splice(offsets):
                fits = list(offsets) == sorted(set(offsets)) and offsets[0] <= 0 <= offsets[-1]
            case Affine(matrix, scale, bias):
                fits = matrix.shape == (widths[-1], len(scale)) and scale.shape == bias.shape
                fits = fits and scale.ndim == 1 and all(map(_within, (matrix, scale, bias)))
            case Shortcut(over):
                skipped = design.layers[max(index - over, 0) : index]
                fits = over <= index and widths[-1 - over] == widths[-1]
                fits = fits and not any(isinstance(s, Splice) and s.stride > 1 for s in skipped)
                fits = fits and (over < index or design.normaliser is None)
            case _:
                fits = True
        _require(fits, f"the front end's layers do not fit together, at layer {index}")
        widths.append(output_width(layer, widths[-1]))
        _require(widths[-1] <= _WIDEST_LAYER, f"layer {index} is wider than {_WIDEST_LAYER}")
    _require(
        design.look_ahead_seconds + design.frame_seconds <= _LONGEST_LOOK_AHEAD,
        f"the front end looks more than {_LONGEST_LOOK_AHEAD:g} s ahead",
    )


def _check_background(background: Background, states: int) -> None:
    sounds = len(background.bigram)
    _require(
        background.sound.shape == background.entry.shape == background.stay.shape == (states,)
        and background.bigram.shape == (sounds, sounds)
        and _within(background.sound, 0, sounds - 1)
        and np.bincount(background.sound).max() * sounds <= _MOST_SLOTS
        and _within(background.entry, 1e-10, 1)
        and all(_within(chances, 0, 1) for chances in (background.stay, background.bigram)),
        "the background does not fit the states",
    )


def _check_mixtures(mixtures: Mixtures, dimensions: int) -> None:
    offsets, count = mixtures.offsets, mixtures.weights.size
    _require(
        offsets.ndim == mixtures.weights.ndim == 1
        and _within(offsets, 0, count)
        and _within(mixtures.sizes, 1)
        and (offsets[0], offsets[-1]) == (0, count),
        "the states do not share out the Gaussians",
    )
    _require(
        mixtures.means.shape == mixtures.variances.shape == (count, dimensions),
        f"the Gaussians do not have the front end's {dimensions} dimensions",
    )
    _require(_within(mixtures.means), "a mean is not finite")
    _require(_within(mixtures.variances, 1 / _LARGEST), "a variance is not positive and finite")
    _require(_within(mixtures.weights, 1e-30, 1.001), "a mixture weight is not between 0 and 1")


def _check_names(model: Model) -> None:
    header = model.header
    variants = [*header.lexicon.values(), *header.dictionary_additions.values()]
    _require(variants and all(v and all(v) for v in variants), "a word has no pronunciation")
    needed = {unit for pronunciations in variants for units in pronunciations for unit in units}
    needed |= {
        *header.phones,
        *filter(None, [header.silence]),
        *[GARBAGE_HMM] * bool(header.rejection and not model.background),
    }
    _require(needed <= model.hmms.keys(), f"no HMM for {sorted(needed - model.hmms.keys())[:5]}")
    _require(header.digit_words.keys() <= header.lexicon.keys(), "a digit word is not in it")
    _require(len(set(header.digit_words.values())) in (0, 10), "it names only some digits")
    if header.rejection and header.rejection.any_words:
        _require(header.phones and model.triphones is not None, "its rejection needs triphones")
    if model.triphones is not None:
        phones, table = len(header.phones), model.triphones
        _require(
            table.ndim == 4
            and table.shape[:3] == (phones, phones + 1, phones + 1)
            and all(len(model.hmms[phone]) == table.shape[3] for phone in header.phones)
            and _within(table, 0, len(model.mixtures) - 1),
            "the triphone table does not fit the phones",
        )
