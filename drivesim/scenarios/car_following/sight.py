"""What the driver of one row sees of the lead.

The simulation keeps the belief that a person in the seat would have, by `core.optics`. Modelled
people act on that belief, which they receive as *percepts*. The observation has exact readings
while the eyes are on the road, and the belief's means during a glance. A glance target whose noise
is set gives raw readings with that noise instead.
"""

import math
from typing import Annotated

import numpy as np

from drivesim.core import longitudinal, optics
from drivesim.core.clock import Clock
from drivesim.core.compiled import formula
from drivesim.core.gaze import ROAD
from drivesim.core.kalman import UNSEEN
from drivesim.core.random import SIGHT, Key, normal_pair, stream
from drivesim.core.types import Floats
from drivesim.scenarios.car_following import lead
from drivesim.sim import eyes, stepping


class Car(stepping.Car, lead.Lead):
    """The two cars, and the driver's belief about the lead."""

    gap: float  # m
    speed: float  # m/s
    lead_speed: float  # m/s
    distance: float  # Metres driven.
    believed_at: float  # The distance at which the belief was last updated.
    lead_mean: Annotated[Floats, (3,)]  # See `optics.Mean`.
    lead_covariance: Annotated[Floats, (6,)]


class World(stepping.World):
    """How well the lead is seen from each glance target."""

    lead_sd: Annotated[Floats, (4, 2)]  # Fixed SDs on log gap and relative speed, or else NaN.
    side_factors: Annotated[Floats, (4,)]
    threat_looming: float  # 1/s, or NaN.
    keeps_belief: bool  # Whether anything needs the belief.
    shows_truth: bool


@formula
def _arctan(value: float) -> float:
    return np.arctan(np.float32(value))  # Observations are single precision, and this is faster.


@formula
def _show(out: Floats, row: int, first: int, gap: float, relative_speed: float) -> None:
    out[row, first] = gap
    out[row, first + 1] = relative_speed
    out[row, first + 2] = longitudinal.inverse_tau(gap, relative_speed, _arctan)


@formula
def _store(car: Car, mean: optics.Mean[float], covariance: optics.Covariance[float]) -> None:
    for place in range(len(mean)):
        car.lead_mean[place] = mean[place]
    for place in range(len(covariance)):
        car.lead_covariance[place] = covariance[place]
    car.believed_at = car.distance


@formula
def know_lead(car: Car) -> None:
    """Make the belief exact, as it is for a lead that the driver has been watching for long."""
    _store(car, (car.gap, car.lead_speed, 0.0), (0.0, 0.0, 0.0, 0.0, 0.0, 0.0))


@formula
def see_at_start(out: Floats, percepts: Floats, row: int, first: int, car: Car) -> None:
    """Give a new episode its first readings, from the column `first` on.

    They are exact, unless an imposed glance is already under way. A driver who has looked away did
    so expecting the lead to keep pace, and has yet to see that it does not.
    """
    know_lead(car)
    if car.glance_start < 0 and car.gaze != ROAD:
        car.lead_mean[1] = car.speed
    gap, relative_speed = max(car.gap, 0.0), car.lead_mean[1] - car.speed
    _show(out, row, first, gap, relative_speed)
    _show(percepts, row, 0, gap, relative_speed)
    percepts[row, 3] = percepts[row, 4] = 0.0
    percepts[row, 5], percepts[row, 6] = gap, car.lead_speed - car.speed


@formula
def _update_belief(
    percepts: Floats, row: int, car: Car, clock: Clock, world: World, is_seen: bool
) -> None:
    """Filter one step, and publish the result in `percepts`."""
    gap, side_factor = max(car.gap, 0.0), world.side_factors[car.gaze]
    fixed_on_gap, fixed_on_speed = world.lead_sd[car.gaze, 0], world.lead_sd[car.gaze, 1]
    if math.isnan(fixed_on_gap):
        noise = optics.reading_noise(gap, side_factor, world.dt)
    else:
        on_gap, on_speed = optics.reading_noise(gap, 1.0, world.dt)
        noise = max(on_gap, fixed_on_gap * gap), max(on_speed, fixed_on_speed)
    errors = normal_pair(stream(clock.key, SIGHT), clock.step)

    m, c = car.lead_mean, car.lead_covariance
    mean, covariance = optics.see(
        (m[0], m[1], m[2]),
        (c[0], c[1], c[2], c[3], c[4], c[5]),
        (gap, car.lead_speed, car.lead_acceleration),
        car.distance - car.believed_at,
        optics.light_visibility(side_factor) if is_seen else 0.0,
        noise if is_seen else (UNSEEN, UNSEEN),
        errors,
        world.dt,
    )
    _store(car, mean, covariance)
    believed_gap, believed_relative_speed, doubt = optics.percept(mean, covariance, car.speed)
    _show(percepts, row, 0, believed_gap, believed_relative_speed)
    percepts[row, 3] = mean[2]
    percepts[row, 4] = doubt
    percepts[row, 5], percepts[row, 6] = gap, car.lead_speed - car.speed
    if -believed_relative_speed > world.threat_looming * believed_gap:
        eyes.notice_threat(car, clock, world)


@formula
def see_lead(
    out: Floats,
    percepts: Floats,
    row: int,
    first: int,
    car: Car,
    clock: Clock,
    world: World,
    key: Key,
) -> bool:
    """Put the lead's three readings into the columns from `first`; return whether it is seen.

    An unseen lead keeps its last raw readings, so that agents without memory act on those.
    """
    on_gap, on_speed = world.lead_sd[car.gaze, 0], world.lead_sd[car.gaze, 1]
    is_seen = not (eyes.is_shifting(car, world) or on_gap >= UNSEEN)
    if world.keeps_belief:
        _update_belief(percepts, row, car, clock, world, is_seen)

    gap, relative_speed = max(car.gap, 0.0), car.lead_speed - car.speed
    if world.shows_truth:
        is_seen = True
    elif math.isnan(on_gap):
        gap, relative_speed = float(percepts[row, 0]), float(percepts[row, 1])
    elif not is_seen:
        return False
    elif on_gap > 0 or on_speed > 0:
        errors = normal_pair(key, clock.step)
        gap *= math.exp(on_gap * errors[0])
        relative_speed += on_speed * errors[1]
    _show(out, row, first, gap, relative_speed)
    return is_seen
