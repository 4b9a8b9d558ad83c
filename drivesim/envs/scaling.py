"""Observations scaled for a neural network, by constants rather than running statistics."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from drivesim.envs.spaces import Column
from drivesim.errors import DrivesimError

LIMIT = 10.0
MARK = "drivesim"
"""The attribute in which a scaled space, or a model that `train` made, keeps its scaling."""


class Scaler:
    """Maps normal driving to about ±1, and squeezes the rare far values smoothly into ±10."""

    def __init__(self, centre: Sequence[float], scale: Sequence[float]) -> None:
        self.centre, self.scale = np.array(centre, np.float32), np.array(scale, np.float32)
        self.space = gymnasium.spaces.Box(-LIMIT, LIMIT, self.centre.shape)
        # Libraries save a model's observation space with it, and so the scaling too.
        setattr(self.space, MARK, self.constants)

    @property
    def constants(self) -> dict[str, list[float]]:
        """The keywords that make this scaler again."""
        return {"centre": self.centre.tolist(), "scale": self.scale.tolist()}

    @classmethod
    def of(cls, columns: Sequence[Column]) -> Scaler:
        """The scaler for observations with these columns."""
        return cls([column.centre for column in columns], [column.scale for column in columns])

    @classmethod
    def of_env(cls, env: Any) -> Scaler:
        """The scaler for the observations of an env of drivesim's."""
        if hasattr(env, "step_async") and hasattr(env, "env_is_wrapped"):
            raise DrivesimError("a VecEnv scales by itself, as in DrivesimVecEnv(id, scale=True)")
        if env.unwrapped.settings.observe == "pixels":
            raise DrivesimError("pixels need no scaling")
        return cls.of(env.unwrapped.observation_columns)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        return LIMIT * np.tanh((observations - self.centre) / (self.scale * LIMIT))


class ScaleObservation(gymnasium.ObservationWrapper, gymnasium.utils.RecordConstructorArgs):
    """Scale the observations of a single drivesim env to about ±1, for a neural network.

    Args:
        env: Any of drivesim's envs.

    Example:
        env = drivesim.ScaleObservation(gym.make("drivesim/CarFollowing-v1"))
    """

    def __init__(self, env: gymnasium.Env) -> None:
        scaler = Scaler.of_env(env)
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        gymnasium.ObservationWrapper.__init__(self, env)
        self.scaler = scaler
        self.observation_space = self.scaler.space

    def observation(self, observation: np.ndarray) -> np.ndarray:
        return self.scaler(observation)


class ScaleVectorObservation(gymnasium.vector.VectorObservationWrapper):
    """Scale the observations of a native drivesim vector env to about ±1.

    Args:
        env: What `gym.make_vec` gives for one of drivesim's ids.

    Example:
        envs = drivesim.ScaleVectorObservation(gym.make_vec("drivesim/CarFollowing-v1", 64))
    """

    def __init__(self, env: Any) -> None:
        self.scaler = Scaler.of_env(env)
        super().__init__(env)
        self.single_observation_space = self.scaler.space
        self.observation_space = gymnasium.vector.utils.batch_space(self.scaler.space, env.num_envs)

    def observations(self, observations: np.ndarray) -> np.ndarray:
        return self.scaler(observations)
