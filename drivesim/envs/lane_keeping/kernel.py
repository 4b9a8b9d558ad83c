"""The compiled start and step of lane keeping."""

import math

import numpy as np

from drivesim.core import belief, lateral
from drivesim.core.compiled import Array, Record, formula, kernel, record_type
from drivesim.core.kalman import UNSEEN, Pair
from drivesim.core.random import ROUTE, begin_episode, normal_pair, stream
from drivesim.envs import stepping
from drivesim.envs.columns import Columns, write_row
from drivesim.envs.lane_keeping.road import curvature_at, lay_motorway
from drivesim.envs.lane_keeping.settings import Reward
from drivesim.envs.stepping import clip, given_or

FORMS = ("sensors", "belief", "state")
SENSORS, BELIEF, STATE = range(3)

CAR = record_type(
    f"offset heading wheel_angle speed curvature distance {stepping.CAR_FLOATS} reward_offset "
    f"reward_lateral_speed reward_wheel_angle reward_steering_rate {belief.FIELDS}",
    f"{stepping.CAR_INTEGERS} road",
    f"{stepping.CAR_FLAGS} departed",
)
WORLD = record_type(
    f"{stepping.WORLD_FLOATS} offset_weight lateral_speed_weight wheel_angle_weight "
    "steering_rate_weight steering_gain lane_width vehicle_width barrier cells_per_metre "
    "offset_disturbance heading_disturbance",
    f"{stepping.WORLD_INTEGERS} observe",
    f"{stepping.WORLD_FLAGS} motorway",
    sensor_sd=(np.float64, (4, 2)),
)
TRACK = record_type("offset heading wheel_angle", "gaze display road")
"""How an episode starts. A NaN wheel angle is the one that holds the first curve."""

_STATE_INFO = ("offset", "heading", "wheel_angle", "gaze", "departed", "collided")
INFO_FIELDS = (*_STATE_INFO, *(f"reward_{term}" for term in Reward.model_fields))
REPORT = Columns(CAR, INFO_FIELDS)
_WORDS, _FLAGS, _BYTES = REPORT.word_places, REPORT.flag_places, CAR.itemsize


@formula
def _report(words: Array, flags: Array, raw: tuple[Array, Array], row: int) -> None:
    write_row(words, _WORDS, raw[0], row * (_BYTES // 8), row)
    write_row(flags, _FLAGS, raw[1], row * _BYTES, row)


@formula
def _place(car: Record, world: Record, step: int, speeds: Array, roads: Array) -> None:
    """Bring everything that follows from the car's position up to date."""
    car.speed = speeds[car.track, min(step, speeds.shape[1] - 1)]
    car.curvature = curvature_at(roads, car.road, car.distance * world.cells_per_metre)
    car.departed = lateral.is_over_line(car.offset, world.vehicle_width, world.lane_width)


@formula
def _observe(
    out: Array, row: int, car: Record, world: Record, roads: Array, reading: Pair, seen: bool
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
    observations: Array,
    words: Array,
    flags: Array,
    tracks: Array,
    rows: Array,
    options: Array,
) -> None:
    world, raw = worlds[0], (cars.view(np.float64), cars.view(np.bool_))
    for row in rows:
        car, clock = cars[row], clocks[row]
        begin_episode(clock)
        car.track = stepping.pick_track(clock, world, len(tracks))
        track = tracks[car.track]
        car.road, car.gaze, car.display = track.road, track.gaze, track.display
        if world.motorway:
            car.road = row
            lay_motorway(roads, row, stream(clock.key, ROUTE))
        car.offset = given_or(options[0], track.offset)
        car.heading = given_or(options[1], track.heading)
        _place(car, world, 0, speeds, roads)
        holding = clip(car.curvature / world.steering_gain, lateral.WHEEL_LOCK)
        car.wheel_angle = given_or(options[2], given_or(track.wheel_angle, holding))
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
    observations: Array,
    words: Array,
    flags: Array,
    controls: Array,
    ended: Array,
) -> int:
    if not stepping.all_finite(controls):
        return stepping.BAD_ACTION
    world, raw = worlds[0], (cars.view(np.float64), cars.view(np.bool_))
    gain = world.steering_gain
    disturbance = (world.offset_disturbance, world.heading_disturbance)
    finished = 0
    for row in range(len(cars)):
        car, clock = cars[row], clocks[row]
        if clock.done:
            continue
        key, draw = clock.key, 2 * clock.step
        wheel, speed, curvature = before = (car.wheel_angle, car.speed, car.curvature)
        rate = clip(controls[row, 0], 1.0)
        if abs(wheel + rate * lateral.DT) > lateral.WHEEL_LOCK:
            rate = (math.copysign(lateral.WHEEL_LOCK, rate) - wheel) * lateral.RATE

        offset, heading, wheel = lateral.advance(
            car.offset, car.heading, wheel, rate, speed, curvature, gain
        )
        push, blur = normal_pair(key, draw), normal_pair(key, draw + 1)
        offset += disturbance[0] * push[0]
        heading += disturbance[1] * push[1]
        car.offset, car.heading, car.wheel_angle = offset, heading, wheel
        car.distance += speed * lateral.DT
        _place(car, world, clock.step + 1, speeds, roads)
        car.collided = lateral.touches_barrier(offset, heading, world.vehicle_width, world.barrier)

        stepping.look(car, world, stepping.chosen_target(car, world, controls[row, 1]))
        noise = (world.sensor_sd[car.gaze, 0], world.sensor_sd[car.gaze, 1])
        seen = noise[0] < UNSEEN
        reading = ((offset + noise[0] * blur[0]) * seen, (heading + noise[1] * blur[1]) * seen)
        if world.observe == BELIEF:
            belief.track(car, before, rate, gain, disturbance, reading, noise)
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
