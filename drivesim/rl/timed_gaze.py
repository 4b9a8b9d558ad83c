"""The policy of the agents that drivesim 0.2.0 trained for `driving`, so that they still drive.

Their files name `TimedGazePolicy`, so it keeps its name and its place. Nothing trains it any more.
"""

from typing import Any, cast

import torch
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import create_mlp

from drivesim.sim.scaler import LIMIT
from drivesim.sim.spaces import Column

# The shortest and longest durations (s), each for a look at the road and for a glance.
_SHORTEST = torch.tensor([0.1, 0.4])
_LONGEST = torch.tensor([3.0, 2.3])

# A glance of over 1.6 s must end within the headway.
_USUAL_GLANCE = 1.6  # s
_TIME_TO_BRAKE = 0.5  # s
_OUTBRAKING = 40.0  # m/s of speed at which braking harder than the lead wins back a second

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


class TimedGazePolicy(ActorCriticPolicy):
    """Moves the gaze once `look_time` passes a length that a network gives for the situation.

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
        self.optimizer = torch.optim.Adam(
            self.parameters(), lr_schedule(1), **self.optimizer_kwargs
        )
