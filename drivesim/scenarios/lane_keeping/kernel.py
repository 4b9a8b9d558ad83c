"""Lane keeping for one row: the start, the motion, the reward and what is seen."""

import math
from typing import Annotated

from drivesim.core import belief, lateral
from drivesim.core.clock import Clock
from drivesim.core.compiled import formula
from drivesim.core.kalman import UNSEEN
from drivesim.core.random import ROUTE, Key, normal_pair, stream
from drivesim.core.types import Floats, Record, Records
from drivesim.scenarios.lane_keeping.road import curvature_at, lay_motorway
from drivesim.scenarios.lane_keeping.settings import LaneReward
from drivesim.sim import eyes, stepping
from drivesim.sim.reporting import Report
from drivesim.sim.shell import compile_kernels
from drivesim.sim.stepping import clip, given_or

SENSORS, BELIEF, STATE = range(3)  # In the order of `settings.COLUMNS`.

type Motion = tuple[float, tuple[float, float, float], tuple[float, float]]
"""A step's wheel rate; the wheel angle, speed and curvature before it; its disturbances' SDs."""

type Tables = tuple[Floats, Floats, Records]
"""The speeds and the roads. Then the tracks at the start, or the recorded person in a step."""


class Car(stepping.Car, belief.Belief):
    """The car in its lane. The belief is kept only for `observe="belief"`."""

    offset: float  # m
    heading: float  # rad
    wheel_angle: float  # rad
    speed: float  # m/s
    curvature: float  # 1/m
    distance: float  # m along the road
    reward_offset: float
    reward_lateral_speed: float
    reward_wheel_angle: float
    reward_steering_rate: float
    reward_lateral_jerk: float
    reward_departure: float
    road: int
    departed: bool  # Whether a tyre is over the line now.


class World(stepping.World):
    """The road and the car, in the units of the settings of the same names."""

    offset_weight: float
    lateral_speed_weight: float
    wheel_angle_weight: float
    steering_rate_weight: float
    lateral_jerk_weight: float
    departure_weight: float
    steering_gain: float
    lane_width: float
    vehicle_width: float
    barrier: float  # m from the lane centre
    cells_per_metre: float  # The fineness of the roads' grid.
    offset_disturbance: float
    heading_disturbance: float
    curve_disturbance: float
    calm_below: float
    sensor_sd: Annotated[Floats, (4, 2)]  # By glance target.
    observe: int
    task_display: int  # The display's code, or -1 for the recorded person's display.
    first_road: int  # Where this variant's roads begin in their table.
    motorway: bool
    replaying: bool  # Whether the disturbances are the recorded ones, and the readings exact.


class Pose:
    """The car in its lane."""

    offset: float  # m
    heading: float  # rad
    wheel_angle: float  # rad


class Recorded(Pose):
    """A step of a recording, with what pushed the car beyond what its wheel explains."""

    offset_push: float  # m
    heading_push: float  # rad


class Track(Pose):
    """How an episode starts. A NaN wheel angle is the one that holds the first curve."""

    gaze: int
    display: int
    road: int


STATE_INFO = ("offset", "heading", "wheel_angle", "gaze", "departed", "collided")
REPORT = Report(Car, (*STATE_INFO, *(f"reward_{term}" for term in LaneReward.model_fields)))


@formula
def _locate(car: Car, world: World, roads: Floats) -> None:
    """Bring everything that follows from the car's position up to date."""
    car.curvature = curvature_at(roads, car.road, car.distance * world.cells_per_metre)
    car.departed = lateral.is_over_line(car.offset, world.vehicle_width, world.lane_width)


@formula
def _observe(
    out: Floats,
    row: int,
    car: Car,
    world: World,
    roads: Floats,
    reading: tuple[float, float],
    seen: bool,
) -> None:
    if world.observe == SENSORS:
        out[row, 0], out[row, 1] = reading
        out[row, 2] = seen
        shared = 3
    elif world.observe == BELIEF:
        out[row, 0], out[row, 1] = car.offset_mean, car.heading_mean
        out[row, 2], out[row, 3] = math.sqrt(car.offset_variance), math.sqrt(car.heading_variance)
        shared = 4
    else:
        out[row, 0], out[row, 1] = car.offset, car.heading
        shared = 2
    out[row, shared], out[row, shared + 1] = car.wheel_angle, car.speed
    out[row, shared + 2], out[row, shared + 3] = car.gaze, car.display
    out[row, shared + 4] = car.curvature
    here = car.distance * world.cells_per_metre
    per_second = car.speed * world.cells_per_metre
    for point in range(1, len(lateral.PREVIEW_TIMES)):
        cells = here + per_second * lateral.PREVIEW_TIMES[point]
        out[row, shared + 4 + point] = curvature_at(roads, car.road, cells)


@formula
def enter_lane(
    car: Car, world: World, roads: Floats, row: int, track: Track, given: Record, key: Key
) -> None:
    """Lay a row's road, and put the car on it as the track and the `given` options say."""
    car.road = world.first_road + track.road
    car.gaze = track.gaze
    car.display = track.display if world.task_display < 0 else world.task_display
    if world.motorway:
        car.road = len(roads) - 1 - row
        lay_motorway(roads, car.road, stream(key, ROUTE))
    car.offset = given_or(given.offset, track.offset)
    car.heading = given_or(given.heading, track.heading)
    _locate(car, world, roads)
    holding = clip(car.curvature / world.steering_gain, lateral.WHEEL_LOCK)
    car.wheel_angle = given_or(given.wheel_angle, given_or(track.wheel_angle, holding))


