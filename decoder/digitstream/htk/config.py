"""HCopy's configuration file, as a front end that computes the same features."""

import re
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from digitstream.errors import DataError
from digitstream.features.config import FilterbankConfig
from digitstream.features.design import FrontEndDesign, cosine_transform, with_deltas
from digitstream.features.layers import Affine
from digitstream.htk.labels import TICKS_A_SECOND
from digitstream.textfile import read_text

_DEFAULTS = {
    "SOURCERATE": 0.0,
    "TARGETRATE": 100_000.0,
    "WINDOWSIZE": 256_000.0,
    "USEHAMMING": 1.0,
    "ZMEANSOURCE": 0.0,
    "PREEMCOEF": 0.97,
    "USEPOWER": 0.0,
    "NUMCHANS": 20.0,
    "LOFREQ": -1.0,
    "HIFREQ": -1.0,
    "NUMCEPS": 12.0,
    "CEPLIFTER": 22.0,
    "ENORMALISE": 1.0,
    "RAWENERGY": 1.0,
    "DELTAWINDOW": 2.0,
    "ACCWINDOW": 2.0,
    "SIMPLEDIFFS": 0.0,
    "DOUBLEFFT": 0.0,
    "V1COMPAT": 0.0,
    "WARPFREQ": 1.0,
    "CEPSCALE": 1.0,
}
_FIXED = ("RAWENERGY", "SIMPLEDIFFS", "DOUBLEFFT", "V1COMPAT", "WARPFREQ", "CEPSCALE")
_TRUTHS = {"T": "1", "TRUE": "1", "F": "0", "FALSE": "0"}


def read_front_end(path: Path, kind: str, sample_rate: int | None) -> FrontEndDesign:
    """`kind` is the model's, such as `MFCC_0_D_A`. `SOURCERATE` is the default rate."""
    settings = _read_settings(path)
    base, *qualifiers = kind.split("_")
    if base not in ("MFCC", "FBANK") or set(qualifiers) - set("0EDACK"):
        raise DataError(f"{kind} is not supported; only MFCC and FBANK with _0, _E, _D and _A")
    if "E" in qualifiers and settings["ENORMALISE"]:
        raise DataError(f"{path}: ENORMALISE needs a whole utterance; train with ENORMALISE = F")
    if changed := [name for name in _FIXED if settings[name] != _DEFAULTS[name]]:
        raise DataError(f"{path}: changing {changed[0]} is not supported")

    stated = settings["SOURCERATE"] > 0 and round(TICKS_A_SECOND / settings["SOURCERATE"])
    rate = sample_rate or stated or 16_000
    try:
        filterbank = FilterbankConfig(
            sample_rate=rate,
            frame_seconds=settings["TARGETRATE"] / TICKS_A_SECOND,
            window_seconds=settings["WINDOWSIZE"] / TICKS_A_SECOND,
            hamming=bool(settings["USEHAMMING"]),
            remove_dc=bool(settings["ZMEANSOURCE"]),
            preemphasis=settings["PREEMCOEF"],
            power=bool(settings["USEPOWER"]),
            channels=int(settings["NUMCHANS"]),
            low_hz=max(settings["LOFREQ"], 0),
            high_hz=settings["HIFREQ"] if settings["HIFREQ"] >= 0 else rate / 2,
            inset_bins=0.5,
            energy="E" in qualifiers,
        )
        statics = _statics(filterbank, settings, base, "0" in qualifiers)
        width = statics.shape[1]
        deltas = [
            layer
            for order, (letter, reach) in enumerate((("D", "DELTAWINDOW"), ("A", "ACCWINDOW")), 1)
            if letter in qualifiers
            for layer in with_deltas(width * order, width, _reach(path, settings, reach))
        ]
    except ValidationError as error:
        problem = error.errors()[0]
        raise DataError(f"{path}: {' '.join(map(str, problem['loc']))}: {problem['msg']}") from None
    return FrontEndDesign(filterbank, None, [Affine.of(statics), *deltas])


def _reach(path: Path, settings: dict[str, float], name: str) -> int:
    if not 1 <= settings[name] <= 50:
        raise DataError(f"{path}: {name} must be from 1 to 50")
    return int(settings[name])


def _read_settings(path: Path) -> dict[str, float]:
    settings = dict(_DEFAULTS)
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not (line := line.partition("#")[0].strip().upper()):
            continue
        entry = re.fullmatch(r"(?:\w+\s*:\s*)?(\w+)\s*=\s*(\S.*)", line)
        if entry and entry[1] not in settings:
            continue
        value = _TRUTHS.get(entry[2], entry[2]) if entry else ""
        if not entry or not re.fullmatch(r"[-+]?\d{0,9}\.?\d{1,20}\.?(E[-+]?0*\d)?", value):
            raise DataError(f"{path}:{number}: expected NAME = number, T or F: {line!r:.60}")
        settings[entry[1]] = float(value)
    return settings


def _statics(
    filterbank: FilterbankConfig, settings: dict[str, float], base: str, with_c0: bool
) -> np.ndarray:
    """In HTK's order: c1 to cN, then c0, then the energy."""
    matrix = np.eye(filterbank.channels)
    if base == "MFCC":
        count, lifter = (
            int(np.clip(settings["NUMCEPS"], 1, filterbank.channels)),
            settings["CEPLIFTER"],
        )
        orders = np.array([*range(1, count + 1), *[0] * with_c0])
        gains = 1 + lifter / 2 * np.sin(np.pi * orders / lifter) if lifter else 1
        matrix = cosine_transform(filterbank.channels, count + 1)[:, orders] * gains
    if filterbank.energy:
        matrix = np.pad(matrix, (0, 1))
        matrix[-1, -1] = 1
    return matrix
