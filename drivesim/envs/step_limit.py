"""Making Gymnasium's `max_episode_steps` set the length of an episode."""

import inspect
from collections.abc import Mapping
from typing import Any

import gymnasium

from drivesim.core.counts import check_count
from drivesim.core.errors import DrivesimError
from drivesim.sim.values import MAX_DURATION

NO_LIMIT = (None, -1)


def limit_given_to_make() -> int | None:
    """The `max_episode_steps` of the `gymnasium.make` call that is making an env now.

    Gymnasium does not pass that keyword on. It only wraps the finished env in a `TimeLimit`, which
    cannot lengthen an episode. So the caller's frame is the one place to learn of it.
    """
    frame = inspect.currentframe()
    while frame is not None and frame.f_code is not gymnasium.make.__code__:
        frame = frame.f_back
    if frame is None:
        return None
    limit = frame.f_locals["max_episode_steps"]
    return frame.f_locals["env_spec"].max_episode_steps if limit is None else limit


def with_step_limit(keywords: Mapping[str, Any], limit: Any, rate: int) -> dict[str, Any]:
    """The keywords with the `duration` of `limit` steps. A duration that is given may be longer."""
    steps = check_count("max_episode_steps", limit, 1, round(MAX_DURATION * rate))
    duration = keywords.get("duration")
    if isinstance(duration, list | tuple) or (
        isinstance(duration, int | float) and round(duration * rate) < steps
    ):
        raise DrivesimError(
            f"max_episode_steps={steps} is {steps / rate:g} s, but duration={duration} ends "
            "episodes at another time; set only one of them"
        )
    return dict(keywords) | {"duration": steps / rate}
