"""The lead car. Its motion is a chain of segments, each of constant acceleration."""

import math

import numpy as np

from drivesim.core.compiled import formula, record_type
from drivesim.core.random import CONFLICTS, ROUTE, START, Key, normal, stream, uniform
from drivesim.core.types import Floats, Record, Records
from drivesim.scenarios.car_following import CarFollowing, conflict
from drivesim.sim.stepping import given_or

KINDS = ("traffic", "constant", "brake", "stop-and-go", "conflict", "scripted")
TRAFFIC, CONSTANT, BRAKE, STOP_AND_GO, CONFLICT, SCRIPTED = range(6)

START_SPEEDS = ((0.0, 35.0), (10.0, 30.0), (10.0, 30.0), (6.0, 12.0))  # m/s, by kind
TOP_SPEED = 35.0  # m/s, of traffic
BRAKE_TIMES = (3.0, 8.0)  # s
HARD_STOPS = (3.0, 8.0)  # m/s², assumed

_RATE = CarFollowing.rate  # The lead manoeuvres at this rate in every scenario.
_DT = 1 / _RATE


class Lead:
    """The lead's part of a row's state."""

    lead_motion: float  # m/s, the speed that moves the lead
    lead_bias: float  # m/s; the speed shown is `lead_motion` plus this
    lead_acceleration: float  # m/s²
    lead_deceleration: float  # m/s², of a lead that brakes once
    lead_final: float  # m/s, the speed at which that ends
    segment_end: float  # s
    manoeuvre_from: float  # m/s
    manoeuvre_to: float  # m/s
    manoeuvre_steps: float
    manoeuvre_step: float
    segment: int  # How many segments have begun.
    lead_is_driven: bool  # Whether the lead is another row, whose motion is given for each step.
    in_conflict: bool  # Whether the manoeuvre is a hard stop.


class Segment:
    """A piece of a scripted lead's motion."""

    end: float  # s
    speed: float  # m/s at its start
    acceleration: float  # m/s²
    bias: float  # m/s
    person_acceleration: float  # m/s², of the recorded follower


SEGMENT = record_type(Segment)


def script_of_knots(knots: Floats) -> Records:
    """Segments `[1, n]` for a speed that is linear between knots and constant outside them."""
    times = np.union1d(0.0, knots[:, 0])
    speeds = np.interp(times, *knots.T)
    script = np.zeros((1, len(times)), SEGMENT)
    script["end"] = np.append(times[1:], np.inf)
    script["speed"] = speeds
    script["acceleration"][:, :-1] = np.diff(speeds) / np.diff(times)
    return script


def script_of_recording(recorded: dict[str, Floats], dt: float) -> Records:
    """Segments `[windows, n]`, one per step of `dt` seconds.

    The lead is at the person's position plus the recorded gap. That differs a little from the
    integral of its recorded speed, and the bias is the difference.
    """
    shown = recorded["lead_speed"]
    script = np.zeros(shown.shape, SEGMENT)
    script["end"] = np.append(np.arange(1, shown.shape[1]) * dt, np.inf)
    script["acceleration"][:, :-1] = np.diff(shown) / dt
    if "gap" in recorded:
        script["person_acceleration"][:, :-1] = np.diff(recorded["speed"]) / dt
        opening = shown - recorded["speed"]
        expected = (opening[:, 1:] + opening[:, :-1]) / 2
        script["bias"][:, :-1] = expected - np.diff(recorded["gap"]) / dt
    script["speed"] = shown - script["bias"]
    return script


@formula
def _draw_manoeuvre(kind: int, speed: float, key: Key, n: int) -> tuple[float, float]:
    """The speed that the lead heads for next, and the seconds that it takes."""
    pick = uniform(key, n)
    if kind == STOP_AND_GO:
        target = speed if pick < 0.3 else 0.0 if speed > 0 else uniform(key, n + 1, 6.0, 12.0)
        peak = uniform(key, n + 2, 1.0, 2.0)
    elif pick < 0.25:
        target, peak = speed, 1.0
    elif pick < 0.9:
        target = min(speed + 2.5 * normal(key, n + 1), max(TOP_SPEED, speed))
        peak = uniform(key, n + 2, 0.4, 1.5)
    elif pick < 0.95:
        target, peak = speed - uniform(key, n + 1, 5.0, 15.0), uniform(key, n + 2, 1.5, 3.0)
    else:
        target = min(speed + uniform(key, n + 1, 5.0, 15.0), max(TOP_SPEED, speed))
        peak = uniform(key, n + 2, 0.8, 1.8)
    target = max(target, 0.0)
    # A smoothstep peaks at one and a half times its mean slope.
    return target, max(1.5 * abs(target - speed) / peak, uniform(key, n + 3, 2.0, 5.0))


