"""The warped observation on which the learned car-following drivers work."""

import numpy as np

from drivesim.core.arrays import Namespace
from drivesim.core.compiled import Array

COUNT = 4
_LOOMING = 5.0  # s
# Fixed, so that a feature means the same in every model. They suit 0 to 35 m/s.
_CENTRE = (2.8, 0.0, 0.0, 2.2)
_SCALE = (0.8, 1.2, 0.45, 0.8)
_CREEP = 2.0  # m/s

LEAD_UNSEEN = np.array([1e3, 1e3, 1e3, 0.0], np.float32)
"""Feature SDs that leave only the own speed to learn from."""


def warp(xp: Namespace, gap: Array, relative_speed: Array, looming: Array, speed: Array) -> Array:
    """Features `[4, ...]` of about unit spread.

    Gap and speed are logarithmic, so that a constant time headway is nearly a straight line.
    """
    raw = xp.log1p(gap), relative_speed, xp.arcsinh(_LOOMING * looming), xp.log(_CREEP + speed)
    return xp.stack([(x - mean) / sd for x, mean, sd in zip(raw, _CENTRE, _SCALE, strict=True)])


def unwarp(features: Array) -> tuple[Array, Array, Array, Array]:
    """Gap, relative speed, inverse tau and speed."""
    raw = [x * sd + mean for x, mean, sd in zip(features, _CENTRE, _SCALE, strict=True)]
    return np.expm1(raw[0]), raw[1], np.sinh(raw[2]) / _LOOMING, np.exp(raw[3]) - _CREEP


def warped_noise(sensor_noise: Array, gap: Array) -> Array:
    """Feature SDs `[gaps, 4]` to first order, from SDs on log gap and relative speed."""
    on_gap, on_speed = sensor_noise
    looming = _LOOMING * on_speed / (1 + gap)
    return np.stack(np.broadcast_arrays(on_gap, on_speed, looming, 0.0), axis=-1) / _SCALE
