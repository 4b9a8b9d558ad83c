"""The compiled start and step of car following."""

import math

import numpy as np

from drivesim.core import longitudinal
from drivesim.core.compiled import Array, Record, formula, step_kernel
from drivesim.core.gaze import ROAD
from drivesim.core.kalman import UNSEEN, Pair
from drivesim.core.random import (
    GLANCES,
    ROUTE,
    START,
    Clock,
    Key,
    begin_episode,
    normal_pair,
    stream,
    uniform,
)
from drivesim.scenarios.car_following import conflict, lead
from drivesim.scenarios.car_following.settings import FollowingReward
from drivesim.sim import eyes, stepping
from drivesim.sim.reporting import Report, raw_views
from drivesim.sim.stepping import given_or

STANDSTILL_GAP = 2.0  # m
START_HEADWAYS = (1.2, 2.6)  # s
REWARDED_HEADWAY = 1.8  # s
_INSTANT = 1e-9  # s; times closer than this are one moment


class Car(stepping.Car, lead.Lead):
    """The follower and its lead."""

    gap: float  # m
    speed: float  # m/s
    lead_speed: float  # m/s
    acceleration: float  # m/s²
    distance: float  # m
    impact_time: float  # s
    impact_speed: float  # m/s
    reward_headway: float
    reward_closing: float
    reward_acceleration: float
    reward_jerk: float
    jerk: float  # m/s³
    impact_step: int


class World(stepping.World):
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
    brake_at: float  # inf waits for a glance
    brake_to: float
    lead: int
    display: int
    has_gaze: bool  # whether actions and observations have their columns for the eyes
    through_contact: bool  # whether an episode goes on after a collision


class Track:
    """How the follower starts. NaN is drawn to suit the lead."""

    speed: float  # m/s
    gap: float  # m


STATE_INFO = ("gap", "speed", "lead_speed", "acceleration", "impact_time", "impact_speed")
REPORT = Report(
    Car,
    (*STATE_INFO, "gaze", "collided", *(f"reward_{term}" for term in FollowingReward.model_fields)),
)
_report = REPORT.write


@formula
def _arctan(value: float) -> float:
    return np.arctan(np.float32(value))  # observations are single precision, and this is faster


@formula
def see_lead(out: Array, row: int, first: int, car: Car, noise: Pair, key: Key, step: int) -> bool:
    """Put the lead's three readings into the columns from `first`; return whether it is seen.

    An unseen lead keeps its last readings, so that agents without memory act on those.
    """
    if noise[0] >= UNSEEN:
        return False
    gap, relative_speed = max(car.gap, 0.0), car.lead_speed - car.speed
    if noise[0] > 0 or noise[1] > 0:
        blur = normal_pair(key, step)
        gap *= math.exp(noise[0] * blur[0])
        relative_speed += noise[1] * blur[1]
    out[row, first], out[row, first + 1] = gap, relative_speed
    out[row, first + 2] = longitudinal.inverse_tau(gap, relative_speed, _arctan)
    return True


@formula
def _observe(out: Array, row: int, car: Car, world: World, clock: Clock) -> None:
    noise = world.sensor_sd[ROAD, 0], world.sensor_sd[ROAD, 1]
    if world.has_gaze:
        noise = eyes.blur(car, world.sensor_sd)
    seen = see_lead(out, row, 0, car, noise if clock.step else (0.0, 0.0), clock.key, clock.step)
    out[row, 3] = car.speed
    if world.has_gaze:
        out[row, 4], out[row, 5], out[row, 6] = seen, car.gaze, car.display


@formula
def _meet(car: Car, clock: Clock, world: World, demand: float, now: float, span: float) -> float:
    """Note any contact within `span`, and return how long the cars keep their accelerations."""
    acceleration = demand if car.speed > 0 else max(demand, 0.0)
    if car.speed + acceleration * span < 0:
        span = car.speed / -acceleration
    opening, spreading = car.lead_motion - car.speed, car.lead_acceleration - acceleration
    contact = longitudinal.first_contact(car.gap, opening, spreading, span)
    if contact > span:
        return span
    car.collided, car.impact_step = True, clock.step + 1
    car.impact_time, car.impact_speed = now + contact, max(-(opening + spreading * contact), 0.0)
    return span if world.through_contact else contact


