"""One car of a platoon: car following, with the row ahead as its lead.

The rows of an episode lie next to each other from front to back, and are stepped in that order.
"""

import math

from drivesim.core.clock import Clock
from drivesim.core.compiled import formula
from drivesim.core.gaze import NO_TASK
from drivesim.core.longitudinal import CAR_LENGTH, pedal_to_acceleration
from drivesim.core.random import CARS, RING, Key, stream, uniform
from drivesim.core.types import Flags, Floats, Record, Records
from drivesim.scenarios.car_following import kernel as following
from drivesim.sim import stepping
from drivesim.sim.reporting import Report
from drivesim.sim.shell import compile_kernels
from drivesim.sim.stepping import given_or

type StartTables = tuple[Records, Records, Floats, Records, Flags, Floats]
"""The lead's script, the tracks, the percepts, all cars, who has the task, and any gaps."""

type StepTables = tuple[Records, Floats, Records]
"""The lead's script, the percepts, and all cars."""

_TOUCHING = 0.001  # m
_MOST_PAID_FLOW = 2000 / 3600  # Cars per second, which is about a motorway lane's capacity.
_UNEVENNESS = 0.1  # Of a ring's gap. Like drivers on a perfectly even ring would never form waves.


class Car(following.Car):
    """A follower that may be another one's lead."""

    speed_before: float  # m/s at the start of the last step
    reward_flow: float
    place: stepping.Count  # From 0 for the first car.
    last_step: stepping.Count  # Of a recorded run.


class World(following.World):
    """The platoon."""

    flow_weight: float
    cars: int
    tracks_per_window: int  # One for each car if the recording has its people, and otherwise one.
    ring: float  # m, or NaN.


REPORT = Report(Car, (*following.REPORT.info_fields, "reward_flow"))


@formula
def _start_on_ring(car: Car, world: World, key: Key, speed: float) -> None:
    """Each car is shifted a little from its even place, so the gaps still add up to the ring."""
    gap = world.ring / world.cars - CAR_LENGTH
    ahead = (car.place - 1) % world.cars
    own_shift, lead_shift = uniform(key, car.place, -1.0, 1.0), uniform(key, ahead, -1.0, 1.0)
    car.gap = gap * (1 + _UNEVENNESS * (lead_shift - own_shift))
    car.speed = car.lead_speed = given_or(speed, 0.0)
    car.lead_is_driven = True


@formula
def _place(
    row: int, car: Car, clock: Clock, world: World, options: Record, tables: StartTables
) -> None:
    script, tracks, _, cars, has_task, own_gaps = tables
    car.place, episode_key = row % world.cars, clock.key
    if car.place:
        clock.key = stream(episode_key, CARS + car.place)
    car.track = car.track * world.tracks_per_window + min(car.place, world.tracks_per_window - 1)
    car.display = world.display if has_task[car.place] else NO_TASK
    track = tracks[car.track]
    car.last_step = track.last_step
    if not math.isnan(world.ring):
        _start_on_ring(car, world, stream(episode_key, RING), given_or(options.speed, track.speed))
    elif car.place == 0 or world.person_steps:  # Each recorded person follows their recorded lead.
        following.line_up(car, clock, world, script, track, options)
    else:
        ahead, is_recorded = cars[row - 1], world.tracks_per_window > 1
        car.lead_speed, car.lead_is_driven = ahead.speed, True
        car.speed = track.speed if is_recorded else ahead.speed
        car.gap = track.gap if is_recorded else following.usual_gap(car, clock, world)
        car.conflict_step, car.settles_at = ahead.conflict_step, math.inf
    car.gap = given_or(own_gaps[row], car.gap)


@formula
def _follow_row(car: Car, clock: Clock, world: World, speed: float, pedal: float) -> None:
    """Give the lead, for this step, the motion of a car that has this speed (m/s) and pedal."""
    acceleration = pedal_to_acceleration(stepping.clip(pedal, 1.0))
    car.lead_motion, car.lead_acceleration, car.segment_end = speed, acceleration, math.inf
    if acceleration < 0:
        car.segment_end = clock.step * world.dt + speed / -acceleration


@formula
def _move(
    controls: Floats, row: int, car: Car, clock: Clock, world: World, tables: StepTables
) -> tuple[bool, int]:
    script, _, cars = tables
    car.speed_before = car.speed
    if car.lead_is_driven:
        # The car ahead has made its step, unless it is the last one of a ring.
        ahead = row - 1 if car.place else row + world.cars - 1
        speed = cars[ahead].speed_before if car.place else cars[ahead].speed
        _follow_row(car, clock, world, speed, controls[ahead, 0])
    ends = following.work_pedal(car, clock, world, script, controls[row, 0], True)
    car.resolved = clock.step + 1 == car.last_step
    if car.resolved and world.person_steps and car.gap < _TOUCHING and not ends:
        # The recording ends in a contact, which rounding has kept the cars just short of.
        car.collided = ends = True
        car.impact_step, car.impact_time = car.last_step, car.last_step * world.dt
        car.impact_speed = max(car.speed - car.lead_speed, 0.0)
    return ends, 0


@formula
def _score(car: Car, world: World, motion: int) -> float:
    """Car following's reward, with pay for the flow. Tailgating earns no more of it."""
    flow = car.speed / (max(car.gap, 0.0) + CAR_LENGTH)
    car.reward_flow = world.flow_weight * min(flow, _MOST_PAID_FLOW)
    return following.pay(car, world) + car.reward_flow


class Track(following.Track):
    """How a car starts, and when its recorded run ends."""

    last_step: int  # 0 without a recorded run.


KERNELS = compile_kernels(
    REPORT,
    place=_place,
    first_sight=following.first_sight,
    move=_move,
    score=_score,
    sense=following.sense,
)
