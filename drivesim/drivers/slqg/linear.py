"""A lane keeper with a Kalman belief, linear steering and a table of when to switch gaze.

The SLQG driver and the optimal controller are this agent with different tables.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from drivesim.core import belief, lateral
from drivesim.core.compiled import Array, Record, formula, record_type, step_kernel
from drivesim.core.gaze import NO_TASK, ROAD
from drivesim.core.kalman import UNSEEN
from drivesim.core.random import AGENT, normal, stream, uniform
from drivesim.drivers.base import Agent
from drivesim.drivers.slqg import danger, policy, steering
from drivesim.drivers.slqg.glances import LONGEST_GLANCE
from drivesim.drivers.slqg.steering import DT, RATE
from drivesim.scenarios.lane_keeping import LaneKeeping
from drivesim.scenarios.lane_keeping.settings import COLUMNS, LaneKeepingSettings
from drivesim.sim.eyes import alerted
from drivesim.sim.spaces import observation_type
from drivesim.sim.stepping import Alert

_SENSORS = observation_type(COLUMNS["sensors"])
_AS_SENSORS = [  # a belief has no `seen`, and the driver then needs none
    [column.name for column in COLUMNS["belief"]].index(name.replace("seen", "offset_sd"))
    for name in _SENSORS.names or ()
]


class Memory(belief.Belief, Alert):
    """What a driver carries from one step to the next."""

    wheel: float  # rad
    rate: float  # rad/s, of the last step
    speed: float  # m/s
    curvature: float  # 1/m
    driver: int  # whose tables it follows
    speed_index: int  # of the plan in use
    lead_level: int  # see `danger.urgency_level`
    dwell: int  # steps for which the gaze has been where it is
    first_dwell: int
    away: bool


class Knowledge:
    """What a driver knows of the car, the lane and their own eyes, in the settings' units."""

    steering_gain: float
    offset_disturbance: float
    heading_disturbance: float
    curve_disturbance: float
    calm_below: float
    room: float
    caution: float
    is_told_belief: bool  # whether the env filters for it
    response_steps: int  # see `Settings.alert_steps`
    alert_steps: int
    bends_per_sharpness: float  # m; it turns a bend's sharpness into the place of its plan
    sensor_sd: Annotated[Array, (4, 2)]
    display_slots: Annotated[Array, (4,)]  # the place of each display's plan


class Tables(NamedTuple):
    """A plan. An axis of drivers or times that has length 1 serves all rows, or all steps."""

    gains: Array  # [driver, time, speed, 4 for feedback + 5 for preview + 1 for the noise's SD]
    switches: Array  # [driver, time, speed, bend, display, lead level, d], probabilities
    looks: Array  # [speed, bend, display], the fewest steps on the road between glances


def gain_table(wheel: steering.Steering, noise_sd: Array) -> Array:
    """The last axis of `Tables.gains`."""
    return np.concatenate([wheel.feedback, wheel.preview, noise_sd[..., None]], axis=-1)


@formula
def nearest_speed(speeds: Array, speed: float) -> int:
    """The place of the nearest of the rising `speeds`."""
    place = 0
    for index in range(1, len(speeds)):
        place += speed > (speeds[index - 1] + speeds[index]) / 2
    return place


@formula
def _perceive(memory: Memory, seen: Record, step: int, known: Knowledge, speeds: Array) -> None:
    wheel, speed, gaze = np.float64(seen.wheel_angle), np.float64(seen.speed), int(seen.gaze) & 3
    reading, away = (np.float64(seen.offset), np.float64(seen.heading)), gaze != ROAD
    if step == 0:
        belief.store(memory, reading, (0.0, 0.0, 0.0))
        memory.dwell, memory.rate, memory.alert_until = max(memory.first_dwell, 1), 0.0, 0
    else:
        noise = (
            (known.sensor_sd[gaze, 0], known.sensor_sd[gaze, 1]) if seen.seen else (UNSEEN, UNSEEN)
        )
        pushes = lateral.disturbances(known, memory.speed, memory.curvature, DT)
        before, memory.rate = (
            (memory.wheel, memory.speed, memory.curvature),
            (wheel - memory.wheel) * RATE,
        )
        belief.track(memory, before, memory.rate, known.steering_gain, pushes, reading, noise, DT)
        if known.is_told_belief:
            memory.offset_mean, memory.heading_mean = reading
        memory.dwell = min(memory.dwell * (away == memory.away) + 1, LONGEST_GLANCE)
    if step == 0 or speed != memory.speed:
        memory.speed_index = nearest_speed(speeds, speed)
    memory.wheel, memory.speed, memory.away = wheel, speed, away
    memory.curvature = seen["curvature_0s"]


@formula
def _plan_of(memory: Memory, step: int, gains: Array) -> tuple[np.uint64, ...]:
    """The first three places in the tables. Unsigned ones need no check for a negative index."""
    time = min(step, gains.shape[1] - 1)
    return np.uint64(memory.driver), np.uint64(time), np.uint64(memory.speed_index)


