"""The forward collision warning and automatic emergency braking, and the radar that they share."""

from typing import Any

import numpy as np

from drivesim.core import longitudinal
from drivesim.core.compiled import Array, formula, kernel
from drivesim.sim.assistance import Signals, lasting

HORIZON = 10.0  # s; a later collision counts as none
_LEAD_BRAKES = -1.0  # m/s²


@formula
def time_to_collision(
    gap: float, speed: float, own: float, lead_speed: float, lead: float
) -> float:
    """Seconds to contact if both cars keep their accelerations until they stop, or else inf."""
    own_stop = speed / -own if own < 0 else HORIZON
    lead_stop = max(lead_speed, 0.0) / -lead if lead < 0 else HORIZON
    both = min(own_stop, lead_stop, HORIZON)
    contact = longitudinal.first_contact(gap, lead_speed - speed, lead - own, both)
    if contact <= both or both == min(own_stop, HORIZON):
        return contact
    left = gap + (lead_speed - speed + (lead - own) * both / 2) * both
    return both + longitudinal.first_contact(
        left, -speed - own * both, -own, min(own_stop, HORIZON) - both
    )


@kernel
def _times_to_collision(cars: Array) -> Array:
    times = np.full(len(cars), np.inf)
    for row in range(len(cars)):
        car = cars[row]
        if car.gap > 0:
            times[row] = time_to_collision(
                car.gap, car.speed, car.acceleration, car.lead_speed, car.lead_acceleration
            )
    return times


def lead_sensors(cars: Array) -> Signals:
    """What a perfect radar gives, in SI units."""
    found = {
        name: cars[name].copy() for name in ("gap", "speed", "acceleration", "lead_acceleration")
    }
    return found | {
        "relative_speed": cars["lead_speed"] - cars["speed"],
        "time_to_collision": _times_to_collision(cars),
    }


def warn_of_collision(
    sensors: Signals, controls: Signals, memory: Array, settings: Any
) -> tuple[Array, Signals]:
    """Warn while a collision is nearer than `fcw_ttc`."""
    near = (sensors["time_to_collision"] < settings.fcw_ttc) & (
        sensors["speed"] > settings.fcw_speed
    )
    return lasting(memory[:, 0], near, settings.fcw_latency, settings.rate), controls


def brake(
    sensors: Signals, controls: Signals, memory: Array, settings: Any
) -> tuple[bool, Signals]:
    """Brake from `aeb_ttc` on, until the car stands or the danger is over."""
    near = (sensors["time_to_collision"] < settings.aeb_ttc) & (
        sensors["speed"] > settings.aeb_speed
    )
    closing = (sensors["relative_speed"] < 0) | (sensors["lead_acceleration"] < _LEAD_BRAKES)
    holding = (memory[:, 0] > 0) & closing & (sensors["speed"] > 0) & (sensors["gap"] > 0)
    braking = lasting(memory[:, 0], near | holding, settings.aeb_latency, settings.rate)
    hardest = np.minimum(
        controls["pedal"], longitudinal.acceleration_to_pedal(-settings.aeb_deceleration)
    )
    return False, {"pedal": np.where(braking, hardest, controls["pedal"])}
