"""Behaviour cloning: maximum likelihood of the recorded actions under a neural network."""

import jax
import jax.numpy as jnp
import numpy as np

from drivesim.core.arrays import log_softmax, logsumexp
from drivesim.core.types import Floats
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
from drivesim.drivers.following.open_road import DESIRED_SPEED
from drivesim.fitting.descent import descend
from drivesim.fitting.job import Fitted, Job

_HIDDEN_UNITS = 64  # in each of the two layers
_MEMORY_UNITS = 32  # of the recurrent network
_BATCH_WINDOWS, _BATCH_NEAR_CRASHES = 64, 8


def _first_network(actions: int, memory_units: int, rng: np.random.Generator) -> networks.Network:
    """Random weights, scaled so that each unit's input has about unit variance."""
    shapes = {
        "first": (_HIDDEN_UNITS, features.COUNT + memory_units),
        "second": (_HIDDEN_UNITS, _HIDDEN_UNITS),
        "output": (actions, _HIDDEN_UNITS),
    }
    if memory_units:
        shapes["perceive"] = (3 * memory_units, features.COUNT)
        shapes["recall"] = (3 * memory_units, memory_units)
    return {
        name: rng.normal(0, inputs**-0.5, (outputs, inputs + 1))
        for name, (outputs, inputs) in shapes.items()
    }


def _log_likelihoods(
    network: networks.Network, actions: mixture.Mixture, memory_units: int, windows: Following
) -> Floats:
    """The log density `[steps · windows]` of each recorded acceleration."""
    layers = networks.layers_of(network)

    def step(memory: Floats, inputs: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
        seen, acceleration = inputs
        memory, logits = networks.respond(jnp, layers, memory, seen)
        joint = log_softmax(jnp, logits) + mixture.log_density(jnp, actions, acceleration)
        return memory, logsumexp(jnp, joint)

    seen = closed_loop.recorded_features(windows, features.KNEE).swapaxes(0, 1)[:-1]
    empty_memory = jnp.zeros((memory_units, windows.size))
    _, log_densities = jax.lax.scan(step, empty_memory, (seen, windows.acceleration))
    return log_densities.ravel()


def _closed_loop_misfit(
    network: networks.Network, actions: mixture.Mixture, memory_units: int, windows: Following
) -> Floats:
    """How far from the people's positions the network ends up, when it takes its mean actions."""
    layers = networks.layers_of(network)

    def respond(memory: Floats, readings: tuple[Floats, ...], *_: Floats) -> tuple[Floats, Floats]:
        seen = features.warp(jnp, readings, features.KNEE)
        memory, logits = networks.respond(jnp, layers, memory, seen)
        return memory, actions.means @ jax.nn.softmax(logits, axis=0)

    driven, _ = closed_loop.drive(respond, jnp.zeros((memory_units, windows.size)), windows, None)
    return closed_loop.misfit(driven, windows)


def _fit(job: Job, data: Dataset, kind: str, memory_units: int) -> Fitted:
    """Maximise the likelihood, and keep the checkpoint that drives the held-out windows best."""
    training, validation = split_windows(data, job.rng)
    actions = fit_actions(training.acceleration, job.rng)
    pools = [(training, _BATCH_WINDOWS)]
    events = near_crashes(data)
    if events is not None:
        actions = with_hard_braking(actions)
        pools.append((events, _BATCH_NEAR_CRASHES))

    def batch() -> list[Following]:
        return [pool.take(job.rng.integers(pool.size, size=count)) for pool, count in pools]

    def loss(network: networks.Network, parts: list[Following]) -> Floats:
        by_part = [_log_likelihoods(network, actions, memory_units, part) for part in parts]
        return -jnp.concatenate(by_part).mean()

    def validate(network: networks.Network) -> Floats:
        return _closed_loop_misfit(network, actions, memory_units, validation)

    network, score = descend(
        loss,
        _first_network(len(actions.means), memory_units, job.rng),
        batch=batch,
        validate=jax.jit(validate),
        steps=job.scaled(2000),
        rate=0.005,
        label="cloning",
        progress=job.progress,
    )
    parameters = network | stored_actions(actions) | {"knee": features.KNEE}
    parameters["desired_speed"] = DESIRED_SPEED
    return Fitted(kind, parameters, seen_ranges(training, events), {"validation_loss": score})


def fit_feed_forward(job: Job, data: Dataset) -> Fitted:
    """Clone the recorded accelerations from the present observation alone."""
    return _fit(job, data, "bc-mlp", memory_units=0)


def fit_recurrent(job: Job, data: Dataset) -> Fitted:
    """Clone the recorded accelerations from all observations so far."""
    return _fit(job, data, "bc-rnn", _MEMORY_UNITS)
