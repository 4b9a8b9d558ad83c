"""Tune the timer baselines for the highest return under the default settings.

python scripts/tune_timers.py [NAME ...]

The cross-entropy method moves the logarithms of all the numbers, on fresh episodes each round.
"""

import sys

import numpy as np

import drivesim
from drivesim.drivers.registry import drivers
from drivesim.fitting.job import plain

STEERING = {
    "look": 0.3,
    "glance": 1.4,
    "slow_factor": 1.4,
    "on_offset": 1.5,
    "on_drift": 2.2,
    "on_wheel": 5,
    "slowest": 6,
}
PEDAL = {
    "headway": 2,
    "standstill_gap": 2,
    "on_gap": 0.1,
    "on_speed": 0.5,
    "on_danger": 0.6,
    "pedal_lag": 0.1,
}
STARTS = {"timer": STEERING, "timer-driving": STEERING | PEDAL}
ROUNDS, CANDIDATES, KEPT, EPISODES = 12, 24, 6, 700
FIRST_SEED = 1000  # not those that are reported


def model_of(name: str, logs: np.ndarray) -> drivesim.Model:
    values = dict(zip(STARTS[name], np.exp(logs).clip(0.04, 100), strict=True))
    return drivesim.Model(name, plain(values), fitted_with={"method": "tuned for the return"})


def mean_return(model: drivesim.Model, seed: int) -> float:
    agent = drivesim.load_agent(model)
    agent.is_scored = False  # the yardsticks would drive too
    result = drivesim.evaluate(str(agent.scenario), agent, episodes=EPISODES, seed=seed, workers=1)
    return result.columns[agent.name]["return"].mean()


def tune(name: str) -> drivesim.Model:
    rng = np.random.default_rng(0)
    mean, spread = np.log(list(STARTS[name].values())), np.full(len(STARTS[name]), 0.35)
    for seed in range(FIRST_SEED, FIRST_SEED + ROUNDS):
        tried = rng.normal(mean, spread, (CANDIDATES, len(mean)))
        returns = np.array([mean_return(model_of(name, logs), seed) for logs in tried])
        best = tried[np.argsort(-returns)[:KEPT]]
        spread = (spread + np.sqrt(((best - mean) ** 2).mean(axis=0))) / 2
        mean = best.mean(axis=0)
        print(f"{name}: best {returns.max():.1f}, median {np.median(returns):.1f}", flush=True)
    return model_of(name, mean)


if __name__ == "__main__":
    for name in sys.argv[1:] or STARTS:
        tune(name).save(str(drivers()[name].model))
