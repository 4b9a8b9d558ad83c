"""Car following for one row: the start, the motion and the reward."""

import math

from drivesim.core import longitudinal
from drivesim.core.clock import Clock
from drivesim.core.compiled import formula
from drivesim.core.gaze import ROAD
from drivesim.core.random import GLANCES, ROUTE, START, Key, stream, uniform
from drivesim.core.types import Floats, Record, Records
from drivesim.scenarios.car_following import conflict, lead, onset, sight
from drivesim.scenarios.car_following.settings import FollowingReward
from drivesim.sim import stepping
from drivesim.sim.reporting import Report
from drivesim.sim.shell import compile_kernels
from drivesim.sim.stepping import given_or

type StartTables = tuple[Records, Records, Floats]
"""The lead's script, the tracks, and the percepts."""

type StepTables = tuple[Records, Floats]
"""The lead's script, and the percepts."""

STANDSTILL_GAP = 2.0  # m
START_HEADWAYS = (1.2, 2.6)  # s
REWARDED_HEADWAY = 1.8  # s
_NO_LONGER_CLOSING = 0.1  # m/s
_INSTANT = 1e-9  # s; times closer than this are one moment.


class Car(sight.Car):
    """The follower and its lead."""

    acceleration: float  # m/s²
    impact_time: float  # s
    impact_speed: float  # m/s
    reward_headway: float
    reward_closing: float
    reward_acceleration: float
    reward_jerk: float
    jerk: float  # m/s³
    settles_at: float  # In a crash case, the time (s) from which the lead holds its speed.
    impact_step: int


class World(sight.World):
    """The lead and the start, in the units of the settings of the same names."""

    headway_weight: float
    closing_weight: float
    acceleration_weight: float
    jerk_weight: float
    conflict_share: float
    gap: float
    headway: float
    lead_speed: float
    deceleration: float
    brake_at: float  # Infinity waits for a glance.
    brake_to: float
    lead: int
    display: int
    drives_cases: bool  # Whether the recorded leads are crash cases.
    times_conflict: bool  # Whether anything depends on when the conflict begins.
    through_contact: bool  # Whether an episode goes on after a collision.


class Track:
    """How the follower starts, where NaN is drawn to suit the lead, and two of the lead's times."""

    speed: float  # m/s
    gap: float  # m
    brakes_at: float  # s, for a scripted lead
    settles_at: float  # s, for a crash case


STATE_INFO = ("gap", "speed", "lead_speed", "acceleration", "impact_time", "impact_speed")
REPORT = Report(
    Car,
    (*STATE_INFO, "gaze", "collided", *(f"reward_{term}" for term in FollowingReward.model_fields)),
)


@formula
def _meet(car: Car, clock: Clock, world: World, demand: float, now: float, span: float) -> float:
    """Note any contact within `span`, and return how long the cars keep their accelerations."""
    acceleration = demand if car.speed > 0 else max(demand, 0.0)
    if car.speed + acceleration * span < 0:
        span = car.speed / -acceleration
    opening = car.lead_motion - car.speed
    spreading = car.lead_acceleration - acceleration
    contact = longitudinal.first_contact(car.gap, opening, spreading, span)
    if contact > span:
        return span
    car.collided = True
    car.impact_step = clock.step + 1
    car.impact_time = now + contact
    car.impact_speed = max(-(opening + spreading * contact), 0.0)
    return span if world.through_contact else contact


@formula
def _drive(
    car: Car, clock: Clock, world: World, script: Records, demand: float, in_path: bool
) -> None:
    """Move both cars through a step, in pieces over which the lead's acceleration is constant."""
    now, end = clock.step * world.dt, (clock.step + 1) * world.dt
    while True:
        while car.segment_end <= now + _INSTANT:
            lead.next_segment(car, world, script, clock.key)
        if now >= end - _INSTANT:
            return
        span = min(end, car.segment_end) - now
        # No step shrinks the gap faster than this. That mostly rules contact out cheaply.
        fastest = car.speed + 1 + max(-car.lead_motion, 0.0) + abs(car.lead_acceleration) * span
        if car.gap <= fastest * span and in_path and not car.collided:
            span = _meet(car, clock, world, demand, now, span)
            if car.collided and not world.through_contact:
                end = now + span
        lead_travel = (car.lead_motion + car.lead_acceleration * span / 2) * span
        car.gap, speed, distance = longitudinal.follow(
            car.gap, car.speed, demand, lead_travel, span
        )
        car.distance += distance
        car.speed = speed if speed > 1e-12 else 0.0
        car.lead_motion += car.lead_acceleration * span
        now += span


@formula
def _drawn_gap(car: Car, key: Key) -> float:
    """A gap (m) at a usual headway, with room to shed any excess speed at 2 m/s²."""
    gap = STANDSTILL_GAP + max(car.speed - car.lead_speed, 0.0) ** 2 / 4
    return gap + car.speed * uniform(key, 2, START_HEADWAYS[0], START_HEADWAYS[1])


@formula
def _gap_as_set(car: Car, world: World, otherwise: float) -> float:
    """The gap (m) that the setting `gap` or `headway` asks for, if one of them is set."""
    if not math.isnan(world.headway):
        return world.headway * car.speed if car.speed > 0 else STANDSTILL_GAP
    return given_or(world.gap, otherwise)


