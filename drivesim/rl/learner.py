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
from drivesim.core.types import Array
from drivesim.data.files import atomic
from drivesim.drivers.base import Agent
from drivesim.rl.critic import CriticTraining
from drivesim.rl.imitation import Mentor, imitate
from drivesim.rl.infos import Infos
from drivesim.rl.recipes import RECIPES, TAUGHT, TIMED, Recipe
from drivesim.rl.timed_gaze import GazeOnly, TimedGazePolicy
from drivesim.rl.vec_env import DrivesimVecEnv
from drivesim.sim.scaler import MARK
from drivesim.sim.scenario import scenario_named

_SAVE_EVERY = 30.0  # s
_WORST_STEP = 8.0  # the most that a step can cost a learner
_TAUGHT_SHARE = 0.15  # the share of the steps that is spent imitating a teacher
_CRITIC_FIRST = 0.05  # the share of the steps after the teacher in which only the critic learns
_TAUGHT_EXPLORATION = 0.1  # a factor on the controls' noise, where there is a teacher
_GAZE_EXPLORATION = 0.4  # the SD of the noise on the gaze action
_LAST_EXPLORATION = 0.15  # the noise at the end of training, as a share of that at the start


class _TrainingRewards(VecEnvWrapper):
    """Reshapes the rewards for learning, and notes the true return of each episode.

    The pay for staying on the road is most of the reward, and hides the differences that matter.
    Where that pay rises to keep a step from going negative, it also hides which action is better.
    So the pay is taken off every step, and its discounted sum is charged at a crash.
    """

    def __init__(self, venv: DrivesimVecEnv, recipe: Recipe) -> None:
        super().__init__(venv)
        self._recipe = recipe
        discount = recipe.options["gamma"]
        settings = venv.env.settings
        self._reshapes = settings.own_reward is None
        self._crash_cost = _WORST_STEP * settings.reward.alive * discount / (1 - discount)
        self._returns = np.zeros(venv.num_envs)
        self._steps = 0
        self.finished: list[tuple[int, float, bool]] = []  # each episode's step, return and crash

    def reset(self) -> Array:
        return np.asarray(self.venv.reset())

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, done, infos = self.venv.step_wait()
        columns = cast(Infos, infos).columns
        self._returns += rewards
        self._steps += self.num_envs
        if self._reshapes:
            for term, factor in self._recipe.factors.items():
                rewards = rewards + (factor - 1) * columns.get(f"reward_{term}", 0)
            rewards = np.maximum(rewards - columns["reward_alive"], -_WORST_STEP)
            rewards[columns["collided"]] -= self._crash_cost
        for row in np.flatnonzero(done):
            self.finished.append((self._steps, self._returns[row], columns["collided"][row]))
            self._returns[row] = 0
        return observations, (self._recipe.reward_scale * rewards).astype(np.float32), done, infos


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


class _NarrowExploration(BaseCallback):
    """Narrows PPO's exploration over time, since the agent is scored on its likeliest action.

    A noisy gaze often returns early by chance, so a policy that learnt under much noise would stay
    away too long without it. A policy that was `taught` is also frozen until the critic can judge.
    """

    def __init__(self, spreads: list[float], *, taught: bool) -> None:
        super().__init__()
        self._first_log_sds = torch.tensor(spreads).log()
        self._frozen_share = _CRITIC_FIRST if taught else 0.0

    def _on_rollout_start(self) -> None:
        policy: Any = self.model.policy
        share_done = self.model.num_timesteps / self.locals["total_timesteps"]
        widest = self._first_log_sds + math.log(_LAST_EXPLORATION) * share_done**2
        policy.log_std.data = torch.minimum(policy.log_std.data, widest)
        for part in (policy.mlp_extractor.policy_net, policy.action_net, policy.log_std):
            part.requires_grad_(share_done >= self._frozen_share)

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
        self.out = out
        self.teacher = teacher
        recipe = RECIPES[algo]
        pixels = settings.get("observe") == "pixels"
        envs = DrivesimVecEnv(env_id, recipe.envs, scale=not pixels, **settings)
        self._envs = envs
        columns = envs.env.settings.columns
        sees_look_time = any(column.name == "look_time" for column in columns)
        self._times_gaze = teacher is not None and sees_look_time
        if teacher is not None:
            recipe = TIMED if self._times_gaze else TAUGHT
        self.usual_steps = recipe.steps
        options = copy.deepcopy(recipe.options)
        policy: Any = "CnnPolicy" if pixels else "MlpPolicy"
        if self._times_gaze:
            policy = TimedGazePolicy
            options["policy_kwargs"]["columns"] = list(map(tuple, columns))
        self.env = _TrainingRewards(envs, recipe)
        self.model = getattr(sb3, algo.upper())(
            policy,
            self.env,
            learning_rate=LinearSchedule(recipe.rate, 0.0, 1.0),
            seed=seed,
            device="cpu",
            **options,
        )
        controls = scenario_named(envs.env.settings.scenario).controls
        factor = _TAUGHT_EXPLORATION if teacher else 1
        spreads = [*(factor * control.exploration for control in controls), _GAZE_EXPLORATION]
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
            callbacks.append(_NarrowExploration(self._spreads, taught=self.teacher is not None))
            if self.teacher is not None:
                controls = len(self._envs.env.settings.action_form.names)
                callbacks.append(Mentor(self._spreads[:controls]))
        with _without_overhead(self.model):
            if self.teacher is not None:
                taught = round(_TAUGHT_SHARE * steps)
                imitate(self.model.policy, self._envs, self.teacher, self._spreads, taught, advance)
                self.taught_steps = taught
                steps -= taught
                callbacks.append(CriticTraining())
            self.model.learn(steps, callback=callbacks)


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
