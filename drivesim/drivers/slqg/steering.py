"""Linear-quadratic steering with curvature preview, batched over any leading axes.

The state is (offset y, heading φ, wheel angle α, last wheel rate), and the control u is the wheel
rate. At speed v, the cost per step is w_y·y² + w_v·(vφ)² + w_α·α² + w_u·u² + w_d·(u − last u)².
Every argument called `weights` holds those five weights in that order.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from drivesim.core import lateral
from drivesim.core.arrays import repeat
from drivesim.core.types import Floats, Namespace, Numbers
from drivesim.scenarios.lane_keeping import LaneKeeping

RATE = LaneKeeping.rate  # Hz. The driver's weights and tables are per step of this scenario.
DT = 1 / RATE

# The time (s) from now to each step of the previewed road.
_AHEAD = np.arange(round(lateral.PREVIEW_TIMES[-1] * RATE) + 1) * DT
# Row j interpolates the curvature j steps ahead from the previewed points.
_BETWEEN_PREVIEWS = np.stack(
    [
        np.interp(_AHEAD, lateral.PREVIEW_TIMES, point)
        for point in np.eye(len(lateral.PREVIEW_TIMES))
    ],
    axis=1,
)
_MOST_PLANNED_SPEEDS = 24
_MOST_PLANNED_BENDS = 7
_DOUBLINGS = 16  # They take the horizon of the Riccati recursion to 65,536 steps.


class Steering(NamedTuple):
    """A steering policy: wheel rate = feedback · believed state + preview · previewed curvature."""

    feedback: Floats  # [..., 4]
    preview: Floats  # [..., 5]
    stiffness: Floats  # [...], Q_uu: the cost of a unit of squared error in the wheel rate


def planned_speeds(speeds: Floats) -> Floats:
    """The speeds (m/s) to plan for: the given ones if they are few, else a grid over them."""
    distinct = np.unique(speeds)
    if len(distinct) <= _MOST_PLANNED_SPEEDS:
        return distinct
    return np.geomspace(distinct[0], distinct[-1], _MOST_PLANNED_SPEEDS)


def planned_bends(curvatures: Floats) -> Floats:
    """The sharpnesses (1/m) to plan for: the only one that occurs, or a grid from straight up."""
    distinct = np.unique(lateral.sharpness(curvatures))
    if len(distinct) == 1:
        return distinct
    return np.linspace(0, distinct[-1], _MOST_PLANNED_BENDS)


def linear_system(xp: Namespace, speed: Numbers, gain: Numbers) -> tuple[Floats, Floats, Floats]:
    """A `[..., 3, 3]`, B and E `[..., 3, 1]` of x' = Ax + Bu + Eκ, where κ is the curvature.

    The simulator's step is linear, so applying it to unit vectors gives the matrices' columns.
    """
    offset, heading, wheel, rate, curvature = xp.eye(5)
    speeds = xp.asarray(speed)[..., None]
    rows = lateral.advance(offset, heading, wheel, rate, speeds, curvature, gain, DT)
    matrix = xp.stack(xp.broadcast_arrays(*rows), axis=-2)
    return matrix[..., :3], matrix[..., 3:4], matrix[..., 4:]


def diagonal(xp: Namespace, *entries: Numbers) -> Floats:
    """Matrices `[..., n, n]` with these n entries on their diagonals."""
    return xp.stack(xp.broadcast_arrays(*entries), axis=-1)[..., None] * xp.eye(len(entries))


def riccati(xp: Namespace, transition: Floats, reach: Floats, cost: Floats) -> Floats:
    """Solve P = cost + AᵀP(I + reach·P)⁻¹A by the doubling algorithm. A is the `transition`."""

    def double(carry: Sequence[Floats]) -> tuple[tuple[Floats, Floats, Floats], int]:
        a, g, p = carry
        damping = xp.linalg.inv(xp.eye(a.shape[-1]) + g @ p)
        return (a @ damping @ a, g + a @ damping @ g @ a.mT, p + a.mT @ p @ damping @ a), 0

    start = tuple(xp.broadcast_arrays(transition, reach, cost))
    (_, _, solution), _ = repeat(xp, double, start, _DOUBLINGS)
    return solution


def _state_costs(weights: Sequence[Numbers], speed: Numbers) -> tuple[Numbers, Numbers, Numbers]:
    """The costs of the squared offset, heading and wheel angle at this speed (m/s)."""
    on_offset, on_lateral_speed, on_wheel_angle, _, _ = weights
    return on_offset, on_lateral_speed * speed**2, on_wheel_angle


def _best_response(value: Floats, a: Floats, b: Floats, effort: Numbers) -> tuple[Floats, Floats]:
    """The feedback and Q_uu that are best when the next state x costs xᵀ·value·x from then on."""
    stiffness = effort + b.mT @ value @ b
    return -(b.mT @ value @ a) / stiffness, stiffness


def _endless_preview(
    xp: Namespace, value: Floats, closed_loop: Floats, b: Floats, e: Floats
) -> Floats:
    """How each previewed curvature `[..., 5]` tilts the cost-to-go along the wheel rate.

    Beyond the preview, the road is taken to keep its last curvature for ever.
    """
    backward = closed_loop.mT

    def look_further(slope: Floats) -> tuple[Floats, Floats]:
        return backward @ slope, (b.mT @ slope)[..., 0, 0]

    last_slope, near = repeat(xp, look_further, value @ e, len(_AHEAD) - 1)
    # The margin keeps the geometric sum finite when the offset costs nothing and so never decays.
    far = b.mT @ xp.linalg.solve((1 + 1e-12) * xp.eye(4) - backward, last_slope)
    per_step = xp.concatenate([xp.moveaxis(near, 0, -1), far[..., 0]], axis=-1)
    return per_step @ _BETWEEN_PREVIEWS


def stationary(
    xp: Namespace, weights: Sequence[Numbers], speed: Numbers, gain: Numbers
) -> Steering:
    """The policy for a drive without end, at this speed (m/s) and with this steering gain."""
    # The two costs on the rate equal (w_u + w_d)·(u − keep·last u)² + keep·w_u·(last u)². So with
    # u − keep·last u as the control, this is a standard problem without cross terms.
    *_, on_rate, on_change = weights
    effort = xp.asarray(on_rate + on_change)[..., None, None]
    keep = on_change / (on_rate + on_change)

    # These two matrices place the car's three states, and the last rate, among all four states.
    car, last_rate = xp.eye(4)[:, :3], xp.eye(4)[:, 3:]
    a, b, e = (car @ part for part in linear_system(xp, speed, gain))
    b = b + last_rate
    a = a @ car.T + keep * b @ last_rate.T
    cost = diagonal(xp, *_state_costs(weights, speed), keep * on_rate)

    value = riccati(xp, a, b @ b.mT / effort, cost)
    feedback, stiffness = _best_response(value, a, b, effort)
    preview = -_endless_preview(xp, value, a + b @ feedback, b, e) / stiffness[..., 0]
    return Steering(feedback[..., 0, :] + keep * last_rate[:, 0], preview, stiffness[..., 0, 0])


def finite(
    xp: Namespace, weights: Sequence[Numbers], speed: Numbers, gain: Numbers, steps: int
) -> Steering:
    """The policy at each step of a drive that ends after `steps`, with time as a new first axis.

    As in the paper, a change of the wheel rate costs nothing here, so w_d is not used.
    """
    *_, on_rate, _ = weights
    a, b, e = linear_system(xp, speed, gain)
    cost = diagonal(xp, *_state_costs(weights, speed))

    def step_back(carry: tuple[Floats, Floats]) -> tuple[tuple[Floats, Floats], Floats]:
        # Column j of `slopes` says how the curvature j steps ahead tilts the cost-to-go. The last
        # column also stands for all the road beyond the preview.
        value, slopes = carry
        feedback, stiffness = _best_response(value, a, b, on_rate)
        beyond = slopes[..., -2:].sum(-1, keepdims=True)
        slopes = xp.concatenate([value @ e, slopes[..., :-2], beyond], axis=-1)
        preview = -(b.mT @ slopes) @ _BETWEEN_PREVIEWS / stiffness
        closed_loop = a + b @ feedback
        earlier = cost + a.mT @ value @ closed_loop, closed_loop.mT @ slopes
        return earlier, xp.concatenate([feedback @ xp.eye(3, 4), preview, stiffness], axis=-1)

    at_the_end = cost, xp.zeros((*a.shape[:-1], len(_AHEAD)))
    _, backwards = repeat(xp, step_back, at_the_end, steps)
    gains = backwards[::-1, ..., 0, :]
    return Steering(feedback=gains[..., :4], preview=gains[..., 4:-1], stiffness=gains[..., -1])
