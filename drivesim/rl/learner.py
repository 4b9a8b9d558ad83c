"""The Stable-Baselines3 side of training: the wrapped env, the model and its callback."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast
from unittest.mock import patch

import numpy as np
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from drivesim.core.progress import Advance
from drivesim.data.files import atomic
from drivesim.drivers.base import Agent
from drivesim.rl.critic import CriticLessons
from drivesim.rl.imitation import Mentor, imitate
from drivesim.rl.infos import Infos
from drivesim.rl.recipes import RECIPES, TAUGHT, TIMED, Recipe
from drivesim.rl.timed_gaze import GazeOnly, TimedGazePolicy
from drivesim.rl.vec_env import DrivesimVecEnv
from drivesim.sim.scaler import MARK
from drivesim.sim.scenario import scenario_named

_SAVE_EVERY = 30.0  # s
_WORST_STEP = 8.0  # the most that a step can cost a learner
_TAUGHT_SHARE = 0.15  # of the steps, where there is a teacher
_CRITIC_FIRST = 0.05  # of the rest
_TAUGHT_EXPLORATION = 0.1  # a factor on that of the controls
_GAZE_EXPLORATION = 0.4
_LAST_EXPLORATION = 0.15  # of the first


class _Prepared(VecEnvWrapper):
    """Shifts rewards, and notes the true return of each episode.

    The pay for staying on the road is most of the reward, and hides the differences that matter.
    Where it rises to keep a step from going negative, it also hides which way is better. So it is
    taken off every step, and charged at a crash as its discounted sum.
    """

    def __init__(self, venv: DrivesimVecEnv, recipe: Recipe) -> None:
        super().__init__(venv)
        self._recipe, discount = recipe, recipe.options["gamma"]
        settings = venv.env.settings
        self._shifts = settings.own_reward is None
        self._forfeit = _WORST_STEP * settings.reward.alive * discount / (1 - discount)
        self._returns, self._steps = np.zeros(venv.num_envs), 0
        self.finished: list[tuple[int, float, bool]] = []

    def reset(self) -> np.ndarray:
        return np.asarray(self.venv.reset())

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, done, infos = self.venv.step_wait()
        columns = cast(Infos, infos).columns
        self._returns += rewards
        self._steps += self.num_envs
        if self._shifts:
            for term, factor in self._recipe.factors.items():
                rewards = rewards + (factor - 1) * columns.get(f"reward_{term}", 0)
            rewards = np.maximum(rewards - columns["reward_alive"], -_WORST_STEP)
            rewards -= self._forfeit * columns["collided"]
        for row in np.flatnonzero(done):
            self.finished.append((self._steps, self._returns[row], columns["collided"][row]))
            self._returns[row] = 0
        return observations, (self._recipe.reward_scale * rewards).astype(np.float32), done, infos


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


class _Settle(BaseCallback):
    """Narrows PPO's exploration as it ends, since the agent is scored on its likeliest action.

    A gaze with noise on it returns early by chance. Without the noise it would stay away too long.
    A policy that was `taught` also waits until the critic can judge it.
    """

    def __init__(self, spreads: list[float], *, taught: bool) -> None:
        super().__init__()
        self._first, self._wait = torch.tensor(spreads).log(), _CRITIC_FIRST * taught

    def _on_rollout_start(self) -> None:
        policy: Any = self.model.policy
        done = self.model.num_timesteps / self.locals["total_timesteps"]
        widest = self._first + math.log(_LAST_EXPLORATION) * done**2
        policy.log_std.data = torch.minimum(policy.log_std.data, widest)
        for part in (policy.mlp_extractor.policy_net, policy.action_net, policy.log_std):
            part.requires_grad_(done >= self._wait)

    def _on_step(self) -> bool:
        return True


class Learner:
    """An algorithm of `RECIPES` on the env `env_id`, which saves its model to `out`."""

    taught_steps = 0

    def __init__(
        self,
        env_id: str,
        settings: dict[str, Any],
        algo: str,
        seed: int,
        out: Path,
        teacher: Agent | None,
    ) -> None:
        recipe, self.out, self.teacher = RECIPES[algo], out, teacher
        pixels = settings.get("observe") == "pixels"
        self._envs = envs = DrivesimVecEnv(env_id, recipe.envs, scale=not pixels, **settings)
        columns = envs.env.settings.columns
        self._times_gaze = teacher is not None and any(c.name == "look_time" for c in columns)
        if teacher is not None:
            recipe = TIMED if self._times_gaze else TAUGHT
        self.usual_steps, options = recipe.steps, copy.deepcopy(recipe.options)
        policy: Any = "CnnPolicy" if pixels else "MlpPolicy"
        if self._times_gaze:
            policy = TimedGazePolicy
            options["policy_kwargs"]["columns"] = list(map(tuple, columns))
        self.env = _Prepared(envs, recipe)
        self.model = getattr(sb3, algo.upper())(
            policy,
            self.env,
            learning_rate=LinearSchedule(recipe.rate, 0.0, 1.0),
            seed=seed,
            device="cpu",
            **options,
        )
        controls = scenario_named(envs.env.settings.scenario).controls
        spreads = [
            control.exploration * (_TAUGHT_EXPLORATION if teacher else 1) for control in controls
        ] + [_GAZE_EXPLORATION]
        self._spreads = spreads[: envs.env.settings.action_form.width]
        if envs.scaler:
            setattr(self.model, MARK, envs.scaler.constants)

    def save(self) -> None:
        """Write the model as it is now."""
        with atomic(self.out) as scratch, scratch.open("wb") as file:
            self.model.save(file)

    def learn(self, steps: int, advance: Advance) -> None:
        """Take this many steps in all, the teacher's included."""
        callbacks: list[BaseCallback] = [_Watch(advance, self.save)]
        if self._times_gaze:
            callbacks.append(GazeOnly())
        elif hasattr(self.model.policy, "log_std"):
            callbacks.append(_Settle(self._spreads, taught=self.teacher is not None))
            if self.teacher is not None:
                controls = len(self._envs.env.settings.action_form.names)
                callbacks.append(Mentor(self._spreads[:controls]))
        with _lean(self.model):
            if self.teacher is not None:
                taught = round(_TAUGHT_SHARE * steps)
                imitate(self.model.policy, self._envs, self.teacher, self._spreads, taught, advance)
                self.taught_steps, steps = taught, steps - taught
                callbacks.append(CriticLessons())
            self.model.learn(steps, callback=callbacks)


@contextmanager
def _lean(model: Any) -> Iterator[None]:
    """One thread is as fast as several for these small networks, and never waits for a busy core.

    The library would also read every row's info at every step, for a log that is not kept.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with patch.object(type(model), "_update_info_buffer", lambda *_: None):
            yield
    finally:
        torch.set_num_threads(threads)
