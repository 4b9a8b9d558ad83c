"""A lane keeper with a Kalman belief, linear steering and a table of when to switch gaze.

The SLQG driver and the optimal controller are this agent with different tables.
"""

from typing import Any, NamedTuple

import numpy as np

from drivesim.agents.base import Agent
from drivesim.agents.slqg import steering
from drivesim.agents.slqg.glances import LONGEST_GLANCE
from drivesim.agents.slqg.steering import DT, RATE
from drivesim.core import belief, lateral
from drivesim.core.compiled import Array, kernel, record_type
from drivesim.core.gaze import NO_TASK, ROAD
from drivesim.core.kalman import UNSEEN
from drivesim.core.random import AGENT, normal, stream, uniform
from drivesim.envs.lane_keeping import LaneKeeping
from drivesim.envs.lane_keeping.settings import LaneKeepingSettings

_PREVIEWS = len(lateral.PREVIEW_TIMES)


class Memory(belief.Belief):
    """What a driver carries from one step to the next."""

    wheel: float  # rad
    speed: float  # m/s
    curvature: float  # 1/m
    speed_index: int  # of the plan in use
    dwell: int  # steps for which the gaze has been where it is
    first_dwell: int
    away: bool


class Tables(NamedTuple):
    """The first two axes are driver and time. An axis of length 1 serves all rows, or all steps."""

    gains: Array  # [driver, time, speed, 3 for feedback + 5 for preview + 1 for the noise's SD]
    switches: Array  # [driver, time, speed, display, eyes away, steps so far], probabilities


def gain_table(wheel: steering.Steering, noise_sd: Array) -> Array:
    return np.concatenate([wheel.feedback, wheel.preview, noise_sd[..., None]], axis=-1)


@kernel
def _decide(
    memories: Array,
    clocks: Array,
    observations: Array,
    gains: Array,
    switches: Array,
    speeds: Array,
    display_slots: Array,
    sensor_sd: Array,
    car: tuple[float, float, float],
) -> Array:
    actions = np.empty((len(memories), 2))
    gain, disturbance = car[0], car[1:]
    for row in range(len(memories)):
        memory, seen, step = memories[row], observations[row], clocks[row].step
        wheel, speed = np.float64(seen.wheel_angle), np.float64(seen.speed)
        gaze, display = int(seen.gaze) & 3, int(seen.display) & 3
        reading = (np.float64(seen.offset), np.float64(seen.heading))
        ahead = (
            seen["curvature_0s"],
            seen["curvature_0.5s"],
            seen["curvature_1s"],
            seen["curvature_1.5s"],
            seen["curvature_2s"],
        )
        away = gaze != ROAD
        if step == 0:
            belief.store(memory, reading, (0.0, 0.0, 0.0))
            memory.dwell = max(memory.first_dwell, 1)
        else:
            noise = (sensor_sd[gaze, 0], sensor_sd[gaze, 1]) if seen.seen else (UNSEEN, UNSEEN)
            before, rate = (
                (memory.wheel, memory.speed, memory.curvature),
                (wheel - memory.wheel) * RATE,
            )
            belief.track(memory, before, rate, gain, disturbance, reading, noise, DT)
            memory.dwell = min(memory.dwell * (away == memory.away) + 1, LONGEST_GLANCE)
        if step == 0 or speed != memory.speed:
            memory.speed_index = 0
            for index in range(1, len(speeds)):
                memory.speed_index += speed > (speeds[index - 1] + speeds[index]) / 2
        memory.wheel, memory.speed, memory.curvature, memory.away = (
            wheel,
            speed,
            ahead[0],
            away,
        )

        plan = (min(row, len(gains) - 1), min(step, gains.shape[1] - 1), memory.speed_index)
        rate = gains[(*plan, 0)] * memory.offset_mean + gains[(*plan, 1)] * memory.heading_mean
        rate += gains[(*plan, 2)] * wheel
        for point in range(_PREVIEWS):
            rate += gains[(*plan, 3 + point)] * ahead[point]
        key = stream(clocks[row].key, AGENT)
        rate += gains[(*plan, 3 + _PREVIEWS)] * normal(key, 2 * step)
        chance = switches[(*plan, display_slots[display], int(away), memory.dwell)]
        look_away = display != NO_TASK and away != (uniform(key, 2 * step + 1) < chance)
        actions[row, 0] = np.float32(min(max(rate, -1.0), 1.0))
        actions[row, 1] = 1.0 if look_away else -1.0
    return actions


class LinearDriver(Agent):
    scenario = LaneKeeping.name
    settings: LaneKeepingSettings
    first_dwell: Array = 1  # steps that the gaze has been where it is when an episode starts
    _planned_for: Any = None

    def plan(self) -> Tables:
        """The tables for `self.speeds` and `self.displays`."""
        raise NotImplementedError

    def release(self) -> None:
        super().release()
        self._planned_for = None

    def prepare(self) -> None:
        settings = self.settings
        self.memories = np.zeros(self.size, record_type(Memory))
        self.memories["first_dwell"] = self.first_dwell
        if self._planned_for is settings:
            return
        self.speeds = steering.planned_speeds(settings.speeds)
        self.displays = np.unique(settings.displays)
        self._display_slots = np.searchsorted(self.displays, range(4)).clip(
            max=len(self.displays) - 1
        )
        self._sensor_sd = settings.sensor_sd
        self._car = (settings.steering_gain, *settings.disturbance)
        self.tables = Tables(*map(np.ascontiguousarray, self.plan()))
        self._planned_for = settings

    def decide(self, observations: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        return _decide(
            self.memories,
            clocks,
            self.named(observations),
            self.tables.gains,
            self.tables.switches,
            self.speeds,
            self._display_slots,
            self._sensor_sd,
            self._car,
        )

    def inner_state(self, row: int) -> dict[str, Any]:
        return {name: self.memories[name][row] for name in ("offset_mean", "offset_variance")}
