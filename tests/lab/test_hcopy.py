"""Features against HCopy's. Each fixture is what HTK 3.4.1 made of `noise` for that case."""

import numpy as np
import pytest

from digitstream.errors import AudioError
from digitstream.features.front_end import extract_features, extract_statics
from digitstream.htk.config import design_front_end
from digitstream.htk.parameters import Kind, read_statics
from digitstream.htk.settings import HtkSettings
from tests.conftest import ROOT

FIXTURES = ROOT / "tests/fixtures/htk"
CONFIG = "TARGETRATE = 100000.0\nWINDOWSIZE = 250000.0\nNUMCHANS = 26\nNUMCEPS = 5\n"
CASES = {
    "11025": (11_025, "MFCC_0_D_A", ""),
    "22050": (22_050, "MFCC_0", "SOURCERATE = 454.0\nLOFREQ = 300\nHIFREQ = 3400"),
    "32000": (32_000, "MFCC_0", ""),
    "44100": (44_100, "MFCC_0", ""),
    "48000": (48_000, "MFCC_0", "LOFREQ = 64\nHIFREQ = 8000"),
    "energy": (16_000, "MFCC_E_D_A_T_Z", "SILFLOOR = 20.0"),
    "zero-mean": (16_000, "MFCC_0_D_Z", ""),
    "compressed": (16_000, "MFCC_0_D", "SAVECOMPRESSED = T\nSAVEWITHCRC = T"),
}


def noise(rate):
    count = rate * 3 // 10
    swell = np.geomspace(10, 3000, count)
    return (np.random.RandomState(0).standard_normal(count) * swell).astype("<i2")


def design(folder, case, kind=None):
    rate, own_kind, settings = CASES[case]
    (folder / "config").write_text(CONFIG + settings)
    given = None if "SOURCERATE" in settings else rate
    return design_front_end(
        HtkSettings(folder / "config", "utf-8"), Kind.parse(kind or own_kind), given
    )


def hcopy(case):
    data = (FIXTURES / f"{case}.mfc").read_bytes()
    return np.frombuffer(data, ">f4", offset=12).reshape(int.from_bytes(data[:4]), -1)


@pytest.mark.parametrize("case", list(CASES)[:-1])
def test_every_rate_and_qualifier(tmp_path, case):
    ours, rate = design(tmp_path, case), CASES[case][0]
    assert ours.filterbank.sample_rate == rate
    features = extract_features(ours, noise(rate), rate)[:, : ours.dimensions]
    np.testing.assert_allclose(features, hcopy(case), atol=0.002, rtol=0)


def test_n_drops_the_last_static(tmp_path):
    features = extract_features(
        design(tmp_path, "zero-mean", "MFCC_0_D_N_Z"), noise(16_000), 16_000
    )
    np.testing.assert_allclose(features[:, :11], np.delete(hcopy("zero-mean"), 5, 1), atol=0.002)


def test_a_compressed_file_with_a_checksum(tmp_path):
    def read(data, kind="MFCC_0_D_N_Z", width=6, seconds=0.01):
        (tmp_path / "a.mfc").write_bytes(data)
        return read_statics(tmp_path / "a.mfc", Kind.parse(kind), width, seconds)

    data = (FIXTURES / "compressed.mfc").read_bytes()
    ours = extract_statics(design(tmp_path, "compressed"), [noise(16_000)], 16_000)
    np.testing.assert_allclose(read(data), ours, atol=0.002)
    for arguments, cause in [
        ([data[:-30]], "cut short"),
        ([data[:300] + bytes([data[300] ^ 1]) + data[301:]], "damaged"),
        ([data, "MFCC_E_D"], "holds MFCC_0_D .* but the model takes MFCC_E_D"),
        ([data, "MFCC_0", 13], "12 values a frame"),
        ([data, "MFCC_0", 6, 0.005], "every 10 ms"),
    ]:
        with pytest.raises(AudioError, match=cause):
            read(*arguments)
