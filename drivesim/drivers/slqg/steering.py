"""Linear-quadratic steering with curvature preview, batched over any leading axes.

The state is (offset, heading, wheel angle, last wheel rate). The cost per step is
w_y·y² + w_v·(vφ)² + w_α·α² + w_u·u² + w_d·(u − last u)², with `weights` in that order.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from drivesim.core import lateral
from drivesim.core.arrays import repeat
from drivesim.core.compiled import Array
from drivesim.core.types import Namespace
from drivesim.scenarios.lane_keeping import LaneKeeping

RATE = LaneKeeping.rate  # the driver's weights and tables are per step of this scenario
DT = 1 / RATE

_AHEAD = np.arange(round(lateral.PREVIEW_TIMES[-1] * RATE) + 1) * DT
# Row j gives the curvature j steps ahead from the previewed points.
_BETWEEN_PREVIEWS = np.stack(
    [
        np.interp(_AHEAD, lateral.PREVIEW_TIMES, point)
        for point in np.eye(len(lateral.PREVIEW_TIMES))
    ],
    axis=1,
)
_MOST_PLANNED_SPEEDS, _MOST_PLANNED_BENDS = 24, 7


class Steering(NamedTuple):
    """The wheel rate is feedback · believed state + preview · previewed curvatures."""

    feedback: Array  # [..., 4]
    preview: Array  # [..., 5]
    stiffness: Array  # [...], Q_uu: what a unit of squared steering error costs


def planned_speeds(speeds: Array) -> Array:
    """The speeds to plan for: those that occur if they are few, else a grid over their range."""
    distinct = np.unique(speeds)
    if len(distinct) <= _MOST_PLANNED_SPEEDS:
        return distinct
    return np.geomspace(distinct[0], distinct[-1], _MOST_PLANNED_SPEEDS)


def planned_bends(curvatures: Array) -> Array:
    """The same for the sharpness of bends."""
    distinct = np.unique(lateral.sharpness(curvatures))
    return distinct if len(distinct) == 1 else np.linspace(0, distinct[-1], _MOST_PLANNED_BENDS)


def linear_system(xp: Namespace, speed: Array, gain: Array) -> tuple[Array, Array, Array]:
    """A, B and E of x' = Ax + Bu + Eκ, read off the simulator's own step."""
    *state, rate, curvature = xp.eye(5)
    rows = lateral.advance(
        state[0], state[1], state[2], rate, speed[..., None], curvature, gain, DT
    )
    matrix = xp.stack(xp.broadcast_arrays(*rows), axis=-2)
    return matrix[..., :3], matrix[..., 3:4], matrix[..., 4:]


def diagonal(xp: Namespace, *entries: Array) -> Array:
    """Matrices with these entries on their diagonals."""
    return xp.stack(xp.broadcast_arrays(*entries), axis=-1)[..., None] * xp.eye(len(entries))


def riccati(xp: Namespace, transition: Array, reach: Array, cost: Array) -> Array:
    """Solve P = cost + AᵀP(I + reach·P)⁻¹A. Each round doubles the horizon, to 65,536 steps."""

    def double(carry: tuple[Array, Array, Array]) -> tuple[tuple[Array, Array, Array], int]:
        a, g, p = carry
        damping = xp.linalg.inv(xp.eye(a.shape[-1]) + g @ p)
        return (a @ damping @ a, g + a @ damping @ g @ a.mT, p + a.mT @ p @ damping @ a), 0

    return repeat(xp, double, tuple(xp.broadcast_arrays(transition, reach, cost)), 16)[0][2]


def _state_costs(weights: Sequence[Array], speed: Array) -> tuple[Array, Array, Array]:
    return weights[0], weights[1] * speed**2, weights[2]


def _best_response(value: Array, a: Array, b: Array, effort: Array) -> tuple[Array, Array]:
    """The feedback and Q_uu for a cost-to-go of xᵀ·value·x."""
    stiffness = effort + b.mT @ value @ b
    return -(b.mT @ value @ a) / stiffness, stiffness


def stationary(xp: Namespace, weights: Sequence[Array], speed: Array, gain: Array) -> Steering:
    """The policy for a drive without end. Beyond the preview the road is taken to keep its bend."""
    # The two costs on the rate are (w_u + w_d)·(u − keep·last u)² + keep·w_u·(last u)². So with
    # u − keep·last u as the control, this is a plain problem without cross terms.
    effort = xp.asarray(weights[3] + weights[4])[..., None, None]
    keep = weights[4] / (weights[3] + weights[4])
    into, last = xp.eye(4)[:, :3], xp.eye(4)[:, 3:]
    a, b, e = (into @ part for part in linear_system(xp, speed, gain))
    b = b + last
    a = a @ into.T + keep * b @ last.T
    cost = diagonal(xp, *_state_costs(weights, speed), keep * weights[3])
    value = riccati(xp, a, b @ b.mT / effort, cost)
    feedback, stiffness = _best_response(value, a, b, effort)
    backward = (a + b @ feedback).mT

    def look_further(slope: Array) -> tuple[Array, Array]:
        return backward @ slope, (b.mT @ slope)[..., 0, 0]

    slope, near = repeat(xp, look_further, value @ e, len(_AHEAD) - 1)
    # The margin keeps the sum finite when the offset costs nothing and so never decays.
    far = b.mT @ xp.linalg.solve((1 + 1e-12) * xp.eye(4) - backward, slope)
    per_step = xp.concatenate([xp.moveaxis(near, 0, -1), far[..., 0]], axis=-1)
    preview = -per_step @ _BETWEEN_PREVIEWS / stiffness[..., 0]
    return Steering(feedback[..., 0, :] + keep * last[:, 0], preview, stiffness[..., 0, 0])


def finite(weights: Sequence[float], speed: Array, gain: float, steps: int) -> Steering:
    """The policy at each step of a drive that ends after `steps`, time first. It has no w_d."""
    a, b, e = linear_system(np, speed, gain)
    cost = diagonal(np, *_state_costs(weights, speed))
    value, slopes = cost, np.zeros((*a.shape[:-1], len(_AHEAD)))
    policies = []
    for _ in range(steps):
        feedback, stiffness = _best_response(value, a, b, weights[3])
        beyond = slopes[..., -2:].sum(-1, keepdims=True)
        slopes = np.concatenate([value @ e, slopes[..., :-2], beyond], axis=-1)
        preview = -(b.mT @ slopes) @ _BETWEEN_PREVIEWS / stiffness
        policies.append(
            (feedback[..., 0, :] @ np.eye(3, 4), preview[..., 0, :], stiffness[..., 0, 0])
        )
        closed = a + b @ feedback
        value, slopes = cost + a.mT @ value @ closed, closed.mT @ slopes
    return Steering(*(np.stack(part[::-1]) for part in zip(*policies, strict=True)))
