"""Ratios of paired estimates, with intervals from the intervals of their parts."""

import math

import numpy as np

from drivesim.core.compiled import Array
from drivesim.evaluation.scoring.statistics import Estimate, exact_interval


def _lowest_ratio(top: Estimate, bottom: Estimate, correlation: float) -> float:
    """The root in r at which the interval of top − r·bottom ends at 0 (Donner and Zou 2012)."""
    shared = correlation * (top.value - top.low) * (bottom.high - bottom.value)
    middle = top.value * bottom.value - shared
    above = top.low * (2 * top.value - top.low)
    below = bottom.high * (2 * bottom.value - bottom.high)
    return above / (middle + math.sqrt(max(middle**2 - above * below, 0))) if above > 0 else 0.0


def ratio_of(top: Estimate, bottom: Estimate, first: Array, second: Array) -> Estimate:
    """One over the other. `first` and `second` are paired samples, which tell their correlation.

    What is infinite or undefined, as over a risk of 0, is NaN.
    """
    known = np.isfinite(first) & np.isfinite(second)
    varied = known.any() and first[known].std() > 0 and second[known].std() > 0
    correlation = float(np.corrcoef(first[known], second[known])[0, 1]) if varied else 0.0
    value = top.value / bottom.value if bottom.value else math.nan
    highest = 1 / (_lowest_ratio(bottom, top, correlation) or math.nan)
    return Estimate(value, _lowest_ratio(top, bottom, correlation), highest)


def risk_ratio(first: Array, second: Array, trials: float) -> Estimate:
    """The share of true values in `first` over that in `second`, on the same episodes."""
    top, bottom = (exact_interval(hit.mean(), trials) for hit in (first, second))
    # One episode of each discordant kind keeps a few that agree from passing for certainty.
    return ratio_of(top, bottom, np.append(first, [1, 0]), np.append(second, [0, 1]))
