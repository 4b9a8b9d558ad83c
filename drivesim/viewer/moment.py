"""The instant of a drive that a frame shows."""

from dataclasses import dataclass

import numpy as np

from drivesim.core.gaze import ROAD
from drivesim.data.drive import Drive

_FADE_TIME = 0.3  # s


@dataclass(frozen=True)
class Moment:
    """A drive at a time, which may lie between steps. Nothing later than it can be read."""

    drive: Drive
    wanted: float  # s

    @property
    def time(self) -> float:
        return min(self.wanted, (len(self.drive) - 1) / self.drive.rate)

    @property
    def step(self) -> int:
        return int(self.time * self.drive.rate + 1e-6)

    @property
    def collided(self) -> bool:
        return self.drive.collided and self.step == len(self.drive) - 1

    def of(self, values: np.ndarray) -> float:
        share = max(self.time * self.drive.rate - self.step, 0.0)
        return float(
            values[self.step]
            + share * (values[min(self.step + 1, len(values) - 1)] - values[self.step])
        )

    def __getitem__(self, name: str) -> float:
        return self.of(self.drive[name])

    def recent(self, seconds: float) -> slice:
        return slice(max(0, self.step - int(seconds * self.drive.rate) - 1), self.step + 1)

    def times(self, steps: slice) -> np.ndarray:
        return np.arange(steps.start, steps.stop) / self.drive.rate

    @property
    def gaze(self) -> int:
        return int(self.drive["gaze"][self.step]) if "gaze" in self.drive else ROAD

    @property
    def display(self) -> int:
        return int(self.drive["display"][self.step]) if "display" in self.drive else ROAD

    @property
    def time_away(self) -> float:
        if self.gaze == ROAD:
            return 0.0
        looks = np.flatnonzero(self.drive["gaze"][: self.step] == ROAD)
        return (self.step - (looks[-1] if len(looks) else -1)) / self.drive.rate

    @property
    def fade(self) -> float:
        """From 0 with the eyes on the road to 1. It eases, so that quick glances do not flash."""
        if "gaze" not in self.drive:
            return 0.0
        return float(np.mean(self.drive["gaze"][self.recent(_FADE_TIME / 2)] != ROAD))
