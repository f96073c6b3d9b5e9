"""When speech has started, and when the speaker has finished. Checked at every frame."""

import math
from typing import Annotated

import numpy as np

from digitstream.arrays import Records, record
from digitstream.compiled.kernel import step
from digitstream.compiled.struct import Struct
from digitstream.options import DecodingOptions
from digitstream.search.graph import COMPLETE, EXTENDABLE, SILENT, UNFINISHED, UNSTARTED
from digitstream.search.state import NEVER, Search

NOTHING, SPEECH_STARTED, ENDPOINT, MAX_LENGTH, NO_INPUT = range(5)

ANY_PROGRESS = -1
RULE = record(progress=np.int64, silence=np.int64, length=np.int64, signal=np.int64)
"""Fires at that progress, after at least that many frames of trailing silence and of speech."""

OFF = 2**62
_UNFINISHED_SECONDS = 2.2
_ONSET_SECONDS = 0.1
_BREATH_SECONDS = 0.2


class Endpointer(Struct):
    rules: Annotated[Records, RULE]
    onset: int
    """For how many frames the best path must hold speech before it is believed."""
    no_input_at: int = OFF
    """The frame of the utterance at which to give up waiting."""
    heard: int = 0
    started_at: int = NEVER


def frames_in(seconds: float, frame_seconds: float) -> int:
    return math.ceil(seconds / frame_seconds - 1e-6)


def new_endpointer(
    options: DecodingOptions, frame_seconds: float, from_file: bool, bounded: bool
) -> Endpointer:
    extendable = options.incomplete_timeout or 2 * options.complete_timeout
    unfinished = options.incomplete_timeout or max(extendable, _UNFINISHED_SECONDS)
    longest = options.max_utterance_seconds
    rules = [
        (COMPLETE, options.complete_timeout, 0.0, ENDPOINT),
        (EXTENDABLE, extendable, 0.0, ENDPOINT),
        (ANY_PROGRESS, 0.0, longest, MAX_LENGTH),
    ]
    if not from_file:
        rules += [(UNSTARTED, unfinished, 0.0, ENDPOINT), (UNFINISHED, unfinished, 0.0, ENDPOINT)]
    elif bounded:
        rules = []
    else:
        # Nobody is waiting, so cut only between sentences, and at a breath if there is one.
        rules += [
            (UNSTARTED, extendable, 0.0, ENDPOINT),
            (EXTENDABLE, _BREATH_SECONDS, longest / 2, ENDPOINT),
        ]
    in_frames = [
        (progress, frames_in(silence, frame_seconds), frames_in(length, frame_seconds), signal)
        for progress, silence, length, signal in rules
    ]
    return Endpointer(
        rules=np.array(in_frames, RULE), onset=frames_in(_ONSET_SECONDS, frame_seconds)
    )


@step
def check_endpoint(endpointer: Endpointer, search: Search) -> int:
    arc, link = search.graph.arcs[search.best_arc], search.links[search.best_link]
    speaking = arc.kind != SILENT
    if endpointer.started_at == NEVER:
        endpointer.heard = endpointer.heard + 1 if speaking or link.speech_end != NEVER else 0
        if endpointer.heard >= endpointer.onset:
            endpointer.started_at = link.end if link.speech_start == NEVER else link.speech_start
            return SPEECH_STARTED
        timed_out = search.frame >= endpointer.no_input_at and not endpointer.heard
        return NO_INPUT if timed_out else NOTHING

    silence = 0 if speaking else search.frame - max(link.speech_end, endpointer.started_at)
    progress, length = search.graph.nodes[arc.target].progress, search.frame - endpointer.started_at
    for rule in endpointer.rules:
        applies = rule.progress == progress or rule.progress == ANY_PROGRESS
        if applies and silence >= rule.silence and length >= rule.length:
            return int(rule.signal)
    return NOTHING
