"""The paper's estimator for AIDA: maximum a posteriori, through the planner."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.cluster.vq import kmeans2

from drivesim.core.arrays import logsumexp, softmax
from drivesim.core.compiled import Array
from drivesim.data.recordings.dataset import Dataset
from drivesim.drivers.aida import inference
from drivesim.drivers.following import features, mixture
from drivesim.drivers.following.fit import closed_loop
from drivesim.drivers.following.fit.actions import fit_actions, stored_actions
from drivesim.drivers.following.fit.closed_loop import recorded_features
from drivesim.drivers.following.fit.windows import Following, seen_ranges, split_windows
from drivesim.fitting.descent import descend
from drivesim.fitting.job import Fitted, Job

STATES, HORIZON = 32, 10
_OBSERVATION_WEIGHT = 0.3  # λ
_STICKINESS = 3.0  # log odds by which first transitions favour staying


class Driver(NamedTuple):
    """All that a fit learns."""

    generative: inference.Parameters
    actions: mixture.Mixture

    def plan(self) -> inference.Plan:
        """The default policy is not learned: it stays uniform."""
        uniform = jnp.zeros_like(self.generative.default_logits)
        return inference.plan(jnp, self.generative._replace(default_logits=uniform), HORIZON)

    def longest_plan(self) -> inference.Plan:
        """The same with the longest horizon alone."""
        plan = self.plan()
        last = plan.values[:, -len(self.actions.means) :]
        return plan._replace(values=last, horizon_weights=jnp.ones(1))

    def stored(self) -> dict[str, Any]:
        """The parameters of a model file."""
        planning = {"horizon": HORIZON, "discount": 1.0}
        return planning | self.generative._asdict() | stored_actions(self.actions)


@partial(jax.checkpoint, prevent_cse=False)
def _predict(plan: inference.Plan, belief: Array, action: Array) -> Array:
    """Working the pairs of state and action out again is faster than keeping those of each step."""
    return inference.predict(jnp, plan, belief, action)


def sample_features(seen: Array, count: int, rng: np.random.Generator) -> np.ndarray:
    """Random points `[count, 4]` of the features `[4, steps, windows]`."""
    step, window = (rng.integers(size, size=count) for size in seen.shape[1:])
    return np.asarray(seen, float)[:, step, window].T


def first_guess(
    points: np.ndarray, states: int, actions: int, width: float, rng: np.random.Generator
) -> inference.Parameters:
    """States `width` times as wide as the k-means clusters of `points`.

    A little jitter keeps repeated samples from leaving a cluster empty.
    """
    means, nearest = kmeans2(
        points + rng.normal(0, 0.01, points.shape), states, minit="++", rng=rng
    )
    return inference.Parameters(
        state_means=means,
        state_factors=np.tile(np.diag(width * (points - means[nearest]).std(0)), (states, 1, 1)),
        transition_logits=_STICKINESS * np.eye(states)
        + rng.normal(0, 0.1, (actions, states, states)),
        preference_logits=np.zeros(states),
        first_logits=np.zeros(states),
        default_logits=np.zeros(actions),
        log_horizon=np.log(HORIZON / 2),
    )


def map_loss(
    plan: inference.Plan, actions: mixture.Mixture, seen: Array, accelerations: Array
) -> Array:
    """−log π(a|b) − λ·log σ(o'|b, a) per step, along features `[4, steps + 1, windows]`."""
    steps, count = accelerations.shape
    seen, accelerations = seen[:, :-1].reshape(features.COUNT, -1), accelerations.ravel()

    def by_step(values: Array) -> Array:
        return values.reshape(-1, steps, count).swapaxes(0, 1)

    def step(predicted: Array, inputs: tuple[Array, Array]) -> tuple[Array, Any]:
        evidence, action = inputs
        belief = inference.infer(jnp, predicted, evidence)
        return _predict(plan, belief, action), (belief, jnp.log(predicted) + evidence)

    evidence = by_step(inference.log_evidence(jnp, plan.evidence, seen))
    executed = by_step(softmax(jnp, mixture.log_joint(jnp, actions, accelerations)))
    beliefs, joint = jax.lax.scan(step, jnp.tile(plan.first_belief, count), (evidence, executed))[1]
    chances = inference.policy(
        jnp, plan, beliefs.swapaxes(0, 1).reshape(len(plan.first_belief), -1)
    )
    acted = logsumexp(jnp, jnp.log(chances) + mixture.log_density(jnp, actions, accelerations))
    return -acted.mean() - _OBSERVATION_WEIGHT * logsumexp(jnp, joint, 1).mean()


def respond(actions: mixture.Mixture, plan: inference.Plan, belief: Array, draw: Array) -> Array:
    """The acceleration (m/s²) that lies `draw` SDs from the policy's mean.

    Unlike a quantile of the mixture, that is smooth in the parameters.
    """
    chances = inference.policy(jnp, plan, belief)
    mean = actions.means @ chances
    variance = (actions.means**2 + jnp.exp(2 * actions.log_sds)) @ chances - mean**2
    return mean + draw * jnp.sqrt(jnp.maximum(variance, 1e-4))


def foresee(
    actions: mixture.Mixture, plan: inference.Plan, belief: Array, executed: Array, step: Array
) -> Array:
    """The belief before this step's observation, after accelerating by `executed` m/s²."""
    action = softmax(jnp, mixture.log_joint(jnp, actions, executed))
    return jnp.where(step > 0, _predict(plan, belief, action), plan.first_belief)


def _position_error(driver: Driver, windows: Following) -> Array:
    plan = driver.plan()

    def step(belief: Array, readings: Any, executed: Array, number: Array) -> tuple[Array, Array]:
        evidence = inference.log_evidence(jnp, plan.evidence, features.warp(jnp, readings))
        predicted = foresee(driver.actions, plan, belief, executed, number)
        belief = inference.infer(jnp, predicted, evidence)
        return belief, respond(driver.actions, plan, belief, 0.0)

    first, numbers = jnp.tile(plan.first_belief, windows.size), jnp.arange(len(windows.gap) - 1)
    return closed_loop.misfit(closed_loop.drive(step, first, windows, numbers)[0], windows)


def fit(job: Job, data: Dataset) -> Fitted:
    """Maximise the posterior, and keep the checkpoint that drives held-out windows best."""
    training, validation = split_windows(data, job.rng)
    points = sample_features(recorded_features(training, None), 20_000, job.rng)
    actions = fit_actions(training.acceleration, job.rng)

    def loss(generative: inference.Parameters, windows: Following) -> Array:
        plan = Driver(generative, actions).plan()
        return map_loss(plan, actions, recorded_features(windows, None), windows.acceleration)

    generative, score = descend(
        loss,
        first_guess(points, STATES, len(actions.means), 1.0, job.rng),
        batch=lambda: training.take(job.rng.integers(training.size, size=32)),
        validate=jax.jit(lambda found: _position_error(Driver(found, actions), validation)),
        steps=job.scaled(800),
        rate=0.03,
        label="MAP estimate",
        progress=job.progress,
    )
    stored = Driver(generative, actions).stored()
    return Fitted("aida", stored, seen_ranges(training), {"validation_loss": score})
