"""The paper's method 1: steering by linear regression and gaze by logistic regression."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from drivesim.core.gaze import TARGETS
from drivesim.drivers.slqg import policy
from drivesim.drivers.slqg.fit.likelihood import follow_belief
from drivesim.drivers.slqg.fit.pieces import Steps
from drivesim.drivers.slqg.steering import DT


def _steering(conditions: policy.Conditions, steps: Steps) -> dict[str, Any]:
    blank = jnp.zeros(steps.rate.shape)
    believed = follow_belief(
        conditions, jax.tree.map(jnp.asarray, steps), (blank, blank), blank, blank + 1, blank, 0.0
    )[2]
    causes = np.dstack([believed[0], believed[1] * steps.speed, steps.wheel, steps.previews])[
        steps.steers
    ]
    rate = steps.rate[steps.steers]
    # The previews are nearly equal to each other, so their finest differences are left out.
    sizes = np.sqrt((causes**2).mean(0)) + 1e-12
    gains = np.linalg.lstsq(causes / sizes, rate, rcond=1e-2)[0] / sizes
    return {"gains": gains, "steering_sd": (rate - causes @ gains).std()}


def _gaze(steps: Steps, display: int) -> np.ndarray:
    """The log odds of looking away, of looking back, and the growth of the latter per second."""
    used = steps.chooses & (steps.display == display)
    dwell, switched = steps.dwell[used], steps.switched[used]
    causes = np.column_stack([dwell == 0, dwell > 0, dwell * DT])
    usual = np.array([-3.0, -4.0, 1.0])  # where a display is never used, these remain

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, away = causes @ weights, (weights - usual) / 10
        value = (np.logaddexp(0, odds) - switched * odds).sum() + away @ away / 2
        return value, causes.T @ (expit(odds) - switched) + away / 10

    return minimize(loss, usual, jac=True).x


def regress(conditions: policy.Conditions, steps: Steps) -> dict[str, Any]:
    """The parameters of a `Regressed` driver."""
    return _steering(conditions, steps) | {
        "gaze_odds": [_gaze(steps, code) for code in range(1, len(TARGETS))]
    }
