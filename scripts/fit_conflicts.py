"""Fit the distribution of `lead="conflict"`, and print the numbers that `conflict.py` holds.

python scripts/fit_conflicts.py DATA_FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from drivesim.scenarios.car_following.conflict import Conflicts

STANDING, BRAKING = 0.3, 0.3  # m/s that a lead never exceeds; m/s² that it reaches


def moments(values: pd.Series, weights: pd.Series | None = None) -> tuple[float, float]:
    mean = np.average(values, weights=weights)
    return mean, np.sqrt(np.average((values - mean) ** 2, weights=weights))


def fit(folder: Path) -> Conflicts:
    rows = pd.read_csv(folder / "conflicts" / "quadris-leads.csv").groupby("episode")
    leads = rows.agg(
        top=("lead_speed", "max"), last=("lead_speed", "last"), weight=("weight", "first")
    )
    leads["braking"] = rows["lead_speed"].apply(lambda speeds: -10 * speeds.diff().min())
    moving = leads[leads["top"] > STANDING]
    braking = moving[moving["braking"] > BRAKING]
    kept = braking["last"] / braking["top"]
    slowed = kept[kept > 0.1]

    starts = pd.read_csv(folder / "car-following" / "near-crash-train.csv").query("time == 0")
    speeds = pd.read_csv(folder / "conflicts" / "braking-train.csv")["speed"].dropna()
    numbers = (
        1 - moving["weight"].sum() / leads["weight"].sum(),
        braking["weight"].sum() / moving["weight"].sum(),
        1 - braking["weight"][slowed.index].sum() / braking["weight"].sum(),
        *moments(np.sqrt(moving["top"]), moving["weight"]),
        *moments(np.log(braking["braking"]), braking["weight"]),
        *moments(np.sqrt(speeds)),
        *moments(starts["speed"] - starts["lead_speed"]),
        *moments(np.log(starts["gap"] / starts["speed"])),
    )
    return Conflicts(*(round(float(number), 3) for number in numbers))


if __name__ == "__main__":
    print(fit(Path(sys.argv[1])))
