"""The paper's estimator for AIDA: maximum a posteriori, through the planner."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.cluster.vq import kmeans2

from drivesim.agents.aida import inference
from drivesim.agents.following import features, mixture
from drivesim.agents.following.fit import closed_loop
from drivesim.agents.following.fit.actions import fit_actions, stored_actions
from drivesim.agents.following.fit.closed_loop import perceive
from drivesim.agents.following.fit.windows import Following, seen_ranges, split_windows
from drivesim.core.arrays import logsumexp, softmax
from drivesim.core.compiled import Array
from drivesim.fitting.descent import descend
from drivesim.fitting.job import Fitted, Job
from drivesim.recordings.dataset import Dataset

STATES, HORIZON = 32, 10
_OBSERVATION_WEIGHT = 0.3  # λ
_STICKINESS = 3.0  # log odds by which first transitions favour staying


class Driver(NamedTuple):
    generative: inference.Parameters
    actions: mixture.Mixture

    def plan(self) -> inference.Plan:
        """The default policy is not learned: it stays uniform."""
        uniform = jnp.zeros_like(self.generative.default_logits)
        return inference.plan(jnp, self.generative._replace(default_logits=uniform), HORIZON)

    def stored(self) -> dict[str, Any]:
        return {
            "horizon": HORIZON,
            "discount": 1.0,
            **self.generative._asdict(),
            **stored_actions(self.actions),
        }


def sample_features(windows: Following, count: int, rng: np.random.Generator) -> np.ndarray:
    step, window = (rng.integers(size, size=count) for size in windows.gap.shape)
    return np.asarray(perceive(*(column[step, window] for column in windows)), float).T


def _first_guess(
    points: np.ndarray, actions: int, width: float, rng: np.random.Generator
) -> inference.Parameters:
    """States from k-means. A little jitter keeps repeated samples from leaving a cluster empty."""
    means, nearest = kmeans2(
        points + rng.normal(0, 0.01, points.shape), STATES, minit="++", rng=rng
    )
    return inference.Parameters(
        state_means=means,
        state_factors=np.tile(np.diag(width * (points - means[nearest]).std(0)), (STATES, 1, 1)),
        transition_logits=_STICKINESS * np.eye(STATES)
        + rng.normal(0, 0.1, (actions, STATES, STATES)),
        preference_logits=np.zeros(STATES),
        first_logits=np.zeros(STATES),
        default_logits=np.zeros(actions),
        log_horizon=np.log(HORIZON / 2),
    )


def map_loss(plan: inference.Plan, actions: mixture.Mixture, windows: Following) -> Array:
    """−log π(a|b) − λ·log σ(o'|b, a) per step, along the recorded history."""
    steps, count = windows.acceleration.shape
    seen = perceive(*(column[:-1].ravel() for column in windows))
    accelerations = windows.acceleration.ravel()

    def by_step(values: Array) -> Array:
        return values.reshape(-1, steps, count).swapaxes(0, 1)

    def step(predicted: Array, inputs: tuple[Array, Array]) -> tuple[Array, Any]:
        evidence, action = inputs
        belief = inference.infer(jnp, predicted, evidence)
        return inference.predict(jnp, plan, belief, action), (belief, jnp.log(predicted) + evidence)

    evidence = by_step(inference.log_evidence(jnp, plan.evidence, seen))
    executed = by_step(softmax(jnp, mixture.log_joint(jnp, actions, accelerations)))
    beliefs, joint = jax.lax.scan(step, jnp.tile(plan.first_belief, count), (evidence, executed))[1]
    chances = inference.policy(
        jnp, plan, beliefs.swapaxes(0, 1).reshape(len(plan.first_belief), -1)
    )
    acted = logsumexp(jnp, jnp.log(chances) + mixture.log_density(jnp, actions, accelerations))
    return -acted.mean() - _OBSERVATION_WEIGHT * logsumexp(jnp, joint, 1).mean()


def drive(
    driver: Driver, plan: inference.Plan, windows: Following, draws: Array, unseen: Array
) -> closed_loop.Driven:
    """A draw moves the action by that many SDs of the policy, which is smooth in the parameters."""
    actions = driver.actions
    blind = inference.evidence_weights(jnp, driver.generative, features.LEAD_UNSEEN)

    def respond(memory: Any, seen: Array, executed: Array, extras: Any) -> tuple[Any, Array]:
        (belief, started), (draw, away) = memory, extras
        action = softmax(jnp, mixture.log_joint(jnp, actions, executed))
        predicted = jnp.where(
            started, inference.predict(jnp, plan, belief, action), plan.first_belief
        )
        evidence = inference.log_evidence(jnp, jnp.stack([blind, plan.evidence]), seen)
        belief = inference.infer(jnp, predicted, jnp.where(away, *evidence))
        chances = inference.policy(jnp, plan, belief)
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

    def loss(generative: inference.Parameters, windows: Following) -> Array:
        return map_loss(Driver(generative, actions).plan(), actions, windows)

    @jax.jit
    def validate(generative: inference.Parameters) -> Array:
        driver, nothing = Driver(generative, actions), jnp.zeros_like(validation.acceleration)
        return closed_loop.misfit(
            drive(driver, driver.plan(), validation, nothing, nothing > 0), validation
        )

    generative, score = descend(
        loss,
        _first_guess(points, len(actions.means), width, job.rng),
        batch=lambda: training.take(job.rng.integers(training.size, size=32)),
        validate=validate,
        steps=job.scaled(steps),
        rate=0.03,
        label="MAP estimate",
        progress=job.progress,
    )
    return Driver(generative, actions), score


def fit(job: Job, data: Dataset) -> Fitted:
    training, validation = split_windows(data, job.rng)
    points = sample_features(training, 20_000, job.rng)
    driver, score = estimate(job, training, validation, points, steps=800, width=1.0)
    return Fitted("aida", driver.stored(), seen_ranges(training), {"validation_loss": score})
