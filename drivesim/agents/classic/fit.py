"""Calibrating the Intelligent Driver Model in closed loop, within physical bounds."""

import numpy as np
from scipy.optimize import differential_evolution

from drivesim.agents.classic import idm
from drivesim.agents.following.fit.windows import Following, seen_ranges, split_windows
from drivesim.agents.following.timing import DT
from drivesim.core import longitudinal
from drivesim.core.compiled import Array, kernel
from drivesim.fitting.job import Fitted, Job
from drivesim.progress import progress_bar
from drivesim.recordings.dataset import Dataset

BOUNDS = idm.Idm(
    desired_speed=(36.0, 45.0),
    time_headway=(0.6, 3.0),
    standstill_gap=(1.0, 6.0),
    acceleration=(0.5, 3.0),
    deceleration=(1.0, 4.0),
)


@kernel
def _position_errors(
    values: Array, gaps: Array, speeds: Array, leads: Array, travel: Array
) -> Array:
    """Each window's mean distance from the person."""
    driver = idm.Idm(values[0], values[1], values[2], values[3], values[4])
    gap, speed, errors = (
        gaps[0].astype(np.float64),
        speeds[0].astype(np.float64),
        np.zeros(gaps.shape[1]),
    )
    for step, window in np.ndindex(travel.shape):
        opening = leads[step, window] - speed[window]
        demand = idm.acceleration(driver, gap[window], opening, speed[window])
        gap[window], speed[window], _ = longitudinal.follow(
            gap[window], speed[window], demand, travel[step, window], DT
        )
        errors[window] += abs(gap[window] - gaps[step + 1, window])
    return errors / len(travel)


def _loss(values: Array, windows: Following, travel: Array) -> float:
    """The logarithm keeps the few drivers that no one set of values suits from deciding the fit."""
    return float(np.log1p(_position_errors(values, *windows, travel) / 2).mean())


def fit(job: Job, data: Dataset) -> Fitted:
    training, validation = split_windows(data, job.rng)
    windows = Following(*map(np.ascontiguousarray, training.at_most(3000)))
    generations = job.scaled(40)
    with progress_bar("calibrating", generations, job.progress) as advance:
        best = differential_evolution(
            _loss,
            BOUNDS,
            args=(windows, windows.lead_travel),
            maxiter=generations,
            popsize=8,
            tol=1e-4,
            rng=job.rng,
            callback=lambda intermediate_result: advance(1),
        ).x
    report = {"validation_loss": _loss(best, validation, validation.lead_travel)}
    return Fitted(
        "idm", dict(zip(idm.Idm._fields, best, strict=True)), seen_ranges(training), report
    )
