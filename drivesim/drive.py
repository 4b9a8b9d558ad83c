"""One episode as data: what pictures are drawn from, whether it is live, simulated or recorded."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from drivesim.core.kalman import BAND_96
from drivesim.core.lateral import is_over_line

LANE_KEEPING, CAR_FOLLOWING = "lane-keeping", "car-following"


@dataclass
class Drive:
    scenario: str
    rate: int  # steps per second
    columns: dict[str, np.ndarray]  # one entry per step, the start included
    scenery: dict[str, Any] = field(default_factory=dict)
    collided: bool = False  # at the last step
    agent: str = ""
    title: str = ""

    def __len__(self) -> int:
        return len(self.columns["speed"])

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns[name]

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    @property
    def time(self) -> np.ndarray:
        return np.arange(len(self)) / self.rate

    @property
    def has_glances(self) -> bool:
        return "gaze" in self and bool(self["gaze"].any() or self["display"].any())

    @property
    def over_line(self) -> np.ndarray:
        if self.scenario != LANE_KEEPING:
            return np.zeros(len(self), bool)
        widths = self.scenery["vehicle_width"], self.scenery["lane_width"]
        return is_over_line(self["offset"], *widths)

    @property
    def events(self) -> list[int]:
        """The steps at which a departure begins or the collision happens."""
        departures = [start for start, _ in runs(self.over_line)]
        return departures + [len(self) - 1] * self.collided

    def belief_band(self, steps: slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """The edges of the 96% band around the believed offset."""
        mean, half = self["offset_mean"][steps], BAND_96 * np.sqrt(self["offset_variance"][steps])
        return mean - half, mean + half


def runs(flags: np.ndarray) -> list[tuple[int, int]]:
    """The start and the end (exclusive) of each run of true values."""
    edges = np.flatnonzero(np.diff(flags.astype(bool), prepend=False, append=False))
    return [(start, end) for start, end in edges.reshape(-1, 2).tolist()]
