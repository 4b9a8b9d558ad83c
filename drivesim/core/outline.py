"""The plain facts about each scenario: its name, its rate, its controls and its recordings.

Readers of recordings and the simulation need only these. `sim.scenario.Scenario` adds the code.
"""

from typing import ClassVar, NamedTuple

from drivesim.core.errors import unknown


class Control(NamedTuple):
    """Something that the driver operates, as a number from -1 to 1."""

    name: str
    levels: tuple[float, ...]  # The values that `actions="discrete"` offers.
    part: str = ""  # The part of the car, if it has another name than the control.


class Layout(NamedTuple):
    """The columns of a scenario's tidy recordings, besides `episode`, `driver` and `time`."""

    columns: tuple[str, ...]  # What driving and fitting need, in the order of a file.
    marks: tuple[tuple[str, ...], ...]  # A table of this scenario has a column of each group.
    optional: tuple[str, ...] = ("gaze", "display")


class Outline:
    """The plain facts about one scenario."""

    name: ClassVar[str]
    summary: ClassVar[str]  # One line, for `drivesim list`.
    rate: ClassVar[int]  # Steps per second.
    controls: ClassVar[tuple[Control, ...]]  # An action holds these, and then the gaze.
    recording: ClassVar[Layout]
    builds_on: ClassVar[str | None] = None  # A scenario whose recordings and drivers it takes.


OUTLINES: dict[str, type[Outline]] = {}
"""Every registered scenario, by name. `drivesim.register_scenario` adds to it."""


def base_of(name: str) -> str:
    """The scenario whose recordings and drivers this one takes, which is usually itself."""
    return outline_named(name).builds_on or name


def outline_named(name: str) -> type[Outline]:
    """The scenario of this name. A misspelt name raises `DrivesimError`."""
    if name not in OUTLINES:
        raise unknown("scenario", name, OUTLINES)
    return OUTLINES[name]
