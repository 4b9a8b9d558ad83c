"""The parts of a compiled step that all scenarios share: state, reward and ending."""

import math
from typing import Annotated

import numpy as np

from drivesim.core.compiled import Array, formula
from drivesim.core.random import START, VARIANT, Clock, choice, stream

BAD_ACTION = -1
"""What a kernel returns, before it changes anything, for an action that is not finite."""

Count = Annotated[int, np.int32]
"""A whole number in half the room. Traces and `info` take only fields of the full size."""


class Alert:
    """The steps between which a warning holds a driver's eyes on the road."""

    alert_from: Count
    alert_until: Count


class Car(Alert):
    """The state of one row. Each scenario adds its own fields, and all start an episode at 0."""

    reward: float  # of the last step
    total_reward: float
    reward_alive: float
    reward_glance: float
    reward_switch: float
    reward_collision: float
    gaze: int  # the code of the glance target
    display: int  # the code of the task's display, until the task is done
    dwell: Count  # steps for which the gaze has had this target
    blind_steps: Count  # how many of this look's steps the shift of gaze takes
    shortest_dwell: Count  # steps before the agent may move the gaze again
    glance_start: Count  # the steps of the next imposed glance
    glance_end: Count
    task_steps: Count  # steps of work on the task
    task_end: Count  # the step at which the task was done
    warning: int  # the code of the assistance's warnings
    intervening: int  # a bit for each control that the assistance is changing
    warnings: Count  # how many have begun
    interventions: Count
    variant: Count  # which combination of the settings that are drawn
    track: Count  # which start, or which window of a recording
    collided: bool
    terminated: bool
    truncated: bool


class World:
    """The settings that all rows share, as a kernel reads them. Each scenario adds its own."""

    dt: float  # s per step
    rate: float  # steps per second
    alive_weight: float
    glance_weight: float
    switch_weight: float
    collision_weight: float
    sensor_sd: Annotated[Array, (4, 2)]  # by glance target
    steps: int  # of an episode
    task_steps: int
    resume_steps: int
    shift_steps: Annotated[Array, (4,)]  # between the road and each target
    shortest_steps: int  # of a look, after its shift
    first_glance: float  # s
    habit_start: int  # where its habit begins: first the looks at the road, then the glances
    look_count: int
    glance_count: int
    response_steps: int  # see `Settings.alert_steps`
    alert_steps: int
    person_steps: int  # for which the recorded person drives
    person_gaze_steps: int  # for which the eyes are the recorded person's
    hybrid: bool  # whether the gaze action is a target's code
    recorded: bool  # whether the tracks are the windows of a recording


@formula
def all_finite(controls: Array) -> bool:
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
def pick_world(car: Car, clock: Clock, variants: int) -> int:
    """Draw the episode's combination of the settings that were given as lists."""
    car.variant = choice(stream(clock.key, VARIANT), 0, variants)
    return car.variant


@formula
def pick_track(clock: Clock, world: World, tracks: int) -> int:
    """Evaluation takes a recording's windows in order; all else is drawn."""
    if clock.evaluation and world.recorded:
        return clock.episode % tracks
    return choice(stream(clock.key, START), 0, tracks)


@formula
def settle(car: Car, clock: Clock, world: World, driving: float, ends: bool) -> None:
    """Total the reward, of which `driving` is the scenario's own part, and close the step.

    The pay for being on the road rises as far as it must to keep a step from going negative.
    So no way of driving on is worse than a crash, which forfeits all that pay.
    """
    earned = driving + car.reward_glance + car.reward_switch
    car.reward_alive = max(world.alive_weight, -earned) if world.alive_weight > 0 else 0.0
    car.reward_collision = -world.collision_weight if car.collided else 0.0
    car.reward = earned + car.reward_alive + car.reward_collision
    car.total_reward += car.reward
    tick(car, clock, world, ends)


@formula
def tick(car: Car, clock: Clock, world: World, ends: bool) -> None:
    """Close the step: advance the clock, and end the episode at a crash or at its time."""
    clock.step += 1
    car.terminated = ends
    car.truncated = clock.step >= world.steps and not ends
    clock.done = car.terminated or car.truncated
