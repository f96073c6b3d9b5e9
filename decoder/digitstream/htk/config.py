"""HCopy's configuration, as a front end that computes the same features."""

import math

import numpy as np
from pydantic import ValidationError

from digitstream.errors import DataError
from digitstream.features.config import FilterbankConfig, WholeFileConfig
from digitstream.features.design import FrontEndDesign, cosine_transform, with_deltas
from digitstream.features.layers import Affine, Layer
from digitstream.htk.labels import TICKS_A_SECOND
from digitstream.htk.parameters import Kind
from digitstream.htk.settings import HtkSettings

_CODING = "TARGETRATE WINDOWSIZE NUMCHANS NUMCEPS CEPLIFTER PREEMCOEF".split()
_FIXED = {
    "RAWENERGY": 1,
    "SIMPLEDIFFS": 0,
    "DOUBLEFFT": 0,
    "V1COMPAT": 0,
    "WARPFREQ": 1,
    "CEPSCALE": 1,
}
_NOT_COVERED = "CMEANDIR VARSCALEDIR VARSCALEFN MATTRANFN".split()
_WINDOWS = {"D": "DELTAWINDOW", "A": "ACCWINDOW", "T": "THIRDWINDOW"}
_USUAL_RATES = 8000, 11_025, 16_000, 22_050, 32_000, 44_100, 48_000


def design_front_end(settings: HtkSettings, kind: Kind, sample_rate: int | None) -> FrontEndDesign:
    """`kind` is the model's. The first layer gives the statics; `SOURCERATE` the default rate."""
    _check(settings, kind)
    try:
        filterbank = _filterbank(settings, kind, sample_rate)
        statics = _statics(settings, kind, filterbank.channels)
        whole_file = _whole_file(settings, kind, statics.shape[1])
    except ValidationError as error:
        problem = error.errors()[0]
        where = " ".join(map(str, problem["loc"]))
        raise DataError(f"{settings.path}: {where}: {problem['msg']}") from None
    layers = [Affine.of(statics), *_derivatives(settings, kind, statics.shape[1])]
    return FrontEndDesign(filterbank, None, layers, whole_file)


def _check(settings: HtkSettings, kind: Kind) -> None:
    path, target = settings.path, Kind.parse(settings.text("TARGETKIND") or kind.base)
    if kind.base not in ("MFCC", "FBANK") or kind.qualifiers - set("0EDATNZCK"):
        raise DataError(f"{kind} is not supported; only MFCC and FBANK are")
    if not any(name in settings for name in _CODING):
        raise DataError(
            f"{path}: is empty, or sets none of {', '.join(_CODING)}; give HCopy's configuration"
        )
    if target.base != kind.base:
        raise DataError(f"{path}: makes {target.base!r:.20}, but the model takes {kind}")
    changed = [name for name, value in _FIXED.items() if settings.number(name, value) != value]
    if unusual := changed + [name for name in _NOT_COVERED if name in settings]:
        raise DataError(f"{path}: changing {unusual[0]} is not supported")


def _filterbank(settings: HtkSettings, kind: Kind, sample_rate: int | None) -> FilterbankConfig:
    """HTK counts frames in whole samples, and places its filters by a period in whole ticks."""
    period = settings.number("SOURCERATE")
    rate = sample_rate or (_rate_of(period) if period >= 1 else 16_000)
    if not period >= 1 or abs(period * rate / TICKS_A_SECOND - 1) > 0.01:
        period = TICKS_A_SECOND / max(rate, 1)
    stretch = TICKS_A_SECOND / max(int(period), 1) / max(rate, 1)
    high_hz = settings.number("HIFREQ", -1)

    def seconds(name: str, default: float) -> float:
        return int(settings.number(name, default) / period) / max(rate, 1)

    return FilterbankConfig(
        sample_rate=rate,
        frame_seconds=seconds("TARGETRATE", 100_000),
        window_seconds=seconds("WINDOWSIZE", 256_000),
        hamming=bool(settings.number("USEHAMMING", 1)),
        remove_dc=bool(settings.number("ZMEANSOURCE")),
        preemphasis=settings.number("PREEMCOEF", 0.97),
        power=bool(settings.number("USEPOWER")),
        channels=int(settings.number("NUMCHANS", 20)),
        low_hz=max(settings.number("LOFREQ"), 0) / stretch,
        high_hz=high_hz / stretch if high_hz >= 0 else rate / 2,
        mel_corner_hz=700 / stretch,
        inset_bins=0.5,
        energy="E" in kind.qualifiers,
    )


def _rate_of(period: float) -> int:
    """People round the period: 454 means 22,050 Hz."""
    rate = TICKS_A_SECOND / period
    return next((usual for usual in _USUAL_RATES if abs(usual / rate - 1) < 0.005), round(rate))


def _statics(settings: HtkSettings, kind: Kind, channels: int) -> np.ndarray:
    """In HTK's order: c1 to cN, then c0, then the energy."""
    matrix = np.eye(channels)
    if kind.base == "MFCC":
        count = int(np.clip(settings.number("NUMCEPS", 12), 1, channels))
        lifter = settings.number("CEPLIFTER", 22)
        orders = np.array([*range(1, count + 1), *[0] * ("0" in kind.qualifiers)])
        gains = 1 + lifter / 2 * np.sin(np.pi * orders / lifter) if lifter else 1
        matrix = cosine_transform(channels, count + 1)[:, orders] * gains
    if "E" in kind.qualifiers:
        matrix = np.pad(matrix, (0, 1))
        matrix[-1, -1] = 1
    return matrix


def _whole_file(settings: HtkSettings, kind: Kind, width: int) -> WholeFileConfig | None:
    has_energy = "E" in kind.qualifiers
    levels_energy = has_energy and settings.number("ENORMALISE", 1)
    if "Z" not in kind.qualifiers and not levels_energy:
        return None
    return WholeFileConfig(
        zero_mean=width - has_energy if "Z" in kind.qualifiers else 0,
        energy_scale=settings.number("ESCALE", 0.1) if levels_energy else None,
        energy_depth=settings.number("SILFLOOR", 50) * math.log(10) / 10,
    )


def _derivatives(settings: HtkSettings, kind: Kind, width: int) -> list[Layer]:
    layers: list[Layer] = []
    for order, name in enumerate([_WINDOWS[q] for q in _WINDOWS if q in kind.qualifiers], 1):
        if not 1 <= (reach := settings.number(name, 2)) <= 50:
            raise DataError(f"{settings.path}: {name} must be from 1 to 50")
        layers += with_deltas(width * order, width, int(reach))
    if "N" in kind.qualifiers:
        # The last of the statics, c0 or the energy, is dropped once its derivatives are taken.
        layers.append(Affine.of(np.delete(np.eye(width * kind.orders), width - 1, axis=1)))
    return layers
