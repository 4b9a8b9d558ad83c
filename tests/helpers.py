import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import drivesim

ROOT = Path(__file__).parents[1]
LANE, BELIEF, FOLLOWING, LANE_V1, BELIEF_V1, FOLLOWING_V1, DRIVING = IDS = [
    "drivesim/LaneKeeping-v0",
    "drivesim/LaneKeepingBelief-v0",
    "drivesim/CarFollowing-v0",
    "drivesim/LaneKeeping-v1",
    "drivesim/LaneKeepingBelief-v1",
    "drivesim/CarFollowing-v1",
    "drivesim/Driving-v0",
]
LANE_V2, BELIEF_V2, FOLLOWING_V2, DRIVING_V1 = CURRENT_IDS = [
    "drivesim/LaneKeeping-v2",
    "drivesim/LaneKeepingBelief-v2",
    "drivesim/CarFollowing-v2",
    "drivesim/Driving-v1",
]
IDS += CURRENT_IDS
INSTANT = {"gaze_shift": 0, "shortest_look": 0, "after_task": None}
PAPER = INSTANT | {"curve_disturbance": 0, "senses": "paper"}


def started(env_id, seed=0, options=None, **settings):
    env = gym.make(env_id, **settings)
    env.reset(seed=seed, options=options)
    return env


def finish(env, action):
    """Repeat an action to the episode's end; return every step's result."""
    steps = [env.step(action)]
    while not (steps[-1][2] or steps[-1][3]):
        steps.append(env.step(action))
    return steps


def values(result, agent=None):
    metrics = result.report["agents"]
    return {name: e["value"] for name, e in metrics[agent or next(iter(metrics))].items()}


def score(scenario, agent, **keywords):
    return values(drivesim.evaluate(scenario, agent, **keywords))


def simulate(path, scenario, agent, **keywords):
    """Write an agent's trajectories; return the result and the file's table."""
    result = drivesim.evaluate(scenario, agent, trajectories=path, **keywords)
    read = pd.read_csv if path.suffix == ".csv" else pd.read_parquet
    return result, read(path)


def following_table(seconds=30, rate=10, episode="a"):
    """A pair of cars whose gap and speeds agree exactly."""
    time = np.arange(seconds * rate + 1) / rate
    return pd.DataFrame(
        {
            "episode": episode,
            "time": time,
            "gap": 20 + 6 * np.sin(time / 3),
            "speed": 12 + np.sin(time / 2),
            "lead_speed": 12 + np.sin(time / 2) + 2 * np.cos(time / 3),
        }
    )


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def local_cluster(workers):
    return pytest.importorskip("distributed").LocalCluster(
        n_workers=workers,
        threads_per_worker=2,
        silence_logs=50,
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )


def contents(folder):
    """Every file's bytes, but for drivesim's own hidden notes of what it has written."""
    files = (path for path in folder.rglob("*") if not path.name.startswith(".drivesim-"))
    return {path: path.read_bytes() for path in files if path.is_file()}