@formula
def observe_start(out: Floats, row: int, car: Car, world: World, roads: Floats) -> None:
    """A drive starts with the driver knowing where the car is."""
    pose = (car.offset, car.heading)
    belief.store(car, pose, (0.0, 0.0, 0.0))
    _observe(out, row, car, world, roads, pose, True)


@formula
def steer(car: Car, clock: Clock, world: World, person: Records, control: float) -> Motion:
    """Turn the wheel, and move the car across its lane at the speed that it has."""
    wheel, speed, curvature = before = (car.wheel_angle, car.speed, car.curvature)
    rate = clip(control, 1.0)
    if abs(wheel + rate * world.dt) > lateral.WHEEL_LOCK:
        rate = (math.copysign(lateral.WHEEL_LOCK, rate) - wheel) * world.rate
    offset, heading, wheel = lateral.advance(
        car.offset, car.heading, wheel, rate, speed, curvature, world.steering_gain, world.dt
    )
    disturbance = lateral.disturbances(world, speed, curvature, world.dt)
    push = normal_pair(clock.key, 2 * clock.step)
    if world.replaying:
        pose = person[car.track, clock.step + 1]
        offset, heading = offset + pose.offset_push, heading + pose.heading_push
    else:
        offset, heading = offset + disturbance[0] * push[0], heading + disturbance[1] * push[1]
    if clock.step < world.person_steps:
        pose = person[car.track, clock.step + 1]
        offset, heading, wheel = pose.offset, pose.heading, pose.wheel_angle
        rate = (wheel - car.wheel_angle) * world.rate
    car.offset, car.heading, car.wheel_angle = offset, heading, wheel
    return rate, before, disturbance


@formula
def arrive(car: Car, world: World, roads: Floats) -> bool:
    """Place the car on its road after a step, and return whether it touches a barrier."""
    _locate(car, world, roads)
    return lateral.touches_barrier(car.offset, car.heading, world.vehicle_width, world.barrier)


@formula
def see_lane(
    out: Floats, row: int, car: Car, clock: Clock, world: World, roads: Floats, motion: Motion
) -> None:
    """Show the driver the lane from where the car now is."""
    # A shifting gaze sees nothing. A product is faster than a branch on a learner's random gaze.
    blindness = UNSEEN * eyes.is_shifting(car, world)
    offset_sd = max(world.sensor_sd[car.gaze, 0], blindness)
    heading_sd = max(world.sensor_sd[car.gaze, 1], blindness)
    is_seen = offset_sd < UNSEEN
    errors = (0.0, 0.0) if world.replaying else normal_pair(clock.key, 2 * clock.step - 1)
    reading = (
        (car.offset + offset_sd * errors[0]) * is_seen,
        (car.heading + heading_sd * errors[1]) * is_seen,
    )
    if world.observe == BELIEF:
        rate, before, disturbance = motion
        noise = offset_sd, heading_sd
        belief.track(car, before, rate, world.steering_gain, disturbance, reading, noise, world.dt)
    _observe(out, row, car, world, roads, reading, is_seen)


@formula
def pay(car: Car, world: World, motion: Motion) -> float:
    """Set the lane's terms of the reward, and return their sum."""
    car.reward_offset = -world.offset_weight * car.offset**2
    car.reward_lateral_speed = -world.lateral_speed_weight * (car.speed * car.heading) ** 2
    car.reward_wheel_angle = -world.wheel_angle_weight * car.wheel_angle**2
    car.reward_steering_rate = -world.steering_rate_weight * motion[0] ** 2
    jerk = lateral.jerk(motion[0], car.speed, world.steering_gain)
    car.reward_lateral_jerk = -world.lateral_jerk_weight * jerk**2
    room = lateral.room_to_line(world.vehicle_width, world.lane_width)
    car.reward_departure = -world.departure_weight * lateral.nearness_to_line(car.offset, room)
    path = car.reward_offset + car.reward_lateral_speed
    wheel = car.reward_wheel_angle + car.reward_steering_rate
    return path + wheel + (car.reward_lateral_jerk + car.reward_departure)


@formula
def _place(row: int, car: Car, clock: Clock, world: World, options: Record, tables: Tables) -> None:
    speeds, roads, tracks = tables
    car.speed = speeds[car.track, 0]
    enter_lane(car, world, roads, row, tracks[car.track], options, clock.key)


@formula
def _first_sight(
    out: Floats, row: int, car: Car, clock: Clock, world: World, tables: Tables
) -> None:
    observe_start(out, row, car, world, tables[1])


@formula
def _move(
    controls: Floats, row: int, car: Car, clock: Clock, world: World, tables: Tables
) -> tuple[bool, Motion]:
    speeds, roads, person = tables
    motion = steer(car, clock, world, person, controls[row, 0])
    car.distance += car.speed * world.dt
    car.speed = speeds[car.track, min(clock.step + 1, speeds.shape[1] - 1)]
    car.collided = arrive(car, world, roads)
    return car.collided, motion


@formula
def _sense(
    out: Floats, row: int, car: Car, clock: Clock, world: World, motion: Motion, tables: Tables
) -> None:
    see_lane(out, row, car, clock, world, tables[1], motion)


KERNELS = compile_kernels(
    REPORT, place=_place, first_sight=_first_sight, move=_move, score=pay, sense=_sense
)