@formula
def _continue_manoeuvre(car: Lead, kind: int, conflict_share: float, key: Key) -> None:
    if car.manoeuvre_step >= car.manoeuvre_steps:
        car.lead_motion = car.manoeuvre_from = car.manoeuvre_to
        car.manoeuvre_to, seconds = _draw_manoeuvre(
            kind, car.manoeuvre_from, stream(key, ROUTE), 4 * car.segment
        )
        rare = stream(key, CONFLICTS)
        n = 2 * car.segment
        car.in_conflict = uniform(rare, n) < conflict_share and car.lead_motion > 1
        if car.in_conflict:
            braking = uniform(rare, n + 1, HARD_STOPS[0], HARD_STOPS[1])
            car.manoeuvre_to, seconds = 0.0, car.lead_motion / braking
        car.manoeuvre_step, car.manoeuvre_steps = 0.0, math.ceil(seconds / _DT)
    car.manoeuvre_step += 1
    share = car.manoeuvre_step / car.manoeuvre_steps
    change = (car.manoeuvre_to - car.manoeuvre_from) * share**2 * (3 - 2 * share)
    if car.in_conflict:  # The lead brakes at once, without easing in.
        change = -car.manoeuvre_from * share
    car.lead_acceleration = (car.manoeuvre_from + change - car.lead_motion) * _RATE
    car.segment_end = (car.segment + 1) * _DT


@formula
def start(car: Record, world: Record, script: Records, key: Key, speed: float) -> None:
    """Set the lead off. `speed` is the follower's in m/s, or NaN."""
    car.lead_deceleration = world.deceleration
    final = world.brake_to
    if world.lead == CONFLICT:
        car.lead_motion, final, car.lead_deceleration = conflict.draw_lead(stream(key, ROUTE))
    elif world.lead != SCRIPTED:
        slowest, fastest = START_SPEEDS[world.lead]
        drawn = given_or(speed, uniform(stream(key, START), 1, slowest, fastest))
        car.lead_motion = car.manoeuvre_to = given_or(world.lead_speed, drawn)
    car.lead_final = min(final, car.lead_motion)
    next_segment(car, world, script, key)


@formula
def next_segment(car: Record, world: Record, script: Records, key: Key) -> None:
    """Give the lead its next acceleration, and the time until which it holds."""
    if car.lead_is_driven:  # Within a step, its only change is to come to a stop.
        car.lead_motion, car.lead_acceleration, car.segment_end = 0.0, 0.0, math.inf
    elif world.lead == SCRIPTED:
        segment = script[car.track if world.recorded else 0, car.segment]
        car.lead_motion, car.lead_acceleration = segment.speed, segment.acceleration
        car.segment_end, car.lead_bias = segment.end, segment.bias
    elif world.lead == CONSTANT:
        car.segment_end = math.inf
    elif world.lead in (TRAFFIC, STOP_AND_GO):
        _continue_manoeuvre(car, world.lead, world.conflict_share, key)
    elif car.segment == 0:
        early, late = conflict.BRAKE_TIMES if world.lead == CONFLICT else BRAKE_TIMES
        car.segment_end = given_or(world.brake_at, uniform(stream(key, ROUTE), 0, early, late))
    elif car.segment == 1:
        car.lead_acceleration = -car.lead_deceleration
        car.segment_end += (car.lead_motion - car.lead_final) / car.lead_deceleration
    else:
        car.lead_motion, car.lead_acceleration, car.segment_end = car.lead_final, 0.0, math.inf
    car.segment += 1
