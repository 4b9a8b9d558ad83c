"""Fitting AIDA: the paper's MAP estimate, then tuning through the simulator."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.cluster.vq import kmeans2

from drivesim.core import aida, features, mixture
from drivesim.core.arrays import logsumexp, softmax
from drivesim.core.compiled import Array
from drivesim.core.longitudinal import RATE, positive
from drivesim.fitting import closed_loop
from drivesim.fitting.actions import fit_actions, stored_actions
from drivesim.fitting.descent import descend
from drivesim.fitting.following_data import Following, join, seen_ranges, simulated_traffic
from drivesim.fitting.job import Fitted, Job

import os, json
H = dict(states=32, horizon=10, lam=0.3, map_steps=600, map_rate=0.03, steps=2000, rate=0.01, rec=48, sim=24, mapb=8,
  w_map=0.05, w_jerk=0.02, w_near=1.0, w_sim=0.5, sticky=3.0, noisy=0.5, wide=1.0, cover=0.25, w_band=0.3) | json.loads(os.environ.get("H", "{}"))
STATES, HORIZON = H["states"], H["horizon"]


class Driver(NamedTuple):
    mind: aida.Aida
    actions: mixture.Mixture


def first_guess(windows: Following, actions: mixture.Mixture, rng: np.random.Generator, extra=None) -> Driver:
    """States from k-means, with transitions that mostly stay."""
    points = np.asarray(closed_loop.perceive(*windows)).reshape(features.COUNT, -1).T
    points = rng.choice(points, 20_000).astype(float) + rng.normal(0, 0.01, (20_000, features.COUNT))
    if extra is not None:
        more = np.asarray(closed_loop.perceive(*(c[0] for c in extra))).T
        n = int(H["cover"] * len(points))
        points[:n] = rng.choice(more, n)
    means, nearest = kmeans2(points, STATES, minit="++", rng=rng)
    spread = (points - means[nearest]).std(0) * H["wide"]
    count = len(actions.means)
    mind = aida.Aida(
        state_means=means,
        state_factors=np.tile(np.diag(spread), (STATES, 1, 1)),
        transition_logits=H["sticky"] * np.eye(STATES) + rng.normal(0, 0.1, (count, STATES, STATES)),
        preference_logits=np.zeros(STATES),
        first_logits=np.zeros(STATES),
        default_logits=np.zeros(count),
        log_horizon=np.log(HORIZON / 2),
    )
    return Driver(mind, actions)


def _plan(driver: Driver) -> aida.Plan:
    uniform = jnp.zeros_like(driver.mind.default_logits)
    return aida.plan(jnp, driver.mind._replace(default_logits=uniform), HORIZON)


def map_loss(plan: aida.Plan, actions: mixture.Mixture, windows: Following) -> Array:
    """−log π(a|b) − λ·log σ(o'|b, a) per step, along the recorded history."""
    steps, count = windows.acceleration.shape
    seen = closed_loop.perceive(*(column[:-1].ravel() for column in windows))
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
    chances = aida.policy(jnp, plan, beliefs.swapaxes(0, 1).reshape(STATES, -1))
    acted = logsumexp(jnp, jnp.log(chances) + mixture.log_density(jnp, actions, accelerations))
    return -acted.mean() - H["lam"] * logsumexp(jnp, joint, 1).mean()


def drive(plan: aida.Plan, actions: mixture.Mixture, windows: Following, draws: Array) -> closed_loop.Driven:
    """Drive with the policy's mean plus `draws` times its SD, which is smooth in the parameters."""

    def respond(memory: Any, seen: Array, executed: Array, draw: Array) -> tuple[Any, Array]:
        belief, started = memory
        action = softmax(jnp, mixture.log_joint(jnp, actions, executed))
        predicted = jnp.where(started, aida.predict(jnp, plan, belief, action), plan.first_belief)
        belief = aida.infer(jnp, predicted, aida.log_evidence(jnp, plan.evidence, seen))
        chances = aida.policy(jnp, plan, belief)
        mean = actions.means @ chances
        variance = (actions.means**2 + jnp.exp(2 * actions.log_sds)) @ chances - mean**2
        return (belief, True), mean + draw * jnp.sqrt(jnp.maximum(variance, 1e-4))

    return closed_loop.drive(respond, (jnp.tile(plan.first_belief, windows.count), False), windows, draws)


def _tuning_loss(driver: Driver, batch: tuple[Following, Following, Array]) -> Array:
    recorded, simulated, draws = batch
    plan, real = _plan(driver), recorded.count
    windows = Following(*(jnp.hstack(pair) for pair in zip(recorded, simulated, strict=True)))
    gap, speed, acceleration = drive(plan, driver.actions, windows, draws)
    error = jnp.abs(gap[:, :real] - recorded.gap[1:]).mean(0)
    jerk = jnp.diff(acceleration, axis=0) * RATE

    closing = positive(speed - windows.lead_speed[1:])
    room = 1.5 + 0.3 * speed + 1.0 * closing
    room = room.at[:, :real].min(recorded.gap[1:])
    intrusion = positive(room - gap)
    near = jnp.log1p(intrusion.mean(0) + 0.2 * intrusion.max(0))

    delayed = jnp.vstack([jnp.tile(simulated.lead_speed[0], (12, 1)), simulated.lead_speed[1:-12]])
    lag = jnp.abs(speed[:, real:] - delayed).mean(0)
    straggling = positive(jnp.log((positive(gap[:, real:]) + 1) / (10 + 3.0 * speed[:, real:]))).mean(0)
    return (
        jnp.log1p(error / 2).mean()
        + H["w_near"] * (near[:real].mean() + near[real:].mean())
        + H["w_sim"] * jnp.log1p(lag).mean() + H["w_band"] * straggling.mean()
        + H["w_jerk"] * jnp.sqrt((jerk**2).mean(0) + 0.25).mean()
        + H["w_map"] * map_loss(plan, driver.actions, recorded.take(slice(max(H["mapb"], real // 6))))
    )


def _draws(steps: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """The agent's smooth draws for half of the windows; the others take the mean action."""
    pair, draws = mixture.first_draws(rng.normal(size=(2, count))), []
    for normal in rng.normal(size=(steps, count)):
        draws.append(pair[0])
        pair = mixture.next_draws(pair, normal)
    return (np.array(draws) * (rng.random(count) < H["noisy"])).astype(np.float32)


def _estimate(job: Job, training: Following, validation: Following, extra=None) -> tuple[Driver, float]:
    start = first_guess(training, fit_actions(training.acceleration, job.rng), job.rng, extra)
    actions = mixture.Mixture(*(jnp.asarray(part, jnp.float32) for part in start.actions))

    def loss(mind: aida.Aida, windows: Following) -> Array:
        return map_loss(_plan(Driver(mind, actions)), actions, windows)

    judged, score = validation.at_most(200), jax.jit(loss)
    mind, best = descend(
        loss,
        start.mind,
        batch=lambda: training.take(job.rng.integers(training.count, size=32)),
        validate=lambda mind: score(mind, judged),
        steps=job.scaled(H["map_steps"]),
        rate=H["map_rate"],
        label="MAP estimate",
        progress=job.progress,
    )
    return Driver(mind, start.actions), best


def _stored(driver: Driver) -> dict[str, Any]:
    return {"horizon": HORIZON, "discount": 1.0, **driver.mind._asdict(), **stored_actions(driver.actions)}


def fit_map(job: Job, training: Following, validation: Following) -> Fitted:
    driver, score = _estimate(job, training, validation)
    return Fitted(_stored(driver), seen_ranges(training), {"validation_loss": score})


def fit_tuned(job: Job, training: Following, validation: Following) -> Fitted:
    rng, steps = job.rng, len(training.acceleration)
    traffic = simulated_traffic(8000, steps, rng)
    start, _ = _estimate(job, training, validation, traffic)
    unseen = simulated_traffic(400, steps, rng)
    judged = (validation.take(rng.permutation(validation.count)), unseen, _draws(steps, validation.count + unseen.count, rng))
    score = jax.jit(_tuning_loss)

    def batch() -> tuple[Following, Following, Array]:
        recorded = training.take(rng.integers(training.count, size=H["rec"]))
        simulated = traffic.take(rng.integers(traffic.count, size=H["sim"]))
        return recorded, simulated, _draws(steps, recorded.count + simulated.count, rng)

    def val(driver):
        s = score(driver, judged); print(round(float(s), 3), end=" ", flush=True); return s
    driver, best = descend(
        _tuning_loss,
        start,
        batch=batch,
        validate=val,
        steps=job.scaled(H["steps"]),
        rate=H["rate"],
        label="tuning in closed loop",
        progress=job.progress,
    )
    return Fitted(_stored(driver), seen_ranges(training), {"validation_loss": best})
