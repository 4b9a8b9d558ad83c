"""What a scenario says about its drives: their measures, and which drive is the worst."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from drivesim.core.types import Array, Flags, Floats, Ints, Records
from drivesim.sim.metric import Metric
from drivesim.sim.simulation import Simulation

type Columns = dict[str, Array]
"""Arrays by name."""

type Intervene = Callable[[int, Floats], Floats | None]
"""Sees each step's number and the agent's controls, and may return others to apply instead."""


class Measured(NamedTuple):
    """The measures of a batch of drives.

    Attributes:
        columns: Each measure, with one value per drive.
        extremes: Each drive's lowest and highest speed, gap and so on. They are compared with the
            ranges that a driver was fitted on.
    """

    columns: Columns
    extremes: dict[str, tuple[Floats, Floats]]


class Spread(NamedTuple):
    """A quantity whose distribution over the steps is compared with the recorded people's."""

    label: str
    unit: str
    span: tuple[float, float]  # Values beyond the span count as at its ends.

    @property
    def width(self) -> float:
        """The size of the span."""
        return self.span[1] - self.span[0]


def travelled(speeds: Floats, rate: int) -> Floats:
    """Metres driven up to each step, from speeds in m/s at `rate` steps a second."""
    return np.append(0, np.cumsum(speeds[1:] + speeds[:-1])) / 2 / rate


class Measures:
    """A scenario's measures. A subclass declares `metrics` and defines `of_steps`.

    Args:
        settings: The settings that the drives were made under.

    Attributes:
        metrics: The scenario's own rows of the tables.
        headline: The metrics that a sweep prints by default.
        checked: The metrics in which a fitted model should be like its recording.
        risk: The metrics that the report plots against the time spent on the task.
        positions: The measures that `by_episode` gives for each place, with their labels.
        spreads: The measures whose spread over the episodes the report plots, with their labels.
        distributions: The quantities that `samples` gives.
        units: The unit of each of the `extremes` that `of_steps` gives.
        road_settings: The settings that a recording cannot tell but its measures depend on, each
            with the columns that a recording needs for the setting to act.
        driving_settings: Further settings that act once a model drives the recording.
        fitted_settings: The road settings that a fit estimates, and so does not take.
    """

    metrics: ClassVar[Mapping[str, Metric]]
    headline: ClassVar[tuple[str, ...]] = ("collision_rate",)
    checked: ClassVar[tuple[str, ...]] = ()
    risk: ClassVar[tuple[str, ...]] = ("collision_rate",)
    positions: ClassVar[Mapping[str, str]] = {}
    spreads: ClassVar[Mapping[str, str]] = {}
    distributions: ClassVar[Mapping[str, Spread]] = {}
    units: ClassVar[Mapping[str, str]] = {}
    road_settings: ClassVar[Mapping[str, set[str]]] = {}
    driving_settings: ClassVar[tuple[str, ...]] = ()
    fitted_settings: ClassVar[tuple[str, ...]] = ()

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    def of_steps(self, steps: Records, lengths: Ints, collided: Flags) -> Measured:
        """Measure drives from their records `[step, drive]`, each up to its length in steps."""
        raise NotImplementedError

    def samples(self, steps: Records) -> Columns:
        """Values `[step, drive]` for each of `distributions`, NaN where one has no meaning."""
        return {}

    def of_simulation(self, simulation: Simulation, collided: Flags) -> Columns:
        """Measures that the steps do not show, from a batch that has been driven."""
        return {}

    def by_episode(
        self, columns: Columns, simulation: Simulation, steps: Records
    ) -> tuple[Columns, Columns]:
        """From the measures of each row, those of each episode and those of each place in it."""
        return columns, {}

    def of_recorded(self, columns: Columns, present: set[str]) -> Columns:
        """The measures in `columns` that hold for a recording with only the `present` columns."""
        return columns

    def against_person(
        self, simulation: Simulation, steps: Records, shadow: Callable[[Intervene], object]
    ) -> Columns:
        """Each drive's errors against the recorded person.

        `shadow` drives the same episodes once more, and lets a function replace the controls.
        """
        return {}

    def ends_in_collision(self, last: Mapping[str, Array]) -> Flags:
        """Whether each recorded drive ends in a collision, given its `last` sample."""
        return np.zeros(len(next(iter(last.values()))), bool)

    def recorded_scenery(self, columns: Columns) -> dict[str, Any]:
        """The scenery of a recorded drive. This also adds any `columns` that pictures need."""
        return {}

    def badness(self, columns: Mapping[str, Array]) -> Floats:
        """A number for each drive, which is larger for a worse drive without a collision."""
        return -columns["return"]

    def harm(self, columns: Mapping[str, Array]) -> Floats:
        """A number that is larger for a worse collision. By default an earlier one is worse."""
        return -columns["duration"]

    def severity(self, columns: Mapping[str, Array]) -> Floats:
        """The number that picks the worst drive. Any collision is worse than none."""
        return np.where(columns["collided"], 1e9 + self.harm(columns), self.badness(columns))

    def typicality(self, columns: Mapping[str, Array]) -> Floats:
        """The measure whose median marks the typical drive."""
        return self.severity(columns)
