"""drivesim beside its peers, in one run.

pip install -r benchmarks/requirements.txt && python benchmarks/peers.py
"""

import statistics
import time
import warnings
from collections.abc import Callable
from typing import Any

import envpool
import gymnasium as gym
import highway_env  # noqa: F401 (registers its environments)
import numpy as np
from timing import command, print_table, rates

import drivesim

IDS = {"lane keeping": "drivesim/LaneKeeping-v0", "car following": "drivesim/CarFollowing-v0"}
EVALUATED = {
    "slqg": ("lane-keeping", 50_000),
    "idm": ("car-following", 100_000),
    "aida": ("car-following", 12_000),
}
SECONDS = 0.3


def stepping(env: Any, size: int | None) -> Callable[[], float]:
    """Random actions drawn beforehand, resets included. `size` is None for a single env."""
    space = getattr(env, "single_action_space", env.action_space)
    space.seed(0)
    pool = np.array([space.sample() for _ in range(4096)])
    actions = list(pool[np.random.default_rng(0).integers(4096, size=(256, size) if size else 256)])
    env.reset()

    def job() -> float:
        steps, end = 0, time.perf_counter() + SECONDS
        while time.perf_counter() < end:
            for action in actions:
                outcome = env.step(action)
                if size is None and (outcome[2] or outcome[3]):
                    env.reset()
            steps += len(actions)
        return steps * (size or 1)

    return job


def evaluating(agent: str, workers: int | None) -> Callable[[], float]:
    scenario, episodes = EVALUATED[agent]

    def job() -> float:
        result = drivesim.evaluate(scenario, agent, episodes=episodes, workers=workers)
        return result.columns[agent]["duration"].sum() * result.rate

    return job


def measure() -> dict[str, float]:
    jobs = {"highway-env": stepping(gym.make("lane-keeping-v0"), None)}
    for size in (1, 64, 512, 4096):
        pool = envpool.make_gymnasium("LaneKeeping-v0", num_envs=size)
        jobs[f"EnvPool × {size}"] = stepping(pool, size)
    for size in (64, 4096):
        jobs[f"CartPole × {size}"] = stepping(gym.make_vec("CartPole-v1", size), size)
    for name, env_id in IDS.items():
        jobs[f"{name}, gym.make"] = stepping(gym.make(env_id), None)
        for size in (64, 4096):
            jobs[f"{name}, gym.make_vec × {size}"] = stepping(gym.make_vec(env_id, size), size)
    for agent in EVALUATED:
        jobs[f"evaluate {agent}"] = evaluating(agent, None)
        jobs[f"evaluate {agent}, one core"] = evaluating(agent, 1)
    return rates(jobs)


def comparisons(found: dict[str, float]) -> list[tuple[str, str, float]]:
    """Each interface, what it is held against, and the ratio that it should reach."""
    best_pool = max((name for name in found if "EnvPool" in name), key=found.__getitem__)
    rows = []
    for name in IDS:
        rows += [
            (f"{name}, gym.make", "highway-env", 15),
            (f"{name}, gym.make", "EnvPool × 1", 4),
            (f"{name}, gym.make_vec × 64", "CartPole × 64", 2),
            (f"{name}, gym.make_vec × 4096", best_pool, 50),
            (f"{name}, gym.make_vec × 4096", "CartPole × 4096", 1.0),
        ]
    for agent, share in (("slqg", 0.5), ("idm", 0.5), ("aida", 0.025)):
        rows.append((f"evaluate {agent}", "CartPole × 4096", share))
        rows.append((f"evaluate {agent}", f"evaluate {agent}, one core", 1.7))
    return rows


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    found = measure()
    table = []
    for ours, peer, goal in comparisons(found):
        ratio = found[ours] / found[peer]
        verdict = f"{goal:g}×" + (" (missed)" if ratio < goal else "")
        table.append(
            [ours, f"{found[ours]:,.0f}", peer, f"{found[peer]:,.0f}", f"{ratio:.3g}×", verdict]
        )
    print_table(["Interface", "Steps/s", "Beside", "Steps/s", "Ratio", "Goal"], table)

    lines = [
        "--help",
        "evaluate lane-keeping --agent slqg --episodes 100",
        "evaluate car-following --agent aida --episodes 100",
    ]
    times = [statistics.median(command(*line.split())[0] for _ in range(5)) for line in lines]
    print_table(
        ["Command", "Seconds"], [[f"`{a}`", f"{b:.2f}"] for a, b in zip(lines, times, strict=True)]
    )
