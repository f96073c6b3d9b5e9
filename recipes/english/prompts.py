"""Grammars paired with dev recordings as answers to them: right, poorly heard, or off the point."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.signal import resample_poly

from digitstream.audio import to_pcm
from digitstream.grammar.numbers import DIGIT_WORDS
from digitstream.model.model import Model
from digitstream.training.augment import lose_packets
from digitstream.training.examples import RATE, Clip
from digitstream.training.scenes import Spoken, find_words
from recipes.english.corpus import Corpus, sayable, source
from recipes.english.scenes.lines import clipped, garbled, levelled
from recipes.english.scenes.music import tune
from recipes.english.trials import Joiner, changed, in_noise, on_a_mobile, trimmed

Grammar = str | tuple[str, ...]

_LIST_SIZE = 24
_TAKES_A_SPEAKER = 50


class Prompt(NamedTuple):
    kind: str
    grammar: Grammar
    clip: Clip
    slots: dict[str, str] | None = None
    """The right answer, for a clip with no transcript."""


class Prompts:
    def __init__(self, aligner: Model, corpus: Corpus, seed: int) -> None:
        self._aligner, self._corpus, self._random = aligner, corpus, np.random.default_rng(seed)
        digits, other = corpus.clips("dev-digits"), corpus.clips("dev-other")
        self._an4, self._noises = corpus.clips("dev-an4"), corpus.sounds("noise/train")
        self._sentences = sayable(corpus.clips("dev-sentences"))
        # Many of the FSDD speaker's sixes were cut short, and joining would repeat them.
        self._joiner = Joiner(aligner, [c for c in digits if source(c) != "fsdd"], self._random)
        self._strings = [clip for clip in digits if len(clip.words) > 1]
        self._commands = [c for c in [*digits, *other] if source(c) == "commands"]
        self._in_sentences = find_words(aligner, self._sentences)
        # Two speakers have half of dev's single digits.
        many = [clip for clip in digits if source(clip) in ("fsdd", "heidelberg")]
        self._singles = self._commands + many[:: len(many) // (2 * _TAKES_A_SPEAKER)]

    def __iter__(self) -> Iterator[Prompt]:
        yield from self._for_built_ins()
        yield from self._for_lists()
        orders, grammar = self._corpus.orders("dev-orders"), self._corpus.order_grammar
        for number, clip in enumerate(self._with_harder_copies([clip for clip, _ in orders], 6)):
            yield Prompt("orders", grammar, clip, orders[number % len(orders)][1])

    def _for_built_ins(self) -> Iterator[Prompt]:
        joiner, random, harder = self._joiner, self._random, self._with_harder_copies
        # Dev's single words are all ones that training has too, so add some that it lacks.
        words = self._phrases(1)
        joined = [joiner.string(length) for length in (4, 4, 10, 16) for _ in range(25)]
        spoilt = changed(self._strings * 2, lambda samples: garbled(levelled(samples), random))
        faster, slower = _at_speed(self._strings, 11), _at_speed(self._strings, 9)
        for kind, grammar, clips in (
            ("single words", "digits", harder(self._singles, 4)),
            ("strings", "digits", harder([*self._strings, *faster, *slower], 6)),
            ("joined", "digits", harder(joined, 6)),
            ("interrupted", "digits", list(self._interrupted())),
            ("garbled", "digits", spoilt),
            ("other", "digits", harder([*words, *self._phrases(3)[::2], *self._an4], 2)),
            ("sounds", "digits", self._sounds()),
            ("numbers", "numbers", harder([*self._an4, *self._commands, *words[::2]], 2)),
            ("numbers", "numbers", harder(self._strings, 3)),
            ("boolean", "boolean", harder([*self._commands, *words[::2]], 2)),
            ("spelling", "alphanumeric", harder([c for c in self._an4 if _is_spelt(c)], 4)),
        ):
            yield from (Prompt(kind, grammar, clip) for clip in clips)

    def _for_lists(self) -> Iterator[Prompt]:
        commands = sorted({clip.words[0] for clip in self._commands})
        menus = [
            tuple(self._random.permutation(commands)[:n].tolist()) for n in (6, 15, 25, 30) * 3
        ]
        for clip in self._with_harder_copies(self._commands[::2], 3):
            yield Prompt("commands", menus[self._random.integers(len(menus))], clip)
        for kind, clips in (("phrases", self._phrases(5)), ("sentences", self._sentences)):
            for first in range(0, len(clips), _LIST_SIZE):
                own = clips[first : first + _LIST_SIZE]
                listed = tuple(" ".join(self._as_listed(clip.words)) for clip in own)
                yield from (Prompt(kind, listed, c) for c in self._with_harder_copies(own, 3))

    def _as_listed(self, words: tuple[str, ...]) -> tuple[str, ...]:
        """Mostly as it was said. Otherwise one of its longer words is another, or is missing."""
        long = [place for place, word in enumerate(words) if len(word) > 3]
        if not long or self._random.random() < 0.92:
            return words
        place, other = self._random.choice(long), self._random.choice(len(self._in_sentences))
        change = [self._in_sentences[other].word] * (len(words) == 1 or self._random.random() < 0.7)
        return *words[:place], *change, *words[place + 1 :]

    def _phrases(self, most_words: int) -> list[Clip]:
        firsts = self._in_sentences[:: 1 + (most_words > 1) * 3]
        clips = (_phrase(first, int(self._random.integers(most_words)) + 1) for first in firsts)
        return [clip for clip in clips if len(clip.samples) > RATE * 0.8]

    def _interrupted(self) -> Iterator[Clip]:
        """Four digits, with another word before, among or after them."""
        others = [clip for clip in self._commands if clip.words[0] not in DIGIT_WORDS]
        for word in trimmed(self._aligner, others):
            clips, place = self._joiner.pick(4), self._random.integers(5)
            gain = np.abs(clips[0].samples).max() / np.abs(word.samples.astype(float)).max()
            word = word._replace(samples=to_pcm(word.samples * gain))
            yield self._joiner.join([*clips[:place], word, *clips[place:]])

    def _with_harder_copies(self, clips: Sequence[Clip], versions: int) -> list[Clip]:
        noises, random = self._noises, self._random
        ways: tuple[Callable[[], Sequence[Clip]], ...] = (
            lambda: clips,
            lambda: on_a_mobile(clips, noises, 20, random),
            lambda: in_noise(clips, noises, 8, random),
            lambda: changed(clips, lambda own: clipped(own, random.uniform(3, 12))),
            lambda: on_a_mobile(clips, noises, 10, random),
            lambda: changed(clips, lambda own: lose_packets(own, 0.03, random)),
        )
        return [clip for way in ways[:versions] for clip in way()]

    def _sounds(self) -> list[Clip]:
        """Training has heard these noises, but not at half or twice their speed."""
        played = [np.repeat(n, 2) if i % 2 else n[::2] for i, n in enumerate(self._noises)]
        played += [levelled(tune(5, self._random)) for _ in range(50)]
        return [Clip(to_pcm(sound[: 5 * RATE]), ()) for sound in played]


def _at_speed(clips: Sequence[Clip], tenths: int) -> list[Clip]:
    return changed(clips, lambda samples: resample_poly(samples, 10, tenths))


def _is_spelt(clip: Clip) -> bool:
    return all(len(word) == 1 or word in DIGIT_WORDS for word in clip.words)


def _phrase(first: Spoken, most_words: int) -> Clip:
    words = first.clip.words[first.index_in_clip :][:most_words]
    return Clip(to_pcm(np.pad(first.alone(400, len(words) - 1), RATE // 5)), words)
