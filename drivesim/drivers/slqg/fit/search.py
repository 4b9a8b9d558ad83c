"""Maximising the SLQG likelihood over chosen parameters, and their standard errors.

The search runs over the logarithms of all parameters, as one vector `logs` in the order of `NAMES`.
An argument called `free` holds the indices of the parameters that may move.
"""

from collections.abc import Iterable
from contextlib import AbstractContextManager

import jax
import jax.numpy as jnp
import numpy as np
from scipy.optimize import minimize

from drivesim.core.errors import DrivesimError
from drivesim.core.gaze import TARGETS
from drivesim.core.progress import Advance
from drivesim.core.types import Floats, Ints
from drivesim.drivers.slqg import policy
from drivesim.drivers.slqg.fit.likelihood import log_likelihoods
from drivesim.drivers.slqg.fit.pieces import Steps


def noise_names(target: str) -> tuple[str, str]:
    """The names of the sensor noises on offset and on heading, while looking at this target."""
    return f"{target}_offset_noise", f"{target}_heading_noise"


def _parameter_table() -> dict[str, tuple[float, float, float]]:
    """Each parameter's generic value, from which searches start, and its two bounds."""
    table = {
        "offset": (1, 1e-6, 1e6),
        "lateral_speed": (1, 1e-6, 1e6),
        "wheel_angle": (10, 1e-6, 1e6),
        "steering_rate": (10, 1e-6, 1e6),
        "glance_utility": (0.1, 1e-4, 50),
        "switch_cost": (2, 1e-3, 50),
        "smoothness": (10, 1e-6, 1e6),
        "room_exponent": (1, 1e-3, 4),
        "watchfulness": (0.1, 1e-4, 50),
        "caution": (2, 1e-3, 30),
    }
    for target in TARGETS:
        on_offset, on_heading = noise_names(target)
        table[on_offset] = (0.5 if target == "R" else 5, 1e-3, 100)
        table[on_heading] = (0.002 if target == "R" else 0.02, 1e-5, 1)
    return table


_TABLE = _parameter_table()
NAMES = tuple(_TABLE)
GENERIC = np.log([start for start, _, _ in _TABLE.values()])
_BOUNDS = np.log([(low, high) for _, low, high in _TABLE.values()])
LOG_BOUNDS = dict(zip(NAMES, _BOUNDS.tolist(), strict=True))

PRIOR_SD = 4.0
"""The SD of each logarithm around its generic value. So wide a prior only steadies flat ridges."""

_DIVERGED = 1e15  # the loss that stands in where the likelihood is not finite
_NUDGE = 1e-5  # the step of a finite difference
_ENOUGH_DRIVERS = 10  # to estimate how drivers differ


def indices_of(names: Iterable[str]) -> Ints:
    """The positions of these parameters in `NAMES`."""
    return np.array([NAMES.index(name) for name in names])


REWARDS = indices_of(policy.Rewards._fields)
NOISES = indices_of(name for name in NAMES if name.endswith("_noise"))
STEERING = indices_of(
    ["offset", "lateral_speed", "wheel_angle", "steering_rate", "smoothness", "room_exponent"]
)


def double_precision() -> AbstractContextManager[None]:
    """The context in which JAX computes with 64 bits, which the likelihood needs."""
    return jax.enable_x64()


