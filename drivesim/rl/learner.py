"""The Stable-Baselines3 side of training: the wrapped env, the model and its callback."""

import copy
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import stable_baselines3 as sb3
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from drivesim.envs.scaling import MARK, Scaler
from drivesim.files import atomic
from drivesim.progress import Advance
from drivesim.rl.recipes import RECIPES
from drivesim.rl.vec_env import DrivesimVecEnv

_SAVE_EVERY = 30.0  # s


class _Prepared(VecEnvWrapper):
    """Scales observations, shifts rewards, and notes the true return of each episode.

    The pay for staying on the road is most of the reward, and hides the differences that matter.
    It is taken off every step and charged at a crash as its discounted sum, which leaves the best
    policy as it was.
    """

    def __init__(self, venv: DrivesimVecEnv, discount: float) -> None:
        self.scaler = Scaler.of(venv.env.observation_columns)
        super().__init__(venv, self.scaler.space)
        self._pay = venv.env.settings.reward.alive
        self._forfeit = self._pay * discount / (1 - discount)
        self._returns, self._steps = np.zeros(venv.num_envs), 0
        self.finished: list[tuple[int, float, bool]] = []

    def reset(self) -> np.ndarray:
        return self.scaler(np.asarray(self.venv.reset()))

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, done, infos = self.venv.step_wait()
        self._returns += rewards
        self._steps += self.num_envs
        rewards -= self._pay
        for row in np.flatnonzero(done):
            info = infos[row]
            info["terminal_observation"] = self.scaler(info["terminal_observation"])
            rewards[row] -= self._forfeit * info["collided"]
            self.finished.append((self._steps, self._returns[row], info["collided"]))
            self._returns[row] = 0
        return self.scaler(np.asarray(observations)), rewards, done, infos


class _Watch(BaseCallback):
    def __init__(self, advance: Advance, save: Callable[[], None]) -> None:
        super().__init__()
        self._advance, self._save, self._saved_at = advance, save, time.monotonic()

    def _on_step(self) -> bool:
        self._advance(self.training_env.num_envs)
        if time.monotonic() - self._saved_at > _SAVE_EVERY:
            self._save()
            self._saved_at = time.monotonic()
        return True


class Learner:
    def __init__(
        self, env_id: str, settings: dict[str, Any], algo: str, seed: int, out: Path
    ) -> None:
        recipe, self.out = RECIPES[algo], out
        self.env = _Prepared(
            DrivesimVecEnv(env_id, recipe.envs, **settings), recipe.options["gamma"]
        )
        self.model = getattr(sb3, algo.upper())(
            "MlpPolicy",
            self.env,
            learning_rate=LinearSchedule(recipe.rate, 0.0, 1.0),
            seed=seed,
            device="cpu",
            **copy.deepcopy(recipe.options),
        )
        setattr(self.model, MARK, self.env.scaler.constants)

    def save(self) -> None:
        with atomic(self.out) as scratch, scratch.open("wb") as file:
            self.model.save(file)

    def learn(self, steps: int, advance: Advance) -> None:
        self.model.learn(steps, callback=_Watch(advance, self.save))
