"""The optical belief about the lead, side vision, and the rewards of the current ids."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import DRIVING_V1, FOLLOWING_V1, FOLLOWING_V2, LANE_V2, finish, started

from drivesim.core import optics

STARING = {"display": "N", "glances": 20, "first_glance": 0}
STOP = {"lead": "brake", "speed": 22, "gap": 33, "deceleration": 6, "brake_at": 1}


def test_the_filter_is_kalmans_written_in_matrices():
    rng, dt = np.random.default_rng(0), 0.1
    step = np.array([[1, 0, 0], [0, 1, dt], [0, 0, 1 - dt / 3]]) @ [
        [1, dt, 0],
        [0, 1, 0],
        [0, 0, 1],
    ]
    mean, covariance = (30.0, 20.0, 0.0), (0.0,) * 6
    state, matrix = np.array(mean), np.zeros((3, 3))
    for _ in range(50):
        errors, noise = rng.normal(size=2), np.array([1.5, 0.8])
        truth = (30.0, 20.0, 0.0)
        mean, covariance = optics.see(mean, covariance, truth, 2.0, 0.0, noise, errors, dt)
        state = step @ state + [state[2] * dt**2 / 2 - 2, 0, 0]
        matrix = step @ matrix @ step.T + np.diag([0, 0, 1.5**2 * dt])
        gain = matrix[:, :2] @ np.linalg.inv(matrix[:2, :2] + np.diag(noise**2))
        state += gain @ (truth[:2] + noise * errors - state[:2])
        matrix -= gain @ matrix[:2]
    assert mean == pytest.approx(state)
    assert covariance == pytest.approx(matrix[np.triu_indices(3)])


def percepts(env_id=FOLLOWING_V2, seconds=5, **settings):
    """The percepts `[rows, 5]` and the true relative speed, after coasting for a while."""
    envs = gym.make_vec(env_id, 500, **settings)
    envs.reset(seed=0)
    seen = envs.unwrapped.percepts
    for _ in range(round(seconds * envs.unwrapped.settings.rate)):
        info = envs.step(np.zeros(envs.action_space.shape))[4]
    return seen, info["lead_speed"] - info["speed"]


def test_a_lead_is_judged_worse_the_farther_it_is():
    errors = [percepts(lead="constant", gap=gap)[0][:, 1].std() for gap in (10, 30, 90)]
    assert errors[0] < 0.7 * errors[1] < 0.7 * errors[2]


def test_the_belief_is_as_good_at_25_hz_as_at_10():
    steady = {"lead": "constant", "gap": 30, "display": None}
    straight = {"curvature": 0, "disturbance": (0, 0)}
    slow, fast = percepts(**steady)[0], percepts(DRIVING_V1, **steady, **straight)[0]
    assert fast[:, 1].std() == pytest.approx(slow[:, 1].std(), rel=0.15)


def test_braking_is_seen_less_with_every_step_to_the_side_and_never_all_at_once():
    seen_shares = []
    for angle in range(0, 91, 6):
        seen, truth = percepts(seconds=2, eccentricity={"N": angle}, **STOP, **STARING)
        seen_shares.append(seen[:, 1].mean() / truth.mean())
    assert seen_shares[0] > 0.8
    assert seen_shares[-1] < 0.05
    assert -0.25 < np.diff(seen_shares).min() <= np.diff(seen_shares).max() < 0.01


def test_brake_lights_tell_of_braking_before_the_looming_does():
    def seen_share(deceleration):
        scene = STOP | {"gap": 80, "deceleration": deceleration}
        seen, truth = percepts(seconds=2, **scene)
        return seen[:, 1].mean() / truth.mean()

    assert seen_share(1.1) > 2 * seen_share(0.9)


def test_only_a_driver_who_looks_away_has_doubt():
    assert percepts(lead="constant", gap=30)[0][:, 4].max() < 0.05
    assert np.median(percepts(lead="constant", gap=30, **STARING)[0][:, 4]) > 1


def test_a_threat_draws_the_eyes_back_and_sooner_from_near_the_road():
    def time_away(**settings):
        env = started(FOLLOWING_V2, **STOP, **STARING, **settings)
        return sum(step[4]["gaze"] > 0 for step in finish(env, [0, 1])) / 10

    crash = 1 + (2 * 33 / 6) ** 0.5
    assert 2 < time_away(eccentricity={"N": 7}) < time_away() < crash - 0.2
    assert time_away(threat_looming=None) == pytest.approx(crash, abs=0.1)


def test_the_observation_is_exact_on_the_road_and_the_belief_during_a_glance():
    env = started(FOLLOWING_V2, display="N", lead="constant", gap=30)
    assert env.step([0, -1])[0][0] == 30
    glancing = [env.step([0, 1])[0] for _ in range(20)][-1]
    assert glancing[:3] == pytest.approx(env.unwrapped.percepts[0, :3])
    assert glancing[0] != 30


def test_the_older_ids_keep_their_senses_unless_a_display_is_moved():
    def noise(env_id, **settings):
        return gym.make(env_id, display="N", **settings).unwrapped.settings.noise_by_target

    assert noise(FOLLOWING_V1) == {"R": (0, 0), "H": (0.05, 0.5), "C": (0.15, 1.5), "N": None}
    assert "N" not in noise(FOLLOWING_V1, eccentricity={"N": 20})
    assert noise(LANE_V2, eccentricity={"N": 36})["N"] == pytest.approx((1.6, 0.037))


def test_every_weight_counts_in_the_current_ids():
    def earned(weight):
        env = started(LANE_V2, options={"offset": 1.5}, duration=1, reward={"departure": weight})
        return sum(step[1] for step in finish(env, [0, -1]))

    assert earned(4) - earned(400) == pytest.approx(396 * 25)


def test_an_early_crash_costs_more_than_a_late_one():
    def price(gap):
        env = started(FOLLOWING_V2, lead="constant", lead_speed=0, speed=10, gap=gap)
        return finish(env, [0])[-1][4]["reward_collision"]

    assert (price(9.5), price(199.5)) == pytest.approx((-10 - 2 * 290, -10 - 2 * 100))
