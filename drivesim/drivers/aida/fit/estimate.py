"""The publication's estimator for AIDA: maximum a posteriori, through the planner.

`aida-map` is this estimate. The fit of `aida` starts from it, with a `Design` of its own.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.cluster.vq import kmeans2

from drivesim.core.arrays import logsumexp, softmax
from drivesim.core.longitudinal import MAX_BRAKING
from drivesim.core.types import Floats, Ints, Numbers
from drivesim.data.recordings.dataset import Dataset
from drivesim.drivers.aida import body, inference, step
from drivesim.drivers.aida.agent import habits_of
from drivesim.drivers.aida.options import AidaOptions
from drivesim.drivers.following import features, mixture
from drivesim.drivers.following.fit import closed_loop
from drivesim.drivers.following.fit.actions import fit_actions, stored_actions
from drivesim.drivers.following.fit.closed_loop import recorded_features
from drivesim.drivers.following.fit.windows import Following, seen_ranges, split_windows
from drivesim.drivers.following.open_road import DESIRED_SPEED
from drivesim.fitting.descent import descend
from drivesim.fitting.job import Fitted, Job


class Design(NamedTuple):
    """The choices that are made before a fit, and not learned."""

    horizon: int  # the steps of the longest plan
    ambiguity_weight: float  # the weight of a state's entropy in the expected free energy
    observation_weight: float  # λ, the weight of predicting observations beside actions


PUBLISHED = Design(horizon=30, ambiguity_weight=1 / features.COUNT, observation_weight=1.0)
"""The design in the authors' code, which divides the entropy by the number of features."""

FOR_TUNING = Design(horizon=10, ambiguity_weight=1.0, observation_weight=0.3)
"""The design of `aida`, whose plans are short because tuning differentiates them so often."""

STATES = 20
"""The hidden states of `aida-map`. The authors use 10 to 20."""

_STICKINESS = 3.0  # the log odds by which the first guess favours staying in a state
_CLUSTERED_POINTS = 20_000
_BATCH = 32  # windows


class Driver(NamedTuple):
    """All that a fit learns."""

    generative: inference.Parameters
    actions: mixture.Mixture

    def plan(self, design: Design = FOR_TUNING) -> inference.Plan:
        """The plans of every horizon. The default policy is not learned, and stays uniform."""
        uniform = jnp.zeros_like(self.generative.default_logits)
        generative = self.generative._replace(default_logits=uniform)
        return inference.plan(
            jnp, generative, design.horizon, ambiguity_weight=design.ambiguity_weight
        )

    def longest_plan(self, design: Design = FOR_TUNING) -> inference.Plan:
        """The plan of the longest horizon alone."""
        plan = self.plan(design)
        longest = plan.values[:, -len(self.actions.means) :]
        return plan._replace(values=longest, horizon_weights=jnp.ones(1))

    def stored(self, design: Design = FOR_TUNING) -> dict[str, Any]:
        """The parameters of a model file."""
        planning = {
            "horizon": design.horizon,
            "discount": 1.0,
            "ambiguity_weight": design.ambiguity_weight,
        }
        return planning | self.generative._asdict() | stored_actions(self.actions)


@partial(jax.checkpoint, prevent_cse=False)
def _predict(plan: inference.Plan, belief: Floats, action: Floats) -> Floats:
    """`inference.predict`, recomputed for the gradient, which is faster than storing each step."""
    return inference.predict(jnp, plan, belief, action)


