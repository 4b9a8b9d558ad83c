"""A Stable-Baselines3 `VecEnv` directly over the batched step."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from drivesim.core.errors import DrivesimError
from drivesim.core.types import Array
from drivesim.envs.vector import NativeVectorEnv
from drivesim.rl.infos import Infos
from drivesim.sim.scaler import Scaler

_FEW_ROWS = 16  # Up to here, a plain list of infos is as fast as the lazy `Infos`.


def _without_masks(info: Mapping[str, Array]) -> dict[str, Array]:
    """A vector env's info without the keys, such as `_speed`, that mark the rows with a value."""
    return {name: column for name, column in info.items() if not name.startswith("_")}


class DrivesimVecEnv(VecEnv):
    """Equals, step for step, a `DummyVecEnv` of `gym.make(env_id, **settings)`.

    Args:
        env_id: The id of any drivesim env.
        num_envs: How many rows to drive at once.
        scale: Scale the observations to about ±1, as `ScaleObservation` does.
        **settings: The env's settings, in SI units.

    Example:
        PPO("MlpPolicy", DrivesimVecEnv("drivesim/CarFollowing-v2", 64, scale=True))
    """

    def __init__(
        self, env_id: str, num_envs: int = 64, *, scale: bool = False, **settings: Any
    ) -> None:
        env = gymnasium.make_vec(
            env_id, num_envs, autoreset_mode=AutoresetMode.DISABLED, **settings
        )
        if not isinstance(env, NativeVectorEnv):
            raise DrivesimError(f"{env_id} is not a drivesim environment")
        self.env = env
        self.scaler = Scaler.of_env(env) if scale else None
        space = self.scaler.space if self.scaler else env.single_observation_space
        super().__init__(num_envs, space, env.single_action_space)
        self.metadata["render_fps"] = env.metadata["render_fps"]

    def _scaled(self, observations: Array) -> Array:
        return self.scaler(observations) if self.scaler else observations

    def reset(self) -> Array:
        rows = np.arange(self.num_envs)
        if all(options == self._options[0] for options in self._options):
            observations, _ = self.env.reset(seed=self._seeds, options=self._options[0])
        else:
            self.env.reset()
            for row, options in enumerate(self._options):
                observations, _ = self.env.reset(
                    seed=self._seeds, options=options | {"reset_mask": rows == row}
                )
        self.reset_infos = list(Infos(self.env.simulation.info()))
        self._reset_seeds()
        self._reset_options()
        return self._scaled(observations)

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.env.step(self._actions)
        observations = self._scaled(observations)
        infos: Any = Infos(_without_masks(info) | {"TimeLimit.truncated": truncated})
        done = terminated | truncated
        ended_rows = np.flatnonzero(done).tolist()
        if ended_rows:
            for row in ended_rows:
                infos[row]["terminal_observation"] = observations[row]
            observations, info = self.env.reset(options={"reset_mask": done})
            observations = self._scaled(observations)
            reset_infos = Infos(_without_masks(info))
            for row in ended_rows:
                self.reset_infos[row] = reset_infos[row]
        if self.num_envs <= _FEW_ROWS:
            infos = list(infos)
        return observations, rewards.astype(np.float32), done, infos

    def close(self) -> None:
        self.env.close()

    def get_images(self) -> Sequence[Array | None]:
        return self.env.render() if self.render_mode == "rgb_array" else [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        value, rows = getattr(self.env, attr_name), self._get_indices(indices)
        if attr_name in ("clocks", "readings", "percepts"):  # These have an entry for each row.
            return [value[row : row + 1] for row in rows]
        return [value for _ in rows]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self.env.refuse_to_set(attr_name)
        raise DrivesimError("the rows are one compiled env, and have no attributes of their own")

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name != "draw_from" or set(self._get_indices(indices)) != {*range(self.num_envs)}:
            raise DrivesimError(
                "the rows are one env, whose only method is draw_from, for all rows at once"
            )
        self.env.draw_from(*args, **kwargs)
        return [None] * self.num_envs

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
