"""Whole answers from callers who pause, whose lines mute or echo, or whose audio is misdeclared."""

import numpy as np
import pytest
from scipy.signal import resample_poly

from digitstream.audio import to_pcm
from recipes.english.scenes.lines import clipped, misread
from recipes.english.scenes.music import tune
from tests.support import PHONE, PIN, finals, hear, joined, quiet, sample


@pytest.fixture(scope="module")
def digit_clips(recognizer):
    """The phone number's last seven digits, each alone."""
    words = finals(hear(recognizer, sample("phone")))[0].words[3:]
    return [sample("phone")[int(w.start * 16_000) : int(w.end * 16_000)] for w in words]


def paced(clips, gaps):
    pauses = map(quiet, [*gaps, 3])
    return np.concatenate(
        [quiet(0.3), *(p for pair in zip(clips, pauses, strict=True) for p in pair)]
    )


def answers(recognizer, audio, **options):
    return [(f.status, f.value) for f in finals(hear(recognizer, audio, **options))]


@pytest.mark.parametrize("gaps", [[0.1] * 4, [0.7] * 4, [1.0] * 4, [1.3] * 4, [0.1, 0.1, 0.1, 0.9]])
def test_a_fifth_digit_is_waited_for_at_the_callers_pace(recognizer, digit_clips, gaps):
    (final,) = finals(hear(recognizer, paced(digit_clips[:5], gaps), grammar="digits?length=4"))
    assert (final.status, final.cause) == ("no_match", "too_long")


def test_a_slow_number_is_one_answer(recognizer, digit_clips):
    audio = paced(digit_clips, [1.2, 1.3, 1.5, 1.7, 1.7, 2.0])
    assert answers(recognizer, audio) == [("match", PHONE[3:])]


def test_a_timeout_that_is_given_ignores_the_pace(recognizer, digit_clips):
    audio = paced(digit_clips[:4], [1.0] * 3)
    (final,) = finals(hear(recognizer, audio, grammar="digits?length=4", complete_timeout=0.5))
    assert final.timing.audio_seconds - final.words[-1].end == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("rate", [8000, 16_000])
@pytest.mark.parametrize("level", [0, 1, 30], ids=["muted", "idle", "comfort noise"])
def test_a_line_that_mutes_after_speech_gets_its_final(recognizer, rate, level):
    speech = sample("phone", rate)
    noisy = to_pcm(speech + 40.0 * quiet(len(speech) / rate + 1, rate)[: len(speech)])
    audio = np.concatenate([noisy, to_pcm(level / 3 * quiet(25, rate))])
    (final,) = finals(hear(recognizer, audio, sample_rate=rate))
    assert (final.status, final.digits, final.reason) == ("match", PHONE, "endpoint")
    assert final.timing.audio_seconds < len(speech) / rate + 1.7


@pytest.mark.parametrize("echo", ["repeats", "other"])
@pytest.mark.parametrize("place", ["before", "after", "under"])
def test_a_talker_30_db_under_the_caller_is_no_part_of_the_answer(recognizer, echo, place):
    faint, caller = sample(echo) / 10**1.5, joined(0.2, "pin", 0.2).astype(float)
    if place == "under":
        audio = caller + np.resize(faint, len(caller))
    else:
        audio = np.concatenate([faint, caller] if place == "before" else [caller, faint])
    assert answers(recognizer, to_pcm(audio)) == [("match", PIN)]


def test_the_next_prompts_echo_is_no_answer(recognizer):
    echo = sample("repeats") // 32
    audio = np.concatenate([joined("pin", 2), echo, joined(2, "phone")])
    assert answers(recognizer, audio) == [("match", PIN), ("match", PHONE)]


def test_a_number_that_starts_softly_is_whole(recognizer):
    audio = to_pcm(np.concatenate([sample("pin") / 10**0.6, sample("phone")]))
    assert answers(recognizer, audio) == [("match", PIN + PHONE)]


def test_a_click_in_a_quiet_number_loses_no_digit(recognizer):
    for moment in range(16_000, 56_000, 8000):
        audio = sample("phone") // 30
        audio[moment : moment + 80] = 30_000
        assert answers(recognizer, audio) in ([("match", PHONE)], [("no_match", None)])


@pytest.mark.parametrize("parts", [("other", "pin"), ("pin", "other")])
def test_other_speech_beside_an_answer_refuses_it(recognizer, parts):
    (final,) = finals(hear(recognizer, joined(*parts)))
    assert (final.status, final.value) == ("no_match", None)


def test_a_grammar_may_invite_other_speech(recognizer):
    grammar = "<GARBAGE> <builtin:digits?length=4> {pin}"
    for options in ({}, {"min_confidence": 0}):
        heard = answers(recognizer, joined("other", "pin"), grammar=grammar, **options)
        assert heard == [("match", {"pin": PIN})]


@pytest.mark.parametrize(("name", "digits"), [("pin", PIN), ("phone", PHONE)])
@pytest.mark.parametrize(
    ("change", "rate"),
    [
        (lambda x: x, 8000),
        (lambda x: resample_poly(x, 3, 1), 16_000),
        (lambda x: np.repeat(x, 2), 16_000),
        (lambda x: misread(resample_poly(x, 1, 2), "alaw", "mulaw"), 8000),
        (lambda x: clipped(x, 10), 16_000),
    ],
    ids=["half the rate", "a third", "stereo as mono", "A-law as mu-law", "ten times full scale"],
)
def test_spoilt_audio_gives_no_wrong_number(recognizer, name, digits, change, rate):
    heard = answers(recognizer, to_pcm(change(sample(name).astype("f4"))), sample_rate=rate)
    assert {value for _, value in heard} <= {digits, None}


def test_music_is_not_speech(recognizer):
    random = np.random.default_rng(99)
    music = np.concatenate([tune(5, random) for _ in range(8)])
    assert [event.type for event in hear(recognizer, to_pcm(2000 * music))] == ["final"]
