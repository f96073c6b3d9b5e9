"""Which words the made-up scenes draw on, and how often."""

from collections.abc import Mapping, Sequence

import numpy as np

from digitstream.grammar.numbers import DIGIT_WORDS
from digitstream.training.augment import Surroundings
from digitstream.training.scenes import SceneMaker, Spoken, Voice, balanced
from recipes.english.corpus import source

Shares = Mapping[str, tuple[float, float]]
"""By source: its share of the draws for digits, and for other words."""

_VOICES = {
    "speechocean": Voice(speeds=((-0.2, 0.1),)),  # They are children already.
    "heidelberg": Voice(tempo=0.2),
    "an4": Voice(tempo=-0.05),
    "librispeech": Voice(tempo=-0.15),
}


def scene_maker(words: Sequence[Spoken], shares: Shares, surroundings: Surroundings) -> SceneMaker:
    def group(spoken: Spoken) -> tuple[str, bool]:
        return source(spoken.clip), spoken.word not in DIGIT_WORDS

    share = np.array([shares[name][is_other] for name, is_other in map(group, words)])
    voices = {spoken.clip.speaker: _VOICES.get(source(spoken.clip), Voice()) for spoken in words}
    return SceneMaker(words, balanced(words, group) * share, surroundings, voices)
