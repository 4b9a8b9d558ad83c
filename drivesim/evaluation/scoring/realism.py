"""How far a driver's distributions of headway, jerk and so on lie from the people's."""

from collections.abc import Mapping

import numpy as np

from drivesim.core.compiled import Array, kernel
from drivesim.evaluation.scoring.statistics import Grouping
from drivesim.sim.measures import Measures, Spread
from drivesim.sim.metric import Metric

BINS = 400


def metrics_of(spreads: Mapping[str, Spread]) -> dict[str, Metric]:
    """A metric for the distance in each of these."""
    return {
        f"{name}_distance": Metric(f"Distance from people: {x.label.lower()}", x.unit, "derived")
        for name, x in spreads.items()
    }


@kernel
def _count(places: Array, lengths: Array, groups: Array, counts: Array) -> None:
    for step, row in np.ndindex(places.shape):
        if step <= lengths[row] and not np.isnan(places[step, row]):
            counts[groups[row], int(min(max(places[step, row], 0.0), BINS - 1.0))] += 1


def histograms(
    measures: Measures, steps: Array, lengths: Array, groups: Array, group_count: int
) -> dict[str, Array]:
    """Counts `[groups, bins]` of each step's values. Those beyond the span share the end bins."""
    found = {}
    with np.errstate(all="ignore"):  # the steps after a drive's end mean nothing
        for name, values in measures.samples(steps).items():
            low, high = measures.distributions[name].span
            found[name] = np.zeros((group_count, BINS), np.int64)
            lost = len(steps) - len(values)  # to differences
            _count((values - low) / (high - low) * BINS, lengths - lost, groups, found[name])
    return found


def distance(own: Array, people: Array, spread: Spread, grouping: Grouping) -> Array:
    """Replicates of the Wasserstein distance: how far, on average, values must move to match."""
    so_far = [(grouping.weights @ counts).cumsum(axis=1) for counts in (own, people)]
    mine, theirs = (sums / np.where(sums[:, -1:] > 0, sums[:, -1:], np.nan) for sums in so_far)
    return np.abs(mine - theirs).mean(axis=1) * (spread.span[1] - spread.span[0])
