"""The paper's method 1: steering by linear regression and gaze by logistic regression."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from drivesim.core.gaze import TARGETS
from drivesim.core.types import Floats
from drivesim.drivers.slqg import policy
from drivesim.drivers.slqg.fit.likelihood import StepPolicy, follow_belief
from drivesim.drivers.slqg.fit.pieces import Steps
from drivesim.drivers.slqg.steering import DT

# The prior on the gaze's three coefficients is wide. A display that nobody used keeps its mean.
_PRIOR_MEAN = np.array([-3.0, -4.0, 1.0])
_PRIOR_SD = 10


def _regress_steering(conditions: policy.Conditions, steps: Steps) -> tuple[Floats, float]:
    """The gains of the wheel rate, and the SD (rad/s) of what they leave unexplained.

    The gains act on the believed offset and lateral speed, the wheel angle and the five previews.
    """
    # With no feedback, the actions tell nothing, so the belief follows from the states alone.
    zeros = jnp.zeros(steps.rate.shape)
    no_policy = StepPolicy((zeros, zeros), unexplained=zeros, variance=zeros + 1, odds=zeros)
    followed = follow_belief(conditions, jax.tree.map(jnp.asarray, steps), no_policy, caution=0.0)
    offset, heading = followed.believed
    regressors = np.dstack([offset, heading * steps.speed, steps.wheel, steps.previews])
    regressors, rate = regressors[steps.steers], steps.rate[steps.steers]
    # The previews are nearly equal to each other, so their finest differences are left out.
    scales = np.sqrt((regressors**2).mean(0)) + 1e-12
    gains = np.linalg.lstsq(regressors / scales, rate, rcond=1e-2)[0] / scales
    return gains, float((rate - regressors @ gains).std())


def _regress_gaze(steps: Steps, display: int) -> Floats:
    """The log odds of looking away, those of looking back, and the latter's growth per second."""
    used = steps.chooses & (steps.display == display)
    dwell, switched = steps.dwell[used], steps.switched[used]
    regressors = np.column_stack([dwell == 0, dwell > 0, dwell * DT])

    def loss_and_gradient(coefficients: Floats) -> tuple[float, Floats]:
        odds = regressors @ coefficients
        from_prior = (coefficients - _PRIOR_MEAN) / _PRIOR_SD
        loss = (np.logaddexp(0, odds) - switched * odds).sum() + from_prior @ from_prior / 2
        return loss, regressors.T @ (expit(odds) - switched) + from_prior / _PRIOR_SD

    return minimize(loss_and_gradient, _PRIOR_MEAN, jac=True).x


def regress(conditions: policy.Conditions, steps: Steps) -> dict[str, Any]:
    """The parameters of a `Regressed` driver, as its model file names them."""
    gains, steering_sd = _regress_steering(conditions, steps)
    gaze_odds = [_regress_gaze(steps, display) for display in range(1, len(TARGETS))]
    return {"gains": gains, "steering_sd": steering_sd, "gaze_odds": gaze_odds}
