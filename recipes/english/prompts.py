"""Grammars paired with dev recordings as answers to them: right, poorly heard, or off the point."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from digitstream.audio import to_pcm
from digitstream.grammar.numbers import DIGIT_WORDS, TEENS, TENS
from digitstream.model.model import Model
from digitstream.training.augment import lose_packets, telephone
from digitstream.training.examples import RATE, Clip
from digitstream.training.scenes import Spoken, find_words
from recipes.english.corpus import Corpus
from recipes.english.trials import Joiner, changed, in_noise, trimmed

_NUMBER_WORDS = {*DIGIT_WORDS, *TEENS, *TENS, "hundred", "thousand"}
_ON_THE_LIST = 0.75
"""The share of answers to a list of phrases that are one of them."""


class Prompt(NamedTuple):
    grammar: str | tuple[str, ...]
    clip: Clip


class Prompts:
    def __init__(self, aligner: Model, corpus: Corpus, seed: int) -> None:
        self._aligner, self._random = aligner, np.random.default_rng(seed)
        self._digits, self._other = corpus.clips("dev-digits"), corpus.clips("dev-other")
        self._an4, self._noises = corpus.clips("dev-an4"), corpus.sounds("noise/train")
        self._joiner = Joiner(aligner, self._digits, self._random)
        sentences = (clip for clip in [*self._other, *self._an4] if len(clip.words) > 1)
        self._in_sentences = find_words(
            aligner, [clip for clip in sentences if all(map(aligner.pronunciations, clip.words))]
        )

    def for_digits(self) -> list[Prompt]:
        joiner, random = self._joiner, self._random
        # A sentence holds many false digits, and all of them would drown out the near misses.
        other = [c for n, c in enumerate(self._other) if len(c.words) == 1 or n % 3 == 0]
        # Dev's single words are all ones that training has too, so add some that it lacks.
        cut_out = {spoken.word: spoken for spoken in self._in_sentences if len(spoken.word) > 3}
        other += [_phrase(s, 1) for word, s in cut_out.items() if word not in DIGIT_WORDS][::2]
        other += [clip for clip in self._phrases(5) if DIGIT_WORDS.keys().isdisjoint(clip.words)]
        strings = [joiner.string(length) for length in (4, 10, 16) for _ in range(100)]
        clips = [
            *self._with_harder_copies([*self._digits, *other]),
            *strings[::2],
            *changed(strings[1::2], lambda samples: lose_packets(samples, 0.03, random)),
            *self._interrupted(),
            *self._sounds(),
        ]
        return [Prompt("digits", clip) for clip in clips]

    def for_words(self) -> Iterator[Prompt]:
        singles = [clip for clip in [*self._other, *self._digits[::4]] if len(clip.words) == 1]
        for answers in (singles, self._phrases(6)):
            choices = sorted({" ".join(clip.words) for clip in answers})
            for clip in [*self._with_harder_copies(answers), *self._sounds()[::2]]:
                yield Prompt(self._list(choices, " ".join(clip.words)), clip)
        numbers = [clip for clip in self._an4 if _NUMBER_WORDS.issuperset(clip.words)]
        numbers += [self._joiner.string(length) for length in (4, 10) for _ in range(25)]
        talk = [
            c for c in self._phrases(5) if len(c.words) > 1 and _NUMBER_WORDS.isdisjoint(c.words)
        ]
        answers = self._with_harder_copies([*numbers, *singles[::5], *talk])
        for clip in [*answers, *self._interrupted()]:
            yield Prompt("numbers", clip)

    def _phrases(self, most_words: int) -> list[Clip]:
        firsts = self._in_sentences[::3]
        clips = (_phrase(first, int(self._random.integers(most_words)) + 1) for first in firsts)
        return [clip for clip in clips if len(clip.samples) > RATE * 0.7]

    def _interrupted(self) -> Iterator[Clip]:
        """Four digits, with another word before, among or after them."""
        for word in trimmed(self._aligner, self._other):
            clips, place = self._joiner.pick(4), self._random.integers(5)
            yield self._joiner.join([*clips[:place], word, *clips[place:]])

    def _list(self, choices: Sequence[str], said: str) -> tuple[str, ...]:
        others = [choice for choice in choices if choice != said]
        rivals = self._random.choice(others, self._random.choice([2, 5, 12, 24]), replace=False)
        listed = said and self._random.random() < _ON_THE_LIST
        return (*rivals.tolist(), said) if listed else tuple(rivals.tolist())

    def _with_harder_copies(self, clips: Sequence[Clip]) -> list[Clip]:
        return [
            *clips,
            *changed(clips, telephone),
            *in_noise(clips, self._noises, 15, self._random),
        ]

    def _sounds(self) -> list[Clip]:
        """Training has heard these noises, but not at half or twice their speed."""
        played = (np.repeat(n, 2) if i % 2 else n[::2] for i, n in enumerate(self._noises))
        return [Clip(to_pcm(noise[: 5 * RATE]), ()) for noise in played]


def _phrase(first: Spoken, most_words: int) -> Clip:
    words = first.clip.words[first.index_in_clip :][:most_words]
    return Clip(to_pcm(np.pad(first.alone(400, len(words) - 1), RATE // 5)), words)
