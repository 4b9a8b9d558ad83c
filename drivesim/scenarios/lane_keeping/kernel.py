"""The compiled start and step of lane keeping."""

import math

import numpy as np

from drivesim.core import belief, lateral
from drivesim.core.compiled import Array, Record, formula, step_kernel
from drivesim.core.kalman import UNSEEN, Pair
from drivesim.core.random import ROUTE, Clock, Key, begin_episode, normal_pair, stream
from drivesim.scenarios.lane_keeping.road import curvature_at, lay_motorway
from drivesim.scenarios.lane_keeping.settings import LaneReward
from drivesim.sim import eyes, stepping
from drivesim.sim.reporting import Report, raw_views
from drivesim.sim.stepping import clip, given_or

SENSORS, BELIEF, STATE = range(3)  # in the order of `settings.COLUMNS`


Move = tuple[float, tuple[float, float, float], Pair]
"""A step's wheel rate; the wheel angle, speed and curvature before it; its disturbances' SDs."""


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
    departed: bool  # whether a tyre is over the line now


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
    cells_per_metre: float  # of the roads' grid
    offset_disturbance: float
    heading_disturbance: float
    curve_disturbance: float
    calm_below: float
    observe: int
    task_display: int  # its code, or -1 for the recorded person's
    first_road: int  # where this world's roads begin
    motorway: bool
    replaying: bool  # whether the disturbances are the recorded ones, and readings exact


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
_report = REPORT.write


@formula
def _place(car: Car, world: World, roads: Array) -> None:
    """Bring everything that follows from the car's position up to date."""
    car.curvature = curvature_at(roads, car.road, car.distance * world.cells_per_metre)
    car.departed = lateral.is_over_line(car.offset, world.vehicle_width, world.lane_width)


@formula
def _observe(
    out: Array, row: int, car: Car, world: World, roads: Array, reading: Pair, seen: bool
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
    here, per_second = car.distance * world.cells_per_metre, car.speed * world.cells_per_metre
    for point in range(1, len(lateral.PREVIEW_TIMES)):
        cells = here + per_second * lateral.PREVIEW_TIMES[point]
        out[row, shared + 4 + point] = curvature_at(roads, car.road, cells)


@formula
def enter_lane(
    car: Car, world: World, roads: Array, row: int, track: Track, given: Record, key: Key
) -> None:
    """Lay a row's road, and put the car on it as the track and the `given` options say."""
    car.road, car.gaze = world.first_road + track.road, track.gaze
    car.display = track.display if world.task_display < 0 else world.task_display
    if world.motorway:
        car.road = len(roads) - 1 - row
        lay_motorway(roads, car.road, stream(key, ROUTE))
    car.offset = given_or(given.offset, track.offset)
    car.heading = given_or(given.heading, track.heading)
    _place(car, world, roads)
    holding = clip(car.curvature / world.steering_gain, lateral.WHEEL_LOCK)
    car.wheel_angle = given_or(given.wheel_angle, given_or(track.wheel_angle, holding))


@formula
def observe_start(out: Array, row: int, car: Car, world: World, roads: Array) -> None:
    """A drive starts with the driver knowing where the car is."""
    pose = (car.offset, car.heading)
    belief.store(car, pose, (0.0, 0.0, 0.0))
    _observe(out, row, car, world, roads, pose, True)


@formula
def steer(car: Car, clock: Clock, world: World, person: Array, control: float) -> Move:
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
def arrive(
    out: Array, row: int, car: Car, clock: Clock, world: World, roads: Array, move: Move
) -> bool:
    """Show the driver the lane from where the car now is; return whether it touches a barrier."""
    _place(car, world, roads)
    noise, blur = eyes.blur(car, world.sensor_sd), normal_pair(clock.key, 2 * clock.step + 1)
    seen, blur = noise[0] < UNSEEN, (0.0, 0.0) if world.replaying else blur
    reading = ((car.offset + noise[0] * blur[0]) * seen, (car.heading + noise[1] * blur[1]) * seen)
    if world.observe == BELIEF:
        rate, before, disturbance = move
        belief.track(car, before, rate, world.steering_gain, disturbance, reading, noise, world.dt)
    _observe(out, row, car, world, roads, reading, seen)
    return lateral.touches_barrier(car.offset, car.heading, world.vehicle_width, world.barrier)


@formula
def pay(car: Car, world: World, move: Move) -> float:
    """Set the lane's terms of the reward, and return their sum."""
    car.reward_offset = -world.offset_weight * car.offset**2
    car.reward_lateral_speed = -world.lateral_speed_weight * (car.speed * car.heading) ** 2
    car.reward_wheel_angle = -world.wheel_angle_weight * car.wheel_angle**2
    car.reward_steering_rate = -world.steering_rate_weight * move[0] ** 2
    jerk = lateral.jerk(move[0], car.speed, world.steering_gain)
    car.reward_lateral_jerk = -world.lateral_jerk_weight * jerk**2
    room = lateral.room_to_line(world.vehicle_width, world.lane_width)
    car.reward_departure = -world.departure_weight * lateral.nearness_to_line(car.offset, room)
    path = car.reward_offset + car.reward_lateral_speed
    wheel = car.reward_wheel_angle + car.reward_steering_rate
    return path + wheel + (car.reward_lateral_jerk + car.reward_departure)


@step_kernel
def start(
    cars: Array,
    clocks: Array,
    worlds: Array,
    speeds: Array,
    roads: Array,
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
        car.speed = speeds[car.track, 0]
        enter_lane(car, world, roads, row, tracks[car.track], given, clock.key)
        eyes.start(car, clock, world, habit, person_gaze)
        observe_start(observations, row, car, world, roads)
        _report(words, flags, raw, row)


@step_kernel
def step(
    cars: Array,
    clocks: Array,
    worlds: Array,
    speeds: Array,
    roads: Array,
    habit: Array,
    person_gaze: Array,
    observations: Array,
    words: Array,
    flags: Array,
    person: Array,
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
        move = steer(car, clock, world, person, controls[row, 0])
        car.distance += car.speed * world.dt
        car.speed = speeds[car.track, min(clock.step + 1, speeds.shape[1] - 1)]
        eyes.look(car, clock, world, habit, person_gaze, controls[row, 1])
        car.collided = arrive(observations, row, car, clock, world, roads, move)
        stepping.settle(car, clock, world, pay(car, world, move), car.collided)
        _report(words, flags, raw, row)
        ended[first + finished] = row
        finished += clock.done
    return finished
