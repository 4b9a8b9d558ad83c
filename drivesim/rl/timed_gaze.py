"""A policy that decides how long each look and glance lasts, rather than where to look now.

Saved agents name `TimedGazePolicy`, so it keeps its name and its place.
"""

import math
from typing import Any, cast

import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.distributions import DiagGaussianDistribution
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import create_mlp

from drivesim.sim.scaler import LIMIT
from drivesim.sim.spaces import Column

# The shortest and longest durations (s), each for a look at the road and for a glance.
_SHORTEST = torch.tensor([0.1, 0.4])
_LONGEST = torch.tensor([3.0, 2.3])

# Crashes are too rare to teach a limit, so a glance of over 1.6 s must end within the headway.
_USUAL_GLANCE = 1.6  # s
_TIME_TO_BRAKE = 0.5  # s
_OUTBRAKING = 40.0  # m/s of speed at which braking harder than the lead wins back a second

_FIRST_NOISE, _LAST_NOISE = 0.22, 0.09  # SDs of the gaze action
_NARROWING = 0.6  # the share of the training over which the noise falls
# The share of the narrowing in which only the critic learns. To an untrained critic, every longer
# glance seems to pay.
_CRITIC_FIRST = 0.15

_SLOPE = 2.5  # the gaze action per unit of log time
_SUREST = 1.6  # the largest size of the gaze action
_CONTROL_LAYERS = [64, 64]
_READ = ("gaze", "look_time", "gap", "relative_speed", "speed")  # the columns needed in SI units


def _network(inputs: int, outputs: int, layers: list[int]) -> torch.nn.Sequential:
    return torch.nn.Sequential(*create_mlp(inputs, outputs, layers, torch.nn.Tanh))


class _Actor(torch.nn.Module):
    """One network for the controls, and one for the lengths, so that neither disturbs the other."""

    def __init__(self, columns: list[Column], controls: int, layers: list[int]) -> None:
        super().__init__()
        self.controls = _network(len(columns), controls, _CONTROL_LAYERS)
        self.lengths = _network(len(columns), 2, layers)
        names = [column.name for column in columns]
        self._read = [names.index(name) for name in _READ]
        self._centre = torch.tensor([float(columns[index].centre) for index in self._read])
        self._scale = torch.tensor([float(columns[index].scale) for index in self._read])
        self._is_look_time = torch.tensor([name == "look_time" for name in names])

    def forward(self, scaled: torch.Tensor) -> torch.Tensor:
        """The mean actions `[rows, controls + 1]` for scaled observations `[rows, columns]`."""
        # Undoing the scaler's tanh gives the readings in SI units.
        standardised = LIMIT * torch.atanh((scaled[:, self._read] / LIMIT).clamp(-0.999, 0.999))
        gaze, look_time, gap, relative_speed, speed = (self._centre + self._scale * standardised).T
        headway = (gap + _USUAL_GLANCE * relative_speed.clamp(max=0)) / speed.clamp(0.1)
        longest_safe = (headway - _TIME_TO_BRAKE + speed / _OUTBRAKING).clamp(_USUAL_GLANCE)

        # The lengths must not depend on how long the present look has already lasted.
        shares = self.lengths(scaled.masked_fill(self._is_look_time, 0)).sigmoid()
        look, glance = (_SHORTEST * (_LONGEST / _SHORTEST) ** shares).T
        glance = torch.minimum(glance, longest_safe)

        # The gaze action is positive while a glance should go on, and once a look should end.
        elapsed = look_time.clamp(0.01)
        away = _SLOPE * torch.where(gaze > 0.5, glance / elapsed, elapsed / look).log()
        return torch.column_stack([self.controls(scaled), away.clamp(-_SUREST, _SUREST)])


class _GazeBySign(DiagGaussianDistribution):
    """Credits only the sign of the gaze action. The rest is no choice, and would add noise."""

    def log_prob(self, actions: torch.Tensor) -> torch.Tensor:
        away = (self.distribution.mean / self.distribution.stddev)[:, -1]
        return torch.special.log_ndtr(torch.where(actions[:, -1] > 0, away, -away))


class TimedGazePolicy(ActorCriticPolicy):
    """Moves the gaze once `look_time` passes a length that a network gives for the situation.

    A plain network must learn that threshold step by step, and PPO then cannot move it.

    Args:
        columns: The `Column`s of the observations, as plain tuples.
    """

    def __init__(self, *arguments: Any, columns: list[tuple[Any, ...]], **keywords: Any) -> None:
        self._columns = [Column(*column) for column in columns]
        super().__init__(*arguments, **keywords)

    def _build(self, lr_schedule: Any) -> None:
        super()._build(lr_schedule)
        width = len(self.log_std)
        layers = cast(list[int], self.net_arch)
        self.mlp_extractor.policy_net = torch.nn.Sequential(
            _Actor(self._columns, width - 1, layers)
        )
        self.action_net = torch.nn.Identity()
        self.action_dist = _GazeBySign(width)
        self.optimizer = torch.optim.Adam(
            self.parameters(), lr_schedule(1), **self.optimizer_kwargs
        )


class GazeOnly(BaseCallback):
    """Keeps the controls as they were taught, and narrows the exploration of the gaze.

    Noise ends glances early, so a policy that learnt under much of it would stay away too long.
    """

    def _on_rollout_start(self) -> None:
        policy: Any = self.model.policy
        narrowed = min(self.model.num_timesteps / self.locals["total_timesteps"] / _NARROWING, 1)
        actor = policy.mlp_extractor.policy_net[0]
        actor.controls.requires_grad_(False)
        actor.lengths.requires_grad_(narrowed >= _CRITIC_FIRST)
        policy.log_std.requires_grad_(False).fill_(math.log(1e-4))
        policy.log_std[-1] = math.log(_FIRST_NOISE * (_LAST_NOISE / _FIRST_NOISE) ** narrowed)

    def _on_step(self) -> bool:
        return True
