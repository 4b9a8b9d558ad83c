"""The agents that 0.2.0 trained for `driving` have a policy of its own, and must still drive."""

import gymnasium as gym
import pytest
from helpers import DRIVING, ROOT, score

import drivesim

pytest.importorskip("stable_baselines3")

AGENT = ROOT / "tests/stored/driving-agent-0.2.0.zip"  # Of `train driving --steps 300000`.


def test_it_earns_what_it_earned_in_that_release():
    env = gym.make(DRIVING, observe="belief")
    agent = drivesim.load_agent(AGENT, env)
    observation, total, done = env.reset(seed=1)[0], 0, False
    while not done:
        observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
        total, done = total + reward, terminated or truncated
    assert total == pytest.approx(820.791, abs=0.05)


def test_it_drives_the_present_scenario():
    found = score("driving", AGENT, episodes=10)
    assert found["collision_rate"] == 0
    assert found["task_share"] > 0.6
