"""The best periodic glance schedule, found by scoring every one."""

from drivesim.core import kalman
from drivesim.core.compiled import Array, formula, kernel
from drivesim.core.kalman import Covariance, Pair
from drivesim.drivers.slqg.glances import LONGEST_GLANCE
from drivesim.drivers.slqg.steering import DT

LONGEST_LOOK = 50  # steps on the road between glances, beyond the fewest
_MOST_STEPS = 50_000  # a covariance that still moves after these has no steady cycle


@formula
def _settle(
    covariance: Covariance,
    steps: tuple[int, int],
    shift: int,
    speed: float,
    disturbance: Pair,
    noise: tuple[Pair, Pair],
    feedback: Pair,
) -> tuple[Covariance, float]:
    """Repeat a cycle until the covariance repeats; return it and the mean of FΣFᵀ."""
    period = steps[0] + steps[1]
    total = 0.0
    for _ in range(_MOST_STEPS // period):
        previous, total = total, 0.0
        for phase in range(2):
            for step in range(steps[phase]):
                covariance = kalman.predict(covariance, speed * DT, disturbance)
                if step >= shift:
                    covariance = kalman.correct(covariance, noise[phase])[0]
                total += kalman.variance_along(covariance, feedback)
        if abs(total - previous) <= 1e-9 * total:
            break
    return covariance, total / period


@kernel
def best_schedule(
    speed: float,
    disturbance: Pair,
    noise: tuple[Pair, Pair],
    feedback: Pair,
    stiffness: float,
    weights: tuple[float, float],
    eyes: tuple[int, int, int],
) -> tuple[int, int, Array]:
    """Steps on the road, steps on the display, and the long-run reward per step of their cycle.

    `weights` are the utility of a step on the task and the cost of a switch.
    `eyes` are the steps to resume the task, of a shift of gaze, and of the shortest look with it.
    `noise` is for the road and for the display. (1, 0) never looks away and (0, 1) never back.
    The reward leaves out the steering cost that a driver with perfect sight would pay too.
    """
    (utility, switch_cost), (resume, shift, least) = weights, eyes
    blank = (0.0, 0.0, 0.0)
    watchful, floor = _settle(blank, (1, 0), 0, speed, disturbance, noise, feedback)
    best = (1, 0, -stiffness * floor)
    staring = (
        utility - stiffness * _settle(blank, (0, 1), 0, speed, disturbance, noise, feedback)[1]
    )
    if staring > best[2]:
        best = (0, 1, staring)
    for look in range(least, least + LONGEST_LOOK):
        covariance = watchful
        for glance in range(least, LONGEST_GLANCE + 1):
            earned = (utility * max(glance - shift - resume, 0) - 2 * switch_cost) / (look + glance)
            if earned <= best[2]:  # uncertainty can only lower it
                continue
            cycle = (look, glance)
            covariance, error = _settle(
                covariance, cycle, shift, speed, disturbance, noise, feedback
            )
            if earned - stiffness * error > best[2]:
                best = (look, glance, earned - stiffness * error)
    return best
