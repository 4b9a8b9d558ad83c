"""A lane keeper with a Kalman belief, linear steering and a table of when to switch gaze.

The SLQG driver and the optimal controller are this agent with different tables.
"""

from collections.abc import Iterator
from functools import cache
from typing import Annotated, Any, NamedTuple

import numpy as np

from drivesim.core import belief, lateral
from drivesim.core.compiled import formula, record_type, step_kernel
from drivesim.core.gaze import ROAD
from drivesim.core.kalman import UNSEEN
from drivesim.core.random import AGENT, normal, stream, uniform
from drivesim.core.types import Floats, Ints, Record, Records
from drivesim.core.wiring import Call, bind, copying_columns
from drivesim.drivers.base import Agent
from drivesim.drivers.slqg import danger, policy, steering
from drivesim.drivers.slqg.glances import LONGEST_GLANCE
from drivesim.drivers.slqg.steering import DT, RATE
from drivesim.scenarios.lane_keeping import LaneKeeping
from drivesim.scenarios.lane_keeping.settings import COLUMNS, LaneKeepingSettings
from drivesim.sim.eyes import gaze_action
from drivesim.sim.spaces import observation_type

_SENSORS = observation_type(COLUMNS["sensors"])


class Memory(belief.Belief):
    """What a driver carries from one step to the next."""

    wheel: float  # rad
    rate: float  # rad/s, of the last step.
    speed: float  # m/s
    curvature: float  # 1/m
    driver: int  # Whose tables the row follows.
    speed_index: int  # The speed of the plan in use.
    dwell: int  # Steps for which the gaze has been where it is.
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
    is_told_belief: bool  # Whether the env filters the readings for the driver.
    bends_per_sharpness: float  # m; this turns a bend's sharpness into the place of its plan.
    sensor_sd: Annotated[Floats, (4, 2)]
    display_slots: Annotated[Floats, (4,)]  # The place of each display's plan.


class Scene(NamedTuple):
    """All that one variant of the settings may bring, as a driver plans for it."""

    settings: LaneKeepingSettings
    conditions: policy.Conditions
    situation: policy.Situation  # Its axes are speed, bend and display.
    speeds: Floats  # m/s
    bends: Floats  # Their sharpness, in 1/m.
    displays: Ints

    @classmethod
    def of(cls, settings: Any) -> Scene:
        """The scene under these settings."""
        speeds = steering.planned_speeds(settings.speeds)
        curvatures = settings.curvatures if settings.curve_disturbance else np.zeros(1)
        bends = steering.planned_bends(curvatures)
        displays = np.unique(settings.displays)
        situation = policy.Situation(speeds[:, None, None], displays, bends[:, None], settings.room)
        return cls(settings, policy.Conditions.of(settings), situation, speeds, bends, displays)


class Tables(NamedTuple):
    """A policy. An axis of drivers or times that has length 1 serves all rows, or all steps."""

    gains: Floats  # [driver, time, speed, 4 for feedback + 5 for preview + 1 for the noise's SD]
    switches: Floats  # Probabilities [driver, time, speed, bend, display, urgency, steps away].
    looks: Any  # The fewest steps on the road between glances, [speed, bend, display].
    basis: Any = None  # Whatever a population's further drivers are planned from.


class Plan(NamedTuple):
    """A driver's policy and knowledge for one variant of the settings."""

    tables: Tables
    speeds: Floats
    knowledge: Records


def gain_table(wheel: steering.Steering, noise_sd: Floats) -> Floats:
    """The last axis of `Tables.gains`."""
    return np.concatenate([wheel.feedback, wheel.preview, noise_sd[..., None]], axis=-1)


@formula
def nearest_speed(speeds: Floats, speed: float) -> int:
    """The place of the nearest of the rising `speeds`."""
    place = 0
    for index in range(1, len(speeds)):
        place += speed > (speeds[index - 1] + speeds[index]) / 2
    return place


