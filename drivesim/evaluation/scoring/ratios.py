"""Ratios of paired estimates, with intervals from the intervals of their two parts."""

import math

import numpy as np

from drivesim.core.types import Array, Flags
from drivesim.evaluation.scoring.statistics import Estimate, exact_interval


def _lowest_ratio(top: Estimate, bottom: Estimate, correlation: float) -> float:
    """The ratio r at which the interval of top − r·bottom ends at 0 (Donner and Zou 2012)."""
    shared = correlation * (top.value - top.low) * (bottom.high - bottom.value)
    middle = top.value * bottom.value - shared
    above = top.low * (2 * top.value - top.low)
    below = bottom.high * (2 * bottom.value - bottom.high)
    if not (above > 0 and math.isfinite(below)):  # An unknown interval rules out no ratio.
        return 0.0
    return above / (middle + math.sqrt(max(middle**2 - above * below, 0)))


def _correlation(first: Array, second: Array) -> float:
    """The correlation of two paired samples, or 0 if one of them does not vary."""
    known = np.isfinite(first) & np.isfinite(second)
    first, second = first[known], second[known]
    if not known.any() or first.std() == 0 or second.std() == 0:
        return 0.0
    return float(np.corrcoef(first, second)[0, 1])


def ratio_of(top: Estimate, bottom: Estimate, tops: Array, bottoms: Array) -> Estimate:
    """One estimate over another. The paired samples `tops` and `bottoms` tell their correlation.

    What is infinite or undefined, such as a ratio over a risk of 0, is NaN.
    """
    correlation = _correlation(tops, bottoms)
    value = top.value / bottom.value if bottom.value else math.nan
    lowest_inverse = _lowest_ratio(bottom, top, correlation)
    highest = 1 / lowest_inverse if lowest_inverse else math.nan
    return Estimate(value, _lowest_ratio(top, bottom, correlation), highest)


def risk_ratio(first: Flags, second: Flags, trials: float) -> Estimate:
    """The share of true values in `first` over their share in `second`, on the same episodes."""
    top = exact_interval(first.mean(), trials)
    bottom = exact_interval(second.mean(), trials)
    # Two added episodes on which the agents disagree keep a few that agree from seeming certain.
    return ratio_of(top, bottom, np.append(first, [1, 0]), np.append(second, [0, 1]))
