"""Stochastic gradient descent that returns its best validated point, never its last."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import numpy as np
import optax

from drivesim.core.errors import DrivesimError
from drivesim.core.progress import progress_bar
from drivesim.core.threads import side_by_side

_CHECKS = 20  # validations in a descent


def descend(
    loss: Callable[[Any, Any], Any],
    parameters: Any,
    *,
    batch: Callable[[], Any],
    validate: Callable[[Any], Any],
    steps: int,
    rate: float,
    label: str,
    progress: bool,
    in_pairs: bool = False,
) -> tuple[Any, float]:
    """Run Adam on `loss(parameters, batch())`; return the best parameters and their score.

    With `in_pairs`, each step averages over two batches, one on each of two cores.
    """
    schedule = optax.warmup_cosine_decay_schedule(0, rate, steps // 20, steps + 1, rate / 30)
    optimiser = optax.chain(optax.zero_nans(), optax.clip_by_global_norm(1.0), optax.adam(schedule))

    gradient = jax.jit(jax.grad(loss))

    def slopes_at(parameters: Any) -> Sequence[Any]:
        def slope(data: Any) -> Any:
            return jax.block_until_ready(gradient(parameters, data))

        if in_pairs:
            return side_by_side(partial(slope, batch()), partial(slope, batch()))
        return [slope(batch())]

    @jax.jit
    def step(parameters: Any, state: Any, slopes: Sequence[Any]) -> tuple[Any, Any]:
        mean = jax.tree.map(lambda *parts: sum(parts) / len(parts), *slopes)
        updates, state = optimiser.update(mean, state)
        return optax.apply_updates(parameters, updates), state

    parameters = jax.tree.map(lambda part: np.asarray(part, np.float32), parameters)
    state = optimiser.init(parameters)
    best, best_score = None, np.inf
    with progress_bar(label, steps, progress) as advance:
        for done in range(steps + 1):
            if done % max(steps // _CHECKS, 1) == 0 or done == steps:
                score = float(validate(parameters))
                if score < best_score and all(
                    np.isfinite(x).all() for x in jax.tree.leaves(parameters)
                ):
                    best, best_score = parameters, score
            if done < steps:
                parameters, state = step(parameters, state, slopes_at(parameters))
                advance(1)
    if best is None:
        raise DrivesimError(
            f"the fit diverged ({label}); check the data's units, or try another seed"
        )
    return jax.tree.map(np.asarray, best), best_score
