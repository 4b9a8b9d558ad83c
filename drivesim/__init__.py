"""A closed-loop driving simulator with fitted models of human drivers.

Importing the package registers its Gymnasium environments. Everything else loads on first use.

Example:
    import drivesim

    print(drivesim.evaluate("car-following", ["aida-population", "idm"], lead="stop-and-go"))
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from drivesim.catalog.scenarios import register_scenario
from drivesim.core.errors import AgentError, DrivesimError
from drivesim.core.version import __version__
from drivesim.sim.scenario import Scenario

_HOMES = {
    "Agent": "drivers.base",
    "Drive": "data.drive",
    "Driver": "drivers.registry",
    "Joined": "drivers.loading",
    "Measurements": "evaluation.measure",
    "Model": "data.models",
    "Result": "evaluation.result",
    "ScaleObservation": "envs.scaling",
    "ScaleVectorObservation": "envs.scaling",
    "SweepResult": "studies.result",
    "Training": "rl.training",
    "driver": "drivers.laws.declaring",
    "evaluate": "api",
    "explain": "reports.explain",
    "fit": "fitting.fit",
    "load_agent": "drivers.loading",
    "measure": "evaluation.measure",
    "open_run": "evaluation.storing.opening",
    "play": "viewer.play",
    "read_durations": "data.recordings.durations",
    "read_recording": "data.recordings.reading",
    "register_driver": "drivers.registry",
    "replay": "viewer.replay",
    "sweep": "studies.sweep",
    "train": "rl.training",
    "validate": "studies.validate",
    "Validation": "studies.validation",
}

if TYPE_CHECKING:
    from drivesim.api import evaluate
    from drivesim.data.drive import Drive
    from drivesim.data.models import Model
    from drivesim.data.recordings.durations import read_durations
    from drivesim.data.recordings.reading import read_recording
    from drivesim.drivers.base import Agent
    from drivesim.drivers.laws.declaring import driver
    from drivesim.drivers.loading import Joined, load_agent
    from drivesim.drivers.registry import Driver, register_driver
    from drivesim.envs.scaling import ScaleObservation, ScaleVectorObservation
    from drivesim.evaluation.measure import Measurements, measure
    from drivesim.evaluation.result import Result
    from drivesim.evaluation.storing.opening import open_run
    from drivesim.fitting.fit import fit
    from drivesim.reports.explain import explain
    from drivesim.rl.training import Training, train
    from drivesim.studies.result import SweepResult
    from drivesim.studies.sweep import sweep
    from drivesim.studies.validate import validate
    from drivesim.studies.validation import Validation
    from drivesim.viewer.play import play
    from drivesim.viewer.replay import replay
else:  # Type checkers must not see this, or they would accept any name.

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
    "__version__",
    "driver",
    "evaluate",
    "explain",
    "fit",
    "load_agent",
    "measure",
    "open_run",
    "play",
    "read_durations",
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