@formula
def usual_gap(car: Car, clock: Clock, world: World) -> float:
    """The gap (m) at which a car starts behind a lead that stages no conflict."""
    return _gap_as_set(car, world, _drawn_gap(car, stream(clock.key, START)))


@formula
def line_up(
    car: Car, clock: Clock, world: World, script: Records, track: Track, given: Record
) -> None:
    """Set the lead off, and put the follower behind it as the track and the `given` options say."""
    key = stream(clock.key, START)
    speed = given_or(given.speed, track.speed)
    lead.start(car, world, script, clock.key, speed)
    car.lead_speed = car.lead_motion + car.lead_bias
    car.settles_at = track.settles_at
    starts_in_conflict = world.lead == lead.CONFLICT or world.drives_cases
    if starts_in_conflict:
        speed = given_or(speed, conflict.draw_speed(stream(clock.key, ROUTE), car.lead_speed))
    car.speed = given_or(speed, max(car.lead_speed, 0.0))

    gap = _drawn_gap(car, key)
    if starts_in_conflict:
        gap = conflict.draw_gap(stream(clock.key, ROUTE), car.speed, car.lead_speed)
    car.gap = given_or(given.gap, given_or(track.gap, _gap_as_set(car, world, gap)))
    if world.times_conflict:
        car.conflict_step = onset.conflict_step(car, world, script, track.brakes_at)


@formula
def time_braking(car: Car, clock: Clock, world: World) -> None:
    """A lead that waits for a glance brakes at a random moment of the first imposed one."""
    if world.look_count and world.brake_at == math.inf:
        moment = uniform(stream(clock.key, GLANCES), 2, car.glance_start, car.glance_end)
        car.segment_end = moment * world.dt


@formula
def work_pedal(
    car: Car, clock: Clock, world: World, script: Records, pedal: float, in_path: bool
) -> bool:
    """Move both cars through a step, and return whether a contact ends the episode.

    The cars can only touch if the lead is `in_path`.
    """
    if car.gaze != ROAD and car.segment == 1 and car.segment_end == world.brake_at == math.inf:
        car.segment_end = clock.step * world.dt  # The lead was waiting for the first glance.
    demand = longitudinal.pedal_to_acceleration(stepping.clip(pedal, 1.0))
    speed_before = car.speed
    if clock.step < world.person_steps:
        demand = script[car.track, clock.step].person_acceleration
    _drive(car, clock, world, script, demand, in_path)
    ends = car.collided and not world.through_contact
    if ends:
        car.gap = 0.0
    car.lead_speed = car.lead_motion + car.lead_bias
    acceleration = demand if ends else (car.speed - speed_before) * world.rate
    car.jerk = (acceleration - car.acceleration) * world.rate
    car.acceleration = acceleration
    if world.drives_cases and clock.step * world.dt >= car.settles_at:
        car.resolved = car.speed - car.lead_speed <= _NO_LONGER_CLOSING
    return ends


@formula
def pay(car: Car, world: World) -> float:
    """Set the terms of the reward for following, and return their sum."""
    gap = max(car.gap, 0.0)
    wanted = STANDSTILL_GAP + REWARDED_HEADWAY * car.speed
    closing = max(car.speed - car.lead_speed, 0.0) / (gap + 1)
    car.reward_headway = -world.headway_weight * ((gap - wanted) / (gap + wanted)) ** 2
    car.reward_closing = -world.closing_weight * closing**2
    car.reward_acceleration = -world.acceleration_weight * car.acceleration**2
    # Unlike its square, the size of the jerk sums to the same cost at any rate of steps.
    car.reward_jerk = -world.jerk_weight * abs(car.jerk)
    return car.reward_headway + car.reward_closing + car.reward_acceleration + car.reward_jerk


@formula
def _place(
    row: int, car: Car, clock: Clock, world: World, options: Record, tables: StartTables
) -> None:
    script, tracks, _ = tables
    line_up(car, clock, world, script, tracks[car.track], options)
    car.display = world.display


@formula
def _show_own_state(out: Floats, row: int, car: Car, world: World, is_seen: bool) -> None:
    out[row, 3] = car.speed
    if world.has_gaze:
        out[row, 4], out[row, 5], out[row, 6] = is_seen, car.gaze, car.display


@formula
def first_sight(
    out: Floats, row: int, car: Car, clock: Clock, world: World, tables: StartTables
) -> None:
    """Write the first observation. The third of the `tables` is the percepts."""
    time_braking(car, clock, world)
    sight.see_at_start(out, tables[2], row, 0, car)
    _show_own_state(out, row, car, world, True)


@formula
def _move(
    controls: Floats, row: int, car: Car, clock: Clock, world: World, tables: StepTables
) -> tuple[bool, int]:
    return work_pedal(car, clock, world, tables[0], controls[row, 0], True), 0


@formula
def _score(car: Car, world: World, motion: int) -> float:
    return pay(car, world)


@formula
def sense(
    out: Floats, row: int, car: Car, clock: Clock, world: World, motion: int, tables: StepTables
) -> None:
    """Write the observation. The second of the `tables` is the percepts."""
    is_seen = sight.see_lead(out, tables[1], row, 0, car, clock, world, clock.key)
    _show_own_state(out, row, car, world, is_seen)


KERNELS = compile_kernels(
    REPORT, place=_place, first_sight=first_sight, move=_move, score=_score, sense=sense
)
