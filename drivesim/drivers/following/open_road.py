"""What a follower does where no lead matters, and how it hands over to following.

Models of following say nothing sensible about a lead that is half a kilometre ahead, or one that
drives faster than the follower wants to. All numbers here are assumptions.
"""

from drivesim.core.compiled import formula
from drivesim.core.longitudinal import positive, smooth_step
from drivesim.core.types import Floats

DESIRED_SPEED = 36.1  # m/s, which is 130 km/h.

_RELAXATION_TIME = 3.0  # Seconds in which a small error of speed is made good.
_EASY_ACCELERATION = 1.2  # m/s²
_COASTING = 1.0  # m/s², with which too much speed is shed.
_FAR_HEADWAYS = (4.5, 7.0)  # Seconds over which a steady lead ceases to matter.
_QUEUE_SPEED = 2.5  # m/s; adding it keeps the headway finite in a queue.
_LOOMING = (0.05, 0.1)  # Inverse taus (1/s) over which a far lead comes to matter.


@formula
def _lesser[N: (float, Floats)](first: N, second: N | float) -> N:
    return first - positive(first - second)


@formula
def with_open_road[N: (float, Floats)](
    following: N, gap: N, relative_speed: N, speed: N, desired_speed: N | float
) -> N:
    """The acceleration (m/s²) of a driver whose model of following asks for `following`.

    The model has its way while the lead is near or looms. Otherwise the driver heads for the
    desired speed, which they also do not exceed to keep up with a lead.
    """
    to_desired = positive((desired_speed - speed) / _RELAXATION_TIME + _COASTING) - _COASTING
    cruising = _lesser(to_desired, _EASY_ACCELERATION)
    is_far = smooth_step(gap / (speed + _QUEUE_SPEED), _FAR_HEADWAYS[0], _FAR_HEADWAYS[1])
    looms = smooth_step(-relative_speed / (gap + 1), _LOOMING[0], _LOOMING[1])
    freedom = is_far * (1 - looms)
    return _lesser(following + freedom * (cruising - following), to_desired)
