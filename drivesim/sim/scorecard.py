"""What people are known to do in a scenario, as effects that any driver can be held to."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from drivesim.core.gaze import ROAD
from drivesim.core.types import Array, Ints, Records

type Found = Mapping[str, Mapping[str, Array]]
"""The measures of each episode, by condition and then by name."""

type Statistic = Callable[[Found], float]

NO_LIMIT = math.inf
PERCENTAGE, FREQUENCY = (0.0, 100.0), (0.0, NO_LIMIT)
"""The lowest and highest values that a percentage and a count per distance can have."""

_EVERYDAY_OFF_ROAD = 0.24  # The share of time in manual driving, after Morando et al. (2020).


class Effect(NamedTuple):
    """One row of a scorecard."""

    key: str
    label: str  # It ends with the unit.
    value: Statistic
    low: float  # The range that counts as human.
    high: float
    people: str  # What is known of people.
    source: str = ""  # Where that is from. It is empty if the size is assumed.
    within_chance: bool = False  # Whether it is met as long as its interval reaches the range.
    of_population: bool | None = None  # Whether it is only for populations, or only for one driver.
    possible: tuple[float, float] = (-NO_LIMIT, NO_LIMIT)  # Its interval is cut to this range.


class Scorecard:
    """A scenario's effects, and the drives that show them.

    Attributes:
        episodes: How many are driven in each condition.
        conditions: The settings of each, by name. A condition may also have its own `episodes`, and
            the reset options `start`.
        predictions: The effects that no shipped driver may ever be tuned to.
        effects: The effects that the shipped drivers were developed against.
    """

    episodes: ClassVar[int]
    conditions: ClassVar[Mapping[str, Mapping[str, Any]]]
    predictions: ClassVar[Sequence[Effect]] = ()
    effects: ClassVar[Sequence[Effect]]

    def observe(self, steps: Records, lengths: Ints, settings: Any) -> dict[str, Array]:
        """Measures per episode beyond those of `evaluate`, from records `[step, episode]`."""
        return {}


def mean(condition: str, measure: str, factor: float = 1.0) -> Statistic:
    """A measure's mean in one condition."""
    return lambda found: factor * float(np.mean(found[condition][measure]))


def median(condition: str, measure: str) -> Statistic:
    """A measure's median over the episodes that have it."""

    def value(found: Found) -> float:
        values = found[condition][measure]
        known = values[~np.isnan(values)]
        return float(np.median(known)) if len(known) else math.nan

    return value


def ratio(top: Statistic, bottom: Statistic, factor: float = 1.0) -> Statistic:
    """One value over another."""
    return lambda found: factor * top(found) / (bottom(found) or math.nan)


def least_rise(*values: Statistic) -> Statistic:
    """The smallest step from each value to the next. It is negative if they are out of order."""
    return lambda found: float(np.diff([value(found) for value in values]).min())


def in_everyday_driving(value: Callable[[str], Statistic], calm: str, busy: str) -> Statistic:
    """A mean over a condition without a task and one with a task.

    The two are mixed so that the eyes are off the road for as much of the time as people's are.
    """

    def mixed(found: Found) -> float:
        off_road = mean(busy, "off_road_share")(found)
        busy_share = min(_EVERYDAY_OFF_ROAD / off_road, 1.0) if off_road else 0.0
        return (1 - busy_share) * value(calm)(found) + busy_share * value(busy)(found)

    return mixed


def look_counts(gaze: Ints, lengths: Ints, bins: int) -> tuple[Ints, Ints]:
    """Whole looks at the road between glances, and whole glances, `[episode, length in steps]`."""
    away = (gaze != ROAD).T
    is_driven = np.arange(len(gaze) - 1) < lengths[:, None]
    episodes, switches = np.nonzero((away[:, 1:] != away[:, :-1]) & is_driven)
    is_whole = episodes[1:] == episodes[:-1]  # Another switch of the same episode ends it.
    is_glance = away[episodes, switches + 1][:-1].astype(int)
    durations = np.diff(switches).clip(max=bins - 1)
    counts = np.zeros((2, len(away), bins), np.int32)
    np.add.at(counts, (is_glance[is_whole], episodes[:-1][is_whole], durations[is_whole]), 1)
    return counts[0], counts[1]


def median_length(condition: str, counts: str, rate: int) -> Statistic:
    """The median in seconds of counts from `look_counts`, interpolated within a step."""

    def value(found: Found) -> float:
        so_far = found[condition][counts].sum(axis=0).cumsum()
        if not so_far[-1]:
            return math.nan
        return float(np.interp(so_far[-1] / 2, so_far, np.arange(len(so_far)) + 0.5)) / rate

    return value
