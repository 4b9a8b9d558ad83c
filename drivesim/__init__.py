"""A closed-loop driving simulator with fitted models of human drivers.

Importing the package registers its Gymnasium environments. Everything else loads on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

from drivesim.errors import AgentError, DrivesimError

if TYPE_CHECKING:
    from drivesim.agents.base import Agent
    from drivesim.agents.loading import load_agent
    from drivesim.api import evaluate
    from drivesim.envs.scaling import ScaleObservation, ScaleVectorObservation
    from drivesim.evaluation.measure import measure
    from drivesim.evaluation.runs import open_run
    from drivesim.fitting.fit import fit
    from drivesim.recordings.reading import read_recording
    from drivesim.reports.explain import explain
    from drivesim.rl.training import train
    from drivesim.studies.sweep import sweep
    from drivesim.viewer.play import play
    from drivesim.viewer.replay import replay

__version__ = "0.1.0"

_HOMES = {
    "Agent": "agents.base",
    "ScaleObservation": "envs.scaling",
    "ScaleVectorObservation": "envs.scaling",
    "evaluate": "api",
    "explain": "reports.explain",
    "fit": "fitting.fit",
    "load_agent": "agents.loading",
    "measure": "evaluation.measure",
    "open_run": "evaluation.runs",
    "play": "viewer.play",
    "read_recording": "recordings.reading",
    "replay": "viewer.replay",
    "sweep": "studies.sweep",
    "train": "rl.training",
}

__all__ = [
    "Agent",
    "AgentError",
    "DrivesimError",
    "ScaleObservation",
    "ScaleVectorObservation",
    "evaluate",
    "explain",
    "fit",
    "load_agent",
    "measure",
    "open_run",
    "play",
    "read_recording",
    "replay",
    "sweep",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'drivesim' has no attribute {name!r}")
    return getattr(import_module(f"drivesim.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


def _register(name: str, env: str, **keywords: Any) -> None:
    gymnasium.register(
        f"drivesim/{name}-v0",
        entry_point=f"drivesim.envs.registered:{env}Env",
        vector_entry_point=f"drivesim.envs.registered:{env}VectorEnv",
        kwargs=keywords,
        # The envs check call order and actions themselves; the wrappers would only cost time.
        order_enforce=False,
        disable_env_checker=True,
    )


_register("LaneKeeping", "LaneKeeping")
_register("LaneKeepingBelief", "LaneKeeping", observe="belief")
_register("CarFollowing", "CarFollowing")
