"""The compiled start and step of lane keeping."""

import math

from drivesim.core import belief, lateral
from drivesim.core.compiled import Array, formula, kernel
from drivesim.core.kalman import UNSEEN, Pair
from drivesim.core.random import ROUTE, begin_episode, normal_pair, stream
from drivesim.envs import eyes, stepping
from drivesim.envs.lane_keeping.road import curvature_at, lay_motorway
from drivesim.envs.lane_keeping.settings import LaneReward
from drivesim.envs.reporting import Report, raw_views
from drivesim.envs.stepping import clip, given_or

SENSORS, BELIEF, STATE = range(3)  # in the order of `settings.COLUMNS`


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
    road: int
    departed: bool  # whether a tyre is over the line now


class World(stepping.World):
    """The road and the car, in the units of the settings of the same names."""

    offset_weight: float
    lateral_speed_weight: float
    wheel_angle_weight: float
    steering_rate_weight: float
    steering_gain: float
    lane_width: float
    vehicle_width: float
    barrier: float  # m from the lane centre
    cells_per_metre: float  # of the roads' grid
    offset_disturbance: float
    heading_disturbance: float
    curve_disturbance: float
    observe: int
    motorway: bool


class Pose:
    """The car in its lane."""

    offset: float  # m
    heading: float  # rad
    wheel_angle: float  # rad


class Track(Pose):
    """How an episode starts. A NaN wheel angle is the one that holds the first curve."""

    gaze: int
    display: int
    road: int


STATE_INFO = ("offset", "heading", "wheel_angle", "gaze", "departed", "collided")
REPORT = Report(Car, (*STATE_INFO, *(f"reward_{term}" for term in LaneReward.model_fields)))
_report = REPORT.write


@formula
def _place(car: Car, world: World, step: int, speeds: Array, roads: Array) -> None:
    """Bring everything that follows from the car's position up to date."""
    car.speed = speeds[car.track, min(step, speeds.shape[1] - 1)]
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


@kernel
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
    world, raw = worlds[0], raw_views(cars)
    given = options[0]
    for row in rows:
        car, clock = cars[row], clocks[row]
        begin_episode(clock)
        car.track = stepping.pick_track(clock, world, len(tracks))
        track = tracks[car.track]
        car.road, car.gaze, car.display = track.road, track.gaze, track.display
        eyes.start(car, clock, world, habit, person_gaze)
        if world.motorway:
            car.road = row
            lay_motorway(roads, row, stream(clock.key, ROUTE))
        car.offset = given_or(given.offset, track.offset)
        car.heading = given_or(given.heading, track.heading)
        _place(car, world, 0, speeds, roads)
        holding = clip(car.curvature / world.steering_gain, lateral.WHEEL_LOCK)
        car.wheel_angle = given_or(given.wheel_angle, given_or(track.wheel_angle, holding))
        # A drive starts with the driver knowing where the car is.
        pose = (car.offset, car.heading)
        belief.store(car, pose, (0.0, 0.0, 0.0))
        _observe(observations, row, car, world, roads, pose, True)
        _report(words, flags, raw, row)


@kernel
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
) -> int:
    """Advance every unfinished row; list those that end in `ended`, and count them."""
    if not stepping.all_finite(controls):
        return stepping.BAD_ACTION
    world, raw = worlds[0], raw_views(cars)
    gain = world.steering_gain
    finished = 0
    for row in range(len(cars)):
        car, clock = cars[row], clocks[row]
        if clock.done:
            continue
        key, draw = clock.key, 2 * clock.step
        wheel, speed, curvature = before = (car.wheel_angle, car.speed, car.curvature)
        rate = clip(controls[row, 0], 1.0)
        if abs(wheel + rate * world.dt) > lateral.WHEEL_LOCK:
            rate = (math.copysign(lateral.WHEEL_LOCK, rate) - wheel) * world.rate

        offset, heading, wheel = lateral.advance(
            car.offset, car.heading, wheel, rate, speed, curvature, gain, world.dt
        )
        disturbance = lateral.disturbances(world, speed, curvature, world.dt)
        push, blur = normal_pair(key, draw), normal_pair(key, draw + 1)
        offset += disturbance[0] * push[0]
        heading += disturbance[1] * push[1]
        if clock.step < world.person_steps:
            pose = person[car.track, clock.step + 1]
            offset, heading, wheel = pose.offset, pose.heading, pose.wheel_angle
            rate = (wheel - car.wheel_angle) * world.rate
        car.offset, car.heading, car.wheel_angle = offset, heading, wheel
        car.distance += speed * world.dt
        _place(car, world, clock.step + 1, speeds, roads)
        car.collided = lateral.touches_barrier(offset, heading, world.vehicle_width, world.barrier)

        eyes.look(car, clock, world, habit, person_gaze, controls[row, 1])
        noise = eyes.blur(car, world.sensor_sd)
        seen = noise[0] < UNSEEN
        reading = ((offset + noise[0] * blur[0]) * seen, (heading + noise[1] * blur[1]) * seen)
        if world.observe == BELIEF:
            belief.track(car, before, rate, gain, disturbance, reading, noise, world.dt)
        _observe(observations, row, car, world, roads, reading, seen)

        car.reward_offset = -world.offset_weight * offset**2
        car.reward_lateral_speed = -world.lateral_speed_weight * (car.speed * heading) ** 2
        car.reward_wheel_angle = -world.wheel_angle_weight * wheel**2
        car.reward_steering_rate = -world.steering_rate_weight * rate**2
        driving = (car.reward_offset + car.reward_lateral_speed) + (
            car.reward_wheel_angle + car.reward_steering_rate
        )
        stepping.settle(car, clock, world, driving, car.collided)
        _report(words, flags, raw, row)
        ended[finished] = row
        finished += clock.done
    return finished
