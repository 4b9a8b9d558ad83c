"""The Stable-Baselines3 side of training: the library's own algorithm on an unchanged env."""

import copy
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import stable_baselines3 as sb3
import torch
from gymnasium import spaces
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnvWrapper, VecNormalize, VecTransposeImage
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from drivesim.core.errors import DrivesimError
from drivesim.core.progress import Advance
from drivesim.core.types import Array
from drivesim.data.files import atomic
from drivesim.rl.recipes import RECIPES
from drivesim.rl.vec_env import DrivesimVecEnv
from drivesim.sim.scaler import MARK

_SAVE_EVERY = 30.0  # s
_ACTION_SPACES = {
    "ppo": (spaces.Box, spaces.Discrete),
    "sac": (spaces.Box,),
    "dqn": (spaces.Discrete,),
}


class _EpisodeLog(VecEnvWrapper):
    """Notes how each episode ended. Unlike `VecMonitor`, it reads only the infos of those rows."""

    def __init__(self, venv: DrivesimVecEnv) -> None:
        super().__init__(venv)
        self._returns = np.zeros(venv.num_envs)
        self._steps = 0
        self.round_steps: int = venv.num_envs * venv.get_attr("settings", 0)[0].steps
        self.finished: list[tuple[int, float, bool]] = []  # Each episode's step, return and crash.

    def reset(self) -> Array:
        return np.asarray(self.venv.reset())

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, done, infos = self.venv.step_wait()
        self._returns += rewards
        self._steps += self.num_envs
        for row in np.flatnonzero(done):
            self.finished.append((self._steps, self._returns[row], infos[row]["collided"]))
            self._returns[row] = 0
        return observations, rewards, done, infos


class _Watch(BaseCallback):
    """Moves the progress bar, and saves the model now and then."""

    def __init__(self, advance: Advance, save: Callable[[], None]) -> None:
        super().__init__()
        self._advance = advance
        self._save = save
        self._saved_at = time.monotonic()

    def _on_step(self) -> bool:
        self._advance(self.training_env.num_envs)
        if time.monotonic() - self._saved_at > _SAVE_EVERY:
            self._save()
            self._saved_at = time.monotonic()
        return True


class Learner:
    """An algorithm of `RECIPES` on the env `env_id`, which saves its model to `out`."""

    def __init__(
        self, env_id: str, settings: dict[str, Any], algo: str, seed: int, out: Path
    ) -> None:
        self.out = out
        recipe = RECIPES[algo]
        pixels = settings.get("observe") == "pixels"
        envs = DrivesimVecEnv(env_id, recipe.envs, scale=not pixels, **settings)
        if not isinstance(envs.action_space, _ACTION_SPACES[algo]):
            form = envs.env.simulation.action_form.form
            raise DrivesimError(f"{algo} cannot learn actions={form}; use {recipe.actions}")
        self.log = _EpisodeLog(envs)
        # The library would transpose images outside `VecNormalize`, which keeps copies of them.
        shown = VecTransposeImage(self.log) if pixels else self.log
        self.model = getattr(sb3, algo.upper())(
            "CnnPolicy" if pixels else "MlpPolicy",
            VecNormalize(shown, norm_obs=False, gamma=recipe.options["gamma"]),
            learning_rate=LinearSchedule(recipe.rate, 0.0, 1.0),
            seed=seed,
            device="cpu",
            **copy.deepcopy(recipe.options),
            **(recipe.box_options if isinstance(envs.action_space, spaces.Box) else {}),
        )
        if envs.scaler:
            setattr(self.model, MARK, envs.scaler.constants)

    def save(self) -> None:
        """Write the model as it is now."""
        with atomic(self.out) as scratch, scratch.open("wb") as file:
            self.model.save(file)

    def learn(self, steps: int, advance: Advance) -> None:
        """Take this many steps, over all rows together."""
        with _without_overhead(self.model):
            self.model.learn(steps, callback=_Watch(advance, self.save))


@contextmanager
def _without_overhead(model: Any) -> Iterator[None]:
    """A context in which torch uses one thread, and Stable-Baselines3 keeps no log of episodes.

    One thread is as fast as several for these small networks, and never waits for a busy core. The
    log would read every row's info at every step.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with patch.object(type(model), "_update_info_buffer", lambda *_: None):
            yield
    finally:
        torch.set_num_threads(threads)
