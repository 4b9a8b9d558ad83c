"""The classic models, written as a user would write them."""

import numpy as np

from drivesim.core.types import Floats
from drivesim.drivers.laws.declaring import driver

_TOP_SPEED = 40.0  # m/s


@driver(
    desired_speed=(36, 45, "speed on a free road (m/s)"),
    time_headway=(0.6, 3, "headway that it keeps (s)"),
    standstill_gap=(1, 6, "gap in a queue (m)"),
    acceleration=(0.5, 3, "hardest acceleration (m/s²)"),
    deceleration=(1, 4, "comfortable braking (m/s²)"),
)
def idm(
    gap: Floats,
    relative_speed: Floats,
    speed: Floats,
    desired_speed: float,
    time_headway: float,
    standstill_gap: float,
    acceleration: float,
    deceleration: float,
) -> Floats:
    """The Intelligent Driver Model (Treiber, Hennecke and Helbing 2000)."""
    braking = -relative_speed / (2 * np.sqrt(acceleration * deceleration))
    desired_gap = standstill_gap + np.maximum(speed * (time_headway + braking), 0)
    crowding = desired_gap / np.maximum(gap, 0.01)
    return acceleration * (1 - (speed / desired_speed) ** 4 - crowding**2)


@driver(
    time_headway=(0.6, 3, "headway that it keeps (s)"),
    standstill_gap=(1, 8, "gap in a queue (m)"),
    relaxation=(0.01, 2, "pull towards the speed that suits the gap (1/s)"),
    matching=(0.05, 2, "pull towards the lead's speed (1/s)"),
)
def fvd(
    gap: Floats,
    relative_speed: Floats,
    speed: Floats,
    time_headway: float,
    standstill_gap: float,
    relaxation: float,
    matching: float,
) -> Floats:
    """The full velocity difference model (Jiang, Wu and Zhu 2001), with a linear target speed."""
    optimal = np.minimum(np.maximum(gap - standstill_gap, 0) / time_headway, _TOP_SPEED)
    return relaxation * (optimal - speed) + matching * relative_speed


@driver(
    foresight=(0.3, 3, "time that it allows itself to react (s)"),
    standstill_gap=(1, 8, "gap in a queue (m)"),
    acceleration=(0.3, 3, "hardest acceleration (m/s²)"),
    deceleration=(0.5, 6, "hardest braking that it plans with (m/s²)"),
    lead_deceleration=(0.5, 8, "hardest braking that it expects (m/s²)"),
)
def gipps(
    gap: Floats,
    lead_speed: Floats,
    speed: Floats,
    foresight: float,
    standstill_gap: float,
    acceleration: float,
    deceleration: float,
    lead_deceleration: float,
    desired_speed: float = _TOP_SPEED,
) -> Floats:
    """Gipps (1981): head for the highest speed from which it could still stop behind the lead."""
    share = speed / desired_speed
    free = 2.5 * acceleration * (1 - share) * np.sqrt(0.025 + share)
    lead_stop = np.maximum(lead_speed, 0) ** 2 / lead_deceleration
    room = 2 * (gap - standstill_gap) - speed * foresight + lead_stop
    slowing = deceleration * foresight
    safe = np.sqrt(np.maximum(slowing**2 + deceleration * room, 0)) - slowing
    return np.minimum(free, (safe - speed) / foresight)


@driver(
    on_far=(0.5, 20, "gain on the motion of the far point"),
    on_near=(0.1, 10, "gain on the motion of the near point"),
    on_near_angle=(0.05, 8, "gain on the angle of the near point (1/s)"),
    reaction_time=0.15,
    noise=0.04,
)
def two_point(
    offset: Floats,
    heading: Floats,
    heading_rate: Floats,
    speed: Floats,
    curvature: Floats,
    curvature_ahead: Floats,
    on_far: float = 5.0,
    on_near: float = 1.2,
    on_near_angle: float = 0.7,
    near: float = 6.0,
    far_time: float = 2.0,
) -> Floats:
    """Salvucci and Gray (2004): hold a near and a far point still, and the near one straight ahead.

    Both lie on the lane's centre, `near` metres and `far_time` seconds ahead.
    """
    far = near + far_time * speed
    near_angle = curvature * near / 2 - offset / near - heading
    near_motion = -speed * heading / near - heading_rate
    far_motion = -speed * heading / far - heading_rate + (curvature_ahead - curvature) * far / 2
    return on_far * far_motion + on_near * near_motion + on_near_angle * near_angle
