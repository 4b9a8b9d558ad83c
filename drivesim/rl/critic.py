"""Training PPO's critic at its own pace."""

from typing import Any

import torch
from stable_baselines3.common.callbacks import BaseCallback

_LEARNING_RATE = 3e-3
_BATCH = 1024


class CriticTraining(BaseCallback):
    """Fits the critic to each rollout, in smaller batches and faster than the policy can bear.

    A policy that has imitated a teacher has little left to gain, and the errors of a poor critic
    would outweigh that gain.
    """

    def _on_training_start(self) -> None:
        policy: Any = self.model.policy
        critic = [*policy.mlp_extractor.value_net.parameters(), *policy.value_net.parameters()]
        self._optimiser = torch.optim.Adam(critic, _LEARNING_RATE)

    def _on_rollout_end(self) -> None:
        model: Any = self.model
        observations = torch.from_numpy(model.rollout_buffer.observations).flatten(0, 1)
        returns = torch.from_numpy(model.rollout_buffer.returns).flatten()
        share_left = 1 - model.num_timesteps / self.locals["total_timesteps"]
        self._optimiser.param_groups[0]["lr"] = _LEARNING_RATE * max(share_left, 0.1)
        for batch in torch.randperm(len(returns)).split(_BATCH):
            values = model.policy.predict_values(observations[batch]).flatten()
            self._optimiser.zero_grad()
            torch.nn.functional.mse_loss(values, returns[batch]).backward()
            self._optimiser.step()

    def _on_step(self) -> bool:
        return True
