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

# Seconds of a look at the road, and of a glance.
_SHORTEST, _LONGEST = torch.tensor([0.1, 0.4]), torch.tensor([3.0, 2.3])
# Crashes are too rare to teach a limit. So a glance of over 1.6 s must end within the headway.
_USUAL_GLANCE, _TIME_TO_BRAKE = 1.6, 0.5  # s
_OUTBRAKING = 40.0  # m/s of speed at which braking harder than the lead wins back a second
_FIRST_NOISE, _LAST_NOISE = 0.22, 0.09  # SDs of the gaze action
_NARROWING = 0.6  # the share of the training that this takes
_CRITIC_FIRST = 0.15  # of that. Until it can judge, every longer glance seems to pay
_SLOPE, _SUREST = 2.5, 1.6  # the gaze action per unit of log time, and its bound
_CONTROL_LAYERS = [64, 64]
_READ = ("gaze", "look_time", "gap", "relative_speed", "speed")


class _Actor(torch.nn.Module):
    """One network for the controls, and one for the lengths, so that neither disturbs the other."""

    def __init__(self, columns: list[Column], controls: int, layers: list[int]) -> None:
        super().__init__()
        self.controls, self.lengths = (
            torch.nn.Sequential(*create_mlp(len(columns), width, hidden, torch.nn.Tanh))
            for width, hidden in ((controls, _CONTROL_LAYERS), (2, layers))
        )
        names = [column.name for column in columns]
        self._read = [names.index(name) for name in _READ]
        self._centre, self._scale = torch.tensor(
            [(columns[n].centre, columns[n].scale) for n in self._read]
        ).T
        self._timeless = torch.tensor([name != "look_time" for name in names])

    def forward(self, scaled: torch.Tensor) -> torch.Tensor:
        unsqueezed = LIMIT * torch.atanh((scaled[:, self._read] / LIMIT).clamp(-0.999, 0.999))
        gaze, look_time, gap, opening, speed = (self._centre + self._scale * unsqueezed).T
        headway = (gap + _USUAL_GLANCE * opening.clamp(max=0)) / speed.clamp(0.1)
        longest = (headway - _TIME_TO_BRAKE + speed / _OUTBRAKING).clamp(_USUAL_GLANCE)
        shares = self.lengths(scaled * self._timeless).sigmoid()
        look, glance = (_SHORTEST * (_LONGEST / _SHORTEST) ** shares).T
        elapsed, glance = look_time.clamp(0.01), torch.minimum(glance, longest)
        stays_away = _SLOPE * torch.where(gaze > 0.5, glance / elapsed, elapsed / look).log()
        return torch.column_stack([self.controls(scaled), stays_away.clamp(-_SUREST, _SUREST)])


class _GazeBySign(DiagGaussianDistribution):
    """Only the sign of the gaze action is a choice. Crediting more would add nothing but noise."""

    def log_prob(self, actions: torch.Tensor) -> torch.Tensor:
        away = (self.distribution.mean / self.distribution.stddev)[:, -1]
        return torch.special.log_ndtr(torch.where(actions[:, -1] > 0, away, -away))


class TimedGazePolicy(ActorCriticPolicy):
    """Moves the gaze once `look_time` passes a length that a network gives for the situation.

    A plain network must learn that threshold step by step, and PPO then cannot move it.

    Args:
        columns: Those of the scaled observations, as plain tuples.
    """

    def __init__(self, *arguments: Any, columns: list[tuple[Any, ...]], **keywords: Any) -> None:
        self._columns = [Column(*column) for column in columns]
        super().__init__(*arguments, **keywords)

    def _build(self, lr_schedule: Any) -> None:
        super()._build(lr_schedule)
        width, layers = len(self.log_std), cast(list[int], self.net_arch)
        self.mlp_extractor.policy_net = torch.nn.Sequential(
            _Actor(self._columns, width - 1, layers)
        )
        self.action_net, self.action_dist = torch.nn.Identity(), _GazeBySign(width)
        self.optimizer = torch.optim.Adam(
            self.parameters(), lr_schedule(1), **self.optimizer_kwargs
        )


class GazeOnly(BaseCallback):
    """Keeps the controls as they were taught, and narrows the exploration of the gaze.

    Noise ends glances early, so a policy that learnt under much of it would stay away too long.
    """

    def _on_rollout_start(self) -> None:
        policy: Any = self.model.policy
        done = min(self.model.num_timesteps / self.locals["total_timesteps"] / _NARROWING, 1)
        actor = policy.mlp_extractor.policy_net[0]
        actor.controls.requires_grad_(False)
        actor.lengths.requires_grad_(done >= _CRITIC_FIRST)
        policy.log_std.requires_grad_(False).fill_(math.log(1e-4))
        policy.log_std[-1] = math.log(_FIRST_NOISE * (_LAST_NOISE / _FIRST_NOISE) ** done)

    def _on_step(self) -> bool:
        return True
