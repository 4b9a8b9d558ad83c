"""The paper's estimator for AIDA: maximum a posteriori, through the planner."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.cluster.vq import kmeans2

from drivesim.core import aida, features, mixture
from drivesim.core.arrays import logsumexp, softmax
from drivesim.core.compiled import Array
from drivesim.fitting import closed_loop
from drivesim.fitting.actions import fit_actions, stored_actions
from drivesim.fitting.closed_loop import perceive
from drivesim.fitting.descent import descend
from drivesim.fitting.following_data import Following, seen_ranges
from drivesim.fitting.job import Fitted, Job

STATES, HORIZON = 32, 10
_OBSERVATION_WEIGHT = 0.3  # λ
_STICKINESS = 3.0  # log odds by which first transitions favour staying


class Driver(NamedTuple):
    mind: aida.Aida
    actions: mixture.Mixture

    def plan(self) -> aida.Plan:
        """The default policy is not learned: it stays uniform."""
        uniform = jnp.zeros_like(self.mind.default_logits)
        return aida.plan(jnp, self.mind._replace(default_logits=uniform), HORIZON)

    def stored(self) -> dict[str, Any]:
        return {
            "horizon": HORIZON,
            "discount": 1.0,
            **self.mind._asdict(),
            **stored_actions(self.actions),
        }


def sample_features(windows: Following, count: int, rng: np.random.Generator) -> np.ndarray:
    step, window = (rng.integers(size, size=count) for size in windows.gap.shape)
    return np.asarray(perceive(*(column[step, window] for column in windows)), float).T


def _first_guess(
    points: np.ndarray, actions: int, width: float, rng: np.random.Generator
) -> aida.Aida:
    """States from k-means. A little jitter keeps repeated samples from leaving a cluster empty."""
    means, nearest = kmeans2(
        points + rng.normal(0, 0.01, points.shape), STATES, minit="++", rng=rng
    )
    return aida.Aida(
        state_means=means,
        state_factors=np.tile(np.diag(width * (points - means[nearest]).std(0)), (STATES, 1, 1)),
        transition_logits=_STICKINESS * np.eye(STATES)
        + rng.normal(0, 0.1, (actions, STATES, STATES)),
        preference_logits=np.zeros(STATES),
        first_logits=np.zeros(STATES),
        default_logits=np.zeros(actions),
        log_horizon=np.log(HORIZON / 2),
    )


def map_loss(plan: aida.Plan, actions: mixture.Mixture, windows: Following) -> Array:
    """−log π(a|b) − λ·log σ(o'|b, a) per step, along the recorded history."""
    steps, count = windows.acceleration.shape
    seen = perceive(*(column[:-1].ravel() for column in windows))
    accelerations = windows.acceleration.ravel()

    def by_step(values: Array) -> Array:
        return values.reshape(-1, steps, count).swapaxes(0, 1)

    def step(predicted: Array, inputs: tuple[Array, Array]) -> tuple[Array, Any]:
        evidence, action = inputs
        belief = aida.infer(jnp, predicted, evidence)
        return aida.predict(jnp, plan, belief, action), (belief, jnp.log(predicted) + evidence)

    evidence = by_step(aida.log_evidence(jnp, plan.evidence, seen))
    executed = by_step(softmax(jnp, mixture.log_joint(jnp, actions, accelerations)))
    beliefs, joint = jax.lax.scan(step, jnp.tile(plan.first_belief, count), (evidence, executed))[1]
    chances = aida.policy(jnp, plan, beliefs.swapaxes(0, 1).reshape(len(plan.first_belief), -1))
    acted = logsumexp(jnp, jnp.log(chances) + mixture.log_density(jnp, actions, accelerations))
    return -acted.mean() - _OBSERVATION_WEIGHT * logsumexp(jnp, joint, 1).mean()


def drive(
    driver: Driver, plan: aida.Plan, windows: Following, draws: Array, unseen: Array
) -> closed_loop.Driven:
    """A draw moves the action by that many SDs of the policy, which is smooth in the parameters."""
    actions = driver.actions
    blind = aida.evidence_weights(jnp, driver.mind, features.LEAD_UNSEEN)

    def respond(memory: Any, seen: Array, executed: Array, extras: Any) -> tuple[Any, Array]:
        (belief, started), (draw, away) = memory, extras
        action = softmax(jnp, mixture.log_joint(jnp, actions, executed))
        predicted = jnp.where(started, aida.predict(jnp, plan, belief, action), plan.first_belief)
        evidence = aida.log_evidence(jnp, jnp.stack([blind, plan.evidence]), seen)
        belief = aida.infer(jnp, predicted, jnp.where(away, *evidence))
        chances = aida.policy(jnp, plan, belief)
        mean = actions.means @ chances
        variance = (actions.means**2 + jnp.exp(2 * actions.log_sds)) @ chances - mean**2
        return (belief, True), mean + draw * jnp.sqrt(jnp.maximum(variance, 1e-4))

    memory = (jnp.tile(plan.first_belief, windows.size), False)
    return closed_loop.drive(respond, memory, windows, (draws, unseen))


def estimate(
    job: Job,
    training: Following,
    validation: Following,
    points: np.ndarray,
    *,
    steps: int,
    width: float,
) -> tuple[Driver, float]:
    """The states start on clusters of `points`, `width` times as wide as those are."""
    actions = fit_actions(training.acceleration, job.rng)

    def loss(mind: aida.Aida, windows: Following) -> Array:
        return map_loss(Driver(mind, actions).plan(), actions, windows)

    @jax.jit
    def validate(mind: aida.Aida) -> Array:
        driver, nothing = Driver(mind, actions), jnp.zeros_like(validation.acceleration)
        return closed_loop.misfit(
            drive(driver, driver.plan(), validation, nothing, nothing > 0), validation
        )

    mind, score = descend(
        loss,
        _first_guess(points, len(actions.means), width, job.rng),
        batch=lambda: training.take(job.rng.integers(training.size, size=32)),
        validate=validate,
        steps=job.scaled(steps),
        rate=0.03,
        label="MAP estimate",
        progress=job.progress,
    )
    return Driver(mind, actions), score


def fit(job: Job, training: Following, validation: Following) -> Fitted:
    points = sample_features(training, 20_000, job.rng)
    driver, score = estimate(job, training, validation, points, steps=800, width=1.0)
    return Fitted(driver.stored(), seen_ranges(training), {"validation_loss": score})
