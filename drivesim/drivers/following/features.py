"""The warped observation on which the learned car-following drivers work."""

from collections.abc import Sequence

import numpy as np

from drivesim.core.compiled import formula
from drivesim.core.types import Floats, Namespace

NAMES = ("gap", "relative_speed", "inverse_tau", "speed")  # The readings behind the features.
COUNT = len(NAMES)
KNEE = 3.0  # m/s, for new fits; see `warped`.
_LOOMING = 5.0  # s
# Fixed, so that a feature means the same in every model. They suit 0 to 35 m/s.
_CENTRE = (2.8, 0.0, 0.0, 2.2)
_SCALE = (0.8, 1.2, 0.45, 0.8)
_CREEP = 2.0  # m/s

_LEAD_UNSEEN = np.array([1e3, 1e3, 1e3, 0.0], np.float32)
"""Feature SDs that leave only the own speed to learn from."""


@formula
def warped[N: (float, Floats)](
    xp: Namespace, readings: Sequence[N], knee: float | None
) -> tuple[N, N, N, N]:
    """Four features of about unit spread, from gap, relative speed, inverse tau and speed.

    Gap and speed are logarithmic, so that a constant time headway is nearly a straight line.
    So are relative speeds beyond `knee` m/s, which keeps emergencies within reach of few states.
    """
    gap, opening, looming, speed = readings
    if knee is not None:
        opening = knee * xp.arcsinh(opening / knee)
    return (
        (xp.log1p(gap) - _CENTRE[0]) / _SCALE[0],
        (opening - _CENTRE[1]) / _SCALE[1],
        (xp.arcsinh(_LOOMING * looming) - _CENTRE[2]) / _SCALE[2],
        (xp.log(_CREEP + speed) - _CENTRE[3]) / _SCALE[3],
    )


def warp(xp: Namespace, readings: Sequence[Floats], knee: float | None = None) -> Floats:
    """The features of `warped` as one array `[4, ...]`."""
    return xp.stack(warped(xp, readings, knee))


def unwarp(xp: Namespace, features: Floats, knee: float | None = None) -> tuple[Floats, ...]:
    """Gap (m), relative speed (m/s), inverse tau (1/s) and speed (m/s)."""
    raw = [x * sd + mean for x, mean, sd in zip(features, _CENTRE, _SCALE, strict=True)]
    opening = raw[1] if knee is None else knee * xp.sinh(raw[1] / knee)
    return xp.expm1(raw[0]), opening, xp.sinh(raw[2]) / _LOOMING, xp.exp(raw[3]) - _CREEP


def warped_noise(xp: Namespace, sensor_noise: tuple[float, float] | None, gap: Floats) -> Floats:
    """Feature SDs `[gaps, 4]` to first order, from SDs on log gap and relative speed, if seen."""
    if sensor_noise is None:
        return _LEAD_UNSEEN
    on_gap, on_speed = sensor_noise
    looming = _LOOMING * on_speed / (1 + gap)
    parts = xp.broadcast_arrays(on_gap, on_speed, looming, 0.0)
    return xp.stack(parts, axis=-1) / xp.array(_SCALE)
