"""The hyperparameters of each algorithm. They are the same for every task."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Recipe(NamedTuple):
    """How an algorithm is trained."""

    actions: str  # the form of actions; PPO also takes an env's discrete ones
    envs: int  # the rows that are driven at once
    steps: int  # over all rows together
    rate: float  # the learning rate at the start, which falls linearly to zero
    options: dict[str, Any]  # keywords for the algorithm's class
    box_options: Mapping[str, Any] = {}  # further keywords, where the actions are continuous


RECIPES = {
    "ppo": Recipe(
        actions="box",
        envs=512,
        steps=5_000_000,
        rate=2e-3,
        options={
            "n_steps": 32,
            "batch_size": 2048,
            "n_epochs": 4,
            "gamma": 0.98,
            "gae_lambda": 0.95,
            "policy_kwargs": {"net_arch": [64, 64], "log_std_init": -3},
        },
        # Under fresh noise at every step, the eyes return to the road by chance. A policy comes to
        # rely on that, and fails when it is scored without noise. So the noise is held for a while.
        box_options={"use_sde": True, "sde_sample_freq": 16},
    ),
    "sac": Recipe(
        actions="box",
        envs=32,
        steps=1_500_000,
        rate=1e-3,
        options={
            "gamma": 0.98,
            "batch_size": 256,
            "learning_starts": 5000,
            "ent_coef": "auto_0.05",
            "policy_kwargs": {"net_arch": [64, 64]},
        },
    ),
    "dqn": Recipe(
        actions="discrete",
        envs=32,
        steps=2_000_000,
        rate=1e-3,
        options={
            "gamma": 0.98,
            "batch_size": 256,
            "learning_starts": 5000,
            "train_freq": 1,
            "n_steps": 3,
            "target_update_interval": 8000,
            "exploration_fraction": 0.2,
            "exploration_final_eps": 0.02,
            "policy_kwargs": {"net_arch": [128, 128]},
        },
    ),
}
