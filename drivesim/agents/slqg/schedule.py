"""The best periodic glance schedule, found by scoring every one."""

from drivesim.agents.slqg.glances import LONGEST_GLANCE
from drivesim.agents.slqg.steering import DT
from drivesim.core import kalman
from drivesim.core.compiled import Array, formula, kernel
from drivesim.core.kalman import Covariance, Pair

LONGEST_LOOK = 50  # steps on the road between glances
_MOST_STEPS = 50_000  # a covariance that still moves after these has no steady cycle


@formula
def _settle(
    covariance: Covariance,
    steps: tuple[int, int],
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
            for _step in range(steps[phase]):
                covariance = kalman.predict(covariance, speed * DT, disturbance)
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
    resume_steps: int,
) -> tuple[int, int, Array]:
    """Steps on the road, steps on the display, and the long-run reward per step of their cycle.

    `weights` are the utility of a step on the task and the cost of a switch.
    `noise` is for the road and for the display. (1, 0) never looks away and (0, 1) never back.
    The reward leaves out the steering cost that a driver with perfect sight would pay too.
    """
    utility, switch_cost = weights
    blank = (0.0, 0.0, 0.0)
    watchful, floor = _settle(blank, (1, 0), speed, disturbance, noise, feedback)
    best = (1, 0, -stiffness * floor)
    staring = utility - stiffness * _settle(blank, (0, 1), speed, disturbance, noise, feedback)[1]
    if staring > best[2]:
        best = (0, 1, staring)
    for look in range(1, LONGEST_LOOK + 1):
        covariance = watchful
        for glance in range(1, LONGEST_GLANCE + 1):
            earned = (utility * max(glance - resume_steps, 0) - 2 * switch_cost) / (look + glance)
            if earned <= best[2]:  # uncertainty can only lower it
                continue
            cycle = (look, glance)
            covariance, error = _settle(covariance, cycle, speed, disturbance, noise, feedback)
            if earned - stiffness * error > best[2]:
                best = (look, glance, earned - stiffness * error)
    return best
