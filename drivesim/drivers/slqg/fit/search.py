"""Maximising the SLQG likelihood over chosen parameters, and their standard errors."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import jax
import jax.experimental
import jax.numpy as jnp
import numpy as np
from scipy.optimize import minimize

from drivesim.core import kalman
from drivesim.core.compiled import Array
from drivesim.core.errors import DrivesimError
from drivesim.core.gaze import TARGETS
from drivesim.drivers.slqg import policy
from drivesim.drivers.slqg.fit.likelihood import log_likelihoods
from drivesim.drivers.slqg.fit.pieces import Steps

NAMES = (
    *policy.Rewards._fields,
    *(f"{target}_{sense}_noise" for target in TARGETS for sense in ("offset", "heading")),
)
"""The search runs over the logarithms of these."""

LATER, NOISES = np.arange(6, 10), np.arange(10, len(NAMES))
STEERING = np.array([0, 1, 2, 3, 6, 7])
GENERIC = np.log([1, 1, 10, 10, 0.1, 2, 10, 1, 0.1, 2, 0.5, 0.002, *[5, 0.02] * 3])
_LIMITS = [
    *[(1e-6, 1e6)] * 4,
    (1e-4, 50),
    (1e-3, 50),
    (1e-6, 1e6),
    (1e-3, 4),
    (1e-4, 50),
    (1e-3, 30),
]
_BOUNDS = np.log([*_LIMITS, *[(1e-3, 100), (1e-5, 1)] * 4])
LOG_BOUNDS = dict(zip(NAMES, _BOUNDS.tolist(), strict=True))
PRIOR_SD = 4.0  # of each logarithm around the generic start; it only steadies flat directions
_GUESSED_SIGNAL_TO_NOISE = 10**1.33


def double_precision() -> AbstractContextManager[None]:
    """The context in which JAX computes with 64 bits. Before 0.8 it was experimental."""
    home: Any = jax if hasattr(jax, "enable_x64") else jax.experimental
    return home.enable_x64()


def guessed_sensors(steps: Steps) -> Array:
    """The generic start with the paper's guess: blind off the road, and on it a fixed ratio of each
    state's variance to that of its noise."""
    spreads = [np.std(np.asarray(state)[steps.steers]) for state in (steps.offset, steps.heading)]
    on_road = np.log(np.maximum(spreads, 1e-4) / np.sqrt(_GUESSED_SIGNAL_TO_NOISE))
    return np.concatenate([GENERIC[: NOISES[0]], on_road, np.full(6, np.log(kalman.UNSEEN))])


class Search:
    """The likelihood of some pieces, as a function of the logarithms of `NAMES`.

    Args:
        usual: The car and the eyes. The search puts its own sensor noise in.
        situations: What to plan for.
        steps: The pieces.
        later_terms: Whether the reward has the terms that the paper lacks.
        tick: Is told of each evaluation.
    """

    def __init__(
        self,
        usual: policy.Conditions,
        situations: policy.Situation,
        steps: Steps,
        *,
        later_terms: bool,
        tick: Callable[[int], None],
    ) -> None:
        self.usual, self.situations, self.tick = usual, situations, tick
        self.steps = jax.tree.map(jnp.asarray, steps)
        self.in_model = ~np.isin(np.arange(len(NAMES)), () if later_terms else LATER)
        self._score_and_slope = jax.jit(
            jax.value_and_grad(lambda *given: self.scores(*given).sum())
        )

    def unpack(self, logs: Array) -> tuple[policy.Rewards, policy.Conditions]:
        """The driver that these logarithms stand for."""
        values = jnp.exp(logs) * self.in_model
        noise = values[NOISES].reshape(len(TARGETS), 2)
        return policy.Rewards(*values[: NOISES[0]]), self.usual._replace(sensor_noise=noise)

    def scores(self, logs: Array, steps: Steps, glance_weight: float) -> Array:
        """The log-likelihood of each of these pieces."""
        steering, glancing = log_likelihoods(*self.unpack(logs), self.situations, steps)
        return steering + glance_weight * glancing

    def _loss(self, logs: Array, free: Array, glance_weight: float) -> tuple[float, Array]:
        score, slope = self._score_and_slope(logs, self.steps, glance_weight)
        self.tick(1)
        away = (logs - GENERIC)[free] / PRIOR_SD
        return away @ away / 2 - float(score), away / PRIOR_SD - np.asarray(slope)[free]

    def _curvature(self, logs: Array, free: Array, glance_weight: float) -> Array:
        """The loss's Hessian, by differences of its exact gradient."""
        here, nudges = self._loss(logs, free, glance_weight)[1], 1e-5 * np.eye(len(logs))[free]
        rows = (
            np.array([self._loss(logs + nudge, free, glance_weight)[1] - here for nudge in nudges])
            / 1e-5
        )
        return (rows + rows.T) / 2

    def maximise(
        self, start: Array, free: Array, *, with_glances: bool = True, effort: float = 1.0
    ) -> Array:
        """L-BFGS, restarted once on rescaled parameters, whose stiffness differs hugely."""
        logs, weight = start.copy(), float(with_glances)
        scale = np.full(len(free), 1 / np.sqrt(self.steps.steers.sum()))
        for iterations in (25, 100):

            def loss(point: Array, scale: Array = scale) -> tuple[float, Array]:
                logs[free] = point * scale
                value, slope = self._loss(logs, free, weight)
                return (
                    (value, slope * scale)
                    if np.isfinite([value, *slope]).all()
                    else (1e15, 0 * scale)
                )

            options = {
                "maxiter": max(1, round(iterations * effort)),
                "maxcor": 30,
                "ftol": 1e-10,
                "gtol": 0.01,
            }
            bounds = _BOUNDS[free] / scale[:, None]
            best = minimize(
                loss,
                logs[free] / scale,
                jac=True,
                method="L-BFGS-B",
                bounds=bounds,
                options=options,
            )
            if best.fun >= 1e15:
                raise DrivesimError("the fit diverged; check the recording's units and signs")
            logs[free] = best.x * scale
            if iterations == 25:
                scale = (
                    np.maximum(np.abs(np.diag(self._curvature(logs, free, weight))), 1.0) ** -0.5
                )
        return logs

    def standard_errors(
        self, logs: Array, free: Array, people: Array, *, with_glances: bool = True
    ) -> Array:
        """Of the logarithms. With ten drivers or more they also cover how drivers differ."""
        values, vectors = np.linalg.eigh(self._curvature(logs, free, float(with_glances)))
        covariance = vectors / np.maximum(values, PRIOR_SD**-2) @ vectors.T
        variances = np.diag(covariance)
        if len(drivers := np.unique(people)) >= 10:
            slopes = jax.jit(jax.jacfwd(self.scores))(logs, self.steps, float(with_glances))
            per_driver = (people == drivers[:, None]) @ np.asarray(slopes)[:, free]
            variances = np.maximum(variances, ((per_driver @ covariance) ** 2).sum(0))
        return np.sqrt(variances)