@formula
def _steer(memory: Memory, seen: Record, gains: Array, noise: float) -> float:
    """The wheel rate (rad/s) by one plan's `gains`, with a standard normal `noise`."""
    rate = gains[0] * memory.offset_mean + gains[1] * memory.heading_mean
    rate += gains[2] * memory.wheel + gains[3] * memory.rate
    rate += gains[4] * seen["curvature_0s"] + gains[5] * seen["curvature_0.5s"]
    rate += gains[6] * seen["curvature_1s"] + gains[7] * seen["curvature_1.5s"]
    return rate + (gains[8] * seen["curvature_2s"] + gains[9] * noise)


@step_kernel
def _decide(
    actions: Array,
    memories: Array,
    clocks: Array,
    observations: Array,
    gains: Array,
    switches: Array,
    looks: Array,
    speeds: Array,
    knowledge: Array,
    warnings: Array,
) -> None:
    """Three short loops let the processor work on several rows at once, unlike one long one."""
    known = knowledge[0]
    for row in range(len(memories)):
        _perceive(memories[row], observations[row], clocks[row].step, known, speeds)

    for row in range(len(memories)):
        memory, step, key = memories[row], clocks[row].step, stream(clocks[row].key, AGENT)
        noise = normal(key, 2 * step) * lateral.liveliness(memory.speed, known.calm_below)
        rate = _steer(memory, observations[row], gains[_plan_of(memory, step, gains)], noise)
        actions[row, 0] = np.float32(min(max(rate, -1.0), 1.0))
        actions[row, 1] = uniform(key, 2 * step + 1)

    for row in range(len(memories)):
        memory, step, display = memories[row], clocks[row].step, int(observations[row].display) & 3
        sharpness, away = lateral.sharpness(memory.curvature), memory.away
        bend = np.uint64(min(int(sharpness * known.bends_per_sharpness + 0.5), looks.shape[1] - 1))
        plan, slot = _plan_of(memory, step, gains), np.uint64(int(known.display_slots[display]))
        moment = np.uint64(memory.lead_level), np.uint64(memory.dwell * away)
        chance = switches[(*plan, bend, slot, *moment)]
        chance *= away | (memory.dwell >= looks[plan[2], bend, slot])
        drift = memory.speed * memory.heading_mean
        alarm = known.caution * danger.near_line(memory.offset_mean, drift, known.room)
        if alarm > 0:
            chance = danger.with_odds(chance, alarm if away else -alarm)
        look_away = (display != NO_TASK) & (away != (actions[row, 1] < chance))
        if len(warnings):
            look_away &= not alerted(
                memory, warnings[row] > 0, step, known.response_steps, known.alert_steps
            )
        actions[row, 1] = 2.0 * look_away - 1.0


class LinearDriver(Agent):
    """Filters, steers and glances by the `Tables` that a subclass plans."""

    scenario = LaneKeeping.name
    observes = ("sensors", "belief")
    settings: LaneKeepingSettings
    caution = 0.0  # what a tyre on the line adds to the log odds of looking at the road
    first_dwell: Array = 1  # steps that the gaze has been where it is when an episode starts
    _planned_for: Any = None

    def plan(self) -> Tables:
        """The tables for `self.situation`, whose axes are speed, bend and display."""
        raise NotImplementedError

    def release(self) -> None:
        super().release()
        self._planned_for = None

    def prepare(self) -> None:
        self.memories = np.zeros(self.size, record_type(Memory))
        self.memories["first_dwell"] = self.first_dwell
        if self._planned_for is not self.settings:
            self.plan_for(self.settings)
        self.memories["driver"] = np.minimum(np.arange(self.size), len(self.tables.gains) - 1)

    def plan_for(self, settings: LaneKeepingSettings) -> None:
        """Work out the tables for all that these settings may bring."""
        self.settings, self.conditions = settings, policy.Conditions.of(settings)
        self.speeds, displays = (
            steering.planned_speeds(settings.speeds),
            np.unique(settings.displays),
        )
        bends = steering.planned_bends(settings.curvatures * (settings.curve_disturbance > 0))
        self.situation = policy.Situation(
            self.speeds[:, None, None], displays, bends[:, None], settings.room
        )
        self._knowledge = known = np.zeros(1, record_type(Knowledge))
        for name in ("steering_gain", "curve_disturbance", "calm_below", "room", "sensor_sd"):
            known[name] = getattr(settings, name)
        known["offset_disturbance"], known["heading_disturbance"] = settings.disturbance
        known["response_steps"], known["alert_steps"] = settings.alert_steps
        known["caution"], known["is_told_belief"] = self.caution, settings.observe == "belief"
        known["bends_per_sharpness"] = (len(bends) - 1) / (bends[-1] or 1)
        known["display_slots"] = np.searchsorted(displays, range(4)).clip(max=len(displays) - 1)
        gains, switches, looks = self.plan()
        looks = np.broadcast_to(looks, switches.shape[2:5]).astype(np.int64)
        self.tables = Tables(*map(np.ascontiguousarray, (gains, switches, looks)))
        self._planned_for = settings

    def decide(self, observations: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        seen = self.named(observations)
        warnings, actions = self.warnings(seen), np.empty((self.size, 2))
        if self.settings.observe == "belief":
            seen = observations.take(_AS_SENSORS, axis=1).view(_SENSORS)[:, 0]
        plan = *self.tables, self.speeds, self._knowledge
        _decide(actions, self.memories, clocks, seen, *plan, warnings)
        return actions

    def inner_state(self, row: int) -> dict[str, Any]:
        return {name: self.memories[name][row] for name in ("offset_mean", "offset_variance")}
