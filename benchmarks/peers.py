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
from timing import print_ratios, rates

import drivesim
from drivesim.rl.vec_env import DrivesimVecEnv
from drivesim.scenarios.car_following.role import ABSORBED

Job = Callable[[], float]

IDS = {"lane keeping": "drivesim/LaneKeeping-v2", "car following": "drivesim/CarFollowing-v2"}
DRIVING = "drivesim/Driving-v1"
ASSIST = "fcw+aeb+ldw+lka"
# For each agent: the scenario and its episodes.
EVALUATED = {
    "slqg": ("lane-keeping", 16_000),
    "idm": ("car-following", 50_000),
    "aida": ("car-following", 4096),
    "slqg+aida": ("driving", 2796),
}
LOOPED = {"lane keeping": "slqg", "car following": "aida", "driving": "slqg+aida"}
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


def looping(env_id: str, agent: str) -> Job:
    """A human model drives one env from a Python loop."""
    env = gym.make(env_id)
    driver, observation = drivesim.load_agent(agent, env), env.reset(seed=0)[0]

    def step() -> None:
        nonlocal observation
        observation, _, terminated, truncated, _ = env.step(driver.act(observation))
        if terminated or truncated:
            observation = env.reset()[0]

    return for_a_while(step)


def evaluating(scenario: str, agent: str, **settings: Any) -> Job:
    def job() -> float:
        result = drivesim.evaluate(scenario, agent, **settings)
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
        jobs[f"{name}, with {LOOPED[name]}"] = looping(env_id, LOOPED[name])
        for size in (64, 4096):
            jobs[f"{name} × {size}"] = stepping(gym.make_vec(env_id, size), size)
    jobs["driving, assisted"] = stepping(gym.make(DRIVING, assist=ASSIST))
    jobs["driving, assisted × 64"] = stepping(gym.make_vec(DRIVING, 64, assist=ASSIST), 64)
    jobs["driving, pixels"] = stepping(gym.make(DRIVING, observe="pixels"))
    jobs["driving, pixels × 64"] = stepping(gym.make_vec(DRIVING, 64, observe="pixels"), 64)
    lane = IDS["lane keeping"]
    jobs["lane keeping × 1024"] = stepping(gym.make_vec(lane, 1024), 1024)
    jobs["DrivesimVecEnv × 1024"] = stepping(DrivesimVecEnv(lane, 1024), 1024)
    for agent, (scenario, episodes) in EVALUATED.items():
        jobs[f"evaluate {agent}"] = evaluating(scenario, agent, episodes=episodes)
    jobs["evaluate slqg+aida, one core"] = evaluating(
        "driving", "slqg+aida", episodes=1398, workers=1
    )
    jobs["evaluate slqg+aida, 4 drives of an hour"] = evaluating(
        "driving", "slqg+aida", episodes=4, duration=3600
    )
    jobs["Assistant-v0 × 2048"] = stepping(gym.make_vec("drivesim/Assistant-v0", 2048), 2048)
    jobs["evaluate its drivers, one core"] = evaluating(
        "car-following", "aida-population", episodes=2048, workers=1, lead="conflict", **ABSORBED
    )
    jobs["Platoon-v0 × 200"] = stepping(gym.make_vec("drivesim/Platoon-v0", 200), 200)
    jobs["evaluate its platoons, one core"] = evaluating(
        "platoon", "aida-population", episodes=87, workers=1, lead="stop-and-go"
    )
    return rates(jobs, rounds=3)


def comparisons(found: dict[str, float]) -> list[tuple[str, str]]:
    """Each interface, and what it is held against."""
    best_pool = max((name for name in found if "EnvPool" in name), key=found.__getitem__)
    return [
        *((name, "highway-env") for name in LOOPED),
        ("lane keeping", "EnvPool × 1"),
        ("lane keeping × 64", "CartPole × 64"),
        ("lane keeping × 4096", best_pool),
        *((f"{name} × 4096", "CartPole × 4096") for name in LOOPED),
        ("driving, pixels", "highway-env, grey"),
        ("driving, pixels × 64", "highway-env, grey"),
        *((f"evaluate {agent}", "CartPole × 4096") for agent in EVALUATED),
        *((f"{name}, with {agent}", name) for name, agent in LOOPED.items()),
        ("driving, assisted", "driving"),
        ("driving, assisted × 64", "driving × 64"),
        ("DrivesimVecEnv × 1024", "lane keeping × 1024"),
        ("evaluate slqg+aida, 4 drives of an hour", "evaluate slqg+aida, one core"),
        ("Assistant-v0 × 2048", "evaluate its drivers, one core"),
        ("Platoon-v0 × 200", "evaluate its platoons, one core"),
    ]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    found = measure()
    print_ratios(found, comparisons(found), "Steps/s")
