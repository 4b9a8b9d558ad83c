"""Tuning AIDA through the simulator, so that it drives well and not only predicts well.

Recorded windows teach it to be where the person was. Simulated traffic covers the speeds, hard
braking and glances that recordings lack; there it is only asked to keep clear and keep up.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from drivesim.agents.aida.fit.estimate import Driver, drive, estimate, map_loss, sample_features
from drivesim.agents.following import mixture
from drivesim.agents.following.fit.windows import (
    Following,
    seen_ranges,
    simulated_traffic,
    split_windows,
)
from drivesim.agents.following.timing import RATE
from drivesim.core.compiled import Array
from drivesim.core.longitudinal import positive
from drivesim.fitting.descent import descend
from drivesim.fitting.job import Fitted, Job
from drivesim.recordings.dataset import Dataset

_WEIGHTS = {
    "position": 1.0,
    "nearness": 1.0,
    "lag": 0.1,
    "straggling": 0.3,
    "jerk": 0.04,
    "map": 0.004,
}
_RECORDED, _SIMULATED = 64, 32  # windows per batch
_DEGREE, _OWN_PACE, _ACTION_PACE = 3, 0.3, 0.25  # see `_changed`
_SPEED_BAND = 5.0  # m/s
_LAG = 12  # steps by which a follower's speed trails the lead's


class Batch(NamedTuple):
    recorded: Following
    simulated: Following
    draws: Array  # [steps, windows of both kinds]
    unseen: Array  # the same shape: whether the eyes are off the road


def _batch(recorded: Following, simulated: Following, rng: np.random.Generator) -> Batch:
    """Half of the windows draw their actions, and a third of the simulated ones have glances."""
    steps, count = len(recorded.gap) - 1, recorded.size + simulated.size
    pair, draws = mixture.first_draws(rng.normal(size=(2, count))), []
    for normal in rng.normal(size=(steps, count)):
        draws.append(pair[0])
        pair = mixture.next_draws(pair, normal)
    look, glance = rng.integers((4, 4), (20, 16), (count, 2)).T
    glancing = (np.arange(count) >= recorded.size) & (rng.random(count) < 1 / 3)
    unseen = glancing & (np.arange(steps)[:, None] % (look + glance) >= look)
    return Batch(
        recorded, simulated, np.array(draws, np.float32) * (rng.random(count) < 0.5), unseen
    )


def _loss(driver: Driver, batch: Batch) -> Array:
    recorded, simulated, plan = batch.recorded, batch.simulated, driver.plan()
    real, made_up = np.s_[:, : recorded.size], np.s_[:, recorded.size :]
    windows = Following(*(jnp.hstack(pair) for pair in zip(recorded, simulated, strict=True)))
    gap, speed, acceleration = drive(driver, plan, windows, batch.draws, batch.unseen)

    # Nobody is asked to keep more room than the person did.
    room = (
        (1.5 + 0.3 * speed + positive(speed - windows.lead_speed[1:]))
        .at[real]
        .min(recorded.gap[1:])
    )
    intrusion = positive(room - gap)
    nearness = jnp.log1p(intrusion.mean(0) + 0.2 * intrusion.max(0))
    trailed = jnp.pad(simulated.lead_speed[1:-_LAG], ((_LAG, 0), (0, 0)), mode="edge")
    terms = {
        "position": jnp.log1p(jnp.abs(gap[real] - recorded.gap[1:]).mean(0) / 2).mean(),
        "nearness": nearness[: recorded.size].mean() + nearness[recorded.size :].mean(),
        "lag": jnp.log1p(jnp.abs(speed[made_up] - trailed).mean(0)).mean(),
        "straggling": positive(jnp.log((positive(gap) + 1) / (10 + 3 * speed)))[made_up].mean(),
        "jerk": jnp.sqrt(((jnp.diff(acceleration, axis=0) * RATE) ** 2).mean(0) + 0.25).mean(),
        "map": map_loss(plan, driver.actions, recorded.take(np.s_[::8])),
    }
    return sum(_WEIGHTS[name] * term for name, term in terms.items())


def _changed(start: Driver, change: Driver) -> Driver:
    """The driver that the optimiser's variables stand for.

    They move the transitions mostly through polynomials over the ordered actions. Left to learn
    each action's transitions alone, the driver chatters between actions and fits worse.
    """
    count = len(start.actions.means)
    shapes = np.polynomial.legendre.legvander(np.linspace(-1, 1, count), _DEGREE)
    basis = np.hstack([shapes, _OWN_PACE * np.eye(count)])
    generative = change.generative._replace(
        transition_logits=jnp.einsum("ak,kst->ast", basis, change.generative.transition_logits)
    )
    actions = jax.tree.map(lambda part: _ACTION_PACE * part, change.actions)
    return jax.tree.map(jnp.add, start, Driver(generative, actions))


def _no_change(start: Driver) -> Driver:
    zeros = jax.tree.map(np.zeros_like, start)
    transitions = np.pad(zeros.generative.transition_logits, ((0, _DEGREE + 1), (0, 0), (0, 0)))
    return zeros._replace(generative=zeros.generative._replace(transition_logits=transitions))


def fit(job: Job, data: Dataset) -> Fitted:
    training, validation = split_windows(data, job.rng)
    rng, steps = job.rng, len(training.gap) - 1
    traffic = simulated_traffic(8000, steps, rng)
    starts = Following(*(column[:1] for column in traffic))
    points = np.vstack([sample_features(training, 15_000, rng), sample_features(starts, 5000, rng)])
    start = estimate(job, training, validation, points, steps=300, width=1.5)[0]
    judged = _batch(validation, simulated_traffic(400, steps, rng), rng)

    # Rare speeds get more than their share, so that one common regime does not take all states.
    bands = (training.speed.mean(0) // _SPEED_BAND).astype(int)
    chances = np.bincount(bands)[bands] ** -0.5
    chances /= chances.sum()

    def batch() -> Batch:
        recorded = training.take(rng.choice(training.size, _RECORDED, p=chances))
        return _batch(recorded, traffic.take(rng.integers(traffic.size, size=_SIMULATED)), rng)

    loss = jax.jit(lambda change, batch: _loss(_changed(start, change), batch))
    change, score = descend(
        loss,
        _no_change(start),
        batch=batch,
        validate=lambda change: loss(change, judged),
        steps=job.scaled(2400),
        rate=0.015,
        label="tuning in closed loop",
        progress=job.progress,
    )
    return Fitted(
        "aida", _changed(start, change).stored(), seen_ranges(training), {"validation_loss": score}
    )
