"""Gymnasium wrappers that scale observations for a neural network."""

from typing import Any

import gymnasium
import numpy as np

from drivesim.core.types import Array, Floats
from drivesim.sim.scaler import Scaler


class ScaleObservation(gymnasium.ObservationWrapper, gymnasium.utils.RecordConstructorArgs):
    """Scale the observations of a single drivesim env to about ±1, for a neural network.

    Args:
        env: Any of drivesim's envs.

    Example:
        env = drivesim.ScaleObservation(gym.make("drivesim/CarFollowing-v2"))
    """

    def __init__(self, env: gymnasium.Env) -> None:
        scaler = Scaler.of_env(env)
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        gymnasium.ObservationWrapper.__init__(self, env)
        self.scaler = scaler
        self.observation_space = self.scaler.space

    def observation(self, observation: Floats) -> Floats:
        return self.scaler(observation)


class ScaleVectorObservation(gymnasium.vector.VectorWrapper):
    """Scale the observations of a drivesim vector env to about ±1, with any `final_obs`.

    Gymnasium's `VectorObservationWrapper` is not the base, as it refuses same-step autoreset.

    Args:
        env: What `gym.make_vec` gives for one of drivesim's ids, in any mode.

    Example:
        envs = drivesim.ScaleVectorObservation(gym.make_vec("drivesim/CarFollowing-v2", 64))
    """

    def __init__(self, env: Any) -> None:
        self.scaler = Scaler.of_env(env)
        super().__init__(env)
        self.single_observation_space = self.scaler.space
        self.observation_space = gymnasium.vector.utils.batch_space(self.scaler.space, env.num_envs)

    def observations(self, observations: Floats) -> Floats:
        """A batch of observations, scaled."""
        return self.scaler(observations)

    def reset(self, **keywords: Any) -> tuple[Floats, dict[str, Any]]:
        observations, info = self.env.reset(**keywords)
        return self.scaler(observations), info

    def step(self, actions: Any) -> tuple[Floats, Array, Array, Array, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        if "final_obs" in info:
            for row in np.flatnonzero(info["_final_obs"]):
                info["final_obs"][row] = self.scaler(info["final_obs"][row])
        return self.scaler(observations), rewards, terminated, truncated, info
