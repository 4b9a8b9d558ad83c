"""What keeps a sensor from being perfect: noise, delay and dropouts. The two times are assumed."""

import math

import numpy as np

from drivesim.core.clock import Clock
from drivesim.core.compiled import formula
from drivesim.core.random import SENSORS, normal_pair, stream, uniform
from drivesim.core.types import Floats

DEVICES = ("radar", "camera", "tracker")
RADAR, CAMERA, TRACKER = range(3)

type Reading = tuple[float, float, float]
"""The three numbers that a device measures."""

_ERROR_TIME = 1.0  # Seconds for which an error of measurement persists.
_DROPOUT_TIME = 0.5  # Seconds that a dropout lasts on average, if dropouts are rare.

_STATE, _HELD, _HISTORY = 0, 1, 2  # The lines of a device's past.


def blank_past(rows: int, longest_delay: int) -> Floats:
    """Memory `[rows, device, line, 3]` for `as_sensed`, for delays of up to so many steps."""
    return np.zeros((rows, len(DEVICES), _HISTORY + longest_delay + 1, 3))


@formula
def is_perfect(flaws: Floats) -> bool:
    """Whether a device with this noise, delay and dropout reads the truth."""
    return flaws[0] == 0 and flaws[1] == 0 and flaws[2] == 0


@formula
def as_sensed(
    truth: Reading,
    error_scales: tuple[float, float],
    flaws: Floats,
    device: int,
    clock: Clock,
    rate: float,
    past: Floats,
) -> Reading:
    """What a device reports. During a dropout it repeats its last report.

    Args:
        truth: What a perfect device would report now.
        error_scales: The SDs of the first two numbers' errors, per unit of the device's noise.
        flaws: The device's noise, its delay (s) and the share of time for which it drops out.
        device: Its place in `DEVICES`.
        clock: The row's clock.
        rate: Steps per second.
        past: The row's part of `blank_past`.
    """
    if is_perfect(flaws):
        return truth
    noise, delay, dropout = flaws[0], flaws[1], flaws[2]
    key, step = stream(stream(clock.key, SENSORS), device), clock.step
    state, held = past[device, _STATE], past[device, _HELD]

    kept = math.exp(-1 / (_ERROR_TIME * rate)) if step else 0.0
    fresh = normal_pair(key, 3 * step)
    for place in range(2):
        state[place] = kept * state[place] + math.sqrt(1 - kept**2) * fresh[place]
    if step == 0:
        state[2] = False
    elif uniform(key, 3 * step + 1) < 1 / (_DROPOUT_TIME * rate):
        state[2] = uniform(key, 3 * step + 2) < dropout

    depth = past.shape[1] - _HISTORY
    then = max(step - round(delay * rate), 0)
    for place in range(3):
        past[device, _HISTORY + step % depth, place] = truth[place]
        if not state[2]:
            held[place] = past[device, _HISTORY + then % depth, place]
            if place < 2:
                held[place] += noise * error_scales[place] * state[place]
    return held[0], held[1], held[2]
