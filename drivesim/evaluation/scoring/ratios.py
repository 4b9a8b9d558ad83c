"""Ratios of paired estimates, with intervals from the intervals of their two parts."""

import math

import numpy as np

from drivesim.core.types import Array, Flags, Floats
from drivesim.evaluation.scoring.statistics import Estimate, Grouping


def _lowest_ratio(top: Estimate, bottom: Estimate, correlation: float) -> float:
    """The ratio r at which the interval of top − r·bottom ends at 0 (Donner and Zou 2012)."""
    shared = correlation * (top.value - top.low) * (bottom.high - bottom.value)
    middle = top.value * bottom.value - shared
    above = top.low * (2 * top.value - top.low)
    below = bottom.high * (2 * bottom.value - bottom.high)
    if not (above > 0 and math.isfinite(below)):  # An unknown interval rules out no ratio.
        return 0.0
    return above / (middle + math.sqrt(max(middle**2 - above * below, 0)))


def _correlation(first: Array, second: Array, weights: Floats | None) -> float:
    """The correlation of two paired samples, or 0 if one of them does not vary."""
    known = np.isfinite(first) & np.isfinite(second)
    if known.sum() < 2:
        return 0.0
    shares = None if weights is None else weights[known]
    (own, shared), (_, other) = np.cov(first[known], second[known], aweights=shares, bias=True)
    return float(shared / math.sqrt(own * other)) if own * other > 0 else 0.0


def ratio_of(
    top: Estimate, bottom: Estimate, tops: Array, bottoms: Array, weights: Floats | None = None
) -> Estimate:
    """One estimate over another. The paired samples `tops` and `bottoms` tell their correlation.

    What is infinite or undefined, such as a ratio over a risk of 0, is NaN.
    """
    correlation = _correlation(tops, bottoms, weights)
    value = top.value / bottom.value if bottom.value else math.nan
    lowest_inverse = _lowest_ratio(bottom, top, correlation)
    highest = 1 / lowest_inverse if lowest_inverse else math.nan
    return Estimate(value, _lowest_ratio(top, bottom, correlation), highest)


def risk_ratio(first: Flags, second: Flags, grouping: Grouping) -> Estimate:
    """The share of true values in `first` over their share in `second`, on the same episodes."""
    # Two added episodes on which the agents disagree keep a few that agree from seeming certain.
    tops, bottoms = np.append(first, [1, 0]), np.append(second, [0, 1])
    weights = np.append(grouping.weights, [grouping.weights.mean()] * 2)
    return ratio_of(grouping.share(first), grouping.share(second), tops, bottoms, weights)