def sample_features(seen: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Random points `[count, 4]` of the features `[4, steps, windows]`."""
    steps = rng.integers(seen.shape[1], size=count)
    windows = rng.integers(seen.shape[2], size=count)
    return np.asarray(seen, float)[:, steps, windows].T


def first_guess(
    points: Floats,
    states: int,
    actions: int,
    width: float,
    rng: np.random.Generator,
    design: Design = FOR_TUNING,
) -> inference.Parameters:
    """Parameters whose states are the k-means clusters of `points`, made `width` times as wide."""
    # A little jitter keeps repeated samples from leaving a cluster empty.
    jittered = points + rng.normal(0, 0.01, points.shape)
    means, nearest = kmeans2(jittered, states, minit="++", rng=rng)
    sds = width * (points - means[nearest]).std(0)
    transitions = _STICKINESS * np.eye(states) + rng.normal(0, 0.1, (actions, states, states))
    return inference.Parameters(
        state_means=means,
        state_factors=np.tile(np.diag(sds), (states, 1, 1)),
        transition_logits=transitions,
        preference_logits=np.zeros(states),
        first_logits=np.zeros(states),
        default_logits=np.zeros(actions),
        log_horizon=np.log(design.horizon / 2),
    )


def map_loss(
    plan: inference.Plan,
    actions: mixture.Mixture,
    seen: Floats,
    accelerations: Floats,
    design: Design = FOR_TUNING,
) -> Floats:
    """The mean over steps of −log π(a | b) − λ·log σ(o′ | b, a).

    `seen` holds the features `[4, steps + 1, windows]`, and `accelerations` is `[steps, windows]`.
    """
    steps, windows = accelerations.shape
    seen = seen[:, :-1].reshape(features.COUNT, -1)
    accelerations = accelerations.ravel()

    def by_step(values: Floats) -> Floats:
        """From `[n, steps · windows]` to `[steps, n, windows]`."""
        return values.reshape(-1, steps, windows).swapaxes(0, 1)

    def filter_step(
        predicted: Floats, inputs: tuple[Floats, Floats]
    ) -> tuple[Floats, tuple[Floats, Floats]]:
        evidence, action = inputs
        belief = inference.infer(jnp, predicted, evidence)
        return _predict(plan, belief, action), (belief, jnp.log(predicted) + evidence)

    evidence = by_step(inference.log_evidence(jnp, plan.evidence, seen))
    executed = by_step(softmax(jnp, mixture.log_joint(jnp, actions, accelerations)))
    first_belief = jnp.tile(plan.first_belief, windows)
    _, (beliefs, log_joint) = jax.lax.scan(filter_step, first_belief, (evidence, executed))

    beliefs = beliefs.swapaxes(0, 1).reshape(len(plan.first_belief), -1)
    log_policy = jnp.log(inference.policy(jnp, plan, beliefs))
    of_actions = logsumexp(jnp, log_policy + mixture.log_density(jnp, actions, accelerations))
    of_observations = logsumexp(jnp, log_joint, 1)
    return -jnp.mean(of_actions) - design.observation_weight * jnp.mean(of_observations)


def respond(actions: mixture.Mixture, chances: Floats, draw: Numbers) -> Floats:
    """The acceleration (m/s²) `[windows]` that lies `draw` SDs from the policy's mean.

    Unlike a quantile of the mixture, this acceleration is smooth in the parameters.
    """
    mean = actions.means @ chances
    variance = (actions.means**2 + jnp.exp(2 * actions.log_sds)) @ chances - mean**2
    return mean + draw * jnp.sqrt(jnp.maximum(variance, 1e-4))


def _closed_loop_misfit(driver: Driver, windows: Following) -> Floats:
    """How far from the people's positions the driver ends up, when it takes its mean actions."""
    plan, bells = driver.plan(PUBLISHED), mixture.bells(jnp, driver.actions)
    habits = habits_of(AidaOptions.checked({"horizon": PUBLISHED.horizon}), None)
    traits, mood = body.Traits(1.0, 1.0, MAX_BRAKING), body.Mood(1.0, 0.0)

    def one_step(belief: Floats, now: Any, executed: Any, number: Ints) -> tuple[Floats, Floats]:
        gap, relative_speed, inverse_tau, speed = now
        sight = body.Sight(gap, relative_speed, inverse_tau, 0.0, 0.0, speed, executed)
        belief, _, chances = step.think(
            jnp, jnp, habits, traits, plan, bells, belief, mood, sight, number == 0, 0.0
        )
        return belief, respond(driver.actions, chances, 0.0)

    first_belief = jnp.tile(plan.first_belief, windows.size)
    step_numbers = jnp.arange(len(windows.gap) - 1)
    driven, _ = closed_loop.drive(one_step, first_belief, windows, step_numbers)
    return closed_loop.misfit(driven, windows)


def fit(job: Job, data: Dataset) -> Fitted:
    """Maximise the posterior, and keep the checkpoint that drives the held-out windows best."""
    training, validation = split_windows(data, job.rng)
    points = sample_features(recorded_features(training, None), _CLUSTERED_POINTS, job.rng)
    actions = fit_actions(training.acceleration, job.rng)

    def loss(generative: inference.Parameters, windows: Following) -> Floats:
        plan = Driver(generative, actions).plan(PUBLISHED)
        seen = recorded_features(windows, None)
        return map_loss(plan, actions, seen, windows.acceleration, PUBLISHED)

    generative, score = descend(
        loss,
        first_guess(points, STATES, len(actions.means), 1.0, job.rng, PUBLISHED),
        batch=lambda: training.take(job.rng.integers(training.size, size=_BATCH)),
        validate=jax.jit(lambda found: _closed_loop_misfit(Driver(found, actions), validation)),
        steps=job.scaled(800),
        rate=0.03,
        label="MAP estimate",
        progress=job.progress,
    )
    stored = Driver(generative, actions).stored(PUBLISHED) | {"desired_speed": DESIRED_SPEED}
    return Fitted("aida", stored, seen_ranges(training), {"validation_loss": score})
