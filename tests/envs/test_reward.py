"""The reward teaches: every weight counts, and no way of dodging the task pays."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import BELIEF_V2, DRIVING_V1, FOLLOWING_V2

import drivesim

TASKS = [
    (BELIEF_V2, "timer", "slqg"),
    (FOLLOWING_V2, "idm", "aida"),
    (DRIVING_V1, "timer-driving", "slqg+aida"),
]


def random_rewards(env_id, **settings):
    """The rewards `[step, row]` of random actions."""
    envs = gym.make_vec(env_id, 16, autoreset_mode="same-step", display="N", **settings)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    actions = (envs.action_space.sample() + 0.3 for _ in range(100))
    return np.array([envs.step(action.clip(-1, 1))[1] for action in actions])


@pytest.mark.parametrize("env_id", [task[0] for task in TASKS])
def test_every_weight_counts_in_full_even_for_a_random_policy(env_id):
    usual = random_rewards(env_id)
    assert (usual != 0).all()
    for term, weight in gym.make(env_id).unwrapped.settings.reward:
        own_part = usual - random_rewards(env_id, reward={term: 0})
        assert own_part.any(), term
        heavy = random_rewards(env_id, reward={term: 100 * weight})
        assert heavy == pytest.approx(usual + 99 * own_part, abs=1e-6), term


def mean_return(env_id, driver, **overrides):
    """A driver's mean return, with some controls replaced by `function(own, info, seconds)`."""
    envs = gym.make_vec(env_id, 60, **({"observe": "belief"} if env_id == DRIVING_V1 else {}))
    observations, info = envs.reset(seed=0)
    agent, settings = drivesim.load_agent(driver, envs), envs.settings
    total, driving = np.zeros(60), np.ones(60, bool)
    for step in range(settings.steps):
        actions = agent.act(observations).copy()
        for control, override in overrides.items():
            column = settings.action_form.names.index(control)
            actions[:, column] = override(actions[:, column], info, step / settings.rate)
        observations, rewards, terminated, truncated, info = envs.step(actions)
        total += driving * rewards
        driving &= ~(terminated | truncated)
    return total.mean()


def crash_after(seconds):
    return lambda own, info, time: own if time < seconds else 1


def park(own, info, time):
    return np.minimum(own, -0.15) * (info["speed"] > 0)


def drop_back(own, info, time):
    """Keep twice the headway that the reward asks for, as smoothly as the lead allows."""
    wanted = 0.05 * (info["gap"] - 4 - 3.6 * info["speed"])
    wanted = np.clip(wanted + 0.4 * (info["lead_speed"] - info["speed"]), -1, 1)
    return np.minimum(wanted / np.where(wanted < 0, 9, 4), np.where(own < -0.1, own, 1))


@pytest.mark.parametrize(("env_id", "yardstick", "person"), TASKS)
def test_crashing_parking_and_dropping_back_lose(env_id, yardstick, person):
    control = "pedal" if env_id == FOLLOWING_V2 else "steering_rate"
    crashing = [mean_return(env_id, yardstick, **{control: crash_after(t)}) for t in (0, 10, 20)]
    assert crashing[0] < crashing[1] < crashing[2] < mean_return(env_id, person)
    if env_id != BELIEF_V2:
        parked, far = (mean_return(env_id, yardstick, pedal=rule) for rule in (park, drop_back))
        assert parked < 0 < far < 0.95 * mean_return(env_id, yardstick)
