"""The instant of a drive that a frame shows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from drivesim.core.gaze import ROAD
from drivesim.core.types import Floats
from drivesim.data.drive import Drive

_FADE_TIME = 0.3  # s


@dataclass(frozen=True)
class Moment:
    """A drive at a time, which may lie between two steps. `moment[name]` is a column's value."""

    drive: Drive
    wanted: float  # s; it may lie after the end of the drive

    @cached_property
    def time(self) -> float:
        """The time (s) that is shown, which stops at the end of the drive."""
        return min(self.wanted, (len(self.drive) - 1) / self.drive.rate)

    @cached_property
    def step(self) -> int:
        """The last step at or before this time."""
        return int(self.time * self.drive.rate + 1e-6)

    @property
    def collided(self) -> bool:
        """Whether the drive has ended in a collision by now."""
        return self.drive.collided and self.step == len(self.drive) - 1

    def of(self, values: Floats) -> float:
        """Interpolate values `[steps]` at this time."""
        step = self.step
        share = max(self.time * self.drive.rate - step, 0.0)
        before, after = values[step], values[min(step + 1, len(values) - 1)]
        return float(before + share * (after - before))

    def __getitem__(self, name: str) -> float:
        return self.of(self.drive[name])

    def recent(self, seconds: float) -> slice:
        """The steps that cover so many seconds up to now."""
        return slice(max(0, self.step - int(seconds * self.drive.rate) - 1), self.step + 1)

    def times(self, steps: slice) -> Floats:
        """The times (s) of these steps."""
        return np.arange(steps.start, steps.stop) / self.drive.rate

    @cached_property
    def gaze(self) -> int:
        """The code of the target that the driver looks at."""
        return int(self.drive["gaze"][self.step]) if "gaze" in self.drive else ROAD

    @property
    def display(self) -> int:
        """The code of the display that has the task, or that of the road if there is no task."""
        return int(self.drive["display"][self.step]) if "display" in self.drive else ROAD

    @property
    def time_away(self) -> float:
        """The time (s) since the driver last looked at the road."""
        if self.gaze == ROAD:
            return 0.0
        looks = np.flatnonzero(self.drive["gaze"][: self.step] == ROAD)
        last_look = looks[-1] if len(looks) else -1
        return (self.step - last_look) / self.drive.rate

    @property
    def fade(self) -> float:
        """How far to darken the road: 0 with the eyes on it, and 1 with the eyes away.

        The change is gradual, so that quick glances do not make the picture flash.
        """
        if "gaze" not in self.drive:
            return 0.0
        return float(np.mean(self.drive["gaze"][self.recent(_FADE_TIME / 2)] != ROAD))
