"""A Stable-Baselines3 `VecEnv` directly over the batched step."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from drivesim.envs.vector import NativeVectorEnv
from drivesim.errors import DrivesimError


class DrivesimVecEnv(VecEnv):
    """Equals, step for step, a `DummyVecEnv` of `gym.make(env_id, **settings)`."""

    def __init__(self, env_id: str, num_envs: int = 64, **settings: Any) -> None:
        env = gymnasium.make_vec(
            env_id, num_envs, autoreset_mode=AutoresetMode.DISABLED, **settings
        )
        if not isinstance(env, NativeVectorEnv):
            raise DrivesimError(f"{env_id} is not a drivesim environment")
        self.env = env
        super().__init__(num_envs, env.single_observation_space, env.single_action_space)

    def _infos(self, rows: Any) -> list[dict[str, Any]]:
        simulation = self.env.simulation
        names = simulation.info_fields
        columns = [simulation.cars[name][rows].tolist() for name in names]
        return [dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True)]

    def reset(self) -> np.ndarray:
        rows = np.arange(self.num_envs)
        if all(options == self._options[0] for options in self._options):
            observations, _ = self.env.reset(seed=self._seeds, options=self._options[0])
        else:
            self.env.reset()
            for row, options in enumerate(self._options):
                observations, _ = self.env.reset(
                    seed=self._seeds, options=options | {"reset_mask": rows == row}
                )
        self.reset_infos = self._infos(rows)
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, _ = self.env.step(self._actions)
        done = terminated | truncated
        infos = self._infos(slice(None))
        for info, timed_out in zip(infos, truncated.tolist(), strict=True):
            info["TimeLimit.truncated"] = timed_out
        if len(rows := np.flatnonzero(done)):
            for row in rows:
                infos[row]["terminal_observation"] = observations[row]
            observations, _ = self.env.reset(options={"reset_mask": done})
            for row, info in zip(rows, self._infos(rows), strict=True):
                self.reset_infos[row] = info
        return observations, rewards.astype(np.float32), done, infos

    def close(self) -> None:
        self.env.close()

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self.env.render() if self.render_mode == "rgb_array" else [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if attr_name == "clocks":
            return [self.env.clocks[row : row + 1] for row in self._get_indices(indices)]
        return [getattr(self.env, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise DrivesimError(
            "the rows are one compiled env with fixed settings; make a new one instead"
        )

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        raise DrivesimError("the rows are one compiled env, and have no methods of their own")

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
