"""One set of parameter values for all the drivers in a recording, with intervals.

The search runs over `places`, which go from 0 at a parameter's lower bound to 1 at its upper bound.
"""

from typing import Any

import numpy as np
from scipy.stats import qmc

from drivesim.core.progress import progress_bar
from drivesim.core.types import Floats, Ints
from drivesim.data.models import OWN
from drivesim.data.recordings.dataset import Dataset
from drivesim.drivers.laws.fit import each, uncertainty
from drivesim.drivers.laws.fit.replays import Replays
from drivesim.fitting.job import Fitted, Job, on_bounds

_POINTS_PER_PARAMETER = 24
_CANDIDATES = 3  # The best scattered points are refined, in case the loss has several valleys.

# Each stage of the search drives more windows than the stage before it.
_SCATTERING_WINDOWS, _REFINING_WINDOWS, _MOST_WINDOWS = 32, 128, 3000


def _evenly_spaced(windows: Ints, most: int) -> Ints:
    """At most so many of the windows, spread over the whole recording."""
    return windows[np.unique(np.linspace(0, len(windows) - 1, most).astype(int))]


def _candidates(replays: Replays, windows: Ints, job: Job) -> Floats:
    """The best places `[candidates, parameters]` among the defaults and some scattered points."""
    count = len(replays.bounds)
    scattered = qmc.Halton(count, rng=job.rng).random(job.scaled(_POINTS_PER_PARAMETER * count))
    points = np.vstack([replays.start, scattered])
    losses = replays.losses(points.repeat(len(windows), axis=0), np.tile(windows, len(points)))
    loss_by_point = losses.reshape(len(points), -1).sum(axis=1)
    return points[loss_by_point.argsort()[:_CANDIDATES]]


def search(replays: Replays, windows: Ints, job: Job) -> Floats:
    """The places `[parameters]` with the least loss over these windows."""
    some_windows = _evenly_spaced(windows, _REFINING_WINDOWS)
    with progress_bar("calibrating", _CANDIDATES + 2, job.progress) as advance:
        candidates = _candidates(replays, _evenly_spaced(windows, _SCATTERING_WINDOWS), job)
        advance(1)
        refined = []
        for start in candidates:
            refined.append(replays.refined(start, some_windows, job.scaled(10)))
            advance(1)
        best = min(refined, key=lambda places: replays.losses(places, some_windows).sum())
        return replays.refined(best, windows, job.scaled(25))


def fit(job: Job, data: Dataset) -> Fitted:
    """Find the values within the bounds under which the law drives most like the people."""
    law = job.options["law"]
    replays = Replays(law, job, data)
    windows = _evenly_spaced(np.arange(len(replays.people)), _MOST_WINDOWS)
    places = search(replays, windows, job)
    fitted = {name: values[0] for name, values in replays.values(places[None]).items()}
    parameters: dict[str, Any] = fitted | replays.held
    report = uncertainty.report(replays, places, windows, job.rng)
    bounded = on_bounds(parameters, replays.bounds)
    if job.per_driver:
        parameters["by_driver"], findings = each.fit(replays, places, data, job)
        report |= findings
    kind = law.name if law.is_built_in else OWN
    return Fitted(kind, parameters, replays.ranges(), report | {"bounds": replays.bounds}, bounded)
