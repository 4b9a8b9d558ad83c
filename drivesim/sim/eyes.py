"""The one owner of the gaze: where the eyes go, how long that takes, and the work that they do.

An agent only asks for a glance. Imposed and recorded glances take the place of its wish. Warnings
and threats raise an *alert*, which ends such glances here, and which modelled drivers obey through
`gaze_action`.

A glance counts from the start of the shift towards its target, as in ISO 15007.
"""

import math

from drivesim.core.clock import Clock
from drivesim.core.compiled import formula
from drivesim.core.gaze import NO_TASK, ROAD
from drivesim.core.random import EYES, GLANCES, choice, stream, uniform
from drivesim.core.types import Floats, Ints
from drivesim.sim.assistance.systems import COLLISION_WARNING, DISPLAY_LOCKED
from drivesim.sim.stepping import Car, World, given_or

_ALERT_HOLD = 1.0  # Seconds for which the eyes stay on the road after an alert's cause has gone.
_SACCADE_LATENCY = 0.2  # s


@formula
def _raise_alert(car: Car, world: World, now: int, response: int) -> None:
    """Bring the eyes back at the step `response`, or prolong the alert that is on `now`."""
    if now >= car.alert_until:
        car.alert_from = response
    car.alert_until = max(now, car.alert_from) + round(_ALERT_HOLD * world.rate)


@formula
def is_alerted(car: Car, clock: Clock) -> bool:
    """Whether an alert holds a person's eyes on the road at this step."""
    return car.alert_from <= clock.step < car.alert_until


@formula
def hear_warnings(car: Car, clock: Clock, world: World) -> None:
    """Raise an alert for any warning that is given in this step, or for a locked display."""
    if car.warning:
        # Imposed eyes have yet to move in this step. An agent's next choice is for the next step.
        now = clock.step if world.imposes_gaze else clock.step + 1
        _raise_alert(car, world, now, clock.step + 1 + world.response_steps)
    is_new = (car.warning & COLLISION_WARNING) > 0
    clock.warned = is_new or (clock.warned and clock.step < car.alert_until)


@formula
def notice_threat(car: Car, clock: Clock, world: World) -> None:
    """Raise an alert for a threat that the driver has seen. Recorded eyes need no help."""
    if clock.step >= world.person_gaze_steps:
        _raise_alert(car, world, clock.step, clock.step + round(_SACCADE_LATENCY * world.rate))


@formula
def gaze_action(clock: Clock, display: int, wants_task: bool) -> float:
    """A modelled driver's gaze action: 1 for the task and -1 for the road."""
    looks_away = wants_task & (display != NO_TASK) & (not clock.alerted)
    return 2.0 * looks_away - 1.0


@formula
def _own_glances(clock: Clock, world: World, durations: Floats) -> tuple[int, int]:
    """Where the glances of this episode's driver begin and end in the table of durations."""
    driver = choice(stream(clock.key, EYES), 0, world.glancer_count)
    bounds = world.durations_start + world.look_count + driver
    first, end = int(durations[bounds]), int(durations[bounds + 1])
    return world.durations_start + first, world.durations_start + end


@formula
def _plan_glance(car: Car, clock: Clock, world: World, durations: Floats, wait: float) -> None:
    """Draw the next look at the road, unless `wait` gives it, and the glance that follows."""
    key = stream(clock.key, GLANCES)
    draw = 3 * clock.step
    first, end = _own_glances(clock, world, durations)
    look = max(durations[world.durations_start + choice(key, draw, world.look_count)], world.dt)
    glance = durations[first + choice(key, draw + 1, end - first)]
    car.glance_start = clock.step + round(given_or(wait, look) * world.rate)
    car.glance_end = car.glance_start + round(glance * world.rate)


@formula
def _plan_glance_over_conflict(car: Car, clock: Clock, world: World, durations: Floats) -> None:
    """Draw a glance that is under way when the conflict begins.

    A moment is more likely to fall in a long glance than in a short one. So glances are drawn in
    proportion to their length, and the moment is uniform within the glance.
    """
    key = stream(clock.key, EYES)
    first, end = _own_glances(clock, world, durations)
    total = 0.0
    for place in range(first, end):
        total += durations[place]
    drawn, moment = first, uniform(key, 1, 0.0, total)
    while moment > durations[drawn] and drawn < end - 1:
        moment -= durations[drawn]
        drawn += 1
    steps = round(durations[drawn] * world.rate)
    car.glance_start = car.conflict_step - 1 - choice(key, 2, max(steps - 1, 1))
    car.glance_end = car.glance_start + steps
    if car.glance_start < 0 <= car.glance_end:
        car.gaze, car.dwell = car.display, -car.glance_start


@formula
def start(car: Car, clock: Clock, world: World, durations: Floats, person_gaze: Ints) -> None:
    """Put the eyes where an episode begins. `person_gaze` is `[track, step]`."""
    if world.task_steps == 0:
        car.display = car.gaze = NO_TASK
    if world.person_gaze_steps:
        car.gaze = person_gaze[car.track, 0]
    if world.look_count and world.glances_at_conflict:
        _plan_glance_over_conflict(car, clock, world, durations)
    elif world.look_count:
        _plan_glance(car, clock, world, durations, world.first_glance)


@formula
def _target(
    car: Car, clock: Clock, world: World, durations: Floats, person_gaze: Ints, action: float
) -> int:
    """Where the eyes go in this step."""
    if clock.step < world.person_gaze_steps:
        # While the person still drives, their eyes do exactly what they did.
        if is_alerted(car, clock) and clock.step >= world.person_steps:
            return ROAD
        return int(person_gaze[car.track, clock.step + 1])
    if world.look_count:
        if is_alerted(car, clock) or clock.step >= car.glance_end:
            _plan_glance(car, clock, world, durations, math.nan)
        return car.display if clock.step >= car.glance_start else ROAD
    wanted = int(action) if world.hybrid else car.display * (action > 0)
    return car.gaze if car.dwell < car.shortest_dwell else wanted


@formula
def look(
    car: Car, clock: Clock, world: World, durations: Floats, person_gaze: Ints, action: float
) -> None:
    """Move the gaze, work on the task, and set the reward's terms for both."""
    target = _target(car, clock, world, durations, person_gaze, action)
    # These lines multiply by flags, since a branch on a learner's random gaze is slow.
    switched = target != car.gaze
    shift = int(max(world.shift_steps[target], world.shift_steps[car.gaze]))
    car.blind_steps += switched * (shift - car.blind_steps)
    car.shortest_dwell += switched * (shift + world.shortest_steps - car.shortest_dwell)
    car.dwell = car.dwell * (not switched) + 1
    car.gaze = target
    working = (target != ROAD) & (target == car.display)
    working &= car.dwell > car.blind_steps + world.resume_steps
    working &= (car.warning & DISPLAY_LOCKED) == 0
    car.reward_glance = world.glance_weight * working
    car.reward_switch = 0.0 - world.switch_weight * switched
    car.task_steps += working
    if car.task_steps == world.task_steps and car.display != NO_TASK:
        car.display = NO_TASK
        car.task_end = clock.step + 1


@formula
def is_shifting(car: Car, world: World) -> bool:
    """Whether the gaze is on its way to a target, and so sees nothing."""
    return world.has_gaze & (car.dwell <= car.blind_steps)
