"""How far a driver's distributions of headway, jerk and so on lie from the recorded people's."""

from collections.abc import Mapping

import numpy as np

from drivesim.core.compiled import kernel
from drivesim.core.types import Floats, Ints, Records
from drivesim.evaluation.scoring.statistics import Grouping, Groups
from drivesim.sim.measures import Measures, Spread
from drivesim.sim.metric import Group, Metric, Rank

BINS = 400


def metrics_of(spreads: Mapping[str, Spread]) -> dict[str, Metric]:
    """A metric for the distance from the people in each of these distributions."""
    return {
        f"{name}_distance": Metric(
            f"{spread.label}, distance from the people's distribution",
            spread.unit,
            "derived",
            meaning=f"How far, on average, the agent's values of {spread.label.lower()} would have "
            "to move to match the recorded people's (the Wasserstein distance). 0 is a match.",
            group=Group.REALISM,
            rank=Rank.DETAIL,
            noun=f"the distance from the people in {spread.label.lower()}",
        )
        for name, spread in spreads.items()
    }


@kernel
def _count(bins: Floats, lengths: Ints, groups: Ints, weights: Floats, counts: Floats) -> None:
    """Count each value of `bins[step, row]`, which is a fractional bin, for its row's group."""
    for step, row in np.ndindex(bins.shape):
        place = float(bins[step, row])
        if step <= lengths[row] and not np.isnan(place):
            counts[int(groups[row]), int(min(max(place, 0.0), BINS - 1.0))] += weights[row]


def histograms(
    measures: Measures, steps: Records, lengths: Ints, groups: Groups
) -> dict[str, Floats]:
    """Weighted counts `[groups, bins]` of the steps' values. The end bins take all beyond them."""
    found: dict[str, Floats] = {}
    with np.errstate(all="ignore"):  # The steps after a drive's end hold arbitrary numbers.
        for name, values in measures.samples(steps).items():
            low, high = measures.distributions[name].span
            found[name] = np.zeros((groups.size, BINS))
            lost_to_differencing = len(steps) - len(values)
            bins = (values - low) / (high - low) * BINS
            _count(
                bins, lengths - lost_to_differencing, groups.numbers, groups.weights, found[name]
            )
    return found


def _cumulative_shares(counts: Floats, grouping: Grouping) -> Floats:
    """`[replicates, bins]`: the share of the values up to each bin's end."""
    sums = (grouping.resamplings @ counts).cumsum(axis=1)
    totals = sums[:, -1:]
    return sums / np.where(totals > 0, totals, np.nan)


def distance(own: Floats, people: Floats, spread: Spread, grouping: Grouping) -> Floats:
    """Replicates of the Wasserstein distance: how far, on average, values must move to match."""
    apart = np.abs(_cumulative_shares(own, grouping) - _cumulative_shares(people, grouping))
    return apart.mean(axis=1) * spread.width
