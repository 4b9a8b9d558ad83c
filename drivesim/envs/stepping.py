"""The parts of a compiled step that both scenarios share: gaze, task, reward and ending."""

import math

from drivesim.core.compiled import Array, Record, formula
from drivesim.core.gaze import NO_TASK, ROAD
from drivesim.core.random import START, choice, stream

BAD_ACTION = -1

CAR_FLOATS = "reward total_reward reward_alive reward_glance reward_switch reward_collision"
CAR_INTEGERS = "gaze display dwell task_steps track"
CAR_FLAGS = "collided terminated truncated"
WORLD_FLOATS = "alive_weight glance_weight switch_weight collision_weight"
WORLD_INTEGERS = "steps task_steps resume_steps"
WORLD_FLAGS = "hybrid recorded"


@formula
def all_finite(controls: Array) -> bool:
    finite = True
    for value in controls.flat:
        finite &= math.isfinite(value)
    return finite


@formula
def clip(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@formula
def given_or(given: float, default: float) -> float:
    return default if math.isnan(given) else given


@formula
def pick_track(clock: Record, world: Record, tracks: int) -> int:
    """Evaluation takes a recording's windows in order; all else is drawn."""
    if clock.evaluation and world.recorded:
        return clock.episode % tracks
    return choice(stream(clock.key, START), 0, tracks)


@formula
def chosen_target(car: Record, world: Record, gaze_action: float) -> int:
    return int(gaze_action) if world.hybrid else car.display * (gaze_action > 0)


@formula
def look(car: Record, world: Record, target: int) -> None:
    """Move the gaze, work on the task, and pay for both."""
    switched = target != car.gaze
    car.dwell = car.dwell * (not switched) + 1
    car.gaze = target
    working = (target != ROAD) & (target == car.display) & (car.dwell > world.resume_steps)
    car.reward_glance = world.glance_weight * working
    car.reward_switch = 0.0 - world.switch_weight * switched
    car.task_steps += working
    if car.task_steps == world.task_steps:
        car.display = NO_TASK


@formula
def settle(car: Record, clock: Record, world: Record, driving: float, ends: bool) -> None:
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
def tick(car: Record, clock: Record, world: Record, ends: bool) -> None:
    clock.step += 1
    car.terminated = ends
    car.truncated = clock.step >= world.steps and not ends
    clock.done = car.terminated or car.truncated
