"""One episode as data. Every picture is drawn from this, whether live, simulated or recorded."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from drivesim.core.types import Array, Floats


@dataclass
class Drive:
    """One episode, step by step, in SI units.

    Attributes:
        scenario: The scenario's name.
        rate: Steps per second.
        columns: Arrays `[steps + 1]`, since the start is included. `drive[name]` gives one.
            In a platoon they are `[steps + 1, cars]`.
        scenery: What does not change during the drive, such as the road.
        collided: Whether the last step is a collision.
        agent: Who drove.
        title: A caption that says which episode this is.

    Example:
        drive = drivesim.evaluate("lane-keeping", "slqg").drive("worst")
        print(drive.time[-1], abs(drive["offset"]).max())
    """

    scenario: str
    rate: int
    columns: dict[str, Array]
    scenery: dict[str, Any] = field(default_factory=dict)
    collided: bool = False
    agent: str = ""
    title: str = ""

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    @property
    def time(self) -> Floats:
        """The seconds since the start. `[steps + 1]`"""
        return np.arange(len(self)) / self.rate

    @property
    def has_glances(self) -> bool:
        """Whether there was a task, or the eyes ever left the road. A platoon has many eyes."""
        columns = [self[name] for name in ("gaze", "display") if name in self]
        return any(column.ndim == 1 and column.any() for column in columns)


def stretches(flags: Array) -> list[tuple[int, int]]:
    """The start and the end (exclusive) of each unbroken stretch of true values."""
    edges = np.flatnonzero(np.diff(flags.astype(bool), prepend=False, append=False))
    return [(start, end) for start, end in edges.reshape(-1, 2).tolist()]
