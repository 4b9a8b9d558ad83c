"""A lane keeper with a Kalman belief, linear steering and a table of when to switch gaze.

The SLQG driver and the optimal controller are this agent with different tables.
"""

from typing import Any, NamedTuple

import numpy as np

from drivesim.agents.base import Agent
from drivesim.core import belief, lateral, steering
from drivesim.core.compiled import Array, kernel, record_type
from drivesim.core.gaze import NO_TASK, ROAD
from drivesim.core.glances import LONGEST_GLANCE
from drivesim.core.kalman import UNSEEN
from drivesim.core.random import AGENT, normal, stream, uniform
from drivesim.drive import LANE_KEEPING
from drivesim.envs.lane_keeping.settings import COLUMNS, LaneKeepingSettings

_NAMES = [column.name for column in COLUMNS["sensors"]]
_SEEN, _WHEEL, _SPEED, _GAZE, _DISPLAY, _CURVATURE = map(
    _NAMES.index, ("seen", "wheel_angle", "speed", "gaze", "display", "curvature_0s")
)
_PREVIEWS = len(lateral.PREVIEW_TIMES)
_MIND = record_type(
    f"{belief.FIELDS} wheel speed curvature", "speed_index dwell first_dwell", "away"
)


class Tables(NamedTuple):
    """The first two axes are driver and time. An axis of length 1 serves all rows, or all steps."""

    gains: Array  # [driver, time, speed, 3 for feedback + 5 for preview + 1 for the noise's SD]
    switches: Array  # [driver, time, speed, display, eyes away, steps so far], probabilities


def gain_table(wheel: steering.Steering, noise_sd: Array) -> Array:
    return np.concatenate([wheel.feedback, wheel.preview, noise_sd[..., None]], axis=-1)


@kernel
def _decide(
    minds: Array,
    clocks: Array,
    seen: Array,
    gains: Array,
    switches: Array,
    speeds: Array,
    display_slots: Array,
    sensor_sd: Array,
    car: tuple[float, float, float],
) -> Array:
    actions = np.empty((len(minds), 2))
    gain, disturbance = car[0], car[1:]
    for row in range(len(minds)):
        mind, step = minds[row], clocks[row].step
        wheel, speed = np.float64(seen[row, _WHEEL]), np.float64(seen[row, _SPEED])
        gaze, display = int(seen[row, _GAZE]) & 3, int(seen[row, _DISPLAY]) & 3
        reading = (np.float64(seen[row, 0]), np.float64(seen[row, 1]))
        away = gaze != ROAD
        if step == 0:
            belief.store(mind, reading, (0.0, 0.0, 0.0))
            mind.dwell = max(mind.first_dwell, 1)
        else:
            noise = (
                (sensor_sd[gaze, 0], sensor_sd[gaze, 1]) if seen[row, _SEEN] else (UNSEEN, UNSEEN)
            )
            before, rate = (
                (mind.wheel, mind.speed, mind.curvature),
                (wheel - mind.wheel) * lateral.RATE,
            )
            belief.track(mind, before, rate, gain, disturbance, reading, noise)
            mind.dwell = min(mind.dwell * (away == mind.away) + 1, LONGEST_GLANCE)
        if step == 0 or speed != mind.speed:
            mind.speed_index = 0
            for index in range(1, len(speeds)):
                mind.speed_index += speed > (speeds[index - 1] + speeds[index]) / 2
        mind.wheel, mind.speed, mind.curvature, mind.away = (
            wheel,
            speed,
            seen[row, _CURVATURE],
            away,
        )

        plan = (min(row, len(gains) - 1), min(step, gains.shape[1] - 1), mind.speed_index)
        rate = gains[(*plan, 0)] * mind.offset_mean + gains[(*plan, 1)] * mind.heading_mean
        rate += gains[(*plan, 2)] * wheel
        for point in range(_PREVIEWS):
            rate += gains[(*plan, 3 + point)] * seen[row, _CURVATURE + point]
        key = stream(clocks[row].key, AGENT)
        rate += gains[(*plan, 3 + _PREVIEWS)] * normal(key, 2 * step)
        chance = switches[(*plan, display_slots[display], int(away), mind.dwell)]
        look_away = display != NO_TASK and away != (uniform(key, 2 * step + 1) < chance)
        actions[row, 0] = np.float32(min(max(rate, -1.0), 1.0))
        actions[row, 1] = 1.0 if look_away else -1.0
    return actions


class LinearDriver(Agent):
    scenario = LANE_KEEPING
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
        self.minds = np.zeros(self.size, _MIND)
        self.minds["first_dwell"] = self.first_dwell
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
            self.minds,
            clocks,
            observations,
            self.tables.gains,
            self.tables.switches,
            self.speeds,
            self._display_slots,
            self._sensor_sd,
            self._car,
        )

    def mind(self, row: int) -> dict[str, Any]:
        return {name: self.minds[name][row] for name in ("offset_mean", "offset_variance")}
