"""A policy's first lessons: DAgger (Ross, Gordon and Bagnell 2011) from one of the drivers."""

from typing import Any

import numpy as np
import torch

from drivesim.agents.base import Agent
from drivesim.progress import Advance
from drivesim.rl.vec_env import DrivesimVecEnv

_ROUNDS = 8
_KEPT_EVERY = 4  # steps; neighbouring ones teach the same
_BATCH, _RATE = 512, 3e-3
_GAZE_WEIGHT = 3.0


def _mean_actions(policy: Any, observations: torch.Tensor) -> torch.Tensor:
    return policy.get_distribution(observations).distribution.mean


def _loss(means: torch.Tensor, labels: torch.Tensor, spreads: torch.Tensor, controls: int) -> Any:
    """Errors of the controls, and how unlikely the noisy gaze is to go where the teacher's went."""
    own, theirs = (values[:, :controls] / spreads[:controls] for values in (means, labels))
    agreement = (means * labels / spreads)[:, controls:]
    surprise = -torch.special.log_ndtr(agreement).sum() / len(means)
    return torch.nn.functional.smooth_l1_loss(own, theirs) + _GAZE_WEIGHT * surprise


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
    optimiser, scale = torch.optim.Adam(policy.parameters()), torch.tensor(spreads)
    controls = len(envs.env.settings.action_form.names)
    seen, wanted, per_round = [], [], max(steps // envs.num_envs // _ROUNDS, 1)
    for done in np.arange(_ROUNDS) / _ROUNDS:
        led = np.arange(envs.num_envs)[:, None] >= 2 * done * envs.num_envs
        for step in range(per_round):
            labels, shown = teacher.act(envs.env.readings), torch.as_tensor(observations)
            with torch.no_grad():
                actions = np.where(led, labels, _mean_actions(policy, shown).numpy())
            if step % _KEPT_EVERY == 0:
                seen.append(shown)
                wanted.append(torch.from_numpy(labels))
            observations = envs.step(rng.normal(actions, spreads))[0]
            advance(envs.num_envs)
        inputs, targets = torch.cat(seen), torch.cat(wanted)
        optimiser.param_groups[0]["lr"] = _RATE * (1 - done)
        for batch in torch.randint(len(inputs), (3 * per_round, _BATCH)):
            optimiser.zero_grad()
            _loss(_mean_actions(policy, inputs[batch]), targets[batch], scale, controls).backward()
            optimiser.step()
