"""How precisely a recording determines each parameter of a law.

Parameters are `places`, from 0 at the lower bound to 1 at the upper bound. The fit's `residuals`
are `[windows, n]`, and their derivatives, the `slopes`, are `[windows, n, parameters]`.
"""

from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from drivesim.core.types import Floats, Ints
from drivesim.drivers.laws.fit.replays import Replays

_NUDGE = 0.004  # the step of a finite difference, as a share of a parameter's range
_RESAMPLINGS = 2000
_LEAST_DRIVERS = 4  # With fewer drivers, windows are resampled instead.
_LEAST_LOSS = 1e-4  # No recording is more exact than a hundredth of a usual error.
_VAGUE = 0.5  # An interval that spans more of a parameter's range says nothing.
_FLAT_PRIOR = 12.0  # the precision of a place that may be anywhere from 0 to 1


def _gradient(residuals: Floats, slopes: Floats) -> Floats:
    """Half the gradient `[parameters]` of the loss, which is the sum of the squared residuals."""
    return np.einsum("wn,wnp->p", residuals, slopes)


def _curvature(
    replays: Replays, places: Floats, windows: Ints, residuals: Floats, slopes: Floats
) -> Floats:
    """Half the loss's Hessian `[parameters, parameters]`, by differences of its gradient."""
    gradient = _gradient(residuals, slopes)
    rows = []
    for nudge in np.diag(np.where(places > 0.5, -_NUDGE, _NUDGE)):
        nudged_gradient = _gradient(*replays.slopes(places + nudge, windows))
        rows.append((nudged_gradient - gradient) / nudge.sum())
    hessian = np.array(rows)
    values, vectors = np.linalg.eigh((hessian + hessian.T) / 2)
    # Where the differences find no curvature, a share of the Gauss-Newton estimate stands in.
    gauss_newton = (np.einsum("wnp,pk->wnk", slopes, vectors) ** 2).sum(axis=(0, 1))
    return vectors * np.maximum(values, 0.2 * gauss_newton + 1e-9) @ vectors.T


def _resampled_moves(
    groups: Ints, residuals: Floats, slopes: Floats, curvature: Floats, rng: np.random.Generator
) -> Floats:
    """How far the places move `[resamplings, parameters]` when the groups are resampled.

    `groups` numbers the group of each window. Each refit is one Newton step.
    """
    count = int(groups.max()) + 1
    gradient_by_group = np.zeros((count, len(curvature)))
    np.add.at(gradient_by_group, groups, np.einsum("wn,wnp->wp", residuals, slopes))
    extra_copies = rng.multinomial(count, np.full(count, 1 / count), _RESAMPLINGS) - 1
    # Resampling few groups understates the spread, so it is widened to that of Student's t.
    widening = stdtrit(count - 1, 0.025) / ndtri(0.025) * np.sqrt(count / (count - 1))
    return -np.linalg.solve(curvature, (extra_copies @ gradient_by_group).T).T * widening


def _posterior_sds(residuals: Floats, slopes: Floats) -> Floats:
    """The SD of each place `[parameters]`, which is large where the loss is flat."""
    mean_loss = max(float((residuals**2).sum()) / len(residuals), _LEAST_LOSS)
    information = np.einsum("wnp,wnq->pq", slopes, slopes) / mean_loss
    return np.sqrt(np.diag(np.linalg.inv(information + _FLAT_PRIOR * np.eye(len(information)))))


def report(
    replays: Replays, places: Floats, windows: Ints, rng: np.random.Generator
) -> dict[str, Any]:
    """Each parameter's value and 95% interval, from resampling the drivers.

    Resampling cannot reveal that two parameters do the same job, because no sample then prefers
    one of them. So a parameter also counts as not identified where the loss is flat.
    """
    residuals, slopes = replays.slopes(places, windows)
    drivers, driver_of_window = np.unique(replays.people[windows], return_inverse=True)
    if len(drivers) >= _LEAST_DRIVERS:
        groups, resampled = driver_of_window, f"{len(drivers)} {replays.unit}"
    else:
        groups, resampled = np.arange(len(windows)), f"{len(windows)} windows"
    curvature = _curvature(replays, places, windows, residuals, slopes)
    moves = _resampled_moves(groups, residuals, slopes, curvature, rng)

    lowest, highest = np.quantile(places + moves, [0.025, 0.975], axis=0).clip(0, 1)
    is_flat = _posterior_sds(residuals, slopes) > _VAGUE / 4  # An interval is about 4 SDs wide.
    is_vague = (highest - lowest > _VAGUE) | is_flat
    lowest[is_vague] = 0
    highest[is_vague] = 1
    errors = moves.std(axis=0) * (replays.high - replays.low)

    estimates = {}
    values = replays.values(np.vstack([places, lowest, highest]))
    for index, (name, (value, low, high)) in enumerate(values.items()):
        estimates[name] = {
            "value": value,
            "standard_error": errors[index],
            "low": low,
            "high": high,
            "identified": not is_vague[index],
        }
    return {
        "estimates": estimates,
        "unidentified": [name for name, row in estimates.items() if not row["identified"]],
        "resampled": resampled,
    }
