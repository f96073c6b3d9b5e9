"""One frame of the token-passing algorithm (Young, Russell and Thornton, 1989)."""

import numpy as np

from digitstream.acoustic import scorer as acoustic
from digitstream.acoustic.scorer import Scorer
from digitstream.compiled.kernel import kernel, step
from digitstream.search.graph import NO_WORD, SILENT, SPOKEN
from digitstream.search.state import DEAD, NEVER, ROOT, Search

_MOST_UNSAID = 0.65


@kernel
def restart(search: Search) -> None:
    """Begin an utterance, with one token on the start node."""
    for instance in search.instances[: search.instance_count]:
        search.has_instance[instance.arc] = False
    _clear_arrivals(search)
    search.instance_count = search.token_count = search.frame = 0
    search.best_score = search.ceiling = search.summit = 0.0
    search.narrowing = 1.0

    root = search.links[ROOT]
    root.score = root.ceiling = root.summit = 0.0
    root.arc = -1
    root.previous = root.winner = root.last_word = ROOT
    root.end = root.words = root.history = root.longest_pause = 0
    root.speech_start = root.speech_end = NEVER
    search.link_count, search.best_link = 1, ROOT

    search.arrivals[0].score, search.arrivals[0].link = 0.0, ROOT
    search.reached[0], search.reached_count = 0, 1


@step
def decode_frame(search: Search, scorer: Scorer) -> None:
    """Needs room for one link an instance: see `lattice.make_room`."""
    search.frame += 1
    beam = np.float32(search.beam * search.narrowing)
    old_count = search.instance_count
    best = _advance_instances(search, 0, scorer, DEAD)
    # The best can only rise, so a token that would start below this cutoff would be pruned anyway.
    _enter_arcs(search, scorer, beam, best - beam)
    best = _advance_instances(search, old_count, scorer, best)
    if best > DEAD:
        search.best_score += float(best)
        search.ceiling += acoustic.yardstick(scorer)
        search.summit += scorer.best

    _prune(search, best, beam)
    _cross_word_ends(search)


@kernel
def finish_words(search: Search, penalty: float) -> None:
    """The audio has ended, perhaps in mid-word: tokens leave at `penalty` times what is left."""
    graph, search.exit_count = search.graph, 0
    for instance in search.instances[: search.instance_count]:
        arc, leaving = graph.arcs[instance.arc], search.exits[search.exit_count]
        states = graph.states[graph.hmms[arc.hmm].first_state :]
        leaving.arc, leaving.score = instance.arc, DEAD
        for i, token in enumerate(search.tokens[instance.first : instance.first + instance.reach]):
            early = arc.kind == SPOKEN and 0 < states[i].remaining <= _MOST_UNSAID
            score = token.score + (-penalty * states[i].remaining if early else states[i].leave)
            if score > leaving.score:
                leaving.score, leaving.link = score, token.link
        search.exit_count += leaving.score > DEAD
    if search.exit_count:
        _cross_word_ends(search)


@step
def _advance_instances(search: Search, first: int, scorer: Scorer, best: np.float32) -> np.float32:
    """Move and score the tokens of the instances from `first` on. Returns the new best score."""
    for instance in search.instances[first : search.instance_count]:
        _pass_tokens(search, instance)
        score, link = _emit(search, instance, scorer)
        if score > best:
            best, search.best_arc, search.best_link = score, instance.arc, int(link)
    return best


@step
def _first_frame_score(search: Search, arc: np.record, scorer: Scorer) -> np.float32:
    """Of the best token that would enter `arc` at this frame."""
    hmm, best = search.graph.hmms[arc.hmm], DEAD
    for state in search.graph.states[hmm.first_state :][: hmm.entry_reach]:
        if state.enter > DEAD:
            best = max(best, state.enter + acoustic.score(scorer, state.mixture))
    return _entry_score(search, arc) + best


@step
def _entry_score(search: Search, arc: np.record) -> np.float32:
    penalty = np.float32(0 if arc.word == NO_WORD else search.word_penalty)
    score: np.float32 = search.arrivals[arc.source].score + arc.weight - penalty
    return score


@step
def _enter_arcs(search: Search, scorer: Scorer, beam: np.float32, cutoff: np.float32) -> None:
    """Give an instance to each arc that a token is about to enter."""
    graph, crowded = search.graph, False
    for node in search.reached[: search.reached_count]:
        for index in range(graph.nodes[node].first_arc, graph.nodes[node].end_arc):
            arc = graph.arcs[index]
            if search.has_instance[index] or search.arrivals[node].score + arc.weight <= -beam:
                continue
            if _first_frame_score(search, arc, scorer) <= cutoff:
                continue
            end = search.token_count + graph.hmms[arc.hmm].size
            if end > graph.capacity:
                crowded = True
                continue
            instance = search.instances[search.instance_count]
            instance.arc, instance.first, instance.reach = index, search.token_count, 0
            search.has_instance[index] = True
            search.token_count = end
            search.instance_count += 1
    search.narrowing = 0.8 * search.narrowing if crowded else min(1.02 * search.narrowing, 1.0)


