"""Calibrating a classic law in closed loop, within physical bounds."""

import numpy as np
from scipy.optimize import differential_evolution

from drivesim.agents.classic import LAWS, laws
from drivesim.agents.following.fit.windows import Following, seen_ranges, split_windows
from drivesim.agents.following.timing import DT
from drivesim.core import longitudinal
from drivesim.core.compiled import Array, kernel
from drivesim.fitting.job import Fitted, Job, on_bounds
from drivesim.progress import progress_bar
from drivesim.recordings.dataset import Dataset


@kernel
def _position_errors(
    law: int, values: Array, gaps: Array, speeds: Array, leads: Array, travel: Array
) -> Array:
    """Each window's mean distance from the person."""
    gap, speed = gaps[0].astype(np.float64), speeds[0].astype(np.float64)
    errors = np.zeros(len(gap))
    for step, window in np.ndindex(travel.shape):
        opening = leads[step, window] - speed[window]
        demand = laws.acceleration(law, values, gap[window], opening, speed[window])
        gap[window], speed[window], _ = longitudinal.follow(
            gap[window], speed[window], demand, travel[step, window], DT
        )
        errors[window] += abs(gap[window] - gaps[step + 1, window])
    return errors / len(travel)


def _loss(values: Array, law: int, windows: Following, travel: Array) -> float:
    """The logarithm keeps the few drivers that no one set of values suits from deciding the fit."""
    errors = _position_errors(law, values, windows.gap, windows.speed, windows.lead_speed, travel)
    return float(np.log1p(errors / 2).mean())


def fit(job: Job, data: Dataset) -> Fitted:
    """Search the bounds by differential evolution for the least error of position."""
    agent, (training, validation) = LAWS[job.model][0], split_windows(data, job.rng)
    windows = Following(*map(np.ascontiguousarray, training.at_most(3000)))
    bounds, generations = agent.options_type.bounds(), job.scaled(40)
    with progress_bar("calibrating", generations, job.progress) as advance:
        best = differential_evolution(
            _loss,
            list(bounds.values()),
            args=(agent.law, windows, windows.lead_travel),
            maxiter=generations,
            popsize=8,
            tol=1e-4,
            rng=job.rng,
            callback=lambda intermediate_result: advance(1),
        ).x
    report = {"validation_loss": _loss(best, agent.law, validation, validation.lead_travel)}
    values = dict(zip(bounds, best, strict=True))
    return Fitted(job.model, values, seen_ranges(training), report, on_bounds(values, bounds))
