"""The `-v0` ids step as in release 0.1.0, which wrote the stored numbers by running this file."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import drivesim  # noqa: F401

STORED = Path(__file__).parents[1] / "stored/steps-0.1.0.json"
CASES = {
    "lane": ("LaneKeeping", {}),
    "lane, task": ("LaneKeeping", {"display": "H", "task_time": 1, "resume_time": 0.08}),
    "lane, bend": ("LaneKeeping", {"curvature": 0.005, "speed": 18, "lane_width": 3}),
    "lane, discrete": ("LaneKeeping", {"actions": "discrete", "observe": "state"}),
    "belief": ("LaneKeepingBelief", {"display": "C"}),
    "traffic": ("CarFollowing", {}),
    "queue": ("CarFollowing", {"lead": "stop-and-go", "actions": "discrete"}),
    "braking": ("CarFollowing", {"lead": "brake", "deceleration": 5}),
    "own glances": ("CarFollowing", {"display": "C"}),
    "habit": ("CarFollowing", {"display": "H", "glances": "slqg"}),
    "imposed": (
        "CarFollowing",
        {"display": "N", "glances": [0.5, 2], "lead": "brake", "brake_at": "glance"},
    ),
}


def summary(name, settings):
    """Weighted sums of each column of observations, rewards and endings, over several episodes."""
    env, rows = gym.make(f"drivesim/{name}-v0", duration=8, **settings), []
    env.reset(seed=5)
    for step in range(600):
        if isinstance(env.action_space, gym.spaces.Discrete):
            action = step * 5 % env.action_space.n
        else:
            action = [0.2 * np.cos(step / 4), np.sin(step**1.5 / 40)][: env.action_space.shape[0]]
        observation, *outcome, _ = env.step(action)
        rows.append([*observation, *outcome])
        if any(outcome[1:]):
            env.reset()
    return (np.linspace(1, 2, len(rows)) @ np.array(rows, float)).tolist()


@pytest.mark.parametrize("case", CASES)
def test_the_v0_ids_step_as_they_did(case):
    expected = json.loads(STORED.read_bytes())[case]
    assert summary(*CASES[case]) == pytest.approx(expected, rel=1e-7, abs=1e-9)


if __name__ == "__main__":
    lines = (f' "{case}": {summary(*given)}' for case, given in CASES.items())
    STORED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
