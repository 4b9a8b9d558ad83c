"""A policy's first lessons: DAgger (Ross, Gordon and Bagnell 2011) from one of the drivers."""

import copy
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback

from drivesim.core.progress import Advance
from drivesim.drivers.base import Agent
from drivesim.rl.vec_env import DrivesimVecEnv

_ROUNDS = 8
_KEPT_EVERY = 4  # steps; neighbouring ones teach the same
_BATCH, _RATE, _PASSES = 512, 3e-3, 5
_GAZE_WEIGHT, _BEYOND = 3.0, 1.3
_EMERGENCY, _EMERGENCY_WEIGHT = 0.4, 20  # of the range of a control
_GAZE_DOUBT = 0.015  # share of labels taken as wrong, so that PPO still tries other glances
_LEANING = 0.9  # of each row's gaze, so that the controls are taught for longer glances too
_PULL = 0.02


def _actor(policy: Any) -> torch.nn.Module:
    """The layers of an `MlpPolicy` that give its mean action."""
    return torch.nn.Sequential(policy.mlp_extractor.policy_net, policy.action_net)


def _loss(means: torch.Tensor, labels: torch.Tensor, spreads: torch.Tensor, controls: int) -> Any:
    """Errors of the controls, and how unlikely the noisy gaze is to go where the teacher's went."""
    # A control at its stop is aimed beyond it, or a smooth network would never brake in full.
    aims = torch.where(labels.abs() < 1, labels, _BEYOND * labels)
    own, theirs = (values[:, :controls] / spreads[:controls] for values in (means, aims))
    agreement = (means * labels / spreads)[:, controls:]
    right, wrong = (torch.special.log_ndtr(x).sum() / len(means) for x in (agreement, -agreement))
    surprise = -(1 - _GAZE_DOUBT) * right - _GAZE_DOUBT * wrong
    return torch.nn.functional.smooth_l1_loss(own, theirs) + _GAZE_WEIGHT * surprise


def _batches(controls: np.ndarray, count: int, rng: np.random.Generator) -> torch.Tensor:
    """Indices `[count, _BATCH]` of the steps to learn from. Emergencies are rare, so count more."""
    weights = 1 + _EMERGENCY_WEIGHT * (np.abs(controls).max(axis=1) > _EMERGENCY)
    return torch.from_numpy(rng.choice(len(weights), (count, _BATCH), p=weights / weights.sum()))


def imitate(
    policy: Any,
    envs: DrivesimVecEnv,
    teacher: Agent,
    spreads: list[float],
    steps: int,
    advance: Advance,
) -> None:
    """Fit the policy's mean to what the teacher would do, more and more where the policy drives.

    `spreads` are the SDs of the noise on each control, and the units of its errors.
    """
    teacher.reset(envs.env)
    observations, rng = envs.reset(), np.random.default_rng(torch.initial_seed())
    actor = _actor(policy)
    optimiser, scale = torch.optim.Adam(actor.parameters()), torch.tensor(spreads)
    controls = len(envs.env.settings.action_form.names)
    seen, wanted, per_round = [], [], max(steps // envs.num_envs // _ROUNDS, 1)
    for done in np.arange(_ROUNDS) / _ROUNDS:
        led = np.arange(envs.num_envs)[:, None] >= 2 * done * envs.num_envs
        leaning = np.zeros((envs.num_envs, len(spreads)))
        leaning[:, controls:] = rng.uniform(-_LEANING, _LEANING, (envs.num_envs, 1))
        for step in range(per_round):
            labels, shown = teacher.act(envs.env.readings), torch.as_tensor(observations)
            with torch.no_grad():
                actions = np.where(led, labels, actor(shown).numpy())
            if step % _KEPT_EVERY == 0:
                seen.append(shown)
                wanted.append(torch.from_numpy(labels))
            observations = np.asarray(envs.step(rng.normal(actions + leaning, spreads))[0])
            advance(envs.num_envs)
        inputs, targets = torch.cat(seen), torch.cat(wanted)
        batches = _batches(targets[:, :controls].numpy(), _PASSES * per_round, rng)
        for number, batch in enumerate(batches):
            now = done + number / len(batches) / _ROUNDS
            optimiser.param_groups[0]["lr"] = _RATE * (1 - now)
            optimiser.zero_grad()
            _loss(actor(inputs[batch]), targets[batch], scale, controls).backward()
            optimiser.step()


class Mentor(BaseCallback):
    """Holds a taught policy's controls near what it learnt.

    In a smooth control, PPO's noise undoes more than its gradient gains. The gaze is left free.

    Args:
        spreads: The units of each control's error.
    """

    def __init__(self, spreads: list[float]) -> None:
        super().__init__()
        self._scale = torch.tensor(spreads)

    def _on_training_start(self) -> None:
        policy: Any = self.model.policy
        self._actor = _actor(policy)
        self._taught = copy.deepcopy(self._actor).requires_grad_(False)
        policy.optimizer.register_step_pre_hook(self._pull_back)

    def _pull_back(self, *_: object) -> None:
        """Add to PPO's gradient that of the controls' distance from those that were taught."""
        seen = self._seen[torch.randint(len(self._seen), (_BATCH,))]
        own, taught = self._actor(seen), self._taught(seen)
        if own.requires_grad:
            errors = (own - taught)[:, : len(self._scale)] / self._scale
            (_PULL * (errors**2).mean()).backward()

    def _on_rollout_end(self) -> None:
        model: Any = self.model
        self._seen = torch.from_numpy(model.rollout_buffer.observations).flatten(0, 1)

    def _on_step(self) -> bool:
        return True