@step
def _pass_tokens(search: Search, instance: np.record) -> None:
    """Each state keeps the best of the tokens that enter it, stay in it or move to it."""
    graph = search.graph
    arc = graph.arcs[instance.arc]
    hmm = graph.hmms[arc.hmm]
    states = graph.states[hmm.first_state :]
    old, new = search.tokens[instance.first :], search.moved[instance.first :]
    entry_score, entry_link = _entry_score(search, arc), search.arrivals[arc.source].link

    alive = instance.reach
    reach = min(max(alive + hmm.longest_step, hmm.entry_reach), hmm.size)
    advancing_score, advancing_link = DEAD, entry_link
    for i in range(reach):
        score, link = entry_score + states[i].enter, entry_link
        if advancing_score > score:
            score, link = advancing_score, advancing_link
        resident_score = old[i].score if i < alive else DEAD
        advancing_score, advancing_link = resident_score + states[i].advance, old[i].link
        if resident_score + states[i].stay > score:
            score, link = resident_score + states[i].stay, advancing_link
        new[i].score, new[i].link = score, link

    for jump in graph.jumps[hmm.first_jump : hmm.end_jump]:
        token, target = old[jump.source], new[jump.target]
        if jump.source < alive and token.score + jump.weight > target.score:
            target.score, target.link = token.score + jump.weight, token.link
    instance.reach = reach


@step
def _emit(search: Search, instance: np.record, scorer: Scorer) -> tuple[np.float32, np.uint32]:
    """Add acoustic scores. Returns the best token's score and link."""
    graph = search.graph
    arc = graph.arcs[instance.arc]
    states, tokens = graph.states[graph.hmms[arc.hmm].first_state :], search.moved[instance.first :]
    best_score, best_link = DEAD, np.uint32(ROOT)
    for i in range(instance.reach):
        token = tokens[i]
        if token.score == DEAD:
            continue
        token.score += acoustic.score(scorer, states[i].mixture)
        if token.score > best_score:
            best_score, best_link = token.score, token.link
    return best_score, best_link


@step
def _prune(search: Search, best: np.float32, beam: np.float32) -> None:
    """Drop the tokens outside the beam and the instances left empty, and note who exits."""
    graph = search.graph
    instance_count = token_count = exit_count = 0
    for instance in search.instances[: search.instance_count]:
        arc, hmm = instance.arc, graph.hmms[graph.arcs[instance.arc].hmm]
        moved, kept = search.moved[instance.first :], search.tokens[np.uint32(token_count) :]
        reach = 0
        for i in range(instance.reach):
            score = moved[i].score - best
            kept[i].score, kept[i].link = score if score > -beam else DEAD, moved[i].link
            reach = i + 1 if score > -beam else reach
        if reach == 0:
            search.has_instance[arc] = False
            continue
        survivor = search.instances[instance_count]
        survivor.arc, survivor.first, survivor.reach = arc, token_count, reach
        instance_count += 1
        token_count += hmm.size

        states, leaving = graph.states[hmm.first_state :], search.exits[exit_count]
        score, link = DEAD, np.uint32(ROOT)
        for i in range(hmm.first_exit, reach):
            if kept[i].score + states[i].leave > score:
                score, link = kept[i].score + states[i].leave, kept[i].link
        leaving.arc, leaving.score, leaving.link = arc, score, link
        exit_count += score > DEAD
    search.instance_count, search.token_count = instance_count, token_count
    search.exit_count = exit_count


@step
def _clear_arrivals(search: Search) -> None:
    for node in search.reached[: search.reached_count]:
        search.arrivals[node].score = DEAD
    search.reached_count = 0


@step
def _cross_word_ends(search: Search) -> None:
    """The best token out of the arcs into a node goes on; close rivals stay in the lattice."""
    arcs, exits, arrivals = search.graph.arcs, search.exits, search.arrivals
    _clear_arrivals(search)
    for index in range(search.exit_count):
        node = arcs[exits[index].arc].target
        if arrivals[node].score == DEAD:
            search.reached[search.reached_count] = node
            search.reached_count += 1
        if exits[index].score > arrivals[node].score:
            # Until the next loop, `link` names the winning exit.
            arrivals[node].score, arrivals[node].link = exits[index].score, index

    for node in search.reached[: search.reached_count]:
        winner = exits[arrivals[node].link]
        arrivals[node].link = search.link_count
        _add_link(search, winner, search.link_count)
        winner.score = DEAD

    for rival in exits[: search.exit_count]:
        arc = arcs[rival.arc]
        arrival = arrivals[arc.target]
        same_words = search.links[rival.link].history == search.links[arrival.link].history
        if rival.score > arrival.score - search.lattice_beam and (
            arc.kind == SPOKEN or not same_words
        ):
            _add_link(search, rival, arrival.link)


@step
def _add_link(search: Search, token: np.record, winner: int) -> None:
    arc, index = search.graph.arcs[token.arc], search.link_count
    search.links[index] = search.links[token.link]
    link = search.links[index]
    if arc.kind != SILENT:
        if link.speech_start == NEVER:
            link.speech_start = link.end
        else:
            link.longest_pause = max(link.longest_pause, link.end - link.speech_end)
        link.speech_end = search.frame
    if arc.kind == SPOKEN:
        link.last_word = index
        link.words += 1
        link.history = link.history * 1_000_003 + arc.word + 1
    link.score, link.ceiling = search.best_score + token.score, search.ceiling
    link.summit = search.summit
    link.arc, link.previous, link.winner, link.end = token.arc, token.link, winner, search.frame
    search.link_count += 1
