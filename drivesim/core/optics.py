"""How a person sees a lead car: two optical cues, the brake lights, and a Kalman filter on them.

The lead's visual angle tells the gap. The angle's rate of growth, called looming, tells the
relative speed. Both cues get noisier with distance, and with the angle between the gaze and the
lead. All numbers here are assumptions.

The formulas use only arithmetic, so they run on one car in a kernel and on arrays in a fit.
"""

import math
from typing import Any

from drivesim.core.compiled import formula
from drivesim.core.longitudinal import CAR_WIDTH, advance, positive
from drivesim.core.types import Floats

type Mean[N] = tuple[N, N, N]
"""The believed gap (m), lead's speed (m/s) and lead's acceleration (m/s²)."""

type Covariance[N] = tuple[N, N, N, N, N, N]
"""The upper triangle of their covariance matrix, row by row."""

LIGHTS_ON_BELOW = -1.0  # m/s²; a car can slow more gently than this without its brakes.

_READING_TIME = 0.1  # s; the two noises below are those of a look of this length.
_GAP_NOISE = 0.05  # A share of the gap.
_LOOMING_NOISE = 0.003  # rad/s
_FINEST = 0.01  # m and m/s; nothing is seen more finely than this, however near the lead is.

_MANOEUVRE_TIME = 3.0  # s, in which the lead's acceleration is expected to die away.
_CRUISING_CHANGE = 1.5  # m/s² per √s, by which that acceleration is expected to wander.
_BRAKING_CHANGE = 4.0  # The same while the brake lights are seen to be on.


@formula
def reading_noise[N: (float, Floats)](gap: N, side_factor: N | float, dt: float) -> tuple[N, N]:
    """The SDs of the gap (m) and the relative speed (m/s) as read in a step of `dt` seconds."""
    factor = side_factor * math.sqrt(_READING_TIME / dt)
    on_gap = _GAP_NOISE * gap + _FINEST
    on_speed = _LOOMING_NOISE * gap**2 / CAR_WIDTH + _FINEST
    return on_gap * factor, on_speed * factor


@formula
def light_visibility[N: (float, Floats)](side_factor: N) -> N:
    """How well brake lights are seen, from 0 to 1. It falls as the precision of readings does."""
    return 1 / side_factor**2


@formula
def _notice_lights[N: (float, Floats)](mean: Mean[N], lights_on: N, visibility: N) -> Mean[N]:
    """The mean after a look at the brake lights, which are 1 when on and 0 when off.

    The lights say on which side of `LIGHTS_ON_BELOW` the lead's acceleration lies. A belief on the
    wrong side is moved the share `visibility` of the way to that threshold.
    """
    gap, speed, acceleration = mean
    too_high = lights_on * positive(acceleration - LIGHTS_ON_BELOW)
    too_low = (1 - lights_on) * positive(LIGHTS_ON_BELOW - acceleration)
    return gap, speed, acceleration + visibility * (too_low - too_high)


@formula
def _predict[N: (float, Floats)](
    mean: Mean[N], covariance: Covariance[N], own_travel: N, lights_seen: N, dt: float
) -> tuple[Mean[N], Covariance[N]]:
    """The belief after a step in which the driver's own car moves `own_travel` metres.

    `lights_seen` runs from 0 to 1. Brake lights make the driver ready for a sudden change.
    """
    gap, speed, acceleration = mean
    lead_travel, speed = advance(positive(speed), acceleration, dt)
    kept = 1 - dt / _MANOEUVRE_TIME
    wander = _CRUISING_CHANGE**2 + lights_seen * (_BRAKING_CHANGE**2 - _CRUISING_CHANGE**2)

    # The letters g, v and a stand for the gap, the lead's speed and its acceleration.
    gg, gv, ga, vv, va, aa = covariance
    gg, gv, ga = gg + dt * (2 * gv + dt * vv), gv + dt * vv, ga + dt * va
    gv, vv, va = gv + dt * ga, vv + dt * (2 * va + dt * aa), va + dt * aa
    covariance = (gg, gv, kept * ga, vv, kept * va, kept**2 * aa + wander * dt)
    return (gap + lead_travel - own_travel, speed, kept * acceleration), covariance


@formula
def _corrected[N: (float, Floats)](
    mean: Mean[N], covariance: Covariance[N], link: Mean[N], surprise: N, variance: N
) -> tuple[Mean[N], Covariance[N]]:
    """Kalman's update for one reading, whose covariance with the three states is `link`."""
    gg, gv, ga, vv, va, aa = covariance
    weight = 1 / variance
    on_gap, on_speed, on_acceleration = link[0] * weight, link[1] * weight, link[2] * weight
    mean = (
        mean[0] + on_gap * surprise,
        mean[1] + on_speed * surprise,
        mean[2] + on_acceleration * surprise,
    )
    return mean, (
        gg - on_gap * link[0],
        gv - on_gap * link[1],
        ga - on_gap * link[2],
        vv - on_speed * link[1],
        va - on_speed * link[2],
        aa - on_acceleration * link[2],
    )


@formula
def _correct[N: (float, Floats)](
    mean: Mean[N], covariance: Covariance[N], reading: tuple[N, N], noise: tuple[N, N]
) -> tuple[Mean[N], Covariance[N]]:
    """The belief after a reading of the gap (m) and the lead's speed (m/s), with these SDs."""
    gg, gv, ga = covariance[:3]
    surprise = reading[0] - mean[0]
    mean, covariance = _corrected(mean, covariance, (gg, gv, ga), surprise, gg + noise[0] ** 2)
    _, gv, _, vv, va, _ = covariance
    surprise = reading[1] - mean[1]
    return _corrected(mean, covariance, (gv, vv, va), surprise, vv + noise[1] ** 2)


@formula
def see[N: (float, Floats)](
    mean: Mean[N],
    covariance: Covariance[N],
    truth: Mean[N],
    own_travel: N,
    visibility: N,
    noise: tuple[N, N],
    errors: tuple[N, N],
    dt: float,
) -> tuple[Mean[N], Covariance[N]]:
    """The belief one step later.

    Args:
        mean: The belief's mean before the step.
        covariance: Its covariance.
        truth: The true gap, lead's speed and lead's acceleration after the step.
        own_travel: Metres that the driver's own car has moved.
        visibility: How well the brake lights are seen, from 0 to 1.
        noise: The SDs of this step's readings of the gap and the relative speed.
        errors: Two standard normal draws for those readings.
        dt: The step's length in seconds.
    """
    gap, lead_speed, lead_acceleration = truth
    lights_on: Any = lead_acceleration < LIGHTS_ON_BELOW
    mean = _notice_lights(mean, lights_on, visibility)
    mean, covariance = _predict(mean, covariance, own_travel, lights_on * visibility, dt)
    reading = gap + noise[0] * errors[0], lead_speed + noise[1] * errors[1]
    return _correct(mean, covariance, reading, noise)


@formula
def percept[N: (float, Floats)](
    mean: Mean[N], covariance: Covariance[N], own_speed: N
) -> tuple[N, N, N]:
    """What a driver acts on: the believed gap (m) and relative speed (m/s), and their doubt.

    The doubt (m/s) is the amount by which the SD of the lead's speed exceeds that of a driver who
    watches the lead, which is the steady state of a filter on looming alone.
    """
    gap = positive(mean[0])
    noise_density = reading_noise(gap, 1.0, 1.0)[1]
    watchful_variance = (2 * _CRUISING_CHANGE * noise_density**3) ** 0.5
    doubt = positive((covariance[3] + 1e-9) ** 0.5 - watchful_variance**0.5)
    return gap, positive(mean[1]) - own_speed, doubt
