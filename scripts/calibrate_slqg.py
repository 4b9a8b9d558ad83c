"""Calibrate the shipped SLQG driver and its population to published figures of human driving.

    python scripts/calibrate_slqg.py DATA_FOLDER

The paper's recordings are private, so there is nothing to take a likelihood of. The rewards and
their spreads are chosen by least squares instead; the sensor noise stays at the env's defaults.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import least_squares
from scipy.stats import norm, qmc

import drivesim
from drivesim.agents.slqg import glances, policy
from drivesim.agents.slqg.steering import DT, RATE
from drivesim.core.gaze import HEAD_UP, NAVIGATION
from drivesim.envs.lane_keeping.settings import LaneKeepingSettings
from drivesim.fitting.job import plain
from drivesim.models import SHIPPED, Model

SPEED = 80 / 3.6
START = {
    "offset": 0.19,
    "lateral_speed": 5.8,
    "wheel_angle": 21.0,
    "steering_rate": 36.0,
    "glance_utility": 0.15,
    "switch_cost": 4.0,
    "care_spread": 0.6,
    "utility_spread": 0.4,
    "look_spread": 0.3,
}
# Each figure with the miss that counts as one unit. docs/drivers.md gives the sources.
TARGETS = {
    "sdlp": (0.17, 0.005),
    "sdlp_ratio_with_task": (1.32, 0.03),
    "steering_rate_rms_deg": (6.3, 0.3),
    "glance_median": (0.7, 0.06),
    "head_up_glance_median": (1.8, 0.12),  # assumed: no public data has such glances
    "population_sdlp_lower_quartile": (0.13, 0.004),
    "population_sdlp_upper_quartile": (0.21, 0.004),
    "population_glances_over_2s": (0.065, 0.004),
    "population_road_look": (0.9, 0.08),
}
SENSES = LaneKeepingSettings()
DRAWS = norm.ppf(qmc.Sobol(3, rng=0).random(512)).T


def model_of(logs: np.ndarray) -> Model:
    parameters = dict(zip(START, np.exp(logs), strict=True)) | {
        "sensor_noise": SENSES.default_noise
    }
    ranges = {
        "speed": [SPEED, 110 / 3.6],
        "curvature": [-0.001, 0.001],
        "steering_gain": [0.018, 0.022],
    }
    return Model("slqg", plain(parameters), plain(ranges))


def glance_figures(rewards: policy.Rewards, display: int = NAVIGATION) -> tuple[np.ndarray, float]:
    """The distribution function of pooled glances by steps, and the mean look at the road."""
    odds = policy.stationary_policy(np, rewards, SENSES.conditions, np.array([SPEED]), display)[1]
    chance = glances.switch_chance(odds)
    durations, looks = glances.duration_chance(chance), 1 / chance[0]
    frequency = 1 / (looks + np.arange(1, len(durations) + 1) @ durations)
    weights = frequency / frequency.sum()
    return np.append(0, np.cumsum(durations @ weights)), looks @ weights * DT


def figures(logs: np.ndarray, observed: np.ndarray) -> tuple[dict[str, float], np.ndarray]:
    """The figures of `TARGETS`, and the gaps between the two distribution functions of glances."""
    model = model_of(logs)

    def drive(display: str | None, spread: float) -> pd.DataFrame:
        settings = {
            "speed": SPEED,
            "curvature": 0,
            "display": display,
            "driver": {"spread": spread},
        }
        return drivesim.evaluate(
            "lane-keeping", model, episodes=2000, seed=2017, **settings
        ).episodes

    calm, busy, varied = drive(None, 0), drive("N", 0), drive(None, 1)
    population = drivesim.load_agent(model, spread=1)
    care, *glancing = population.drawn(DRAWS)
    alone = [glance_figures(population.rewards, display)[0] for display in (NAVIGATION, HEAD_UP)]
    pooled, look = glance_figures(
        policy.Rewards(*(care * w for w in population.rewards[:4]), *glancing)
    )
    seconds, tenths = np.arange(len(pooled)) * DT, np.arange(0.05, 7.5, 0.1)
    gaps = pooled[(tenths * RATE).astype(int)] - (observed[:, None] < tenths).mean(0)
    values = [
        calm["sdlp"].mean(),
        busy["sdlp"].mean() / calm["sdlp"].mean(),
        np.degrees(calm["steering_rate_rms"].mean()),
        *(np.interp(0.5, shares, seconds) + DT / 2 for shares in alone),
        *varied["sdlp"].quantile([0.25, 0.75]),
        1 - np.interp(2.05, seconds, pooled),
        look,
    ]
    return dict(zip(TARGETS, values, strict=True)), np.abs(gaps)


def calibrate(folder: Path) -> Model:
    table = pd.read_csv(folder / "glances" / "100car.csv")
    observed = table.loc[table["location"] == "center stack", "duration"].to_numpy()
    start = np.log(list(START.values()))

    def misses(change: np.ndarray) -> np.ndarray:
        found, gaps = figures(start + change, observed)
        scaled = [(found[name] - value) / unit for name, (value, unit) in TARGETS.items()]
        return np.concatenate([scaled, np.maximum(gaps - 0.088, 0) / 0.004, change / 2])

    def slopes(change: np.ndarray) -> np.ndarray:
        # Wide steps, since simulated figures are rough at a fine scale.
        return np.column_stack(
            [(misses(change + h) - misses(change - h)) / 0.08 for h in 0.04 * np.eye(len(start))]
        )

    limits = (-np.inf, np.log([1e4] * 6 + [2.8] * 3) - start)
    best = start + least_squares(misses, 0 * start, slopes, bounds=limits, max_nfev=14).x
    reached, gaps = figures(best, observed)
    about = {
        "model": "slqg",
        "method": "calibrated to published statistics, not fitted to recordings",
        "targets": {name: value for name, (value, _) in TARGETS.items()},
        "reached": reached | {"population_glance_ks_distance": gaps.max()},
    }
    model = model_of(best)
    return Model(model.kind, model.parameters, model.ranges, plain(about))


if __name__ == "__main__":
    calibrated = calibrate(Path(sys.argv[1]))
    calibrated.save(SHIPPED / "slqg.json")
    print(calibrated.parameters, calibrated.fitted_with["reached"], sep="\n")
