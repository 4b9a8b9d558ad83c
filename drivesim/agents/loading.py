"""`load_agent`: from a name, a file or an object to an `Agent`."""

import copy
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from drivesim.agents.aida import Aida
from drivesim.agents.base import Agent
from drivesim.agents.catalogue import BUILT_IN
from drivesim.agents.cloned import Cloned
from drivesim.agents.foreign import Foreign, import_agent
from drivesim.agents.idm import Idm
from drivesim.agents.optimal import EyesOnRoad, Optimal
from drivesim.agents.regressed import Regressed
from drivesim.agents.simple import Idle, Random
from drivesim.agents.slqg import Slqg
from drivesim.errors import DrivesimError, require_extra, unknown
from drivesim.models import Model, read_model, shipped_model

UNFITTED: dict[str, type[Agent]] = {
    "lqg-optimal": Optimal,
    "lqg-road": EyesOnRoad,
    "random": Random,
    "idle": Idle,
}
_KINDS: dict[str, Callable[..., Agent]] = {
    "slqg": Slqg,
    "slqg-regression": Regressed,
    "aida": Aida,
    "idm": Idm,
    "bc-mlp": Cloned,
    "bc-rnn": Cloned,
}


def load_agent(
    agent: Any, env: Any = None, *, deterministic: bool = False, **options: Any
) -> Agent:
    """Load a driver, and bind it to `env` if one is given.

    `agent` is a built-in name, a model file, a Stable-Baselines3 `.zip`, `file.py:name`,
    `module:name`, or an object. `options` override a fitted model's parameters.
    A `.zip` or Python reference runs code, so load only those that you trust.
    """
    loaded = _load(os.fspath(agent) if isinstance(agent, os.PathLike) else agent)
    if options:
        loaded = with_options(loaded, options)
    loaded.deterministic |= deterministic
    if env is not None:
        loaded.reset(env)
    return loaded


def with_options(agent: Agent, options: dict[str, Any]) -> Agent:
    if agent.model is None:
        raise DrivesimError(f"{agent.name} has no driver settings")
    changed = _KINDS[agent.model.kind](agent.model, **(agent.options.given() | options))
    changed.name, changed.deterministic = agent.name, agent.deterministic
    return changed


def _of_model(model: Model, name: str) -> Agent:
    try:
        if model.kind not in _KINDS:
            raise unknown("kind of model", model.kind, _KINDS)
        agent = _KINDS[model.kind](model)
    except DrivesimError as error:
        raise DrivesimError(f"{name} is a damaged model: {error}") from None
    agent.name = name
    return agent


def _load(agent: Any) -> Agent:
    if isinstance(agent, Agent):
        twin = copy.copy(agent)
        twin.release()
        return twin
    if isinstance(agent, Model):
        return _of_model(agent, agent.kind)
    if not isinstance(agent, str):
        return _of_object(agent)
    if agent in UNFITTED:
        built = UNFITTED[agent]()
        built.name = agent
        return built
    if agent == "slqg-population":
        return with_options(_of_model(shipped_model("slqg"), agent), {"spread": 1.0})
    if agent in BUILT_IN:
        return _of_model(shipped_model(agent), agent)
    path = Path(agent)
    if ":" in agent and not path.exists() and path.suffix not in (".json", ".zip"):
        target, file = import_agent(agent)
        return _of_object(target, agent, file)
    if path.suffix == ".py":
        raise DrivesimError(f"name the agent inside the file, as in {agent}:policy")
    if not path.exists():
        raise (
            DrivesimError(f"there is no file {agent}")
            if path.suffix
            else unknown("agent", agent, BUILT_IN)
        )
    if path.suffix.lower() == ".zip":
        require_extra("rl", f"loading {agent}")
        from drivesim.agents.trained import Trained, read_policy

        return Trained(read_policy(path), agent, agent)
    return _of_model(read_model(path), agent)


def _of_object(target: Any, reference: str | None = None, file: str | None = None) -> Agent:
    if isinstance(target, Agent):
        agent = _load(target)
        agent.name = reference or agent.name
        return agent
    if all(hasattr(target, name) for name in ("predict", "observation_space", "action_space")):
        from drivesim.agents.trained import Trained

        return Trained(target, reference, file)
    return Foreign(target, reference, file)
