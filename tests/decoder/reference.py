"""Random models and graphs, and the slow, obvious algorithms that check the fast ones."""

import numpy as np
from scipy.special import logsumexp
from scipy.stats import norm

from digitstream.model.hmm import Hmm
from digitstream.model.mixtures import Mixtures

STATES, DIMENSIONS = 9, 4


def random_mixtures(random):
    sizes = random.integers(1, 4, STATES)
    shape = sizes.sum(), DIMENSIONS
    weights = np.concatenate([random.dirichlet(np.ones(size)) for size in sizes])
    parts = weights, random.normal(0, 1.5, shape), random.uniform(0.3, 2, shape)
    return Mixtures(np.cumsum([0, *sizes], dtype="i4"), *(part.astype("f4") for part in parts))


def random_hmm(random):
    """Left to right, with stray skips, returns, entries and exits."""
    size = random.integers(1, 6)
    allowed = np.eye(size + 2, k=1) + np.eye(size + 2) + (random.random((size + 2,) * 2) < 0.15)
    allowed[:, 0] = allowed[-1] = allowed[0, -1] = 0
    weights = (allowed > 0) * random.uniform(0.1, 1, allowed.shape)
    weights[:-1] /= weights[:-1].sum(axis=1, keepdims=True)
    return Hmm(random.integers(STATES, size=size, dtype="i4"), weights)


def emissions(mixtures, features):
    deviations = np.sqrt(mixtures.variances)
    each = norm.logpdf(features[:, None], mixtures.means, deviations).sum(axis=2)
    parts = np.split(each + np.log(mixtures.weights), mixtures.offsets[1:-1], axis=1)
    return np.stack([logsumexp(part, axis=1) for part in parts], axis=1)


def viterbi(arcs, stop, scores):
    """`arcs` are (source, target, hmm, weight, word or None). Returns a score and timed words."""
    nodes, tokens = {0: (0.0, ())}, {}
    for frame, frame_scores in enumerate(scores):
        moved, arrived = {}, {}
        for number, (source, target, hmm, weight, word) in enumerate(arcs):
            for j in range(1, len(hmm) + 1):
                ways = [
                    (tokens[number, i][0] + np.log(hmm.transitions[i, j]), *tokens[number, i][1:])
                    for i in range(1, len(hmm) + 1)
                    if (number, i) in tokens and hmm.transitions[i, j]
                ]
                if source in nodes and hmm.transitions[0, j]:
                    score, words = nodes[source]
                    ways.append((score + weight + np.log(hmm.transitions[0, j]), words, frame))
                if not ways:
                    continue
                score, words, start = max(ways)
                score += frame_scores[hmm.states[j - 1]]
                moved[number, j] = score, words, start
                if hmm.transitions[j, -1]:
                    said = words if word is None else (*words, (word, start, frame + 1))
                    leaving = score + np.log(hmm.transitions[j, -1]), said
                    arrived[target] = max(arrived.get(target, leaving), leaving)
        nodes, tokens = arrived, moved
    return max(((score + stop[node], score, words) for node, (score, words) in nodes.items()))[1:]


def forward_backward(edges, final, scores):
    """The log likelihood and the state occupancies, over one dense transition matrix."""
    positions = [(edge, i) for edge in edges for i in range(1, len(edge.hmm) + 1)]
    enter = np.array([np.exp(e.weight) * e.hmm.transitions[0, i] for e, i in positions])
    leave = np.array([e.hmm.transitions[i, -1] for e, i in positions])
    sources, targets = np.array([(e.source, e.target) for e, _ in positions]).T
    within = [
        [e.hmm.transitions[i, j] if e is f else 0 for f, j in positions] for e, i in positions
    ]
    matrix = within + np.outer(leave, enter) * (targets[:, None] == sources)
    states = [e.hmm.states[i - 1] for e, i in positions]
    emitted = np.exp(scores[:, states])

    alpha, beta = [enter * (sources == 0) * emitted[0]], [leave * (targets == final)]
    for frame in range(1, len(scores)):
        alpha.append(alpha[-1] @ matrix * emitted[frame])
        beta.insert(0, matrix @ (emitted[-frame] * beta[0]))
    likelihood = alpha[0] @ beta[0]
    return np.log(likelihood), np.multiply(alpha, beta) / likelihood @ np.eye(STATES)[states]
