"""A Stable-Baselines3 model as an agent."""

from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from drivesim.agents.base import default_glances
from drivesim.agents.foreign import Foreign
from drivesim.envs.lane_keeping.settings import COLUMNS
from drivesim.envs.scaling import LIMIT, Scaler
from drivesim.envs.settings import Settings
from drivesim.errors import DrivesimError

NOTE = "drivesim"
"""The attribute in which `drivesim train` leaves its scaling. `model.save` keeps attributes."""

_UNTRAINED: dict[str, Any] = {
    "buffer_size": 1,
    "replay_buffer_class": None,
    "replay_buffer_kwargs": {},
    "seed": None,
}


def read_policy(path: Path) -> Any:
    """Load a saved model of any of the library's algorithms. This unpickles the file."""
    import stable_baselines3 as sb3
    from stable_baselines3.common.save_util import load_from_zip_file

    try:
        data = load_from_zip_file(path, device="cpu")[0] or {}
        family = data["policy_class"].__module__.split(".")[1]
        on_policy = sb3.PPO if "clip_range" in data else sb3.A2C
        algorithm: Any = {"sac": sb3.SAC, "td3": sb3.TD3, "dqn": sb3.DQN}.get(family, on_policy)
        # Driving needs no replay buffer, and the saved size could take gigabytes.
        return algorithm.load(path, device="cpu", custom_objects=_UNTRAINED)
    except Exception as error:  # unpickling can raise anything
        raise DrivesimError(f"{path} is not a Stable-Baselines3 model: {error!r}") from None


class Trained(Foreign):
    """The model's spaces tell its form. It always takes its likeliest action."""

    def _width(self) -> int:
        return int(np.prod(self.target.observation_space.shape or 0))

    def form(self, settings: Settings) -> dict[str, Any]:
        discrete = isinstance(self.target.action_space, spaces.Discrete)
        form = {"actions": "discrete" if discrete else "box"}
        if "observe" in type(settings).model_fields:
            widths = {len(columns): name for name, columns in COLUMNS.items()}
            form["observe"] = widths.get(self._width(), "sensors")
        return form

    def check(self, settings: Settings) -> None:
        # A model trained without a display reads the first four columns.
        width = len(self.adapt(settings).columns)
        widths = (width, 4) if settings.scenario == "car-following" else (width,)
        if self._width() not in widths:
            raise DrivesimError(
                f"{self.name} takes {self._width()} observations and {settings.scenario} gives "
                f"{width}; it was trained on another scenario or with another display setting"
            )

    def adapt(self, settings: Settings) -> Settings:
        blind_to_task = default_glances(settings) if self._width() == 4 else {}
        return super().adapt(settings).replace(**blind_to_task)

    def prepare(self) -> None:
        self._memory = None
        self._scaler: Any = None
        if note := getattr(self.target, NOTE, None):
            self._scaler = Scaler(note["centre"], note["scale"])
        elif (self.target.observation_space.high == LIMIT).all():  # trained under ScaleObservation
            self._scaler = Scaler.of(self.settings.columns[: self._width()])
        elif normaliser := getattr(self.target, "get_vec_normalize_env", lambda: None)():
            self._scaler = normaliser.normalize_obs

    def respond(self, observations: np.ndarray, clocks: np.ndarray) -> Any:
        observations = observations[:, : self._width()]
        return super().respond(self._scaler(observations) if self._scaler else observations, clocks)
