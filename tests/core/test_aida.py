from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp, softmax

from drivesim.drivers.aida import inference
from drivesim.drivers.following import features

STATES, ACTIONS = 3, 2
RNG = np.random.default_rng(5)
SHAPES = [(STATES, 4), (STATES, 4, 4), (ACTIONS, STATES, STATES), STATES, STATES, ACTIONS, ()]
MODEL = inference.Parameters(*(RNG.normal(size=shape) for shape in SHAPES))
TRANSITION = softmax(MODEL.transition_logits, axis=-1)
DENSITIES = [
    stats.multivariate_normal(*pair)
    for pair in zip(MODEL.state_means, inference.covariances(np, MODEL), strict=True)
]


def test_the_belief_equals_a_sum_over_all_state_paths():
    seen, actions = RNG.normal(size=(4, 4)), softmax(RNG.normal(size=(3, ACTIONS)), axis=1)
    plan = inference.plan(np, MODEL, 2)
    predicted = plan.first_belief
    for step in range(4):
        belief = inference.infer(
            np, predicted, inference.log_evidence(np, plan.evidence, seen[step, :, None])
        )
        predicted = inference.predict(np, plan, belief, actions[step % 3, :, None])

    expected = np.zeros(STATES)
    for path in product(range(STATES), repeat=4):
        moves = [actions[t] @ TRANSITION[:, path[t], path[t + 1]] for t in range(3)]
        sights = [DENSITIES[state].pdf(x) for state, x in zip(path, seen, strict=True)]
        expected[path[-1]] += softmax(MODEL.first_logits)[path[0]] * np.prod(moves + sights)
    assert belief[:, 0] == pytest.approx(expected / expected.sum(), abs=1e-9)


def test_the_policy_mixes_the_soft_optimal_policies_of_all_horizons():
    horizon, discount, belief = 4, 0.9, np.array([0.2, 0.5, 0.3])
    default, entropies = np.log(softmax(MODEL.default_logits)), [d.entropy() for d in DENSITIES]

    def q(state, action, steps):
        following = TRANSITION[action, state]
        reward = -stats.entropy(following, softmax(MODEL.preference_logits)) - following @ entropies
        if steps == 1:
            return reward
        soft = [
            logsumexp([default[a] + q(s, a, steps - 1) for a in range(ACTIONS)])
            for s in range(STATES)
        ]
        return reward + discount * following @ soft

    horizons = np.arange(1, horizon + 1)
    weights = stats.poisson.pmf(horizons, np.exp(MODEL.log_horizon))
    policies = [
        softmax([default[a] + belief @ [q(s, a, h) for s in range(STATES)] for a in range(ACTIONS)])
        for h in horizons
    ]
    found = inference.policy(np, inference.plan(np, MODEL, horizon, discount), belief[:, None])[
        :, 0
    ]
    assert found == pytest.approx(weights @ policies / weights.sum())


def test_an_unseen_lead_leaves_only_the_evidence_of_own_speed():
    seen = RNG.normal(size=(4, 1))
    weights = inference.blurred_weights(np, MODEL, None)
    marginal = [stats.norm.logpdf(seen[3, 0], d.mean[3], np.sqrt(d.cov[3, 3])) for d in DENSITIES]
    assert softmax(inference.log_evidence(np, weights, seen)[:, 0]) == pytest.approx(
        softmax(marginal), abs=1e-4
    )


def test_the_warp_is_invertible():
    seen = np.array([[12.0], [-1.5], [0.12], [7.0]])
    assert np.array(features.unwarp(np, features.warp(np, seen))) == pytest.approx(seen)
