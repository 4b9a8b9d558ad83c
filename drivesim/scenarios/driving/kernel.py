"""The compiled start and step of driving, from the parts of lane keeping and car following."""

from typing import Annotated

import numpy as np

from drivesim.core.compiled import Array, formula, step_kernel
from drivesim.core.lateral import overlaps_lead
from drivesim.core.longitudinal import CAR_LENGTH, MAX_ACCELERATION
from drivesim.core.random import SECOND, Clock, begin_episode, stream
from drivesim.scenarios.car_following import kernel as following
from drivesim.scenarios.driving.settings import DrivingReward
from drivesim.scenarios.lane_keeping import kernel as lane
from drivesim.sim import eyes, stepping
from drivesim.sim.reporting import Report, raw_views
from drivesim.sim.values import MAX_SPEED

NEXT_LEAD = 200.0  # m ahead of a lead that has been passed
_TOP_SPEED = MAX_SPEED - MAX_ACCELERATION / 10  # m/s; the roads are laid out for no more


class Car(lane.Car, following.Car):
    """The car in its lane, and its lead, which keeps to the lane's centre."""

    hit_lead: bool


class World(lane.World, following.World):
    """The road, the car and the lead."""

    lead_sd: Annotated[Array, (4, 2)]  # by glance target
    lead_column: int  # where the lead's readings begin in an observation


_STATE_INFO = (*lane.STATE_INFO, *following.STATE_INFO, "hit_lead")
REPORT = Report(Car, (*_STATE_INFO, *(f"reward_{term}" for term in DrivingReward.model_fields)))
_report = REPORT.write


@formula
def gap_ahead(gap: Array) -> Array:
    """Metres to the lead that counts: while the car passes its own, that is the next one."""
    return gap + NEXT_LEAD * (gap < 0)


@formula
def _see_lead(out: Array, row: int, car: Car, clock: Clock, world: World) -> None:
    blurred = clock.step > 0 and world.observe != lane.STATE
    noise = eyes.blur(car, world.lead_sd) if blurred else (0.0, 0.0)
    first, key = world.lead_column, stream(clock.key, SECOND)
    out[row, first + 3] = following.see_lead(out, row, first, car, noise, key, clock.step)
    out[row, first + 4], out[row, first + 5] = car.acceleration, car.dwell * world.dt


@step_kernel
def start(
    cars: Array,
    clocks: Array,
    worlds: Array,
    script: Array,
    roads: Array,
    habit: Array,
    person_gaze: Array,
    observations: Array,
    words: Array,
    flags: Array,
    tracks: Array,
    starts: Array,
    rows: Array,
    options: Array,
) -> None:
    """Begin the next episode in each of `rows`."""
    raw, given = raw_views(cars), options[0]
    for row in rows:
        car, clock = cars[row], clocks[row]
        begin_episode(clock)
        world = worlds[stepping.pick_world(car, clock, len(worlds))]
        car.track = stepping.pick_track(clock, world, len(starts))
        following.line_up(car, clock, world, script, starts[car.track], given)
        track = tracks[car.track % len(tracks)]
        lane.enter_lane(car, world, roads, row, track, given, stream(clock.key, SECOND))
        eyes.start(car, clock, world, habit, person_gaze)
        following.time_braking(car, clock, world)
        lane.observe_start(observations, row, car, world, roads)
        _see_lead(observations, row, car, clock, world)
        _report(words, flags, raw, row)


@step_kernel
def step(
    cars: Array,
    clocks: Array,
    worlds: Array,
    script: Array,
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
        had_collided = car.collided
        eyes.look(car, clock, world, habit, person_gaze, controls[row, 2])
        move = lane.steer(car, clock, world, person, controls[row, 0])
        if car.gap < -2 * CAR_LENGTH and not had_collided:
            car.gap += NEXT_LEAD
        in_path = overlaps_lead(car.offset, world.vehicle_width)
        pedal = controls[row, 1] if car.speed < _TOP_SPEED else min(controls[row, 1], 0.0)
        ends = following.work_pedal(car, clock, world, script, pedal, in_path)
        car.hit_lead |= car.collided and not had_collided
        if lane.arrive(observations, row, car, clock, world, roads, move):
            car.impact_step = car.impact_step if car.collided else clock.step + 1
            car.collided = ends = True
        if had_collided:
            stepping.tick(car, clock, world, ends)
        else:
            driving = lane.pay(car, world, move) + following.pay(car, world)
            stepping.settle(car, clock, world, driving, ends)
        _see_lead(observations, row, car, clock, world)
        _report(words, flags, raw, row)
        ended[first + finished] = row
        finished += clock.done
    return finished
