"""Recorded car following as batches of windows, with time as the first axis."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from drivesim.core.errors import DrivesimError
from drivesim.core.longitudinal import MAX_ACCELERATION, MAX_BRAKING
from drivesim.core.types import Floats, Ints
from drivesim.data.recordings.dataset import Dataset, Windows
from drivesim.drivers.following.timing import DT, RATE
from drivesim.fitting.split import hold_out

EVENT_STEPS = 7 * RATE
_FIRM_BRAKING, _HARD_BRAKING = 2.5, 4.0  # m/s²
_WINDOW = 15 * RATE
_SHORTEST_WINDOW = 3 * RATE
_LEAST_SECONDS = 120
_MOST_WINDOWS = 20_000
_MOST_VALIDATION_WINDOWS = 600


class Following(NamedTuple):
    """Windows `[steps + 1, windows]`."""

    gap: Floats
    speed: Floats
    lead_speed: Floats
    gaze: Ints

    @property
    def size(self) -> int:
        """How many windows."""
        return self.gap.shape[1]

    @property
    def acceleration(self) -> Floats:
        """The follower's in each step, in m/s²."""
        return ((self.speed[1:] - self.speed[:-1]) * RATE).clip(-MAX_BRAKING, MAX_ACCELERATION)

    @property
    def lead_travel(self) -> Floats:
        """How far the lead moves in each step: as far as the person, plus the change of gap."""
        return (self.speed[1:] + self.speed[:-1]) * DT / 2 + self.gap[1:] - self.gap[:-1]

    def take(self, windows: Ints | slice) -> Following:
        """Some of the windows."""
        return Following._make(column[:, windows] for column in self)

    def at_most(self, count: int) -> Following:
        """Evenly spaced windows, no more than `count`."""
        return self.take(np.unique(np.linspace(0, self.size - 1, count).astype(int)))


def join(parts: Sequence[Following]) -> Following:
    """Windows of the same length as one batch."""
    return Following(*(np.concatenate(columns, axis=1) for columns in zip(*parts, strict=True)))


def _cut(data: Dataset, steps: int, stride: int) -> tuple[Following, Windows]:
    windows = data.windows(steps, RATE, stride)
    columns = (
        windows.columns[name].T.astype(np.float32) for name in ("gap", "speed", "lead_speed")
    )
    gaze = windows.columns.get("gaze", np.zeros_like(windows.columns["gap"]))
    return Following._make([*columns, gaze.T.astype(np.int8)]), windows


def split_windows(data: Dataset, rng: np.random.Generator) -> tuple[Following, Following]:
    """Overlapping windows for training and for validation, which share no sample."""
    steps = max(data.fitting_length(_WINDOW, RATE), _SHORTEST_WINDOW)
    usable = data.lengths[data.lengths >= steps].sum() / RATE
    if usable < _LEAST_SECONDS:
        raise DrivesimError(
            f"{data.source} has {usable:.0f} s of following in stretches of {steps / RATE:g} s or "
            f"more; a fit needs at least {_LEAST_SECONDS} s"
        )
    following, windows = _cut(data, steps, max(RATE, int(data.lengths.sum() // _MOST_WINDOWS)))
    if following.acceleration.std() < 0.02:
        raise DrivesimError(
            f"the follower in {data.source} hardly changes speed; a fit needs it to"
        )
    training, validation = hold_out(data, windows, steps / RATE, rng)
    return following.take(training), following.take(validation).at_most(_MOST_VALIDATION_WINDOWS)


def near_crashes(data: Dataset) -> Following | None:
    """The recorded events of 7 s in which hard braking begins, if there are any.

    They are too few to hold some out.
    """
    if data.lengths.max() < EVENT_STEPS:
        return None
    events, windows = _cut(data, EVENT_STEPS, 2 * RATE)
    braking = -events.acceleration
    onset = (braking >= _HARD_BRAKING).argmax(axis=0)
    within_long_drive = (onset >= 2 * RATE) & (onset < 4 * RATE)
    cut_out = (
        data.lengths[windows.episodes] < EVENT_STEPS + RATE
    )  # Whoever made the file cut it out.
    found = np.flatnonzero(within_long_drive | (cut_out & (braking.max(axis=0) >= _FIRM_BRAKING)))
    return events.take(found) if len(found) else None


def seen_ranges(*parts: Following | None) -> dict[str, list[float]]:
    """The lowest and highest speed, gap and relative speed in these windows."""
    present = [part for part in parts if part is not None]
    columns = zip(*present, strict=True)
    following = Following._make(np.concatenate(column, axis=None) for column in columns)
    values = {
        "speed": following.speed,
        "gap": following.gap,
        "relative_speed": following.lead_speed - following.speed,
    }
    return {
        name: [round(float(x.min()), 2), round(float(x.max()), 2)] for name, x in values.items()
    }
