"""How an agent gets at the env behind its wrappers, and which wrappers it cannot drive behind."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import ClipAction, vector

from drivesim.core.clock import CLOCK
from drivesim.core.compiled import step_kernel
from drivesim.core.errors import DrivesimError
from drivesim.core.types import Array, Ints, Records
from drivesim.sim.scaler import MARK
from drivesim.sim.settings import Settings

UNSTARTED = -2
"""The last step of a row that an agent has not yet acted in."""

_ON_ACTIONS = (gymnasium.ActionWrapper, gymnasium.vector.VectorActionWrapper)


def unwrap(env: Any) -> tuple[Any, Settings]:
    """The env inside all wrappers, and its settings."""
    core = getattr(env, "unwrapped", env)
    return core, core.get_attr("settings")[0] if has_separate_envs(core) else core.settings


def has_separate_envs(core: Any) -> bool:
    """Whether this is another library's vector env, which must be asked for each row's values."""
    return hasattr(core, "get_attr")


def per_row(core: Any, name: str) -> Array:
    """An env's `clocks`, `readings` or `percepts`, also where the rows are separate envs."""
    if not has_separate_envs(core):
        return getattr(core, name)
    parts = core.get_attr(name)
    kind = CLOCK if name == "clocks" else parts[0].dtype
    whole = np.frombuffer(bytearray().join(part.tobytes() for part in parts), kind)
    return whole.reshape(-1, *parts[0].shape[1:])


def _changes_actions(env: Any) -> bool:
    if isinstance(env, _ON_ACTIONS) and not isinstance(env, ClipAction | vector.ClipAction):
        return True
    held = getattr(env, "__dict__", {})
    inner = [*held.get("envs", ()), *(held[name] for name in ("env", "venv") if name in held)]
    return any(map(_changes_actions, inner))


def _shown_space(env: Any) -> Any:
    return getattr(env, "single_observation_space", getattr(env, "observation_space", None))


def is_transformed(env: Any, settings: Settings) -> bool:
    """Whether observations are drivesim's own images of the readings, or its own scaling."""
    return settings.observe == "pixels" or hasattr(_shown_space(env), MARK)


def refuse_observation_wrappers(name: str, env: Any, settings: Settings) -> None:
    """Raise if what the agent would see is not what the env means by it."""
    if _shown_space(env) not in (None, settings.observation_space):
        raise DrivesimError(f"{name} needs the env's own observations, without a wrapper")


def refuse_action_wrappers(name: str, env: Any) -> None:
    """Raise if the env would not get the actions that the agent means."""
    if _changes_actions(env):
        raise DrivesimError(f"{name} needs the env's own actions, without a wrapper")


@step_kernel
def keeps_pace(clocks: Records, last_steps: Ints) -> bool:
    """Whether every row has begun, ended or moved on by one step; if so, note where they are."""
    for row in range(len(clocks)):
        if not (clocks[row].done or clocks[row].step in (0, last_steps[row] + 1)):
            return False
    for row in range(len(clocks)):
        last_steps[row] = clocks[row].step
    return True
