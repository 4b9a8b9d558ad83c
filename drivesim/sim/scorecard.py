"""What people are known to do in a scenario, as effects that any driver can be held to."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from drivesim.core.compiled import Array
from drivesim.core.gaze import ROAD

Found = Mapping[str, Mapping[str, Array]]
"""The measures of each episode, by condition and then by name."""


class Effect(NamedTuple):
    """One row of a scorecard."""

    key: str
    label: str  # with its unit
    value: Callable[[Found], float]
    low: float  # the range that counts as human
    high: float
    people: str  # what is known of them
    source: str  # where that is from; empty if the size is assumed
    within_chance: bool = False  # whether it is met as long as its interval reaches the range
    of_population: bool | None = None  # whether it is only for populations, or only for one driver


class Scorecard:
    """A scenario's effects, and the drives that show them."""

    episodes: ClassVar[int]  # per condition, unless it has its own `episodes`
    conditions: ClassVar[Mapping[str, Mapping[str, Any]]]  # settings, by name
    effects: ClassVar[Sequence[Effect]]

    def observe(self, steps: Array, lengths: Array, settings: Any) -> dict[str, Array]:
        """Measures per episode beyond those of `evaluate`, from records `[step, episode]`."""
        return {}


def mean(condition: str, measure: str, factor: float = 1.0) -> Callable[[Found], float]:
    """A measure's mean in one condition."""
    return lambda found: factor * float(np.mean(found[condition][measure]))


def median(condition: str, measure: str) -> Callable[[Found], float]:
    """A measure's median over the episodes that have it."""

    def value(found: Found) -> float:
        known = (values := found[condition][measure])[~np.isnan(values)]
        return float(np.median(known)) if len(known) else math.nan

    return value


def ratio(
    top: Callable[[Found], float], bottom: Callable[[Found], float]
) -> Callable[[Found], float]:
    """One value over another."""
    return lambda found: top(found) / (bottom(found) or math.nan)


def least_rise(*values: Callable[[Found], float]) -> Callable[[Found], float]:
    """The smallest step from each value to the next. It is negative if they are out of order."""
    return lambda found: float(np.diff([value(found) for value in values]).min())


def look_counts(gaze: Array, lengths: Array, bins: int) -> tuple[Array, Array]:
    """Whole looks at the road between glances, and whole glances, `[episode, length in steps]`."""
    away = (gaze != ROAD).T
    episodes, steps = np.nonzero(
        (away[:, 1:] != away[:, :-1]) & (np.arange(len(gaze) - 1) < lengths[:, None])
    )
    whole = episodes[1:] == episodes[:-1]
    counts = np.zeros((2, len(away), bins), np.int32)
    places = (
        away[episodes, steps + 1][:-1].astype(int),
        episodes[:-1],
        np.diff(steps).clip(max=bins - 1),
    )
    np.add.at(counts, tuple(place[whole] for place in places), 1)
    return counts[0], counts[1]


def median_length(condition: str, counts: str, rate: int) -> Callable[[Found], float]:
    """The median in seconds of such counts, interpolated within a step."""

    def value(found: Found) -> float:
        so_far = found[condition][counts].sum(axis=0).cumsum()
        if not so_far[-1]:
            return math.nan
        return float(np.interp(so_far[-1] / 2, so_far, np.arange(len(so_far)) + 0.5)) / rate

    return value
