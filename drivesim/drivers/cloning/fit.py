"""Behaviour cloning: maximum likelihood of the recorded actions under a neural network."""

import jax
import jax.numpy as jnp
import numpy as np

from drivesim.core.arrays import log_softmax, logsumexp
from drivesim.core.compiled import Array
from drivesim.data.recordings.dataset import Dataset
from drivesim.drivers.cloning import networks
from drivesim.drivers.following import features, mixture
from drivesim.drivers.following.fit import closed_loop
from drivesim.drivers.following.fit.actions import fit_actions, stored_actions, with_hard_braking
from drivesim.drivers.following.fit.windows import (
    Following,
    near_crashes,
    seen_ranges,
    split_windows,
)
from drivesim.fitting.descent import descend
from drivesim.fitting.job import Fitted, Job

_HIDDEN, _MEMORY = 64, 32


def _first_network(actions: int, memory: int, rng: np.random.Generator) -> networks.Network:
    shapes = {
        "first": (_HIDDEN, features.COUNT + memory),
        "second": (_HIDDEN, _HIDDEN),
        "output": (actions, _HIDDEN),
    }
    if memory:
        shapes |= {"perceive": (3 * memory, features.COUNT), "recall": (3 * memory, memory)}
    return {
        name: rng.normal(0, size**-0.5, (units, size + 1)) for name, (units, size) in shapes.items()
    }


def _fit(job: Job, data: Dataset, kind: str, units: int) -> Fitted:
    training, validation = split_windows(data, job.rng)
    actions, events = fit_actions(training.acceleration, job.rng), near_crashes(data)
    if events is not None:
        actions = with_hard_braking(actions)

    def batch() -> list[Following]:
        sizes = [(training, 64), (events, 8)]
        return [part.take(job.rng.integers(part.size, size=n)) for part, n in sizes if part]

    def loss(network: networks.Network, parts: list[Following]) -> Array:
        return -jnp.concatenate([log_likelihoods(network, part) for part in parts]).mean()

    def log_likelihoods(network: networks.Network, windows: Following) -> Array:
        def step(memory: Array, inputs: tuple[Array, Array]) -> tuple[Array, Array]:
            seen, acceleration = inputs
            memory, logits = networks.respond(jnp, networks.layers_of(network), memory, seen)
            joint = log_softmax(jnp, logits) + mixture.log_density(jnp, actions, acceleration)
            return memory, logsumexp(jnp, joint)

        seen = closed_loop.recorded_features(windows, features.KNEE).swapaxes(0, 1)[:-1]
        memory = jnp.zeros((units, windows.size))
        return jax.lax.scan(step, memory, (seen, windows.acceleration))[1].ravel()

    @jax.jit
    def position_error(network: networks.Network) -> Array:
        def respond(memory: Array, readings: Array, *_: Array) -> tuple[Array, Array]:
            seen = features.warp(jnp, readings, features.KNEE)
            memory, logits = networks.respond(jnp, networks.layers_of(network), memory, seen)
            return memory, actions.means @ jax.nn.softmax(logits, axis=0)

        memory = jnp.zeros((units, validation.size))
        return closed_loop.misfit(
            closed_loop.drive(respond, memory, validation, None)[0], validation
        )

    network, score = descend(
        loss,
        _first_network(len(actions.means), units, job.rng),
        batch=batch,
        validate=position_error,
        steps=job.scaled(2000),
        rate=0.005,
        label="cloning",
        progress=job.progress,
    )
    return Fitted(
        kind,
        network | stored_actions(actions) | {"knee": features.KNEE},
        seen_ranges(training, events),
        {"validation_loss": score},
    )


def fit_feed_forward(job: Job, data: Dataset) -> Fitted:
    """Clone the recorded accelerations from the present observation alone."""
    return _fit(job, data, "bc-mlp", 0)


def fit_recurrent(job: Job, data: Dataset) -> Fitted:
    """Clone the recorded accelerations from all observations so far."""
    return _fit(job, data, "bc-rnn", _MEMORY)
