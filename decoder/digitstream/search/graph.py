"""The search graph: nodes, and arcs that each hold an HMM.

Arcs share their HMMs, and only the arcs that tokens have reached take space in a stream, so a
grammar of ten thousand sentences costs little more than one of ten.
"""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from digitstream.arrays import Records, Vector, record
from digitstream.compiled.struct import Struct
from digitstream.model.hmm import Hmm

SILENT, GARBAGE, SPOKEN = range(3)
"""What an arc stands for: a pause, speech outside the grammar, or a word."""

UNSTARTED, UNFINISHED, EXTENDABLE, COMPLETE = range(4)
"""How far a sentence has come at a node: nowhere, or it must go on, may go on, or cannot."""

NO_WORD = -1

NODE = record(first_arc=np.int32, end_arc=np.int32, stop=np.float32, progress=np.int32)
ARC = record(
    source=np.int32, target=np.int32, hmm=np.int32, kind=np.int32, word=np.int32, weight=np.float32
)
HMM = record(
    first_state=np.uint32,
    size=np.int32,
    first_jump=np.int32,
    end_jump=np.int32,
    entry_reach=np.int32,  # tokens enter only the states before this
    longest_step=np.int32,
    first_exit=np.int32,
)
STATE = record(
    mixture=np.uint32,
    enter=np.float32,
    stay=np.float32,
    advance=np.float32,
    leave=np.float32,
    remaining=np.float32,  # the share of the word that lies after this state
)
JUMP = record(source=np.int32, target=np.int32, weight=np.float32)


class Graph(Struct):
    """All weights are log probabilities. Node 0 is the start."""

    nodes: Annotated[Records, NODE]
    arcs: Annotated[Records, ARC]
    hmms: Annotated[Records, HMM]
    states: Annotated[Records, STATE]
    jumps: Annotated[Records, JUMP]
    """The few transitions that neither stay in a state nor advance to the next."""
    capacity: int
    """The most tokens that a stream keeps."""


_USUAL_CAPACITY = 4096


def build_graph(arcs: Records, stop: Vector, progress: np.ndarray, hmms: Sequence[Hmm]) -> Graph:
    """`arcs` are sorted by source; `stop` is the weight of ending at each node."""
    nodes = np.zeros(len(stop), NODE)
    bounds = np.searchsorted(arcs["source"], np.arange(len(stop) + 1))
    nodes["first_arc"], nodes["end_arc"] = bounds[:-1], bounds[1:]
    nodes["stop"], nodes["progress"] = stop, progress

    table, states, jumps = np.zeros(len(hmms), HMM), [], []
    state_count = jump_count = 0
    for index, hmm in enumerate(hmms):
        own_states, own_jumps = _tabulate(hmm)
        table[index] = (
            state_count,
            len(hmm),
            jump_count,
            jump_count + len(own_jumps),
            np.flatnonzero(own_states["enter"] > -np.inf).max(initial=0) + 1,
            (own_jumps["target"] - own_jumps["source"]).max(initial=1),
            np.argmax(own_states["leave"] > -np.inf),
        )
        states.append(own_states)
        jumps.append(own_jumps)
        state_count, jump_count = state_count + len(hmm), jump_count + len(own_jumps)

    arc_sizes = table["size"][arcs["hmm"]]
    widest_node = np.bincount(arcs["source"], arc_sizes).max()
    return Graph(
        nodes=nodes,
        arcs=arcs,
        hmms=table,
        states=np.concatenate(states, dtype=STATE),
        jumps=np.concatenate(jumps, dtype=JUMP),
        capacity=int(min(arc_sizes.sum(), max(_USUAL_CAPACITY, 3 * widest_node))),
    )


def _tabulate(hmm: Hmm) -> tuple[Records, Records]:
    with np.errstate(divide="ignore"):
        weights = np.log(hmm.transitions)
    within = weights[1:-1, 1:-1]
    states = np.zeros(len(hmm), STATE)
    states["mixture"] = hmm.states
    states["enter"], states["leave"] = weights[0, 1:-1], weights[1:-1, -1]
    states["stay"], states["advance"] = within.diagonal(), [*within.diagonal(1), -np.inf]

    exits = np.flatnonzero(states["leave"] > -np.inf)
    entries = np.flatnonzero(states["enter"] > -np.inf)
    index = np.arange(len(hmm))
    last = exits[np.minimum(np.searchsorted(exits, index), len(exits) - 1)]
    first = entries[np.searchsorted(entries, index, side="right") - 1]
    states["remaining"] = np.abs(last - index) / (np.abs(last - first) + 1)

    source, target = np.nonzero(within > -np.inf)
    unusual = (target != source) & (target != source + 1)
    jumps = np.zeros(np.count_nonzero(unusual), JUMP)
    jumps["source"], jumps["target"] = source[unusual], target[unusual]
    jumps["weight"] = within[source[unusual], target[unusual]]
    return states, jumps
