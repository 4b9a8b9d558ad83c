"""Stochastic gradient descent that returns its best validated point, never its last."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, SupportsFloat

import jax
import numpy as np
import optax

from drivesim.core.errors import DrivesimError
from drivesim.core.progress import progress_bar
from drivesim.core.threads import side_by_side

_VALIDATIONS = 20  # in one descent

type Tree = Any
"""Arrays nested in tuples, lists or dicts, which JAX calls a pytree."""


def _is_finite(parameters: Tree) -> bool:
    return all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(parameters))


def descend(
    loss: Callable[[Tree, Tree], object],
    parameters: Tree,
    *,
    batch: Callable[[], Tree],
    validate: Callable[[Tree], SupportsFloat],
    steps: int,
    rate: float,
    label: str,
    progress: bool,
    in_pairs: bool = False,
) -> tuple[Tree, float]:
    """Run Adam, and return the parameters with the lowest validation loss, and that loss.

    Args:
        loss: The training loss of some parameters on a batch.
        parameters: Where the descent starts.
        batch: Draws the next batch of training data.
        validate: The loss of some parameters on held-out data.
        steps: How many steps to take.
        rate: The highest learning rate, which is reached after a warm-up and then decays.
        label: Names this descent in the progress bar and in errors.
        progress: Show a progress bar.
        in_pairs: Average each step over two batches, one on each of two cores.
    """
    schedule = optax.warmup_cosine_decay_schedule(0, rate, steps // 20, steps + 1, rate / 30)
    optimiser = optax.chain(optax.zero_nans(), optax.clip_by_global_norm(1.0), optax.adam(schedule))
    gradient = jax.jit(jax.grad(loss))

    def gradients_at(parameters: Tree) -> Sequence[Tree]:
        def on(data: Tree) -> Tree:
            return jax.block_until_ready(gradient(parameters, data))

        if in_pairs:
            return side_by_side(partial(on, batch()), partial(on, batch()))
        return [on(batch())]

    @jax.jit
    def step(parameters: Tree, state: Tree, gradients: Sequence[Tree]) -> tuple[Tree, Tree]:
        mean = jax.tree.map(lambda *parts: sum(parts) / len(parts), *gradients)
        updates, state = optimiser.update(mean, state)
        return optax.apply_updates(parameters, updates), state

    parameters = jax.tree.map(lambda part: np.asarray(part, np.float32), parameters)
    state = optimiser.init(parameters)
    best = None
    best_loss = np.inf
    with progress_bar(label, steps, progress) as advance:
        for done in range(steps + 1):
            if done % max(steps // _VALIDATIONS, 1) == 0 or done == steps:
                held_out_loss = float(validate(parameters))
                if held_out_loss < best_loss and _is_finite(parameters):
                    best = parameters
                    best_loss = held_out_loss
            if done < steps:
                parameters, state = step(parameters, state, gradients_at(parameters))
                advance(1)
    if best is None:
        raise DrivesimError(
            f"the fit diverged ({label}); check the data's units, or try another seed"
        )
    return jax.tree.map(np.asarray, best), best_loss