@formula
def _drive(
    car: Car, clock: Clock, world: World, script: Array, demand: float, in_path: bool
) -> None:
    """Move both cars through a step, in pieces over which the lead's acceleration is constant."""
    now, end = clock.step * world.dt, (clock.step + 1) * world.dt
    while True:
        while car.segment_end <= now + _INSTANT:
            lead.next_segment(car, world, script, clock.key)
        if now >= end - _INSTANT:
            return
        span = min(end, car.segment_end) - now
        # No step shrinks the gap faster than this. Mostly that rules contact out at a glance.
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
def line_up(
    car: Car, clock: Clock, world: World, script: Array, track: Track, given: Record
) -> None:
    """Set the lead off, and put the follower behind it as the track and the `given` options say."""
    key = stream(clock.key, START)
    speed = given_or(given.speed, track.speed)
    lead.start(car, world, script, clock.key, speed)
    car.lead_speed = car.lead_motion + car.lead_bias
    if world.lead == lead.CONFLICT:
        speed = given_or(speed, conflict.draw_speed(stream(clock.key, ROUTE), car.lead_speed))
    car.speed = given_or(speed, max(car.lead_speed, 0.0))

    # A drawn gap leaves room to shed any excess speed at 2 m/s².
    gap = STANDSTILL_GAP + max(car.speed - car.lead_speed, 0.0) ** 2 / 4
    gap += car.speed * uniform(key, 2, START_HEADWAYS[0], START_HEADWAYS[1])
    if world.lead == lead.CONFLICT:
        gap = conflict.draw_gap(stream(clock.key, ROUTE), car.speed, car.lead_speed)
    if not math.isnan(world.headway):
        gap = world.headway * car.speed if car.speed > 0 else STANDSTILL_GAP
    car.gap = given_or(given.gap, given_or(track.gap, given_or(world.gap, gap)))


@formula
def time_braking(car: Car, clock: Clock, world: World) -> None:
    """A lead that waits for a glance brakes at a random moment of the first imposed one."""
    if world.look_count and world.brake_at == math.inf:
        moment = uniform(stream(clock.key, GLANCES), 2, car.glance_start, car.glance_end)
        car.segment_end = moment * world.dt


@formula
def work_pedal(
    car: Car, clock: Clock, world: World, script: Array, pedal: float, in_path: bool
) -> bool:
    """Move both cars through a step, and return whether a contact ends the episode.

    The cars can only touch if the lead is `in_path`.
    """
    if car.gaze != ROAD and car.segment == 1 and car.segment_end == world.brake_at == math.inf:
        car.segment_end = clock.step * world.dt  # it was waiting for the agent's first glance
    demand, speed_before = longitudinal.pedal_to_acceleration(stepping.clip(pedal, 1.0)), car.speed
    if clock.step < world.person_steps:
        demand = script[car.track, clock.step].person_acceleration
    _drive(car, clock, world, script, demand, in_path)
    ends = car.collided and not world.through_contact
    if ends:
        car.gap = 0.0
    car.lead_speed = car.lead_motion + car.lead_bias
    acceleration = demand if ends else (car.speed - speed_before) * world.rate
    car.jerk, car.acceleration = (acceleration - car.acceleration) * world.rate, acceleration
    return ends


@formula
def pay(car: Car, world: World) -> float:
    """Set the terms of the reward for following, and return their sum."""
    gap, wanted = max(car.gap, 0.0), STANDSTILL_GAP + REWARDED_HEADWAY * car.speed
    closing = max(car.speed - car.lead_speed, 0.0) / (gap + 1)
    car.reward_headway = -world.headway_weight * ((gap - wanted) / (gap + wanted)) ** 2
    car.reward_closing = -world.closing_weight * closing**2
    car.reward_acceleration = -world.acceleration_weight * car.acceleration**2
    car.reward_jerk = -world.jerk_weight * abs(car.jerk)  # its sum is the same at any rate of steps
    return car.reward_headway + car.reward_closing + car.reward_acceleration + car.reward_jerk


@step_kernel
def start(
    cars: Array,
    clocks: Array,
    worlds: Array,
    script: Array,
    habit: Array,
    person_gaze: Array,
    observations: Array,
    words: Array,
    flags: Array,
    tracks: Array,
    rows: Array,
    options: Array,
) -> None:
    """Begin the next episode in each of `rows`."""
    raw = raw_views(cars)
    given = options[0]
    for row in rows:
        car, clock = cars[row], clocks[row]
        begin_episode(clock)
        world = worlds[stepping.pick_world(car, clock, len(worlds))]
        car.track = stepping.pick_track(clock, world, len(tracks))
        line_up(car, clock, world, script, tracks[car.track], given)
        car.display = world.display
        eyes.start(car, clock, world, habit, person_gaze)
        time_braking(car, clock, world)
        _observe(observations, row, car, world, clock)
        _report(words, flags, raw, row)


@step_kernel
def step(
    cars: Array,
    clocks: Array,
    worlds: Array,
    script: Array,
    habit: Array,
    person_gaze: Array,
    observations: Array,
    words: Array,
    flags: Array,
    controls: Array,
    ended: Array,
    first: int,
    stop: int,
) -> int:
    """Advance the unfinished rows from `first` to `stop`. See `Simulation.run_step`."""
    if not stepping.all_finite(controls):
        return stepping.BAD_ACTION
    raw = raw_views(cars)
    finished = 0
    for row in range(stop):  # from 0, which spares every check for a negative index
        car, clock = cars[row], clocks[row]
        if row < first or clock.done:
            continue
        world = worlds[np.uint64(car.variant)]
        if world.has_gaze:
            eyes.look(car, clock, world, habit, person_gaze, controls[row, 1])
        had_collided = car.collided
        ends = work_pedal(car, clock, world, script, controls[row, 0], True)
        if had_collided:
            stepping.tick(car, clock, world, False)
        else:
            stepping.settle(car, clock, world, pay(car, world), ends)
        _observe(observations, row, car, world, clock)
        _report(words, flags, raw, row)
        ended[first + finished] = row
        finished += clock.done
    return finished