@formula
def _perceive(memory: Memory, seen: Record, step: int, known: Knowledge, speeds: Floats) -> None:
    """Update the belief about the lane, and note where the wheel and the eyes are."""
    wheel, speed = np.float64(seen.wheel_angle), np.float64(seen.speed)
    reading = np.float64(seen.offset), np.float64(seen.heading)
    gaze = int(seen.gaze) & 3  # The mask keeps a wild observation from reading outside a table.
    away = gaze != ROAD
    if step == 0:
        belief.store(memory, reading, (0.0, 0.0, 0.0))
        memory.dwell = max(memory.dwell, 1)
    else:
        noise = UNSEEN, UNSEEN
        if seen.seen:
            noise = known.sensor_sd[gaze, 0], known.sensor_sd[gaze, 1]
        pushes = lateral.disturbances(known, memory.speed, memory.curvature, DT)
        before = memory.wheel, memory.speed, memory.curvature
        memory.rate = (wheel - memory.wheel) * RATE
        belief.track(memory, before, memory.rate, known.steering_gain, pushes, reading, noise, DT)
        if known.is_told_belief:
            memory.offset_mean, memory.heading_mean = reading
        memory.dwell = min(memory.dwell * (away == memory.away) + 1, LONGEST_GLANCE)
    if step == 0 or speed != memory.speed:
        memory.speed_index = nearest_speed(speeds, speed)
    memory.wheel, memory.speed, memory.away = wheel, speed, away
    memory.curvature = seen["curvature_0s"]


@formula
def _plan_of(memory: Memory, step: int, gains: Floats) -> tuple[np.uint64, ...]:
    """The first three places in the tables. Unsigned ones need no check for a negative index."""
    time = min(step, gains.shape[1] - 1)
    return np.uint64(memory.driver), np.uint64(time), np.uint64(memory.speed_index)


@formula
def _steer(memory: Memory, seen: Record, gains: Floats, noise: float) -> float:
    """The wheel rate (rad/s) by one plan's `gains`, with a standard normal `noise`."""
    rate = gains[0] * memory.offset_mean + gains[1] * memory.heading_mean
    rate += gains[2] * memory.wheel + gains[3] * memory.rate
    rate += gains[4] * seen["curvature_0s"] + gains[5] * seen["curvature_0.5s"]
    rate += gains[6] * seen["curvature_1s"] + gains[7] * seen["curvature_1.5s"]
    return rate + (gains[8] * seen["curvature_2s"] + gains[9] * noise)


@formula
def _switch_chance(
    memory: Memory,
    plan: tuple[np.uint64, ...],
    display: int,
    urgency: int,
    reliance: float,
    switches: Floats,
    looks: Ints,
    known: Knowledge,
) -> float:
    """The probability of moving the gaze in this step."""
    sharpness = lateral.sharpness(memory.curvature)
    bend = np.uint64(min(int(sharpness * known.bends_per_sharpness + 0.5), looks.shape[1] - 1))
    slot = np.uint64(int(known.display_slots[display]))
    moment = np.uint64(urgency), np.uint64(memory.dwell * memory.away)
    chance = switches[(*plan, bend, slot, *moment)]
    chance *= memory.away | (memory.dwell >= looks[plan[2], bend, slot])
    drift = memory.speed * memory.heading_mean
    alarm = known.caution * danger.near_line(memory.offset_mean, drift, known.room) - reliance
    if alarm != 0:
        return danger.with_odds(chance, alarm if memory.away else -alarm)
    return chance


@step_kernel
def _decide(
    order: Ints,
    bounds: Ints,
    actions: Floats,
    memories: Records,
    clocks: Records,
    observations: Records,
    urgencies: Ints,
    gains: Floats,
    switches: Floats,
    looks: Ints,
    speeds: Floats,
    knowledge: Records,
) -> None:
    """Decide for the rows `order[bounds[0] : bounds[1]]`, which share a plan.

    Three short loops let the processor work on several rows at once, unlike one long loop.
    """
    rows, known = order[bounds[0] : bounds[1]], knowledge[0]
    for row in rows:
        _perceive(memories[row], observations[row], clocks[row].step, known, speeds)

    for row in rows:
        memory, step, key = memories[row], clocks[row].step, stream(clocks[row].key, AGENT)
        noise = normal(key, 2 * step) * lateral.liveliness(memory.speed, known.calm_below)
        rate = _steer(memory, observations[row], gains[_plan_of(memory, step, gains)], noise)
        actions[row, 0] = np.float32(min(max(rate, -1.0), 1.0))
        actions[row, 1] = uniform(key, 2 * step + 1)  # The next loop uses this draw.

    for row in rows:
        memory, display = memories[row], int(observations[row].display) & 3
        plan = _plan_of(memory, clocks[row].step, gains)
        urgency, reliance = urgencies[row], clocks[row].reliance
        chance = _switch_chance(memory, plan, display, urgency, reliance, switches, looks, known)
        wants_task = memory.away != (actions[row, 1] < chance)
        actions[row, 1] = gaze_action(clocks[row], display, wants_task)


