"""The recipe's gradient, against numerical derivatives of its objective written out plainly."""

import numpy as np
from scipy.special import log_softmax, logsumexp

from recipes.english import objective

SCENES, FRAMES, STATES, WEIGHT = 16, 9, 7, 0.5
PHONE = np.array([0, 1, 1, 2, 2, 3, 3], "i4")


def numerator(scores, states):
    """Every path through the aligned runs that is never more than two frames from them."""
    run = np.cumsum([0, *(np.diff(states) != 0)])
    state_of = dict(zip(run, states, strict=True))
    paths = dict.fromkeys(range(run[-1] + 1), 0.0)
    for t in range(FRAMES):
        allowed = range(run[max(t - 2, 0)], run[min(t + 2, FRAMES - 1)] + 1)
        came = {r: [paths.get(r - n, -np.inf) for n in range(1 + (t > 0))] for r in allowed}
        paths = {r: logsumexp(came[r]) + scores[t, state_of[r]] for r in allowed}
    return logsumexp(list(paths.values()))


def denominator(scores, states, bigram, prior):
    boosted = np.exp(scores - 0.2 * (PHONE[states][:, None] == PHONE))
    alpha = prior * boosted[0]
    for likelihoods in boosted[1:]:
        alpha = alpha @ (bigram + 1e-4 * prior) * likelihoods
    return np.log(alpha.sum())


def slope(function, scores):
    steps = 1e-4 * np.eye(scores.size).reshape(-1, *scores.shape)
    rises = [function(scores + step) - function(scores - step) for step in steps]
    return np.reshape(rises, scores.shape) / 2e-4


def test_the_gradient_is_that_of_boosted_mmi_and_cross_entropy():
    random = np.random.default_rng(0)
    counts = random.integers(3, 20, (STATES, STATES)) * (random.random((STATES, STATES)) < 0.6)
    prepared = objective.new_objective(counts, PHONE, FRAMES, WEIGHT)
    bigram = (counts + np.eye(STATES)) / (counts.sum(axis=1, keepdims=True) + 1)
    states = random.integers(STATES, size=(SCENES, 5), dtype="i4").repeat(2, axis=1)[:, :FRAMES]
    scores = random.normal(0, 1.5, (SCENES, FRAMES, STATES))
    objective.replace_by_gradient(prepared, gradient := scores.astype("f4"), states.copy())

    for scene in (0, 7, 15):
        own, prior = states[scene], prepared.prior.astype(float)
        right = slope(lambda s, own=own: numerator(s, own), scores[scene])
        rivals = slope(lambda s, own=own, p=prior: denominator(s, own, bigram, p), scores[scene])
        posterior = np.exp(log_softmax(2 * scores[scene] + np.log(prior), axis=1))
        expected = rivals - right + WEIGHT * (posterior - right)
        np.testing.assert_allclose(gradient[scene], expected, atol=1e-3)
