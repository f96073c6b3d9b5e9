"""PocketSphinx with its tidigits model, set up to do its best."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from pocketsphinx import Decoder
from scipy.signal import resample_poly

from digitstream.audio import to_pcm
from digitstream.grammar.numbers import DIGIT_WORDS
from digitstream.training.examples import RATE

PEER_RATE = 8000

_MODEL = Path(os.environ.get("TIDIGITS", "/usr/share/pocketsphinx/test/data/tidigits"))
"""From Debian's pocketsphinx-testdata."""
_GRAMMAR = f"#JSGF V1.0; grammar digits; public <s> = ({' | '.join(DIGIT_WORDS)})+;"
_CEPSTRAL_MEAN = "41.4,-0.9,-0.1,-1.4,-2.0,-1.2,-0.7,-0.5,-0.2,0,-0.3,-0.3,-0.3"
_SEARCH = {"wip": 1e-4, "silprob": 0.5, "beam": 1e-80, "pbeam": 1e-80, "wbeam": 1e-60}


def narrowband(samples: np.ndarray) -> np.ndarray:
    return to_pcm(resample_poly(samples.astype(float), PEER_RATE, RATE))


def prepared(samples: np.ndarray) -> bytes:
    """The model needs a little silence at each end, and dislikes digital silence."""
    padded = np.pad(narrowband(samples), int(0.03 * PEER_RATE))
    return to_pcm(padded + np.random.default_rng(0).normal(0, 4, len(padded))).tobytes()


class Peer:
    def __init__(self) -> None:
        self._decoder = decoder = Decoder(
            hmm=str(_MODEL / "hmm"),
            dict=str(_MODEL / "lm/tidigits.dic"),
            lm=None,
            samprate=PEER_RATE,
            bestpath=False,
            loglevel="FATAL",
            **_SEARCH,
        )
        # The model's feat.params has overridden the constructor.
        decoder.config["samprate"], decoder.config["cmninit"] = PEER_RATE, _CEPSTRAL_MEAN
        decoder.reinit_feat()
        decoder.add_jsgf_string("digits", _GRAMMAR)
        decoder.activate_search("digits")
        self.feed = decoder.process_raw

    def start(self) -> None:
        self._decoder.set_cmn(_CEPSTRAL_MEAN)
        self._decoder.start_utt()

    def finish(self) -> list[str]:
        self._decoder.end_utt()
        hypothesis = self._decoder.hyp()
        return str(hypothesis.hypstr).lower().split() if hypothesis else []

    def recognise(self, chunks: Iterable[bytes]) -> list[str]:
        self.start()
        for chunk in chunks:
            self.feed(chunk)
        return self.finish()
