"""Values for each driver, shrunk towards the pooled ones so that a minute of driving is enough."""

from typing import Any

import numpy as np

from drivesim.core.errors import DrivesimError
from drivesim.core.progress import progress_bar
from drivesim.core.types import Floats, Ints
from drivesim.data.recordings.dataset import Dataset
from drivesim.drivers.laws.fit.replays import Replays
from drivesim.evaluation.scoring import statistics
from drivesim.fitting.job import Job

# The loss of a driver who is a whole range away from the pooled values, strongest first.
_PULLS = (30.0, 6.0, 1.0, 0.2, 0.02)
_MOST_WINDOWS = 40  # of one driver
_HELD_SHARE = 0.25
_ROUNDS = 6


def _fit_all(replays: Replays, pooled: Floats, windows: Ints, pull: float, start: Floats) -> Floats:
    """Places `[drivers, parameters]`, by Levenberg and Marquardt's method.

    SciPy would solve the drivers one by one. Here all of them share each drive, and each has its
    own damping.
    """
    people = replays.people[windows]
    places = start.copy()
    identity = np.eye(len(pooled))
    damping = np.ones(len(places))

    def by_driver(values: Floats) -> Floats:
        sums = np.zeros((len(places), *values.shape[1:]))
        np.add.at(sums, people, values)
        return sums

    def loss(tried: Floats) -> Floats:
        own = by_driver(replays.losses(tried[people], windows))
        return own + pull * ((tried - pooled) ** 2).sum(axis=1)

    least = loss(places)
    for _ in range(_ROUNDS):
        here, slopes = replays.slopes(places[people], windows)
        gradient = by_driver(np.einsum("wn,wnp->wp", here, slopes)) + pull * (places - pooled)
        stuck = ((places == 0) & (gradient > 0)) | ((places == 1) & (gradient < 0))
        stiffness = (pull + damping[:, None] + 1e9 * stuck)[..., None] * identity
        step = np.linalg.solve(by_driver(slopes.mT @ slopes) + stiffness, gradient[..., None])
        tried = (places - step[..., 0]).clip(0, 1)
        better = (found := loss(tried)) < least
        places[better], least[better] = tried[better], found[better]
        damping *= np.where(better, 0.25, 10)
    return places


def _split(people: Ints, windows: Ints) -> tuple[Ints, Ints]:
    """Each driver's windows but the last few, and those. A driver's only window is not held."""
    held = np.zeros(len(windows), bool)
    for person in np.unique(people[windows]):
        own = np.flatnonzero(people[windows] == person)
        held[own[len(own) - max(round(_HELD_SHARE * len(own)), len(own) > 1) :]] = True
    return windows[~held], windows[held]


def _best_pull(replays: Replays, pooled: Floats, windows: Ints, tick: Any) -> float:
    """Loosen the pull for as long as that predicts each driver's later windows better."""
    earlier, later = _split(replays.people, windows)
    if len(later) == 0:
        return _PULLS[2]
    places, best = np.tile(pooled, (replays.people.max() + 1, 1)), (np.inf, _PULLS[0])
    for pull in _PULLS:
        places = _fit_all(replays, pooled, earlier, pull, places)
        tick(1)
        loss = float(replays.losses(places[replays.people[later]], later).sum())
        if loss > best[0]:
            break
        best = loss, pull
    return best[1]


def _gain(replays: Replays, pooled: Floats, own: Floats, windows: Ints) -> dict[str, Any]:
    """The mean error on these windows with the pooled and with each driver's own values."""
    name, usual = next(iter(replays.agent.tracked.items()))
    people = replays.people[windows]
    grouping = statistics.Grouping.of(people, "drivers")
    errors = [
        usual * np.abs(replays.errors(x, windows)[:, 0]).mean(1) for x in (pooled, own[people])
    ]
    before, after = (statistics.mean(error, grouping) for error in errors)
    rows = {"pooled": before, "per_driver": after, "gain": before - after}
    found = {
        key: statistics.interval(x, grouping.units, (-np.inf, np.inf))._asdict()
        for key, x in rows.items()
    }
    return {"column": name, "windows": len(windows), "drivers": grouping.units} | found


def fit(
    replays: Replays, pooled: Floats, data: Dataset, job: Job
) -> tuple[dict[str, Floats], dict[str, Any]]:
    """The parameters by driver, and what to report of them.

    Each driver's last quarter is held out from every choice, to measure what the fit gains. The
    values that are saved then learn from it too.
    """
    people, present = replays.people, np.unique(replays.people)
    if len(present) < 2:
        raise DrivesimError(f"{data.source} has only one driver; name them in a driver column")
    windows = np.concatenate([np.flatnonzero(people == n)[:_MOST_WINDOWS] for n in present])
    training, held = _split(people, windows)
    findings: dict[str, Any] = {}
    with progress_bar("fitting each driver", None, job.progress) as tick:
        blind = replays.refined(pooled, training, 10)
        pull = _best_pull(replays, blind, training, tick)
        places = _fit_all(replays, blind, training, pull, np.tile(blind, (people.max() + 1, 1)))
        if len(np.unique(people[held])) > 1:
            findings["held_out"] = _gain(replays, blind, places, held)
        places = _fit_all(replays, pooled, windows, pull, places)[present]
    names = dict(zip(data.people.tolist(), data.drivers or data.names, strict=True))
    findings["drivers"] = {
        "driver": [names[person] for person in present],
        "seconds": np.bincount(people[windows])[present] * replays.seconds,
    }
    findings |= {"shrinkage": pull, "too_short": [x for n, x in names.items() if n not in present]}
    return replays.values(places), findings
