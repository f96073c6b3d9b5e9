"""Guards against a change that quietly costs accuracy. They use dev, so that test stays unseen."""

import pytest

from benchmarks.figures import answer, scored
from recipes.english.corpus import Corpus


@pytest.fixture(scope="module")
def corpus(corpus_folder):
    return Corpus(corpus_folder)


def test_word_errors(recognizer, corpus):
    clips = corpus.clips("dev-digits")
    heard = [answer(recognizer, clip, min_confidence=0).transcript.text.split() for clip in clips]
    assert scored(clips, heard, oh="zero").total.word_error_rate < 4.5


def test_other_words_are_rejected(recognizer, corpus):
    clips = corpus.clips("dev-other")
    assert sum(bool(answer(recognizer, clip).transcript.text) for clip in clips) < 0.1 * len(clips)


def test_a_loop_of_letters_and_numbers(recognizer, corpus):
    clips = corpus.clips("dev-an4")
    grammar = "loop?words=" + ",".join(sorted({word for clip in clips for word in clip.words}))
    heard = [
        answer(recognizer, c, grammar=grammar, min_confidence=0).transcript.text.split()
        for c in clips
    ]
    assert scored(clips, heard).total.word_error_rate < 13
