from dataclasses import replace

import kaldi_native_fbank as kaldi
import numpy as np
import pytest
from scipy.signal import resample
from scipy.special import logsumexp
from scipy.stats import norm

from benchmarks.encoding import encode
from digitstream.acoustic import lay_out, state_score
from digitstream.audio.encodings import FORMATS
from digitstream.audio.files import read_audio
from digitstream.compiled.kernel import kernel
from digitstream.features.config import ContextConfig, FilterbankConfig
from digitstream.features.design import Context, FrontEndDesign, cosine_transform
from digitstream.features.filterbank import log_mel
from digitstream.features.front_end import extract_features, extract_windows
from digitstream.model.mixtures import Mixtures
from tests.support import quiet, sample


def speech():
    return (
        sample("pin") + 10 * quiet(len(sample("pin")) / 16_000 + 1)[: len(sample("pin"))]
    ).astype("f4")


def from_kaldi(options, online, config):
    options.frame_opts.dither, options.frame_opts.window_type = 0, "hamming"
    options.mel_opts.num_bins = config.channels
    options.mel_opts.low_freq, options.mel_opts.high_freq = config.low_hz, config.high_hz
    extractor = online(options)
    extractor.accept_waveform(16_000, speech().tolist())
    return np.array([extractor.get_frame(t) for t in range(extractor.num_frames_ready)])


def test_log_mel_agrees_with_kaldi(recognizer):
    config = recognizer.model.front_end.filterbank
    expected = np.maximum(
        from_kaldi(kaldi.FbankOptions(), kaldi.OnlineFbank, config), np.log(config.floor)
    )
    np.testing.assert_allclose(log_mel(config, speech(), 16_000), expected, atol=2e-3)


def test_cepstra_agree_with_kaldi():
    config, options = FilterbankConfig(), kaldi.MfccOptions()
    options.use_energy, options.cepstral_lifter = False, 0
    alone = Context(ContextConfig(left=0, right=0), np.eye(13, dtype="f4"))
    design = FrontEndDesign(config, None, cosine_transform(config.channels, 13), [alone])
    ours = extract_features(design, speech(), 16_000)[:, :13]
    ours[:, 0] /= np.sqrt(2)  # HTK's c0 is scaled like the others, and Kaldi's is not.
    np.testing.assert_allclose(ours, from_kaldi(options, kaldi.OnlineMfcc, config), atol=5e-3)


@pytest.mark.parametrize("rate", [8000, 11_025, 22_050, 32_000, 44_100, 48_000])
def test_every_rate_gives_the_same_energies(rate):
    config, audio = FilterbankConfig(high_hz=3800), speech()[:32_000]
    other = log_mel(config, resample(audio, 2 * rate).astype("f4"), rate)
    assert np.abs(other - log_mel(config, audio, 16_000)).mean() < 0.05


def test_context_repeats_the_edges_and_projects(recognizer):
    design = replace(recognizer.model.front_end, normaliser=None)
    (context,) = design.contexts
    cepstra = log_mel(design.filterbank, speech(), 16_000) @ design.cepstra
    centres = np.arange(0, len(cepstra), context.config.stride)[:, None]
    neighbours = centres + np.arange(-context.config.left, context.config.right + 1)
    windows = cepstra[neighbours.clip(0, len(cepstra) - 1)].reshape(len(centres), -1)
    np.testing.assert_allclose(extract_windows(design, speech(), 16_000), windows, atol=1e-3)
    features = extract_features(design, speech(), 16_000)[:, : design.dimensions]
    np.testing.assert_allclose(features, windows @ context.matrix, atol=1e-2)


def test_audio_more_than_100_ms_ahead_has_no_effect(recognizer):
    design, altered = recognizer.model.front_end, speech()
    altered[16_000:] *= 5
    before, after = (extract_features(design, audio, 16_000) for audio in (speech(), altered))
    unaffected = round((1 - 0.1 - design.filterbank.window_seconds) / design.frame_seconds)
    assert np.array_equal(before[: unaffected + 1], after[: unaffected + 1])
    assert not np.allclose(before[unaffected + 6], after[unaffected + 6])


def test_gain_does_not_change_the_features(recognizer):
    loud, soft = (
        extract_features(recognizer.model.front_end, speech() * g, 16_000) for g in (10, 1)
    )
    np.testing.assert_allclose(loud, soft, atol=0.01)


@pytest.mark.parametrize("law", ["mulaw", "alaw"])
def test_g711_tables_agree_with_ffmpeg(law):
    wav = encode(np.zeros(256, np.int16), codec=f"pcm_{law}")
    assert np.array_equal(FORMATS[law].table, read_audio(wav[:-256] + bytes(range(256)))[0])


@kernel
def score_states(gaussians, features, scores):
    for state in range(len(scores)):
        scores[state] = state_score(gaussians, state, features)


def test_mixture_scores_agree_with_scipy():
    random, sizes = np.random.default_rng(0), [1, 3, 16, 17, 40]
    weights = np.concatenate([random.dirichlet(np.ones(size)) for size in sizes])
    means, variances = random.normal(0, 2, (77, 7)), random.uniform(0.1, 3, (77, 7))
    mixtures = Mixtures(np.cumsum([0, *sizes], dtype="i4"), weights, means, variances)
    for point in random.normal(0, [[1], [3], [30]], (3, 7)):
        each = np.log(weights) + norm.logpdf(point, means, np.sqrt(variances)).sum(axis=1)
        expected = [logsumexp(part) for part in np.split(each, mixtures.offsets[1:-1])]
        score_states(lay_out(mixtures), np.append(point, 0).astype("f4"), scores := np.zeros(5))
        np.testing.assert_allclose(scores, expected, rtol=1e-5)
