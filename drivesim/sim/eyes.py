"""The driver's eyes in a compiled step: who moves them, how long that takes, and the work done.

A glance counts from the start of the shift towards its target, as in ISO 15007.
"""

import math

from drivesim.core.compiled import Array, formula
from drivesim.core.gaze import NO_TASK, ROAD
from drivesim.core.kalman import UNSEEN, Pair
from drivesim.core.random import GLANCES, Clock, choice, stream
from drivesim.sim.stepping import Alert, Car, World, given_or


@formula
def plan_glance(car: Car, clock: Clock, world: World, habit: Array, wait: float) -> None:
    """Draw the next look at the road, unless `wait` gives it, and the glance that follows.

    `habit` holds equally likely seconds: first those of looks, then those of glances.
    """
    key, n, looks = stream(clock.key, GLANCES), 3 * clock.step, world.look_count
    look = max(habit[world.habit_start + choice(key, n, looks)], world.dt)
    glance = habit[world.habit_start + looks + choice(key, n + 1, world.glance_count)]
    car.glance_start = clock.step + round(given_or(wait, look) * world.rate)
    car.glance_end = car.glance_start + round(glance * world.rate)


@formula
def start(car: Car, clock: Clock, world: World, habit: Array, person: Array) -> None:
    """Put the eyes where an episode begins. `person` is the recorded gaze `[track, step]`."""
    if world.person_gaze_steps:
        car.gaze = person[car.track, 0]
    if world.look_count:
        plan_glance(car, clock, world, habit, world.first_glance)


@formula
def alerted(alert: Alert, warned: bool, step: int, response: int, hold: int) -> bool:
    """Whether a warning has the eyes on the road: from `response` steps on, to `hold` after it."""
    if warned:
        if step >= alert.alert_until:
            alert.alert_from = step + response
        alert.alert_until = max(step, alert.alert_from) + hold
    return alert.alert_from <= step < alert.alert_until


@formula
def _alerted(car: Car, clock: Clock, world: World) -> bool:
    """Like an agent, imposed eyes learn of a warning one step after it is given."""
    return alerted(car, car.warning > 0, clock.step, world.response_steps + 1, world.alert_steps)


@formula
def _target(
    car: Car, clock: Clock, world: World, habit: Array, person: Array, action: float
) -> int:
    """Imposed glances last as they are given. Those that the agent chooses have a least length."""
    if clock.step < world.person_gaze_steps:
        own_drive = clock.step < world.person_steps
        return (
            ROAD
            if _alerted(car, clock, world) and not own_drive
            else int(person[car.track, clock.step + 1])
        )
    if world.look_count:
        if _alerted(car, clock, world) or clock.step >= car.glance_end:
            plan_glance(car, clock, world, habit, math.nan)
        return car.display if clock.step >= car.glance_start else ROAD
    wanted = int(action) if world.hybrid else car.display * (action > 0)
    return car.gaze if car.dwell < car.shortest_dwell else wanted


@formula
def look(car: Car, clock: Clock, world: World, habit: Array, person: Array, action: float) -> None:
    """Move the gaze, work on the task, and pay for both."""
    target = _target(car, clock, world, habit, person, action)
    # Selects and products, since a branch on a learner's random gaze is often mispredicted.
    switched = target != car.gaze
    shift = int(max(world.shift_steps[target], world.shift_steps[car.gaze]))
    car.blind_steps += switched * (shift - car.blind_steps)
    car.shortest_dwell += switched * (shift + world.shortest_steps - car.shortest_dwell)
    car.dwell = car.dwell * (not switched) + 1
    car.gaze = target
    working = (target != ROAD) & (target == car.display)
    working &= car.dwell > car.blind_steps + world.resume_steps
    car.reward_glance = world.glance_weight * working
    car.reward_switch = 0.0 - world.switch_weight * switched
    car.task_steps += working
    if car.task_steps == world.task_steps and car.display != NO_TASK:
        car.display, car.task_end = NO_TASK, clock.step + 1


@formula
def blur(car: Car, noise: Array) -> Pair:
    """The SDs of this step's two readings, from those by target. A shifting gaze sees nothing."""
    shifting = UNSEEN * (car.dwell <= car.blind_steps)
    return max(noise[car.gaze, 0], shifting), max(noise[car.gaze, 1], shifting)