class Search:
    """The likelihood of some pieces, as a function of the logarithms of `NAMES`.

    Args:
        usual: The car and the eyes. The search replaces their sensor noise with its own.
        situations: The situations to plan for.
        steps: The pieces.
        extensions: Whether the reward has the terms that the paper's driver lacks.
        tick: A function that is called with 1 after each evaluation of the likelihood.
        finite_horizon: Whether the driver plans only to the end of each piece. The paper's policy
            does, and it has no extensions.
    """

    def __init__(
        self,
        usual: policy.Conditions,
        situations: policy.Situation,
        steps: Steps,
        *,
        extensions: bool,
        tick: Advance,
        finite_horizon: bool = False,
    ) -> None:
        self.usual, self.situations, self.tick = usual, situations, tick
        self.extensions, self.finite_horizon = extensions, finite_horizon
        self.steps: Steps = jax.tree.map(jnp.asarray, steps)
        self.in_model = np.array([extensions or name not in policy.EXTENSIONS for name in NAMES])
        self._score_and_slope = jax.jit(
            jax.value_and_grad(lambda *arguments: self.scores(*arguments).sum())
        )

    def unpack(self, logs: Floats) -> tuple[policy.Rewards, policy.Conditions]:
        """The driver that these logarithms stand for."""
        values = jnp.where(self.in_model, jnp.exp(logs), 0)
        noise = values[NOISES].reshape(len(TARGETS), 2)
        return policy.Rewards(*values[REWARDS]), self.usual._replace(sensor_noise=noise)

    def scores(self, logs: Floats, steps: Steps, glance_weight: float) -> Floats:
        """The log-likelihood `[pieces]` of the steering, plus that of the glances, weighted."""
        rewards, conditions = self.unpack(logs)
        steering, glancing = log_likelihoods(
            rewards, conditions, self.situations, steps, finite_horizon=self.finite_horizon
        )
        return steering + glance_weight * glancing

    def _loss(self, logs: Floats, free: Ints, glance_weight: float) -> tuple[float, Floats]:
        """The negative log posterior, and its gradient in the free parameters."""
        score, slope = self._score_and_slope(logs, self.steps, glance_weight)
        self.tick(1)
        from_prior = (logs - GENERIC)[free] / PRIOR_SD
        loss = float(from_prior @ from_prior) / 2 - float(score)
        return loss, from_prior / PRIOR_SD - np.asarray(slope)[free]

    def _hessian(self, logs: Floats, free: Ints, glance_weight: float) -> Floats:
        """The loss's Hessian `[free, free]`, by differences of its exact gradient."""
        _, here = self._loss(logs, free, glance_weight)
        nudges = _NUDGE * np.eye(len(logs))[free]
        nudged = [self._loss(logs + nudge, free, glance_weight)[1] for nudge in nudges]
        rows = (np.array(nudged) - here) / _NUDGE
        return (rows + rows.T) / 2

    def _descend(
        self, start: Floats, free: Ints, glance_weight: float, scale: Floats, iterations: float
    ) -> Floats:
        """Run L-BFGS on the free logarithms, each measured in units of its `scale`."""

        def logs_at(point: Floats) -> Floats:
            logs = start.copy()
            logs[free] = point * scale
            return logs

        def scaled_loss(point: Floats) -> tuple[float, Floats]:
            loss, slope = self._loss(logs_at(point), free, glance_weight)
            if not np.isfinite([loss, *slope]).all():
                return _DIVERGED, np.zeros_like(scale)
            return loss, slope * scale

        best = minimize(
            scaled_loss,
            start[free] / scale,
            jac=True,
            method="L-BFGS-B",
            bounds=_BOUNDS[free] / scale[:, None],
            options={
                "maxiter": max(1, round(iterations)),
                "maxcor": 30,
                "ftol": 1e-10,
                "gtol": 0.01,
            },
        )
        if best.fun >= _DIVERGED:
            raise DrivesimError("the fit diverged; check the recording's units and signs")
        return logs_at(best.x)

    def maximise(
        self, start: Floats, free: Ints, *, with_glances: bool = True, effort: float = 1.0
    ) -> Floats:
        """The logarithms of greatest posterior, from moving only the free ones.

        The loss is far steeper in some parameters than in others. So a short first descent is
        followed by a second one, in which each parameter is scaled by the loss's curvature.
        """
        glance_weight = float(with_glances)
        scale = np.full(len(free), 1 / np.sqrt(self.steps.steers.sum()))
        rough = self._descend(start, free, glance_weight, scale, 25 * effort)
        curvature = np.abs(np.diag(self._hessian(rough, free, glance_weight)))
        scale = np.maximum(curvature, 1.0) ** -0.5
        return self._descend(rough, free, glance_weight, scale, 100 * effort)

    def standard_errors(
        self, logs: Floats, free: Ints, people: Ints, *, with_glances: bool = True
    ) -> Floats:
        """The standard errors of the free logarithms. `people` numbers each piece's driver.

        With ten drivers or more, a sandwich estimate also covers how drivers differ.
        """
        glance_weight = float(with_glances)
        values, vectors = np.linalg.eigh(self._hessian(logs, free, glance_weight))
        covariance = vectors / np.maximum(values, PRIOR_SD**-2) @ vectors.T
        variances = np.diag(covariance)
        drivers = np.unique(people)
        if len(drivers) >= _ENOUGH_DRIVERS:
            by_piece = jax.jit(jax.jacfwd(self.scores))(logs, self.steps, glance_weight)
            by_driver = (people == drivers[:, None]) @ np.asarray(by_piece)[:, free]
            variances = np.maximum(variances, ((by_driver @ covariance) ** 2).sum(0))
        return np.sqrt(variances)
