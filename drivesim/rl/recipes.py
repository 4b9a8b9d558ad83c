"""Settings with which each algorithm learns every scenario in a few minutes on a CPU."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Recipe(NamedTuple):
    """How an algorithm is trained."""

    actions: str  # the env's form of actions
    envs: int  # the rows that are driven at once
    steps: int  # over all rows together
    rate: float  # the learning rate at the start, which falls linearly to zero
    options: dict[str, Any]  # keywords for the algorithm's class
    # Factors on terms of the reward. Departures are too rare to be learnt at their true price.
    factors: Mapping[str, float] = {"departure": 4}
    reward_scale: float = 0.1  # This keeps the values within the reach of a small network.


RECIPES = {
    "ppo": Recipe(
        actions="box",
        envs=512,
        steps=7_000_000,
        rate=2e-3,
        options={
            "n_steps": 32,
            "batch_size": 2048,
            "n_epochs": 4,
            "gamma": 0.98,
            "gae_lambda": 0.95,
            "policy_kwargs": {"net_arch": [64, 64]},
        },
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


def _ppo_with(rate: float, **options: Any) -> Recipe:
    return RECIPES["ppo"]._replace(rate=rate, options=RECIPES["ppo"].options | options)


TAUGHT = _ppo_with(6e-4, gamma=0.99, n_epochs=2, batch_size=4096, vf_coef=0.0)
"""PPO after a teacher, where `CriticTraining` trains the critic."""

TIMED = _ppo_with(
    1.5e-3,
    gamma=0.985,
    gae_lambda=0.93,
    vf_coef=0.0,
    n_steps=64,
    n_epochs=2,
    batch_size=8192,
    policy_kwargs={"net_arch": [32, 32]},
)._replace(
    steps=16_000_000,
    # A glance pays at once, while the drift that it causes comes later and is discounted.
    factors={"glance": 0.7, "switch": 0.7, "departure": 1.4},
    reward_scale=0.3,
)
"""PPO after a teacher, when it only goes on to learn the lengths of looks and glances."""
