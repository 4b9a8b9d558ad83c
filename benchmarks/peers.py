"""drivesim beside its peers, in one run.

pip install -r benchmarks/requirements.txt && python benchmarks/peers.py
"""

import time
import warnings
from collections.abc import Callable
from itertools import cycle
from typing import Any

import envpool
import gymnasium as gym
import highway_env  # noqa: F401 (registers its environments)
import numpy as np
from timing import print_table, rates

import drivesim
from drivesim.rl.vec_env import DrivesimVecEnv

Job = Callable[[], float]

IDS = {"lane keeping": "drivesim/LaneKeeping-v2", "car following": "drivesim/CarFollowing-v2"}
DRIVING = "drivesim/Driving-v1"
ASSIST = "fcw+aeb+ldw+lka"
# For each agent: the scenario, its episodes, and the goal as a share of CartPole's rate.
EVALUATED = {
    "slqg": ("lane-keeping", 16_000, 0.8),
    "idm": ("car-following", 50_000, 0.5),
    "aida": ("car-following", 4096, 0.08),
    "slqg+aida": ("driving", 2796, 0.1),
}
LOOPED = ("aida", "bc-mlp", "bc-rnn")
GREYSCALE = {
    "type": "GrayscaleObservation",
    "observation_shape": (84, 84),
    "stack_size": 1,
    "weights": [0.299, 0.587, 0.114],
}
SECONDS = 0.3


def for_a_while(step: Callable[[], object], size: int = 1) -> Job:
    def job() -> float:
        steps, end = 0, time.perf_counter() + SECONDS
        while time.perf_counter() < end:
            for _ in range(8):
                step()
            steps += 8
        return steps * size

    return job


def stepping(env: Any, size: int | None = None) -> Job:
    """Random actions drawn beforehand, resets included. `size` is None for a single env."""
    space = getattr(env, "single_action_space", env.action_space)
    space.seed(0)
    pool = np.array([space.sample() for _ in range(4096)])
    drawn = np.random.default_rng(0).integers(4096, size=(256, size) if size else 256)
    actions = cycle(list(pool[drawn]))
    env.reset()

    def step() -> None:
        outcome = env.step(next(actions))
        if size is None and (outcome[2] or outcome[3]):
            env.reset()

    return for_a_while(step, size or 1)


def looping(agent: str) -> Job:
    """The README's loop."""
    env = gym.make(IDS["car following"])
    driver, observation = drivesim.load_agent(agent, env), env.reset(seed=0)[0]

    def step() -> None:
        nonlocal observation
        observation, _, terminated, truncated, _ = env.step(driver.act(observation))
        if terminated or truncated:
            observation = env.reset()[0]

    return for_a_while(step)


def evaluating(agent: str, workers: int | None) -> Job:
    scenario, episodes, _ = EVALUATED[agent]

    def job() -> float:
        result = drivesim.evaluate(scenario, agent, episodes=episodes, workers=workers)
        return result.columns[agent]["duration"].sum() * result.rate

    return job


def measure() -> dict[str, float]:
    grey = gym.make("highway-fast-v0", config={"observation": GREYSCALE})
    jobs = {
        "highway-env": stepping(gym.make("lane-keeping-v0")),
        "highway-env, grey": stepping(grey),
    }
    for size in (1, 64, 512, 4096):
        pool = envpool.make_gymnasium("LaneKeeping-v0", num_envs=size)
        jobs[f"EnvPool × {size}"] = stepping(pool, size)
    for size in (64, 4096):
        jobs[f"CartPole × {size}"] = stepping(gym.make_vec("CartPole-v1", size), size)
    for name, env_id in (IDS | {"driving": DRIVING}).items():
        jobs[name] = stepping(gym.make(env_id))
        for size in (64, 4096):
            jobs[f"{name} × {size}"] = stepping(gym.make_vec(env_id, size), size)
    jobs["driving, assisted"] = stepping(gym.make(DRIVING, assist=ASSIST))
    jobs["driving, assisted × 64"] = stepping(gym.make_vec(DRIVING, 64, assist=ASSIST), 64)
    jobs["driving, pixels"] = stepping(gym.make(DRIVING, observe="pixels"))
    jobs["driving, pixels × 64"] = stepping(gym.make_vec(DRIVING, 64, observe="pixels"), 64)
    lane = IDS["lane keeping"]
    jobs["lane keeping × 1024"] = stepping(gym.make_vec(lane, 1024), 1024)
    jobs["DrivesimVecEnv × 1024"] = stepping(DrivesimVecEnv(lane, 1024), 1024)
    jobs |= {f"loop with {agent}": looping(agent) for agent in ("idm", *LOOPED)}
    for agent in EVALUATED:
        jobs[f"evaluate {agent}"] = evaluating(agent, None)
        jobs[f"evaluate {agent}, one core"] = evaluating(agent, 1)
    return rates(jobs, rounds=3)


def comparisons(found: dict[str, float]) -> list[tuple[str, str, float]]:
    """Each interface, what it is held against, and the ratio that it should reach."""
    best_pool = max((name for name in found if "EnvPool" in name), key=found.__getitem__)
    rows: list[tuple[str, str, float]] = []
    for name in IDS:
        rows += [
            (name, "highway-env", 15),
            (name, "EnvPool × 1", 4),
            (f"{name} × 64", "CartPole × 64", 2),
            (f"{name} × 4096", best_pool, 50),
            (f"{name} × 4096", "CartPole × 4096", 1.0),
        ]
    rows += [
        ("driving", "highway-env", 20),
        ("driving × 4096", "CartPole × 4096", 0.5),
        ("driving, assisted", "driving", 0.6),
        ("driving, assisted × 64", "driving × 64", 0.6),
        ("driving, pixels", "highway-env, grey", 20),
        ("driving, pixels × 64", "highway-env, grey", 20),
        ("DrivesimVecEnv × 1024", "lane keeping × 1024", 0.2),
        *((f"loop with {agent}", "loop with idm", 0.4) for agent in LOOPED),
    ]
    for agent, (_, _, share) in EVALUATED.items():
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
        shown = f"{ratio:,.0f}×" if ratio >= 100 else f"{ratio:.3g}×"
        table.append([ours, f"{found[ours]:,.0f}", peer, f"{found[peer]:,.0f}", shown, verdict])
    print_table(["Interface", "Steps/s", "Beside", "Steps/s", "Ratio", "Goal"], table)
