"""Fit the law of `acc` to a platoon of real cruise controls, and print what `cruise.py` holds.

python scripts/fit_acc.py DATA_FOLDER

The four cars are driven as a chain behind the recorded lead, so that errors add up along the
platoon as they would in use. The loss is the mean squared error of their speeds and gaps, plus that
of the size of each car's waves.
"""

import sys
from pathlib import Path

import numba
import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from drivesim.core.longitudinal import advance
from drivesim.core.types import Floats
from drivesim.scenarios.car_following import cruise

DT = 0.1  # s
GAP_WEIGHT = 0.1  # An error of 10 m in a gap counts as much as one of 1 m/s in a speed.
WAVE_WEIGHT = 5.0  # Fitted to speeds alone, a law amplifies too little, since that errs less.


@numba.njit
def follow(lead_speeds: Floats, gap: float, speed: float, tuning: tuple) -> tuple[Floats, Floats]:
    """One car's gaps (m) and speeds (m/s) behind a lead."""
    gaps, speeds = np.empty((2, len(lead_speeds)))
    acceleration = demand = 0.0
    for step, lead_speed in enumerate(lead_speeds):
        gaps[step], speeds[step] = gap, speed
        lead_acceleration = (lead_speed - lead_speeds[max(step - 1, 0)]) / DT
        demand = cruise.comfortable_demand(
            demand, gap, speed, lead_speed, tuning, cruise.SET_SPEED, DT
        )
        wanted = cruise.guarded(demand, gap, speed, lead_speed, lead_acceleration)
        acceleration = cruise.actuated(acceleration, wanted, DT)
        distance, speed = advance(speed, acceleration, DT)
        gap += (lead_speed + lead_speeds[min(step + 1, len(gaps) - 1)]) / 2 * DT - distance
    return gaps, speeds


def wave_size(speeds: Floats) -> float:
    """The SD (m/s) of a speed less its centred 30 s mean."""
    return float((speeds - pd.Series(speeds).rolling(301, center=True).mean()).std())


def errors(values: Floats, platoons: list[list[dict[str, Floats]]]) -> Floats:
    found = []
    for cars in platoons:
        speeds = cars[0]["lead_speed"]
        wave_weight = WAVE_WEIGHT * np.sqrt(len(speeds))
        for car in cars:
            gaps, speeds = follow(speeds, car["gap"][0], car["speed"][0], tuple(values))
            found += [speeds - car["speed"], GAP_WEIGHT * (gaps - car["gap"])]
            found.append([wave_weight * (wave_size(speeds) - wave_size(car["speed"]))])
    return np.concatenate(found)


def fit(folder: Path) -> cruise.Tuning:
    table = pd.read_csv(folder / "platoons" / "acc-train.csv")
    platoons = [
        [{name: car[name].to_numpy(copy=True) for name in car} for _, car in run.groupby("car")]
        for _, run in table.groupby("episode")
    ]
    bounds = [0.005, 0.05, 0.1, 3, 0.8], [0.5, 1.5, 3, 7, 3]
    best = least_squares(errors, [0.05, 0.4, 1, 6, 1.2], bounds=bounds, args=(platoons,))
    return cruise.Tuning(*best.x.round(3).tolist())


if __name__ == "__main__":
    print(fit(Path(sys.argv[1])))
