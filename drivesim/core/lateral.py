"""The car across its lane: motion and geometry. Left is positive."""

import math
from typing import Any

from drivesim.core.compiled import formula
from drivesim.core.longitudinal import CAR_LENGTH, CAR_WIDTH, first_contact, positive
from drivesim.core.types import Floats, Numbers, Record

WHEEL_LOCK = 10.0  # rad, a little over one and a half turns
GENTLE_BEND = 0.001  # 1/m; a driver foresees bends up to this as well as a straight
_LINE_MARGIN = 0.25  # m
PREVIEW_TIMES = (0.0, 0.5, 1.0, 1.5, 2.0)  # s ahead at which the driver knows the curvature


@formula
def advance[N: (float, Floats)](
    offset: N,
    heading: N,
    wheel: N,
    rate: N | float,
    speed: N | float,
    curvature: N | float,
    gain: N | float,
    dt: float,
) -> tuple[N, N, N]:
    """The exact step of dy/dt = vφ, dφ/dt = v(cα − κ), dα/dt = u, holding u, v and κ."""
    distance = speed * dt
    bend = gain * wheel - curvature
    turn = gain * rate * dt
    return (
        offset + distance * (heading + distance * (bend / 2 + turn * (1 / 6))),
        heading + distance * (bend + turn / 2),
        wheel + rate * dt,
    )


@formula
def jerk[N: (float, Floats)](rate: N | float, speed: N, gain: float) -> N:
    """The lateral jerk (m/s³) from turning the wheel at `rate` rad/s."""
    return speed**2 * gain * rate


@formula
def sharpness[N: (float, Floats)](curvature: N) -> N:
    """By how much (1/m) a bend is sharper than a gentle one."""
    return positive(abs(curvature) - GENTLE_BEND)


@formula
def heading_disturbance(straight: Any, in_bends: Any, sharp: Numbers, distance: Numbers) -> Any:
    """The SD (rad) of a step's push on the heading, over `distance` metres of this sharpness."""
    return (straight**2 + (in_bends * sharp * distance) ** 2) ** 0.5


@formula
def liveliness(speed: float, calm_below: float) -> float:
    """A factor on all that pushes the car about, from 0 at rest to 1 at `calm_below` m/s."""
    return speed / calm_below if speed < calm_below else 1.0


@formula
def disturbances(car: Record, speed: float, curvature: float, dt: float) -> tuple[float, float]:
    """The SDs of a step's pushes on offset and heading, from a record with the four settings."""
    heading = car.heading_disturbance
    if abs(curvature) > GENTLE_BEND:
        heading = heading_disturbance(
            heading, car.curve_disturbance, sharpness(curvature), speed * dt
        )
    fade = liveliness(speed, car.calm_below)
    return car.offset_disturbance * fade, heading * fade


@formula
def room_to_line[N: (float, Floats)](width: N, lane_width: N | float) -> N:
    """Metres from the lane centre at which a car `width` metres wide has a tyre on a line."""
    return (lane_width - width) / 2


@formula
def overlaps_lead[N: (float, Floats)](offset: N, width: float) -> Any:
    """Whether a car `width` metres wide would touch a lead in the lane centre."""
    return abs(offset) < (width + CAR_WIDTH) / 2


@formula
def is_over_line[N: (float, Floats)](offset: N, width: float, lane_width: float) -> Any:
    """Whether a tyre of a car `width` metres wide is beyond a line of its lane."""
    return abs(offset) > room_to_line(width, lane_width)


@formula
def nearness_to_line[N: (float, Floats)](offset: N, room: float) -> N:
    """From 0 a quarter of a metre inside the line to 1 with a tyre on it, at `room` metres."""
    share = 1 + (abs(offset) - room) / _LINE_MARGIN
    return positive(share) - positive(share - 1)


@formula
def touches_barrier(offset: float, heading: float, width: float, barrier: float) -> bool:
    """Whether a corner of the rotated body reaches a wall `barrier` metres from the lane centre."""
    room = 2 * (barrier - abs(offset))
    if width + CAR_LENGTH * abs(heading) < room:  # This bound spares the sines.
        return False
    return width * abs(math.cos(heading)) + CAR_LENGTH * abs(math.sin(heading)) >= room


@formula
def time_to_line(offset: float, drift: float, pull: float, margin: float, limit: float) -> float:
    """Seconds until |offset| reaches `margin` at lateral speed `drift` and acceleration `pull`.

    Times beyond `limit` give `limit`.
    """
    left = first_contact(margin - offset, -drift, -pull, limit)
    right = first_contact(margin + offset, drift, pull, limit)
    return min(left, right, limit)
