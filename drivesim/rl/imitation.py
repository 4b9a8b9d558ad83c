"""Imitating one of the drivers before PPO starts, by DAgger (Ross, Gordon and Bagnell 2011).

An action has the car's controls first, and then the gaze if there is a task.
"""

import copy
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback

from drivesim.core.progress import Advance
from drivesim.core.types import Floats
from drivesim.drivers.base import Agent
from drivesim.rl.vec_env import DrivesimVecEnv

_ROUNDS = 8  # of driving and then learning
_KEPT_EVERY = 4  # steps; neighbouring steps would teach the same thing
_BATCH = 512
_BATCHES_PER_STEP = 5
_LEARNING_RATE = 3e-3
_GAZE_WEIGHT = 3.0  # of the gaze's loss, against that of the controls
_OVERSHOOT = 1.3  # the target for a control that the teacher has at its limit of 1
_EMERGENCY = 0.4  # the share of a control's range beyond which a step is an emergency
_EMERGENCY_WEIGHT = 20
_GAZE_DOUBT = 0.015  # the share of gaze labels taken as wrong, so that PPO still tries others
_GAZE_BIAS = 0.9  # the most that is added to a row's gaze, so that longer glances are met too
_PULL = 0.02  # the weight with which `Mentor` holds the controls


def _actor(policy: Any) -> torch.nn.Module:
    """The layers of an `MlpPolicy` that give its mean action."""
    return torch.nn.Sequential(policy.mlp_extractor.policy_net, policy.action_net)


def _loss(
    means: torch.Tensor, labels: torch.Tensor, spreads: torch.Tensor, controls: int
) -> torch.Tensor:
    """The error of the controls, plus how unlikely the noisy gaze is to follow the teacher's.

    `means` are the policy's actions `[batch, width]`, and `labels` are the teacher's.
    """
    # A control at its limit is aimed beyond it, or a smooth network would never brake in full.
    targets = torch.where(labels.abs() < 1, labels, _OVERSHOOT * labels)
    control_loss = torch.nn.functional.smooth_l1_loss(
        means[:, :controls] / spreads[:controls], targets[:, :controls] / spreads[:controls]
    )
    agreement = (means * labels / spreads)[:, controls:]
    log_agrees = torch.special.log_ndtr(agreement).sum() / len(means)
    log_disagrees = torch.special.log_ndtr(-agreement).sum() / len(means)
    gaze_loss = -(1 - _GAZE_DOUBT) * log_agrees - _GAZE_DOUBT * log_disagrees
    return control_loss + _GAZE_WEIGHT * gaze_loss


def _batches(controls: Floats, count: int, rng: np.random.Generator) -> torch.Tensor:
    """Indices `[count, _BATCH]` of steps to learn from, with emergencies drawn more often."""
    is_emergency = np.abs(controls).max(axis=1) > _EMERGENCY
    weights = np.where(is_emergency, 1 + _EMERGENCY_WEIGHT, 1)
    return torch.from_numpy(rng.choice(len(weights), (count, _BATCH), p=weights / weights.sum()))


def imitate(
    policy: Any,
    envs: DrivesimVecEnv,
    teacher: Agent,
    spreads: list[float],
    steps: int,
    advance: Advance,
) -> None:
    """Fit the policy's mean action to what the teacher would do.

    At first the teacher drives every row. The policy takes over more rows in each round, and all
    of them from halfway, so that it also learns to recover from its own mistakes.

    Args:
        policy: The policy of a Stable-Baselines3 model.
        envs: The rows to drive.
        teacher: The driver who labels each step.
        spreads: The SD of the noise on each part of an action, which is also the unit of its error.
        steps: How many steps to drive, over all rows together.
        advance: A function that is told of the steps as they are driven.
    """
    teacher.reset(envs.env)
    observations = envs.reset()
    rng = np.random.default_rng(torch.initial_seed())
    actor = _actor(policy)
    optimiser = torch.optim.Adam(actor.parameters())
    error_units = torch.tensor(spreads)
    rows, controls = envs.num_envs, len(envs.env.settings.action_form.names)
    steps_per_round = max(steps // rows // _ROUNDS, 1)
    kept_inputs, kept_labels = [], []
    for share_done in np.arange(_ROUNDS) / _ROUNDS:
        teacher_drives = np.arange(rows)[:, None] >= 2 * share_done * rows
        bias = np.zeros((rows, len(spreads)))
        bias[:, controls:] = rng.uniform(-_GAZE_BIAS, _GAZE_BIAS, (rows, 1))
        for step in range(steps_per_round):
            labels = teacher.act(envs.env.readings)
            inputs = torch.as_tensor(observations)
            with torch.no_grad():
                actions = np.where(teacher_drives, labels, actor(inputs).numpy())
            if step % _KEPT_EVERY == 0:
                kept_inputs.append(inputs)
                kept_labels.append(torch.from_numpy(labels))
            observations = np.asarray(envs.step(rng.normal(actions + bias, spreads))[0])
            advance(rows)

        all_inputs, all_labels = torch.cat(kept_inputs), torch.cat(kept_labels)
        count = _BATCHES_PER_STEP * steps_per_round
        for number, batch in enumerate(_batches(all_labels[:, :controls].numpy(), count, rng)):
            progress = share_done + number / count / _ROUNDS
            optimiser.param_groups[0]["lr"] = _LEARNING_RATE * (1 - progress)
            optimiser.zero_grad()
            _loss(actor(all_inputs[batch]), all_labels[batch], error_units, controls).backward()
            optimiser.step()


class Mentor(BaseCallback):
    """Holds a policy's controls near those that it learnt from its teacher.

    For a smooth control, the noise of PPO's updates costs more than the updates gain. The gaze is
    left free.

    Args:
        spreads: The unit of each control's error.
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
        """Add a penalty on the distance from the taught controls to PPO's gradient."""
        batch = self._observations[torch.randint(len(self._observations), (_BATCH,))]
        current, taught = self._actor(batch), self._taught(batch)
        if current.requires_grad:
            errors = (current - taught)[:, : len(self._scale)] / self._scale
            (_PULL * (errors**2).mean()).backward()

    def _on_rollout_end(self) -> None:
        model: Any = self.model
        self._observations = torch.from_numpy(model.rollout_buffer.observations).flatten(0, 1)

    def _on_step(self) -> bool:
        return True
