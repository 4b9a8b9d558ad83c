"""A closed-loop driving simulator with fitted models of human drivers.

Importing the package registers its Gymnasium environments. Everything else loads on first use.

Example:
    import drivesim

    print(drivesim.evaluate("car-following", ["aida", "idm"], lead="stop-and-go"))
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from drivesim.errors import AgentError, DrivesimError
from drivesim.scenarios import Scenario, register_scenario, scenarios

__version__ = "0.2.0"

_HOMES = {
    "Agent": "agents.base",
    "Drive": "drive",
    "Driver": "agents.registry",
    "Joined": "agents.joined",
    "Measurements": "evaluation.measure",
    "Model": "models",
    "Result": "evaluation.result",
    "ScaleObservation": "envs.scaling",
    "ScaleVectorObservation": "envs.scaling",
    "SweepResult": "studies.result",
    "Training": "rl.training",
    "driver": "agents.laws.declaring",
    "evaluate": "api",
    "explain": "reports.explain",
    "fit": "fitting.fit",
    "load_agent": "agents.loading",
    "measure": "evaluation.measure",
    "open_run": "evaluation.storing.opening",
    "play": "viewer.play",
    "read_recording": "recordings.reading",
    "register_driver": "agents.registry",
    "replay": "viewer.replay",
    "sweep": "studies.sweep",
    "train": "rl.training",
    "validate": "studies.validate",
    "Validation": "studies.validation",
}

if TYPE_CHECKING:
    from drivesim.agents.base import Agent
    from drivesim.agents.joined import Joined
    from drivesim.agents.laws.declaring import driver
    from drivesim.agents.loading import load_agent
    from drivesim.agents.registry import Driver, register_driver
    from drivesim.api import evaluate
    from drivesim.drive import Drive
    from drivesim.envs.scaling import ScaleObservation, ScaleVectorObservation
    from drivesim.evaluation.measure import Measurements, measure
    from drivesim.evaluation.result import Result
    from drivesim.evaluation.storing.opening import open_run
    from drivesim.fitting.fit import fit
    from drivesim.models import Model
    from drivesim.recordings.reading import read_recording
    from drivesim.reports.explain import explain
    from drivesim.rl.training import Training, train
    from drivesim.studies.result import SweepResult
    from drivesim.studies.sweep import sweep
    from drivesim.studies.validate import validate
    from drivesim.studies.validation import Validation
    from drivesim.viewer.play import play
    from drivesim.viewer.replay import replay
else:  # hidden from type checkers, which would then accept any name

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'drivesim' has no attribute {name!r}")
        return getattr(import_module(f"drivesim.{_HOMES[name]}"), name)


__all__ = [
    "Agent",
    "AgentError",
    "Drive",
    "Driver",
    "DrivesimError",
    "Joined",
    "Measurements",
    "Model",
    "Result",
    "ScaleObservation",
    "ScaleVectorObservation",
    "Scenario",
    "SweepResult",
    "Training",
    "Validation",
    "driver",
    "evaluate",
    "explain",
    "fit",
    "load_agent",
    "measure",
    "open_run",
    "play",
    "read_recording",
    "register_driver",
    "register_scenario",
    "replay",
    "sweep",
    "train",
    "validate",
]


def __dir__() -> list[str]:
    return __all__


os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
for _scenario in scenarios().values():
    register_scenario(_scenario)
