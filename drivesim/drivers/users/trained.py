"""A Stable-Baselines3 model as an agent."""

import copy
import hashlib
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from drivesim.core.errors import DrivesimError, require_extra
from drivesim.core.types import Array
from drivesim.core.user_code import check_may_run
from drivesim.drivers.users import normalising
from drivesim.drivers.users.normalising import Transform
from drivesim.drivers.users.rewrapping import wrapped_space
from drivesim.drivers.users.wrapped import Wrapped
from drivesim.sim.settings import Settings
from drivesim.sim.spaces import Column

_WITHOUT_TRAINING_STATE: dict[str, Any] = {
    "buffer_size": 1,  # Driving needs no replay buffer, and the saved size could take gigabytes.
    "replay_buffer_class": None,
    "replay_buffer_kwargs": {},
    "seed": None,
}
_ALGORITHMS = {  # by the library's folder of the policy's class
    "sac": "SAC",
    "td3": "TD3",
    "dqn": "DQN",
    "tqc": "TQC",
    "qrdqn": "QRDQN",
    "crossq": "CrossQ",
    "ars": "ARS",
    "recurrent": "RecurrentPPO",
    "maskable": "MaskablePPO",
}


def _algorithm(data: dict[str, Any]) -> Any:
    """The class that saved a model. A policy of the user's own goes by its base class."""
    modules = (base.__module__.split(".") for base in data["policy_class"].__mro__)
    library, *folders = next(
        module for module in modules if module[0] in ("stable_baselines3", "sb3_contrib")
    )
    if "cg_max_steps" in data:
        return import_module("sb3_contrib").TRPO
    on_policy = "PPO" if "clip_range" in data else "A2C"
    name = next((_ALGORITHMS[folder] for folder in folders if folder in _ALGORITHMS), on_policy)
    return getattr(import_module(library), name)


def read_policy(path: Path) -> Any:
    """Load a saved model of Stable-Baselines3 or sb3-contrib. This unpickles the file."""
    check_may_run(path, "a .zip file of Stable-Baselines3")
    require_extra("rl", f"loading {path}")
    from stable_baselines3.common.save_util import load_from_zip_file

    try:
        data = load_from_zip_file(path, device="cpu")[0] or {}
        replaced = copy.deepcopy(_WITHOUT_TRAINING_STATE)  # The library writes into these.
        return _algorithm(data).load(path, device="cpu", custom_objects=replaced)
    except ModuleNotFoundError as error:
        raise DrivesimError(f"{path} needs the Python package {error.name}; install it") from None
    except Exception as error:  # Unpickling can raise anything.
        raise DrivesimError(f"{path} is not a Stable-Baselines3 model: {error!r}") from None


def is_trained(target: Any) -> bool:
    """Whether an object looks like a model of Stable-Baselines3."""
    return all(hasattr(target, name) for name in ("predict", "observation_space", "action_space"))


def _of_first_columns(transform: Transform, count: int, observations: Array) -> Array:
    return transform(observations[:, :count])


class Trained(Wrapped):
    """A model of Stable-Baselines3, whose spaces tell its form. It takes its likeliest action."""

    def __init__(self, target: Any, name: str, file: Path | None = None) -> None:
        self.file = file
        self._size = int(np.prod(target.observation_space.shape or 0))
        super().__init__(target, name)
        self.reads_gaze = True  # The model takes as many columns as it was trained on.

    def configure(self) -> None:
        super().configure()
        self._width = self._size / self.options.frame_stack

    def find_statistics(self) -> normalising.Statistics:
        return normalising.find(self.target, self.file, self.options.normalize)

    def fingerprint(self) -> Any:
        """A file with one of the library's own policies is known by its bytes."""
        if self.file is None or self.wrap:
            return None
        policy_module = type(self.target.policy).__module__
        is_stock = policy_module.startswith(("stable_baselines3", "sb3_contrib"))
        if not is_stock or "features_extractor_class" in self.target.policy_kwargs:
            return None
        files = filter(None, (self.file, self._statistics.file))
        return [
            repr(self.options),
            *(hashlib.sha256(f.read_bytes()).hexdigest() for f in files),
        ]

    def _columns(self, settings: Settings) -> Sequence[Column] | None:
        """The columns that the model reads, if any fit. One trained without a task reads fewer."""
        sees_images = self.target.observation_space.dtype == np.uint8
        if self.wrap or sees_images or settings.observe == "pixels":
            space = wrapped_space(self.wrap, settings) if self.wrap else settings.observation_space
            return settings.columns if np.prod(space.shape or 0) == self._width else None
        choices = (settings.columns, settings.own_columns, settings.plain_columns)
        return next((columns for columns in choices if len(columns) == self._width), None)

    def _fitting_form(self, settings: Settings, key: str) -> Any:
        """The first value of a setting that gives the model's own columns, or else as many columns.

        The width alone is not enough: sensors with a warning are as many numbers as a belief.
        """
        fitting = []
        for value in settings.forms[key]:
            if columns := self._columns(settings.replace(**{key: value})):
                frames = self.options.frame_stack
                if self.wrap or normalising.was_trained_on(self.target, columns, frames):
                    return value
                fitting.append(value)
        return (fitting or settings.forms[key])[0]

    def form(self, settings: Settings) -> dict[str, Any]:
        discrete = isinstance(self.target.action_space, spaces.Discrete)
        form = {"actions": "discrete" if discrete else "box"}
        others = settings.forms.keys() - form.keys()
        return form | {key: self._fitting_form(settings, key) for key in others}

    def check(self, settings: Settings) -> None:
        if self._columns(adapted := self.adapt(settings)) is None:
            raise DrivesimError(
                f"{self.name} takes {self._size} observations and {settings.scenario} gives "
                f"{len(settings.columns)}; it was trained on another scenario, with another "
                "display setting, or behind what driver.frame_stack or driver.wrappers must name. "
                "A trained assistant is given with --set assist=FILE"
            )
        actions = self.target.action_space
        if isinstance(actions, spaces.Box) and actions != spaces.Box(-1, 1, actions.shape):
            raise DrivesimError(
                f"{self.name} was trained behind a wrapper of actions; wrap it in a function"
            )
        self.transforms(adapted)

    def transforms(self, settings: Settings) -> tuple[Transform, Transform]:
        columns = self._columns(settings) or ()
        explained = bool(self.wrap) or settings.observe == "pixels"
        of_frame, of_stack = normalising.transforms(
            self.name, self.target, columns, self._statistics, self.options.frame_stack, explained
        )
        if explained:
            return of_frame, of_stack
        return partial(_of_first_columns, of_frame, len(columns)), of_stack

    def adapt(self, settings: Settings) -> Settings:
        adapted = super().adapt(settings)
        reads_all = len(self._columns(adapted) or ()) >= len(adapted.own_columns)
        return adapted if reads_all else adapted.for_agent_without_gaze()
