"""The state that all scenarios share, and the parts of a compiled step that work on it."""

import math
from typing import Annotated

import numpy as np

from drivesim.core.clock import Clock
from drivesim.core.compiled import formula
from drivesim.core.random import START, choice, stream
from drivesim.core.types import Floats
from drivesim.sim.assistance.systems import DISPLAY_LOCKED

_LOST_STEP = 0.2  # Of a collision's price, for each step that it cuts off. See `settle`.

MANUAL, ENGAGED, REQUESTING, FAILED, STOPPING = range(5)
"""The modes of automation. To its driver, one that has `FAILED` silently looks `ENGAGED`."""

Count = Annotated[int, np.int32]
"""A whole number in half the room. Traces and `info` take only fields of the full size."""


class Car:
    """The state of one row. Each scenario adds its own fields, and all start an episode at 0."""

    reward: float  # Of the last step.
    total_reward: float
    reward_alive: float
    reward_glance: float
    reward_switch: float
    reward_collision: float

    gaze: int  # The code of the glance target.
    display: int  # The code of the task's display, until the task is done.
    dwell: Count  # Steps for which the gaze has had this target.
    blind_steps: Count  # How many of this look's steps the shift of gaze takes.
    shortest_dwell: Count  # Steps before the agent may move the gaze again.
    glance_start: Count  # The steps at which the next imposed glance starts and ends.
    glance_end: Count
    alert_from: Count  # The steps between which an alert holds a person's eyes on the road.
    alert_until: Count
    task_steps: Count  # Steps of work on the task.
    task_end: Count  # The step at which the task was done.

    warning: int  # A bit for each warning that the assistance is giving.
    intervening: int  # A bit for each control that the assistance has taken from the driver.
    automation: int  # Its mode.
    distraction: float  # The driver monitor's level, which is 1 when it warns.
    handover_step: Count  # The steps, counted from 1, of a request or a failure and of a take-over.
    takeover_step: Count
    last_warning: Count  # The bits of the warnings and the interventions at the step before.
    last_intervening: Count
    warnings: Count  # How many warnings and interventions have begun.
    interventions: Count

    conflict_step: Count  # The step at which the scenario's conflict begins, if it stages one.
    track: Count  # Which start, or which window of a recording.
    collided: bool
    resolved: bool  # Whether the episode's conflict is over, which truncates the episode.
    terminated: bool
    truncated: bool


class World:
    """One variant's settings as a kernel reads them. Each scenario adds its own fields."""

    dt: float  # Seconds per step.
    rate: float  # Steps per second.
    steps: int  # Of an episode.
    track_count: int
    recorded: bool  # Whether the tracks are the windows of a recording.
    person_steps: int  # Steps for which the recorded person drives.
    is_assisted: bool
    automated: bool  # Whether an episode starts with automation.
    reliance: float  # See `Clock`.
    warns: bool  # Whether observations end with the column `warning`.

    alive_weight: float
    glance_weight: float
    switch_weight: float
    collision_weight: float
    reward_floor: float  # NaN if there is none.

    has_gaze: bool  # Whether actions and observations have their columns for the eyes.
    hybrid: bool  # Whether the gaze action is a target's code.
    task_steps: int  # Steps of work that the task takes.
    resume_steps: int  # Steps at the start of a glance that do no work.
    shift_steps: Annotated[Floats, (4,)]  # Blind steps between the road and each target.
    shortest_steps: int  # The least length of a look, after its shift.
    response_steps: int  # From a warning until a person's eyes return.
    imposes_gaze: bool  # Whether the eyes follow imposed or recorded glances, and not the agent.
    person_gaze_steps: int  # Steps for which the eyes are the recorded person's.
    first_glance: float  # s
    glances_at_conflict: bool  # Whether the first glance covers the start of the conflict instead.
    durations_start: int  # Where this variant's part of the table of durations begins.
    look_count: int
    glancer_count: int  # How many drivers the imposed glances come from.


@formula
def all_finite(controls: Floats) -> bool:
    """Whether no control is NaN or infinite."""
    finite = True
    for value in controls.flat:
        finite &= math.isfinite(value)
    return finite


@formula
def clip(value: float, limit: float) -> float:
    """The value, held within ± `limit`."""
    return min(max(value, -limit), limit)


@formula
def given_or(given: float, default: float) -> float:
    """`given`, unless it is NaN, which stands for not set."""
    return default if math.isnan(given) else given


@formula
def pick_track(clock: Clock, world: World) -> int:
    """The track of a new episode. It is drawn, except that `evaluate` takes windows in order."""
    if clock.evaluation and world.recorded:
        return clock.episode % world.track_count
    return choice(stream(clock.key, START), 0, world.track_count)


@formula
def settle(car: Car, clock: Clock, world: World, driving: float) -> None:
    """Total the step's reward, of which `driving` is the scenario's own part.

    A learner must not gain by crashing to escape the costs of bad driving. So either a collision
    also pays for the steps that it cuts off, or a floor keeps every other step from costing.
    """
    earned = driving + car.reward_glance + car.reward_switch
    has_floor = not math.isnan(world.reward_floor)
    car.reward_alive = world.alive_weight
    if has_floor and world.alive_weight > 0:
        car.reward_alive = max(world.alive_weight, world.reward_floor - earned)
    car.reward_collision = 0.0
    if car.collided:
        lost_steps = 0 if has_floor else world.steps - (clock.step + 1)
        car.reward_collision = -world.collision_weight * (1 + _LOST_STEP * lost_steps)
    car.reward = earned + car.reward_alive + car.reward_collision
    car.total_reward += car.reward


@formula
def tick(car: Car, clock: Clock, world: World, ends: bool) -> None:
    """Advance the clock, and end the episode if the scenario says so or its time is up."""
    clock.person_drove = clock.step < world.person_steps
    clock.step += 1
    car.terminated = ends
    car.truncated = (clock.step >= world.steps or car.resolved) and not ends
    clock.done = car.terminated or car.truncated


@formula
def engage(car: Car, clock: Clock, world: World) -> None:
    """Begin an episode with any automation switched on."""
    car.automation = ENGAGED if world.automated else MANUAL
    clock.automated, clock.reliance = world.automated, world.reliance


@formula
def count_assistance(car: Car) -> None:
    """Count the warnings and the interventions that begin in this step."""
    new_bits = car.warning & ~car.last_warning
    begins_lock = (new_bits & DISPLAY_LOCKED) > 0  # A lock takes something from the driver.
    car.warnings += (new_bits & ~DISPLAY_LOCKED) > 0
    car.interventions += begins_lock or (car.intervening & ~car.last_intervening) > 0
    car.last_warning = car.warning
    car.last_intervening = car.intervening
