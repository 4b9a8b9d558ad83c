"""Calibrate the shipped SLQG driver and its population to published figures of human driving.

    python scripts/calibrate_slqg.py DATA_FOLDER

The paper's recordings are private, so there is nothing to take a likelihood of. The rewards, and
then their spreads, are chosen by least squares on the drives of the scorecard instead.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

import drivesim
from drivesim.drivers.slqg import SHIPPED
from drivesim.drivers.slqg.steering import RATE
from drivesim.fitting.job import plain
from drivesim.scenarios.lane_keeping.scorecard import LaneScorecard
from drivesim.studies.validate import drive_condition

SEED = 2017  # not that of `validate`
ASSUMED = {"caution": 4.0, "lead_watchfulness": 0.08, "sensor_noise": {}}
RANGES = {
    "speed": [50 / 3.6, 130 / 3.6],
    "curvature": [-1 / 150, 1 / 150],
    "steering_gain": [0.018, 0.022],
}
REWARDS = {
    "offset": 1.0,
    "lateral_speed": 0.09,
    "wheel_angle": 6.0,
    "steering_rate": 20.0,
    "smoothness": 100.0,
    "room_exponent": 1.0,
    "watchfulness": 0.4,
    "glance_utility": 0.55,
    "switch_cost": 3.6,
}
SPREADS = {"care_spread": 1.2, "utility_spread": 0.1, "look_spread": 1.3, "watch_spread": 1.2}

# Each figure with the miss that counts as one unit. The scorecard gives the sources.
TARGETS = {
    "sdlp": (0.17, 0.004),
    "sdlp_task": (1.32, 0.03),
    "rate": (4.3, 0.4),
    "smoothness": (0.53, 0.04),
    "reversals": (12, 1.5),
    "glance": (0.75, 0.04),
    "look": (0.7, 0.06),
    "narrow": (0.8, 0.02),
    "speed_glance": (0.85, 0.05),
}
AT_LEAST = {
    "sdlp_order": (0.008, 0.002),
    "eccentricity": (0.001, 0.001),
    "glance_order": (0.1, 0.05),
}
CONDITIONS = ("none", "H", "15°", "C", "N", "60°", "narrow", "50 km/h", "130 km/h")
POPULATION = {
    "sdlp_lower_quartile": (0.13, 0.004),
    "sdlp_upper_quartile": (0.21, 0.004),
    "glances_over_2s": (0.065, 0.005),
    "mean_look": (0.9, 0.08),
}
FARTHEST_GLANCES = (0.085, 0.005)  # the Kolmogorov–Smirnov distance from people's


def model_of(values: dict[str, float]) -> drivesim.Model:
    return drivesim.Model("slqg", plain(values | ASSUMED), plain(RANGES))


def drive(values: dict[str, float], condition: str, episodes: int) -> dict[str, np.ndarray]:
    settings = LaneScorecard.conditions[condition] | {"episodes": episodes}
    return drive_condition(drivesim.load_agent(model_of(values)), "lane-keeping", settings, SEED)


def driver_figures(values: dict[str, float]) -> dict[str, float]:
    found = {condition: drive(values, condition, 500) for condition in CONDITIONS}
    wanted = TARGETS | AT_LEAST
    return {
        effect.key: effect.value(found) for effect in LaneScorecard.effects if effect.key in wanted
    }


def population_figures(values: dict[str, float], observed: np.ndarray) -> dict[str, float]:
    calm, busy = (drive(values | {"spread": 1}, condition, 3000) for condition in ("none", "N"))
    looks, shares = busy["looks"].sum(axis=0), busy["glances"].sum(axis=0).cumsum()
    shares, tenths = shares / shares[-1], np.arange(0.05, 7.5, 0.1)  # people's were coded at 0.1 s
    distance = np.abs(shares[(tenths * RATE).astype(int)] - (observed[:, None] < tenths).mean(0))
    figures = (
        *np.quantile(calm["sdlp"], [0.25, 0.75]),
        1 - shares[2 * RATE],
        np.average(np.arange(len(looks)), weights=looks) / RATE,
    )
    return dict(zip(POPULATION, figures, strict=True)) | {"glance_distance": distance.max()}


def solve(
    start: dict[str, float], misses: Callable[[dict[str, float]], list[float]], rounds: int
) -> dict[str, float]:
    """Least squares on the logarithms, with a weak pull towards the start."""

    def values(change: np.ndarray) -> dict[str, float]:
        return dict(zip(start, np.exp(change) * list(start.values()), strict=True))

    def residuals(change: np.ndarray) -> np.ndarray:
        return np.append(misses(values(change)), change / 2)

    def slopes(change: np.ndarray) -> np.ndarray:
        here = residuals(change)  # wide steps, since simulated figures are rough at a fine scale
        return np.column_stack(
            [(residuals(change + h) - here) / 0.06 for h in 0.06 * np.eye(len(start))]
        )

    return values(
        least_squares(residuals, np.zeros(len(start)), slopes, bounds=(-3, 1.5), max_nfev=rounds).x
    )


def calibrate(folder: Path) -> drivesim.Model:
    table = pd.read_csv(folder / "glances" / "100car.csv")
    observed = table.loc[table["location"] == "center stack", "duration"].to_numpy()

    def driver_misses(values: dict[str, float]) -> list[float]:
        found = driver_figures(values)
        short = [min(found[name] - value, 0) / unit for name, (value, unit) in AT_LEAST.items()]
        return [(found[name] - value) / unit for name, (value, unit) in TARGETS.items()] + short

    rewards = solve(REWARDS, driver_misses, 9)

    def population_misses(spreads: dict[str, float]) -> list[float]:
        found = population_figures(rewards | spreads, observed)
        far = max(found["glance_distance"] - FARTHEST_GLANCES[0], 0) / FARTHEST_GLANCES[1]
        return [(found[name] - value) / unit for name, (value, unit) in POPULATION.items()] + [far]

    values = rewards | solve(SPREADS, population_misses, 14)
    about = {
        "model": "slqg",
        "method": "calibrated to published statistics, not fitted to recordings",
        "calibrated_to": [*TARGETS, *AT_LEAST, "caution"],
        "reached": driver_figures(values),
        "reached_by_population": population_figures(values, observed),
    }
    return replace(model_of(values), fitted_with=plain(about))


if __name__ == "__main__":
    calibrated = calibrate(Path(sys.argv[1]))
    calibrated.save(SHIPPED)
    print(calibrated.parameters, calibrated.fitted_with, sep="\n")
