"""`load_agent`: from a name, a file or an object to an `Agent`."""

import inspect
import os
from pathlib import Path
from typing import Any

from drivesim.core.errors import DrivesimError, unknown
from drivesim.core.user_code import UserCode, failing_as, import_reference
from drivesim.data.models import OWN, Model, read_model
from drivesim.drivers.base import KINDS, Agent
from drivesim.drivers.joined import KeeperAndFollower
from drivesim.drivers.laws.agent import kind_of
from drivesim.drivers.laws.declaring import Law
from drivesim.drivers.laws.inputs import ALL
from drivesim.drivers.lineup import Lineup
from drivesim.drivers.registry import drivers
from drivesim.drivers.users.trained import Trained, is_trained, read_policy
from drivesim.drivers.users.wrapped import Wrapped
from drivesim.sim.needs import idle_settings, refuse_idle


class Joined(KeeperAndFollower):
    """One driver for `driving`: a lane keeper steers and moves the eyes, and a follower pedals.

    Each sees the observations of its own scenario at that scenario's rate. `"slqg+aida"` is short
    for `Joined("slqg", "aida")`.

    Args:
        keeper: Any lane keeper, in any form that `load_agent` takes.
        follower: Any follower.

    Example:
        drivesim.evaluate("driving", drivesim.Joined("slqg", lambda seen: 0.2 * seen[:, 1]))
    """

    def __init__(self, keeper: Any, follower: Any) -> None:
        super().__init__(load_agent(keeper), load_agent(follower))


def load_agent(
    agent: Any, env: Any = None, *, deterministic: bool = False, **options: Any
) -> Agent:
    """Load a driver. A `.zip` or a Python reference runs code, so load only those that you trust.

    Args:
        agent: A built-in name, a model or its file, a Stable-Baselines3 `.zip`, `file.py:name`,
            `module:name`, `file.py:name@model.json`, or an object.
        env: A single or vector env to bind the driver to.
        deterministic: Take mean actions instead of drawing them.
        **options: The driver's own settings, in SI units. `help(driver.options)` lists them.

    Example:
        env = gym.make("drivesim/CarFollowing-v2")
        driver = drivesim.load_agent("idm", env, time_headway=1.2)
        action = driver.act(env.reset(seed=0)[0])
    """
    loaded = _load(os.fspath(agent) if isinstance(agent, os.PathLike) else agent)
    loaded = loaded.with_options(**options)
    loaded.deterministic |= deterministic
    if env is not None:
        loaded.reset(env)
        conditions = loaded.needs_under(loaded.settings, list(options))
        refuse_idle(
            {f"driver.{key}": what for key, what in idle_settings(options, conditions).items()}
        )
    return loaded


def in_lineup(agent: Agent, settings: Any) -> Agent:
    """The agent itself, or the drivers of a platoon's `lineup` with it in the free places."""
    if getattr(settings, "lineup", None) is None or agent.drives_every_place:
        return agent
    members = [agent if given is None else load_agent(given) for given in settings.seating.members]
    lineup = Lineup(members)
    lineup.name, lineup.deterministic = agent.name, agent.deterministic
    return lineup


def check_lineup(settings: Any, *, has_named_agents: bool) -> None:
    """Refuse to compare agents for whom a `lineup` leaves no car."""
    if has_named_agents and not getattr(settings, "has_free_places", True):
        raise DrivesimError(
            "the lineup gives every car a driver, so --agent would change nothing; write agent in "
            "the places that it is to drive"
        )


def _with_model(law: Any, model: Model, name: str) -> Agent:
    if not isinstance(law, Law):
        raise DrivesimError(f"in {name}, only a function under @drivesim.driver takes a model file")
    agent = kind_of(law)(model, law=law)
    agent.name = name
    return agent


def _of_model(model: Model, name: str) -> Agent:
    if model.law is not None:
        return _with_model(model.law, model, name)
    if model.kind == OWN:
        function = model.fitted_with.get("model", "FILE.py:NAME")
        raise DrivesimError(
            f"{name} holds only the parameters of your own function, and a model file never runs "
            f"code by itself; name both, as in --agent {function}@{name}"
        )
    drivers()  # Loading the built-in drivers makes their kinds of model file known.
    try:
        if model.kind not in KINDS:
            raise unknown("kind of model", model.kind, KINDS)
        agent = KINDS[model.kind](model)
    except DrivesimError as error:
        raise DrivesimError(f"{name} is a damaged model: {error}") from None
    agent.name = name
    return agent


def _load(agent: Any) -> Agent:
    if isinstance(agent, Model):
        return _of_model(agent, agent.law.name if agent.law else agent.kind)
    if not isinstance(agent, str):
        return _of_object(agent)
    if agent in drivers():
        return drivers()[agent].build()
    path = Path(agent)
    file, _, name = agent.rpartition(":")
    if "+" in agent and not path.exists() and ("+" in name or not Path(file).is_file()):
        keeper, _, follower = agent.partition("+")
        return Joined(keeper, follower)
    if file and "@" in name and not path.exists():
        reference, _, model = agent.rpartition("@")
        law, code = import_reference(reference)
        fitted = _with_model(law, read_model(model), agent)
        fitted.code = code
        return fitted
    if ":" in agent and not path.exists() and path.suffix not in (".json", ".zip"):
        return _of_object(*import_reference(agent), agent)
    if path.suffix == ".py":
        raise DrivesimError(f"name the agent inside the file, as in {agent}:policy")
    if not path.exists():
        missing = DrivesimError(f"there is no file {agent}")
        raise missing if path.suffix else unknown("agent", agent, drivers())
    if path.suffix.lower() == ".zip":
        return Trained(read_policy(path), agent, path)
    return _of_model(read_model(path), agent)


def _refuse_undeclared(target: Any, name: str) -> None:
    arguments = inspect.signature(target).parameters if inspect.isfunction(target) else {}
    if len([key for key, x in arguments.items() if key in ALL and x.default is x.empty]) > 1:
        raise DrivesimError(f"{name} takes what it sees by name, so put @drivesim.driver above it")


def _of_object(target: Any, code: UserCode | None = None, reference: str | None = None) -> Agent:
    name = reference or getattr(target, "__name__", type(target).__name__)
    if inspect.isclass(target):
        with failing_as(name), (code or UserCode()).running():
            target = target()
    if isinstance(target, Law):
        agent: Agent = kind_of(target)(law=target)
        agent.name = name
    elif isinstance(target, Agent):
        agent = target.with_options()
        agent.name = name if reference or agent.name == Agent.name else agent.name
    else:
        _refuse_undeclared(target, name)
        agent = (Trained if is_trained(target) else Wrapped)(target, name)
    agent.code = code or agent.code
    return agent
