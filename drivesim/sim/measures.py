"""What a scenario says about its drives: their measures, and which drive is the worst."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from drivesim.core.compiled import Array
from drivesim.sim.metric import Metric
from drivesim.sim.simulation import Simulation

Columns = dict[str, Array]
Intervene = Callable[[int, np.ndarray], np.ndarray | None]
"""Sees each step's number and the agent's controls, and may return others to apply instead."""


class Measured(NamedTuple):
    """What a batch of drives amounts to."""

    columns: Columns  # one value per drive
    extremes: dict[str, tuple[Array, Array]]  # each drive's lowest and highest speed and so on


class Spread(NamedTuple):
    """Something whose distribution over the steps is compared with the recorded people's."""

    label: str
    unit: str
    span: tuple[float, float]  # values beyond it count as at its ends

    @property
    def width(self) -> float:
        """The size of the span."""
        return self.span[1] - self.span[0]


def travelled(speeds: Array, rate: int) -> Array:
    """Metres driven up to each step, from speeds in m/s at `rate` steps a second."""
    return np.append(0, np.cumsum(speeds[1:] + speeds[:-1])) / 2 / rate


class Measures:
    """A scenario's measures. Subclass it with `metrics` and `of_steps`.

    Args:
        settings: Those that the drives were made under.
    """

    metrics: ClassVar[Mapping[str, Metric]]  # the scenario's own rows of the tables
    headline: ClassVar[tuple[str, ...]] = ("collision_rate",)  # those that a sweep prints
    checked: ClassVar[tuple[str, ...]] = ()  # those in which a fitted model should be like its data
    spreads: ClassVar[Mapping[str, str]] = {}  # measures that the report plots, with their labels
    distributions: ClassVar[Mapping[str, Spread]] = {}  # of what `samples` gives
    risk: ClassVar[tuple[str, ...]] = ("collision_rate",)  # what time on the task is paid for with
    units: ClassVar[Mapping[str, str]] = {}  # of the extremes
    road_settings: ClassVar[tuple[str, ...]] = ()  # what a recording cannot tell of its road

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    def of_steps(self, steps: Array, lengths: Array, collided: Array) -> Measured:
        """Measure drives from their records `[step, drive]`, each up to its length in steps."""
        raise NotImplementedError

    def samples(self, steps: Array) -> Columns:
        """Values `[step, drive]` for each of `distributions`, NaN where one has no meaning."""
        return {}

    def of_simulation(self, simulation: Simulation, collided: Array) -> Columns:
        """Measures that the steps do not show, from a batch that has been driven."""
        return {}

    def of_recorded(self, columns: Columns, present: set[str]) -> Columns:
        """Those of the measures that hold for a recording with only the `present` columns."""
        return columns

    def against_person(
        self, simulation: Simulation, steps: Array, shadow: Callable[[Intervene], object]
    ) -> Columns:
        """Errors against the recorded person. `shadow` drives the same episodes once more."""
        return {}

    def ends_in_collision(self, last: Mapping[str, Array]) -> Array:
        """Whether each recorded drive ends in a collision, from its last sample."""
        return np.zeros(len(next(iter(last.values()))), bool)

    def recorded_scenery(self, columns: Columns) -> dict[str, Any]:
        """The scenery of a recorded drive. This also adds any `columns` that pictures need."""
        return {}

    def badness(self, columns: Mapping[str, Array]) -> Array:
        """Larger for a worse drive without a collision."""
        return -columns["return"]

    def harm(self, columns: Mapping[str, Array]) -> Array:
        """Larger for a worse collision; by default, an earlier one."""
        return -columns["duration"]

    def severity(self, columns: Mapping[str, Array]) -> Array:
        """What the worst drive has most of. Any collision is worse than none."""
        return np.where(columns["collided"], 1e9 + self.harm(columns), self.badness(columns))

    def typicality(self, columns: Mapping[str, Array]) -> Array:
        """The measure whose median marks the typical drive."""
        return self.severity(columns)
