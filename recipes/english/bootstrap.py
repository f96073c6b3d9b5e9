"""Stage 1: whole-word digits and monophones, good enough to find the words in every clip."""

from digitstream.features.config import FilterbankConfig
from digitstream.grammar.numbers import DIGIT_WORDS
from digitstream.lexicon import english_pronunciations
from digitstream.model.header import Header
from digitstream.model.model import Model
from digitstream.training.baum_welch import Report, doublings, reestimate, with_mixtures
from digitstream.training.examples import as_examples
from digitstream.training.flat_start import first_front_end, flat_start
from recipes.english.corpus import EXTRA_WORDS, Corpus

WIDE_BAND = FilterbankConfig(channels=32, high_hz=7600, floor=7.0)
"""Letters such as f and s need it. A third of the training scenes come through a telephone."""

DIGIT_STATES = {
    "zero": 10,
    "one": 7,
    "two": 6,
    "three": 7,
    "four": 7,
    "five": 8,
    "six": 9,
    "seven": 11,
    "eight": 6,
    "nine": 8,
    "oh": 5,
}
"""About two for each phone. A state lasts at least 20 ms."""


def bootstrap(corpus: Corpus, report: Report) -> Model:
    clips = corpus.training
    vocabulary = {word for clip in clips for word in clip.words}
    phones = {
        phone for w in vocabulary for variant in english_pronunciations(w) for phone in variant
    }
    header = Header(
        name="english",
        grammar="digits",
        lexicon={word: [(word,)] for word in DIGIT_WORDS},
        dictionary="cmudict",
        dictionary_additions=EXTRA_WORDS,
        digit_words=DIGIT_WORDS,
    )
    model = flat_start(
        header, first_front_end(clips, WIDE_BAND, cepstra=20), clips, DIGIT_STATES, sorted(phones)
    )
    examples = as_examples(model.front_end, clips)
    model, _ = reestimate(model, [e for e in examples if len(e.words) < 15], 4, report)
    for part, mixtures in enumerate(doublings(16)):
        model = with_mixtures(model, mixtures, 4 * mixtures)
        model, _ = reestimate(model, examples[part % 2 :: 2], 2, report)
    return model
