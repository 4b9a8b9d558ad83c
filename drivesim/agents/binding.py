"""How an agent gets at the env behind its wrappers, and which wrappers it cannot drive behind."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import ClipAction, vector

from drivesim.core.compiled import Array, kernel
from drivesim.core.random import CLOCK
from drivesim.envs.settings import Settings
from drivesim.envs.spaces import observation_space
from drivesim.errors import DrivesimError

UNSTARTED = -2
"""The last step of a row that an agent has not yet acted in."""

_ON_ACTIONS = (gymnasium.ActionWrapper, gymnasium.vector.VectorActionWrapper)


def unwrap(env: Any) -> tuple[Any, Settings]:
    """The env inside all wrappers, and its settings."""
    core = getattr(env, "unwrapped", env)
    return core, core.get_attr("settings")[0] if hasattr(core, "get_attr") else core.settings


def clocks_of(core: Any) -> np.ndarray:
    """Each row's episode and step, also where the rows are separate envs."""
    if not hasattr(core, "get_attr"):
        return core.clocks
    parts = (clock.tobytes() for clock in core.get_attr("clocks"))
    return np.frombuffer(bytearray().join(parts), CLOCK)


def _changes_actions(env: Any) -> bool:
    if isinstance(env, _ON_ACTIONS) and not isinstance(env, ClipAction | vector.ClipAction):
        return True
    held = getattr(env, "__dict__", {})
    inner = [*held.get("envs", ()), *(held[name] for name in ("env", "venv") if name in held)]
    return any(map(_changes_actions, inner))


def refuse_wrappers(name: str, env: Any, settings: Settings) -> None:
    """Raise if what the agent would see or do is not what the env means by it."""
    shown = getattr(env, "single_observation_space", getattr(env, "observation_space", None))
    if shown is not None and shown != observation_space(settings.columns):
        raise DrivesimError(f"{name} needs the env's own observations, without a wrapper")
    if _changes_actions(env):
        raise DrivesimError(f"{name} needs the env's own actions, without a wrapper")


@kernel
def keeps_pace(clocks: Array, last_steps: Array) -> bool:
    """Whether every row has begun, ended or moved on by one step; if so, note where they are."""
    for row in range(len(clocks)):
        if not (clocks[row].done or clocks[row].step in (0, last_steps[row] + 1)):
            return False
    for row in range(len(clocks)):
        last_steps[row] = clocks[row].step
    return True
