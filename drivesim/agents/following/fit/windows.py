"""Recorded and simulated car following as batches of windows, with time as the first axis."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from drivesim.agents.following.timing import DT, RATE
from drivesim.core.compiled import Array
from drivesim.core.longitudinal import MAX_ACCELERATION, MAX_BRAKING
from drivesim.envs.car_following.settings import CarFollowingSettings
from drivesim.envs.car_following.simulation import CarFollowingSimulation
from drivesim.errors import DrivesimError
from drivesim.fitting.split import hold_out
from drivesim.recordings.dataset import Dataset

_WINDOW = 15 * RATE
_SHORTEST_WINDOW = 3 * RATE
_LEAST_SECONDS = 120
_MOST_WINDOWS = 20_000
_MOST_VALIDATION_WINDOWS = 600


class Following(NamedTuple):
    """Windows `[steps + 1, windows]`."""

    gap: Array
    speed: Array
    lead_speed: Array

    @property
    def size(self) -> int:
        return self.gap.shape[1]

    @property
    def acceleration(self) -> Array:
        return ((self.speed[1:] - self.speed[:-1]) * RATE).clip(-MAX_BRAKING, MAX_ACCELERATION)

    @property
    def lead_travel(self) -> Array:
        """How far the lead moves in each step: as far as the person, plus the change of gap."""
        return (self.speed[1:] + self.speed[:-1]) * DT / 2 + self.gap[1:] - self.gap[:-1]

    def take(self, windows: Array) -> "Following":
        return Following(*(column[:, windows] for column in self))

    def at_most(self, count: int) -> "Following":
        return self.take(np.unique(np.linspace(0, self.size - 1, count).astype(int)))


def join(parts: Sequence[Following]) -> Following:
    return Following(*(np.concatenate(columns, axis=1) for columns in zip(*parts, strict=True)))


def split_windows(data: Dataset, rng: np.random.Generator) -> tuple[Following, Following]:
    """Overlapping windows for training and for validation, which share no sample."""
    steps = max(data.fitting_length(_WINDOW, RATE), _SHORTEST_WINDOW)
    usable = data.lengths[data.lengths >= steps].sum() / RATE
    if usable < _LEAST_SECONDS:
        raise DrivesimError(
            f"{data.source} has {usable:.0f} s of following in stretches of {steps / RATE:g} s or "
            f"more; a fit needs at least {_LEAST_SECONDS} s"
        )
    stride = max(RATE, int(data.lengths.sum() // _MOST_WINDOWS))
    windows = data.windows(steps, RATE, stride)
    following = Following(
        *(windows.columns[name].T.astype(np.float32) for name in Following._fields)
    )
    if following.acceleration.std() < 0.02:
        raise DrivesimError(
            f"the follower in {data.source} hardly changes speed; a fit needs it to"
        )
    training, validation = hold_out(data, windows, steps / RATE, rng)
    return following.take(training), following.take(validation).at_most(_MOST_VALIDATION_WINDOWS)


def seen_ranges(following: Following) -> dict[str, list[float]]:
    values = {
        "speed": following.speed,
        "gap": following.gap,
        "relative_speed": following.lead_speed - following.speed,
    }
    return {
        name: [round(float(x.min()), 2), round(float(x.max()), 2)] for name, x in values.items()
    }


def _lead_speeds(count: int, steps: int, seed: int, **settings: Any) -> np.ndarray:
    """Speeds `[steps + 1, count]` of the env's own leads, from training episodes."""
    scene = CarFollowingSettings.checked({"duration": steps / RATE, **settings})
    simulation = CarFollowingSimulation(scene, count)
    simulation.configure(through_contact=True)
    simulation.reset(np.arange(count), range(seed, seed + count))
    speeds = [simulation.cars["lead_speed"].copy()]
    for _ in range(steps):
        simulation.step(np.zeros((count, 1)), (count,))
        speeds.append(simulation.cars["lead_speed"].copy())
    return np.array(speeds)


def simulated_traffic(count: int, steps: int, rng: np.random.Generator) -> Following:
    """Leads from 0 to 40 m/s, a few of which brake to a stop, and followers in varied starts.

    No person drove these. The follower's columns only carry its start and the lead's motion.
    """
    speeds = {"speed": np.linspace(0, 39, 200).tolist()}
    seeds = rng.integers(2**62, size=2).tolist()
    stops = count // 8
    lead = np.hstack(
        [
            _lead_speeds(count - stops, steps + 5 * RATE, seeds[0], **speeds)[5 * RATE :],
            _lead_speeds(stops, steps, seeds[1], lead="brake", deceleration=3.0, **speeds),
        ]
    )[:, rng.permutation(count)]
    speed = np.maximum(lead[0] + rng.normal(0, 1.5, count) * rng.choice([0.5, 1, 2], count), 0)
    gap = 1.5 + speed * np.exp(rng.uniform(np.log(0.7), np.log(3.5), count))
    gap += np.maximum(speed - lead[0], 0) ** 2 / 3 + rng.exponential(10, count) * (
        rng.random(count) < 0.3
    )
    opening = (lead[1:] + lead[:-1]) / 2 - speed
    gaps = gap + np.vstack([np.zeros(count), np.cumsum(opening, axis=0) * DT])
    return Following(
        *(x.astype(np.float32) for x in (gaps, np.broadcast_to(speed, lead.shape), lead))
    )
