"""The best periodic glance schedule, found by scoring every one.

A cycle is a pair: the steps of a look at the road, and those of the glance that follows it.
"""

from drivesim.core import kalman
from drivesim.core.compiled import formula, kernel
from drivesim.core.kalman import Covariance, Pair
from drivesim.core.types import Numbers
from drivesim.drivers.slqg.glances import LONGEST_GLANCE
from drivesim.drivers.slqg.steering import DT

LONGEST_LOOK = 50  # steps on the road between glances, beyond the fewest that are possible
_MOST_STEPS = 50_000  # A covariance that still changes after so many steps has no steady cycle.
_ALWAYS_ON_ROAD, _ALWAYS_AWAY = (1, 0), (0, 1)


@formula
def _settle(
    covariance: Covariance,
    cycle: tuple[int, int],
    shift: int,
    speed: float,
    disturbance: Pair,
    noise: tuple[Pair, Pair],
    feedback: Pair,
) -> tuple[Covariance, float]:
    """Repeat a cycle until the belief's covariance Σ repeats too.

    Returns that covariance, and the cycle's mean of FΣFᵀ, which is the variance of the error in
    the wheel rate. The driver is blind for `shift` steps after each switch of gaze.
    """
    period = cycle[0] + cycle[1]
    total = 0.0
    for _ in range(_MOST_STEPS // period):
        previous_total = total
        total = 0.0
        for phase in range(2):
            for step in range(cycle[phase]):
                covariance = kalman.predict(covariance, speed * DT, disturbance)
                if step >= shift:
                    covariance, _gain = kalman.correct(covariance, noise[phase])
                total += kalman.variance_along(covariance, feedback)
        if abs(total - previous_total) <= 1e-9 * total:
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
) -> tuple[int, int, Numbers]:
    """The steps on the road and on the display of the best cycle, and its reward per step.

    The cycle (1, 0) never looks away, and (0, 1) never looks back. The reward leaves out the
    steering cost that a driver with perfect sight would pay too.

    Args:
        speed: The car's speed in m/s.
        disturbance: The SDs per step of the pushes on offset (m) and heading (rad).
        noise: The SDs of the sensor noise while looking at the road, and at the display.
        feedback: The steering's gains on offset and heading.
        stiffness: The cost of a unit of squared error in the wheel rate.
        weights: The utility of a step on the task, and the cost of a switch of gaze.
        eyes: The steps that it takes to resume the task, the steps of a shift of gaze, and the
            steps of the shortest look, including its shift.
    """
    utility, switch_cost = weights
    resume, shift, shortest = eyes
    certain = (0.0, 0.0, 0.0)
    on_road, error = _settle(certain, _ALWAYS_ON_ROAD, 0, speed, disturbance, noise, feedback)
    best_cycle, best_reward = _ALWAYS_ON_ROAD, -stiffness * error

    _, error = _settle(certain, _ALWAYS_AWAY, 0, speed, disturbance, noise, feedback)
    if utility - stiffness * error > best_reward:
        best_cycle, best_reward = _ALWAYS_AWAY, utility - stiffness * error

    for look in range(shortest, shortest + LONGEST_LOOK):
        covariance = on_road
        for glance in range(shortest, LONGEST_GLANCE + 1):
            work = max(glance - shift - resume, 0)
            earned = (utility * work - 2 * switch_cost) / (look + glance)
            if earned <= best_reward:  # The cost of uncertainty could only lower the reward.
                continue
            cycle = (look, glance)
            covariance, error = _settle(
                covariance, cycle, shift, speed, disturbance, noise, feedback
            )
            if earned - stiffness * error > best_reward:
                best_cycle, best_reward = cycle, earned - stiffness * error
    return best_cycle[0], best_cycle[1], best_reward
