"""How well a recording tells each parameter of a law."""

from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from drivesim.core.compiled import Array
from drivesim.drivers.laws.fit.replays import Replays

_NUDGE = 0.004  # of a range
_RESAMPLINGS = 2000
_LEAST_DRIVERS = 4  # with fewer, windows are resampled instead
_LEAST_LOSS = 1e-4  # no recording is more exact than a hundredth of a usual error
_VAGUE = 0.5  # of its range; a wider interval says nothing
_FLAT_PRIOR = 12.0  # the precision of a place that may be anywhere from 0 to 1


def _curvature(replays: Replays, places: Array, windows: Array, here: Array, own: Array) -> Array:
    """Half the loss's Hessian, by differences of its gradient."""
    gradient, rows = np.einsum("wn,wnp->p", here, own), []
    for nudge in np.diag(np.where(places > 0.5, -_NUDGE, _NUDGE)):
        there = np.einsum("wn,wnp->p", *replays.slopes(places + nudge, windows))
        rows.append((there - gradient) / nudge.sum())
    values, vectors = np.linalg.eigh((np.array(rows) + np.array(rows).T) / 2)
    # Where differences find no curvature, part of Gauss and Newton's stands in.
    least = 0.2 * (np.einsum("wnp,pk->wnk", own, vectors) ** 2).sum(axis=(0, 1)) + 1e-9
    return vectors * np.maximum(values, least) @ vectors.T


def report(
    replays: Replays, places: Array, windows: Array, rng: np.random.Generator
) -> dict[str, Any]:
    """95% intervals from resampling the drivers, each refit being one Newton step.

    Resampling cannot see that two parameters do the same job, since the data then says nothing
    either way. The curvature shows that.
    """
    here, slopes = replays.slopes(places, windows)
    people = np.unique(replays.people[windows], return_inverse=True)[1]
    by_driver = people.max() + 1 >= _LEAST_DRIVERS
    units = people if by_driver else np.arange(len(windows))
    count, curvature = units.max() + 1, _curvature(replays, places, windows, here, slopes)
    pulls = np.zeros((count, len(places)))
    np.add.at(pulls, units, np.einsum("wn,wnp->wp", here, slopes))
    weights = rng.multinomial(count, np.full(count, 1 / count), _RESAMPLINGS) - 1
    widening = stdtrit(count - 1, 0.025) / ndtri(0.025) * np.sqrt(count / (count - 1))
    moves = -np.linalg.solve(curvature, (weights @ pulls).T).T * widening

    scatter = max((here**2).sum() / len(windows), _LEAST_LOSS)
    information = np.einsum("wnp,wnq->pq", slopes, slopes) / scatter
    spread = np.sqrt(np.diag(np.linalg.inv(information + _FLAT_PRIOR * np.eye(len(places)))))
    ends = np.quantile(places + moves, [0.025, 0.975], axis=0).clip(0, 1)
    vague = (ends[1] - ends[0] > _VAGUE) | (spread > _VAGUE / 4)
    ends[:, vague] = [[0], [1]]
    errors = moves.std(axis=0) * (replays.high - replays.low)
    table = replays.values(np.vstack([places, ends]))
    estimates = {
        name: {
            "value": value,
            "standard_error": error,
            "low": low,
            "high": high,
            "identified": known,
        }
        for (name, (value, low, high)), error, known in zip(
            table.items(), errors, ~vague, strict=True
        )
    }
    return {
        "estimates": estimates,
        "unidentified": [name for name, row in estimates.items() if not row["identified"]],
        "resampled": f"{count} {replays.unit if by_driver else 'windows'}",
    }