class LinearDriver(Agent):
    """Filters, steers and glances by the `Tables` that a subclass plans."""

    scenario = LaneKeeping.name
    observes = ("sensors", "belief")
    settings: LaneKeepingSettings
    caution = 0.0  # What a tyre on the line adds to the log odds of looking at the road.
    first_dwell: int | Ints = 1  # Steps that the gaze has been where it is when an episode starts.
    _planned_for: Any = None

    def plan(self, scene: Scene) -> Tables:
        """The tables for this scene."""
        raise NotImplementedError

    def seat_drivers(self, rows: Ints, clocks: Records, plan: Plan) -> Plan:
        """Choose the drivers of these rows, which start an episode, and return their plan."""
        self.memories["driver"][rows] = np.minimum(rows, len(plan.tables.gains) - 1)
        return plan

    def release(self) -> None:
        super().release()
        self._planned_for = None

    def prepare(self) -> None:
        self.memories = self.remember(Memory)
        self.urgencies: Ints = np.zeros(self.size, np.int64)  # See `danger.urgency_level`.
        self._seated: dict[int, Plan] = {}
        # The rows in the order of their variants, and where each variant's rows begin in it.
        # Unsigned rows need no check for a negative index.
        self._order: Ints = np.zeros(self.size, np.uint64)
        self._bounds: Ints = np.zeros(len(self.variants) + 1, np.int64)
        self._variants_in_use: list[int] = []
        if self._planned_for is not self.settings:
            # Copies of this agent share the plans, which are made when they are first needed.
            self._plans: dict[int, Plan] = {}
            self._planned_for = self.settings
        self.plan_of(0)

    def plan_of(self, variant: int) -> Plan:
        """The plan for one variant of the settings."""
        if variant not in self._plans:
            scene = Scene.of(self.variants[variant])
            gains, switches, looks, basis = self.plan(scene)
            looks = np.broadcast_to(looks, switches.shape[2:5]).astype(np.int64, order="C")
            tables = Tables(
                np.ascontiguousarray(gains), np.ascontiguousarray(switches), looks, basis
            )
            self._plans[variant] = Plan(tables, scene.speeds, self._knowledge_of(scene))
        return self._plans[variant]

    def _knowledge_of(self, scene: Scene) -> Records:
        settings, displays = scene.settings, scene.displays
        known = np.zeros(1, record_type(Knowledge))
        for name in ("steering_gain", "curve_disturbance", "calm_below", "room", "sensor_sd"):
            known[name] = getattr(settings, name)
        known["offset_disturbance"], known["heading_disturbance"] = settings.disturbance
        known["caution"] = self.caution
        known["is_told_belief"] = settings.observe == "belief"
        known["bends_per_sharpness"] = (len(scene.bends) - 1) / (scene.bends[-1] or 1)
        known["display_slots"] = np.searchsorted(displays, range(4)).clip(max=len(displays) - 1)
        return known

    def begin(self, rows: Ints, signals: Floats, clocks: Records) -> None:
        self.memories["dwell"][rows] = np.broadcast_to(self.first_dwell, self.size)[rows]
        variants = clocks["variant"]
        for variant in np.unique(variants[rows]).tolist():
            plan = self._seated.get(variant) or self.plan_of(variant)
            self._seated[variant] = self.seat_drivers(rows[variants[rows] == variant], clocks, plan)
        counts = np.bincount(variants, minlength=len(self.variants))
        self._order[:] = variants.argsort(stable=True)
        self._bounds[1:] = counts.cumsum()
        self._variants_in_use = np.flatnonzero(counts).tolist()

    def wire(self, observations: Floats, clocks: Records, controls: Floats) -> Iterator[Call]:
        names, readings = self.signal_names, observations
        if names != _SENSORS.names:
            # A belief has no column `seen`. A driver who is told the belief does not depend on it.
            columns = [
                names.index(name if name in names else "offset_sd") for name in _SENSORS.names or ()
            ]
            readings = np.zeros((self.size, len(columns)), np.float32)
            yield copying_columns(observations, readings, taken=columns)
        seen = readings.view(_SENSORS)[:, 0]

        @cache
        def deciding(variant: int) -> Call:
            tables, speeds, knowledge = self._seated[variant]
            return bind(
                _decide,
                self._order,
                self._bounds[variant : variant + 2],
                controls,
                self.memories,
                clocks,
                seen,
                self.urgencies,
                tables.gains,
                tables.switches,
                tables.looks,
                speeds,
                knowledge,
            )

        def decide() -> None:
            for variant in self._variants_in_use:
                deciding(variant)()

        yield decide

    def inner_state(self, row: int) -> dict[str, Any]:
        return {name: self.memories[name][row] for name in ("offset_mean", "offset_variance")}
