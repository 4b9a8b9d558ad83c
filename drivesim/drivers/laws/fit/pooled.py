"""One set of values for all the drivers in a recording, with intervals."""

from typing import Any

import numpy as np
from scipy.stats import qmc

from drivesim.core.compiled import Array
from drivesim.core.progress import progress_bar
from drivesim.data.models import OWN
from drivesim.data.recordings.dataset import Dataset
from drivesim.drivers.laws.fit import each, uncertainty
from drivesim.drivers.laws.fit.replays import Replays
from drivesim.fitting.job import Fitted, Job, on_bounds

_MOST_WINDOWS = 3000


def _spaced(windows: Array, most: int) -> Array:
    return windows[np.unique(np.linspace(0, len(windows) - 1, most).astype(int))]


def search(replays: Replays, windows: Array, job: Job) -> Array:
    """Scatter points over the bounds, refine the best few on some windows, and the best on all."""
    count = len(replays.bounds)
    points = np.vstack(
        [replays.start, qmc.Halton(count, rng=job.rng).random(job.scaled(24 * count))]
    )
    few, some = _spaced(windows, 32), _spaced(windows, 128)
    with progress_bar("calibrating", 5, job.progress) as advance:
        losses = replays.losses(points.repeat(len(few), axis=0), np.tile(few, len(points)))
        advance(1)
        found = []
        for start in points[losses.reshape(len(points), -1).sum(axis=1).argsort()[:3]]:
            found.append(replays.refined(start, some, job.scaled(10)))
            advance(1)
        best = min(found, key=lambda places: replays.losses(places, some).sum())
        return replays.refined(best, windows, job.scaled(25))


def fit(job: Job, data: Dataset) -> Fitted:
    """Find the values within the bounds under which the law drives most like the people."""
    law = job.options["law"]
    replays = Replays(law, job, data)
    windows = _spaced(np.arange(len(replays.people)), _MOST_WINDOWS)
    places = search(replays, windows, job)
    values = replays.values(places[None])
    parameters: dict[str, Any] = {name: x[0] for name, x in values.items()} | replays.held
    report = uncertainty.report(replays, places, windows, job.rng)
    bounded = on_bounds(parameters, replays.bounds)
    if job.per_driver:
        parameters["by_driver"], findings = each.fit(replays, places, data, job)
        report |= findings
    kind = law.name if law.is_built_in else OWN
    return Fitted(kind, parameters, replays.ranges(), report | {"bounds": replays.bounds}, bounded)
