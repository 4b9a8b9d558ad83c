"""AttenD's buffer (Kircher and Ahlström 2009), which drains while the eyes are off the road."""

from drivesim.core.compiled import formula
from drivesim.core.gaze import CLUSTER, ROAD

FULL = 2.0  # s in the full buffer

_LATENCY = 0.1  # s back on the road before the buffer refills
_GRACE = 1.0  # s on the instrument cluster before the buffer drains


@formula
def buffer_change(gaze: int, dwell: int, dt: float) -> float:
    """Seconds that the buffer gains in a step of `dt` seconds, the `dwell`-th on this target."""
    if gaze == ROAD:
        direction, delay = 1.0, _LATENCY
    else:
        direction, delay = -1.0, _GRACE if gaze == CLUSTER else 0.0
    return direction * min(max(dwell * dt - delay, 0.0), dt)
