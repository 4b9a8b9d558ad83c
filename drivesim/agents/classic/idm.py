"""The Intelligent Driver Model (Treiber, Hennecke and Helbing 2000)."""

from typing import NamedTuple

from drivesim.core.compiled import Array, formula
from drivesim.core.longitudinal import positive


class Idm(NamedTuple):
    desired_speed: Array  # m/s
    time_headway: Array  # s
    standstill_gap: Array  # m
    acceleration: Array  # m/s²
    deceleration: Array  # m/s², the comfortable one


@formula
def acceleration(idm: Idm, gap: Array, relative_speed: Array, speed: Array) -> Array:
    braking = -relative_speed / (2 * (idm.acceleration * idm.deceleration) ** 0.5)
    desired_gap = idm.standstill_gap + positive(speed * (idm.time_headway + braking))
    crowding = desired_gap / (0.01 + positive(gap - 0.01))
    return idm.acceleration * (1 - (speed / idm.desired_speed) ** 4 - crowding**2)
