"""When a conflict begins: the lead starts to brake, or the follower comes near without reacting."""

import math

import numpy as np

from drivesim.core.compiled import formula
from drivesim.core.longitudinal import first_contact
from drivesim.core.optics import LIGHTS_ON_BELOW
from drivesim.core.types import Floats, Record, Records
from drivesim.scenarios.car_following import conflict, lead

_LOST_IN_A_SECOND = 0.5  # m/s; a lead that loses less has only a flicker of noise in its speed.


def braking_onsets(script: Records) -> Floats:
    """The time (s) at which each scripted lead first brakes, or infinity. `[tracks]`"""
    onsets = np.full(len(script), np.inf)
    for track, padded in enumerate(script):
        segments = padded[: np.isinf(padded["end"]).argmax() + 1]
        starts, speeds = np.append(0, segments["end"][:-1]), segments["speed"] + segments["bias"]
        lost = speeds - np.interp(starts + 1, starts, speeds)
        brakes = (segments["acceleration"] <= LIGHTS_ON_BELOW) & (lost >= _LOST_IN_A_SECOND)
        if brakes.any():
            onsets[track] = starts[brakes.argmax()]
    return onsets


@formula
def _comes_near(gap: float, opening: float, lead_acceleration: float, span: float) -> float:
    """The time within `span` at which the time to collision falls to `APPROACH`, or infinity."""
    margin = gap + conflict.APPROACH * opening
    change = opening + conflict.APPROACH * lead_acceleration
    return first_contact(margin, change, lead_acceleration, span)


@formula
def _comes_near_script(car: Record, segments: Records, latest: float) -> float:
    """`_comes_near` over a script's segments, up to the time `latest`."""
    now, gap = 0.0, car.gap
    for place in range(len(segments)):
        segment = segments[place]
        span, opening = min(segment.end, latest) - now, segment.speed - car.speed
        near = _comes_near(gap, opening, segment.acceleration, span)
        if near <= span or segment.end >= latest:
            return now + near
        gap += (opening + segment.acceleration * span / 2) * span
        now += span
    return math.inf


@formula
def conflict_step(car: Record, world: Record, script: Records, scripted_braking: float) -> int:
    """The step in which the conflict begins, for cars that have just been lined up.

    That is when the lead begins to brake, or sooner if a follower who holds their speed would by
    then be within `conflict.APPROACH` seconds of a collision. If neither happens, it is step 0.
    """
    end = world.steps * world.dt
    if world.lead == lead.SCRIPTED:
        braking = scripted_braking
        near = _comes_near_script(car, script[car.track if world.recorded else 0], end)
    else:
        brakes = world.lead != lead.CONSTANT and car.lead_final < car.lead_motion
        braking = car.segment_end if brakes else math.inf
        near = _comes_near(car.gap, car.lead_motion - car.speed, 0.0, end)
    begins = min(braking, near)
    return int(begins * world.rate + 1e-6) if math.isfinite(begins) else 0
