"""Observations scaled for a neural network, by constants rather than running statistics."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from drivesim.core.errors import DrivesimError
from drivesim.core.types import Floats
from drivesim.sim.spaces import Column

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
        core = env.unwrapped
        if core.observation_space.dtype == np.uint8:
            raise DrivesimError("pixels need no scaling")
        if hasattr(core, "get_attr"):  # The rows of a sync or async vector env are separate envs.
            return cls.of(core.get_attr("observation_columns")[0])
        return cls.of(core.observation_columns)

    def __call__(self, observations: Floats) -> Floats:
        return LIMIT * np.tanh((observations - self.centre) / (self.scale * LIMIT))
