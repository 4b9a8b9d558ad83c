"""Gymnasium wrappers that scale observations for a neural network."""

from typing import Any

import gymnasium

from drivesim.core.types import Floats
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


class ScaleVectorObservation(gymnasium.vector.VectorObservationWrapper):
    """Scale the observations of a native drivesim vector env to about ±1.

    Args:
        env: What `gym.make_vec` gives for one of drivesim's ids.

    Example:
        envs = drivesim.ScaleVectorObservation(gym.make_vec("drivesim/CarFollowing-v2", 64))
    """

    def __init__(self, env: Any) -> None:
        self.scaler = Scaler.of_env(env)
        super().__init__(env)
        self.single_observation_space = self.scaler.space
        self.observation_space = gymnasium.vector.utils.batch_space(self.scaler.space, env.num_envs)

    def observations(self, observations: Floats) -> Floats:
        return self.scaler(observations)
