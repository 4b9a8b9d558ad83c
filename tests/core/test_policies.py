from itertools import pairwise, product

import numpy as np
import pytest
from scipy.linalg import block_diag, expm, solve_discrete_are
from scipy.special import expit, logsumexp
from scipy.stats import norm

from drivesim.core import kalman
from drivesim.drivers.slqg import glances, policy, steering

WEIGHTS, SPEED, GAIN = (0.19, 5.8, 21.0, 36.0, 0.0), np.array(25.0), 0.02
CONDITIONS = policy.Conditions(
    GAIN, np.array([0.005, 0.0011]), np.array([(1, 0.00063), (12, 0.022)])
)
STEP = expm(
    0.04 * np.array([[0, 25, 0, 0, 0], [0, 0, 0.5, 0, -25], [0, 0, 0, 1, 0], [0] * 5, [0] * 5])
)
A, B, E = STEP[:3, :3], STEP[:3, 3:4], STEP[:3, 4:]
COST = np.diag([WEIGHTS[0], WEIGHTS[1] * 625, WEIGHTS[2]])
VALUE = solve_discrete_are(A, B, COST, WEIGHTS[3])


def test_feedback_and_stiffness_agree_with_scipys_riccati_solver():
    policy = steering.stationary(np, WEIGHTS, SPEED, GAIN)
    stiffness = WEIGHTS[3] + (B.T @ VALUE @ B).item()
    assert policy.stiffness == pytest.approx(stiffness)
    assert policy.feedback == pytest.approx([*-(B.T @ VALUE @ A)[0] / stiffness, 0])


@pytest.mark.parametrize("steps", [1, 20, 125, 900])
def test_the_first_action_is_that_of_the_best_whole_plan(steps):
    start, previews = np.array([0.3, -0.01, 0.02]), np.array([0, 2, 6, 9, 10]) * 1e-4
    road = np.interp(np.arange(steps) / 25, [0, 0.5, 1, 1.5, 2], previews)
    state, response, free, forced = start, np.zeros((3, steps)), [], []
    for step in range(steps):
        state, response = A @ state + E[:, 0] * road[step], A @ response
        response[:, step] = B[:, 0]
        free.append(np.sqrt(COST) @ state)
        forced.append(np.sqrt(COST) @ response)
    system = np.vstack([*forced, np.sqrt(WEIGHTS[3]) * np.eye(steps)])
    best = np.linalg.lstsq(system, -np.concatenate([*free, np.zeros(steps)]))[0][0]

    finite = steering.finite(np, WEIGHTS, SPEED, GAIN, steps)
    assert finite.feedback[0, :3] @ start + finite.preview[0] @ previews == pytest.approx(
        best, rel=1e-5
    )
    if steps == 900:
        endless = steering.stationary(np, WEIGHTS, SPEED, GAIN)
        assert endless.feedback[:3] @ start + endless.preview @ previews == pytest.approx(
            best, rel=1e-3
        )


def test_smoothness_is_a_cost_on_the_change_of_the_wheel_rate():
    """The last rate joins the state, which gives a Riccati equation with a cross term."""
    smoothness = 90.0
    a, b = block_diag(A, 0), np.vstack([B, 1])
    cross, effort = -smoothness * np.eye(4)[:, 3:], WEIGHTS[3] + smoothness
    value = solve_discrete_are(a, b, block_diag(COST, smoothness), effort, s=cross)
    stiffness = effort + (b.T @ value @ b).item()
    policy = steering.stationary(np, (*WEIGHTS[:4], smoothness), SPEED, GAIN)
    assert policy.stiffness == pytest.approx(stiffness)
    assert policy.feedback == pytest.approx(-(b.T @ value @ a + cross.T)[0] / stiffness)


def test_on_a_constant_curve_the_wheel_rests_at_curvature_over_gain():
    policy = steering.stationary(np, WEIGHTS, SPEED, GAIN)
    assert policy.feedback[2] * 0.001 / GAIN + policy.preview.sum() * 0.001 == pytest.approx(
        0, abs=1e-9
    )


def test_the_papers_trace_terms_telescope_into_the_uncertainty_cost():
    growth = policy.covariance_growth(np, CONDITIONS, policy.Situation(SPEED, 1))
    cost = glances.uncertainty_cost(steering.stationary(np, WEIGHTS, SPEED, GAIN), growth)
    sigma = np.zeros((188, 3, 3))
    sigma[:, 0, 0], sigma[:, 0, 1], sigma[:, 1, 1] = growth
    sigma[:, 1, 0] = growth[1]
    noise = np.diag([0.005, 0.0011, 0]) ** 2
    cycle = [0, 0, *range(1, 40), 0]
    traces = sum(
        np.trace(COST @ sigma[now]) + np.trace(VALUE @ (A @ sigma[now] @ A.T + noise - sigma[then]))
        for now, then in pairwise(cycle)
    )
    assert traces == pytest.approx(
        cost[cycle[:-1]].sum() + (len(cycle) - 1) * np.trace(VALUE @ noise)
    )


@pytest.mark.parametrize("first", [0, 3, 183])
def test_finite_glance_odds_equal_enumerating_every_sequence(first):
    steps, utility, switch_cost = 9, 0.4, 0.7
    cost = np.random.default_rng(1).uniform(0, 1, (steps, 188))
    worth = {False: [-np.inf], True: [-np.inf]}
    for switches in product([False, True], repeat=steps):
        d, total = first, 0.0
        for time, switch in enumerate(switches):
            total -= cost[time, d] + switch_cost * switch
            d = d + 1 if (d > 0) != switch else 0
            if d > 187:
                break
            total += utility * (d > 0)
        else:
            worth[switches[0]].append(total)
    odds = glances.finite_odds(np, cost, utility, switch_cost)[0, first]
    assert odds == pytest.approx(logsumexp(worth[True]) - logsumexp(worth[False]))


@pytest.mark.parametrize(("utility", "switch_cost"), [(0.15, 4), (1.5, 0.5), (-0.2, 2), (0.3, 9)])
def test_the_stationary_policy_is_the_limit_of_long_horizons(utility, switch_cost):
    cost = 0.004 * np.arange(188.0) + 0.3
    endless = glances.stationary_odds(np, np.cumsum(utility - cost[1:] + cost[0]), switch_cost)
    long = glances.finite_odds(np, np.tile(cost, (12_000, 1)), utility, switch_cost)[0]
    assert expit(endless) == pytest.approx(expit(long), abs=1e-5)
    assert glances.duration_chance(glances.switch_chance(endless)).sum() == pytest.approx(1)


def test_the_band_holds_96_percent():
    assert norm.cdf(kalman.BAND_96) - norm.cdf(-kalman.BAND_96) == pytest.approx(0.96)
