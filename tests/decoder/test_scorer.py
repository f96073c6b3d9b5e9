from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp

from digitstream.acoustic.scorer import (
    new_scorer,
    prepare_acoustics,
    restart_scorer,
    score,
    show_frame,
    yardstick,
)
from digitstream.compiled.kernel import kernel
from digitstream.model.background import PAUSE, Background
from digitstream.model.mixtures import Mixtures
from tests.decoder import reference


@kernel
def score_all(scorer, features, scores, yardsticks):
    restart_scorer(scorer)
    for t in range(len(features)):
        show_frame(scorer, features[t], False)
        for state in range(scores.shape[1]):
            scores[t, state] = score(scorer, state)
        yardsticks[t] = yardstick(scorer)


def scored(mixtures, background, features):
    scores = np.zeros((len(features), len(mixtures) + bool(background)))
    scorer = new_scorer(prepare_acoustics(mixtures, background))
    score_all(scorer, features, scores, yardsticks := np.zeros(len(features)))
    return scores, yardsticks


def problem(seed, shared_variances):
    random = np.random.default_rng(seed)
    mixtures = reference.random_mixtures(random)
    if shared_variances:
        single = Mixtures.single(
            *(a[: len(mixtures)] for a in (mixtures.means, mixtures.variances))
        )
        mixtures = replace(single, variances=np.tile(single.variances[0], (len(single), 1)))
    assert mixtures.is_linear == shared_variances
    return random, mixtures, random.normal(0, 1.5, (30, reference.DIMENSIONS)).astype("f4")


@pytest.mark.parametrize("shared_variances", [False, True])
def test_scores_are_those_of_the_mixtures(shared_variances):
    _, mixtures, features = problem(0, shared_variances)
    expected = reference.emissions(mixtures, features)
    scores, yardsticks = scored(mixtures, None, features)
    np.testing.assert_allclose(scores, expected, atol=1e-3)
    np.testing.assert_allclose(yardsticks, expected.max(axis=1), atol=1e-3)


@pytest.mark.parametrize("shared_variances", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_the_background_is_the_forward_algorithm_over_its_full_matrix(seed, shared_variances):
    random, mixtures, features = problem(seed, shared_variances)
    sound = np.array([PAUSE, *random.permutation([1, 1, 1, 2, 3, 3, 4, 4])], "i4")
    entry, stay = random.uniform(0.2, 0.8, (2, len(sound))).astype("f4")
    bigram = random.dirichlet([3] * 5, 5).astype("f4")
    scores, yardsticks = scored(mixtures, Background(sound, entry, stay, bigram), features)

    matrix = np.diag(stay) + (1 - stay)[:, None] * bigram[sound][:, sound] * entry
    alpha = np.eye(len(sound))[0]
    for t, emissions in enumerate(reference.emissions(mixtures, features)):
        joint = np.log(alpha @ matrix) + emissions
        assert yardsticks[t] == pytest.approx(logsumexp(joint), abs=2e-3)
        assert scores[t, -1] == pytest.approx(logsumexp(joint[1:]), abs=0.02)
        alpha = np.exp(joint - logsumexp(joint))
