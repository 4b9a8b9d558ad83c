"""Driving for one row, from the parts of lane keeping and of car following."""

from drivesim.core.clock import Clock
from drivesim.core.compiled import formula
from drivesim.core.lateral import overlaps_lead
from drivesim.core.longitudinal import CAR_LENGTH, MAX_ACCELERATION
from drivesim.core.random import SECOND, stream
from drivesim.core.types import Floats, Record, Records
from drivesim.scenarios.car_following import kernel as following
from drivesim.scenarios.car_following import sight
from drivesim.scenarios.driving.settings import DrivingReward
from drivesim.scenarios.lane_keeping import kernel as lane
from drivesim.scenarios.lane_keeping.kernel import Motion
from drivesim.sim.reporting import Report
from drivesim.sim.shell import compile_kernels
from drivesim.sim.values import MAX_SPEED

NEXT_LEAD = 200.0  # Metres ahead of a lead that has been passed.
_TOP_SPEED = MAX_SPEED - MAX_ACCELERATION / 10  # m/s; the roads are laid out for no more.

type StartTables = tuple[Records, Floats, Floats, Records, Records]
"""The lead's script, the roads, the percepts, the lane's tracks and the follower's tracks."""

type StepTables = tuple[Records, Floats, Floats, Records]
"""The lead's script, the roads, the percepts and the recorded person."""


class Car(lane.Car, following.Car):
    """The car in its lane, and its lead, which keeps to the lane's centre."""

    hit_lead: bool


class World(lane.World, following.World):
    """The road, the car and the lead."""

    lead_column: int  # Where the lead's readings begin in an observation.


_STATE_INFO = (*lane.STATE_INFO, *following.STATE_INFO, "hit_lead")
REPORT = Report(Car, (*_STATE_INFO, *(f"reward_{term}" for term in DrivingReward.model_fields)))


@formula
def gap_ahead[N: (float, Floats)](gap: N) -> N:
    """Metres to the lead that counts: while the car passes its own lead, that is the next one."""
    return gap + NEXT_LEAD * (gap < 0)


@formula
def _place(
    row: int, car: Car, clock: Clock, world: World, options: Record, tables: StartTables
) -> None:
    script, roads, _, tracks, starts = tables
    following.line_up(car, clock, world, script, starts[car.track], options)
    track = tracks[car.track % len(tracks)]
    lane.enter_lane(car, world, roads, row, track, options, stream(clock.key, SECOND))


@formula
def _show_own_state(out: Floats, row: int, car: Car, world: World, sees_lead: bool) -> None:
    out[row, world.lead_column + 3] = sees_lead
    out[row, world.lead_column + 4] = car.acceleration
    out[row, world.lead_column + 5] = car.dwell * world.dt


@formula
def _first_sight(
    out: Floats, row: int, car: Car, clock: Clock, world: World, tables: StartTables
) -> None:
    following.time_braking(car, clock, world)
    lane.observe_start(out, row, car, world, tables[1])
    sight.see_at_start(out, tables[2], row, world.lead_column, car)
    _show_own_state(out, row, car, world, True)


@formula
def _move(
    controls: Floats, row: int, car: Car, clock: Clock, world: World, tables: StepTables
) -> tuple[bool, Motion]:
    script, roads, _, person = tables
    had_collided = car.collided
    motion = lane.steer(car, clock, world, person, controls[row, 0])
    if car.gap < -2 * CAR_LENGTH and not had_collided:
        car.gap += NEXT_LEAD
        sight.know_lead(car)
    in_path = overlaps_lead(car.offset, world.vehicle_width)
    pedal = controls[row, 1] if car.speed < _TOP_SPEED else min(controls[row, 1], 0.0)
    ends = following.work_pedal(car, clock, world, script, pedal, in_path)
    car.hit_lead |= car.collided and not had_collided
    if lane.arrive(car, world, roads):
        if not car.collided:
            car.impact_step = clock.step + 1
        car.collided = ends = True
    return ends, motion


@formula
def _score(car: Car, world: World, motion: Motion) -> float:
    return lane.pay(car, world, motion) + following.pay(car, world)


@formula
def _sense(
    out: Floats, row: int, car: Car, clock: Clock, world: World, motion: Motion, tables: StepTables
) -> None:
    _, roads, percepts, _ = tables
    lane.see_lane(out, row, car, clock, world, roads, motion)
    key = stream(clock.key, SECOND)
    sees_lead = sight.see_lead(out, percepts, row, world.lead_column, car, clock, world, key)
    _show_own_state(out, row, car, world, sees_lead)


KERNELS = compile_kernels(
    REPORT, place=_place, first_sight=_first_sight, move=_move, score=_score, sense=_sense
)
