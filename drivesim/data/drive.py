"""One episode as data: what pictures are drawn from, whether it is live, simulated or recorded."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass
class Drive:
    """One episode, step by step, in SI units.

    Attributes:
        scenario: The scenario's name.
        rate: Steps per second.
        columns: One entry per step, the start included. `drive[name]` gives a column.
        scenery: What does not change during the drive, such as the road.
        collided: Whether the last step is a collision.
        agent: Who drove.
        title: Which episode this is.

    Example:
        drive = drivesim.evaluate("lane-keeping", "slqg").drive("worst")
        print(drive.time[-1], abs(drive["offset"]).max())
    """

    scenario: str
    rate: int
    columns: dict[str, np.ndarray]
    scenery: dict[str, Any] = field(default_factory=dict)
    collided: bool = False
    agent: str = ""
    title: str = ""

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns[name]

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    @property
    def time(self) -> np.ndarray:
        """Seconds since the start, at each step."""
        return np.arange(len(self)) / self.rate

    @property
    def has_glances(self) -> bool:
        """Whether there was a task, or the eyes ever left the road."""
        return any(self[name].any() for name in ("gaze", "display") if name in self)


def stretches(flags: np.ndarray) -> list[tuple[int, int]]:
    """The start and the end (exclusive) of each unbroken stretch of true values."""
    edges = np.flatnonzero(np.diff(flags.astype(bool), prepend=False, append=False))
    return [(start, end) for start, end in edges.reshape(-1, 2).tolist()]
