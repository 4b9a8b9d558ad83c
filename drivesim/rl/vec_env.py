"""A Stable-Baselines3 `VecEnv` directly over the batched step."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from drivesim.core.errors import DrivesimError
from drivesim.envs.vector import NativeVectorEnv
from drivesim.rl.infos import Infos
from drivesim.sim.scaler import Scaler

_FEW = 16  # rows, for which a plain list of infos is as fast as one that waits to be read


class DrivesimVecEnv(VecEnv):
    """Equals, step for step, a `DummyVecEnv` of `gym.make(env_id, **settings)`.

    Args:
        env_id: Any of drivesim's.
        num_envs: How many rows.
        scale: Scale the observations to about ±1, as `ScaleObservation` does.
        **settings: The env's, in SI units.

    Example:
        PPO("MlpPolicy", DrivesimVecEnv("drivesim/CarFollowing-v1", 64, scale=True))
    """

    def __init__(
        self, env_id: str, num_envs: int = 64, *, scale: bool = False, **settings: Any
    ) -> None:
        env = gymnasium.make_vec(
            env_id, num_envs, autoreset_mode=AutoresetMode.DISABLED, **settings
        )
        if not isinstance(env, NativeVectorEnv):
            raise DrivesimError(f"{env_id} is not a drivesim environment")
        self.env, self.scaler = env, Scaler.of_env(env) if scale else None
        self._few = num_envs <= _FEW
        space = self.scaler.space if self.scaler else env.single_observation_space
        super().__init__(num_envs, space, env.single_action_space)

    def _shown(self, observations: np.ndarray) -> np.ndarray:
        return self.scaler(observations) if self.scaler else observations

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
        self.reset_infos = list(Infos(self.env.simulation.info()))
        self._reset_seeds()
        self._reset_options()
        return self._shown(observations)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, columns = self.env.step(self._actions)
        observations, done = self._shown(observations), terminated | truncated
        columns = {name: column for name, column in columns.items() if name[0] != "_"}
        infos: Any = Infos(columns | {"TimeLimit.truncated": truncated})
        if len(rows := np.flatnonzero(done).tolist()):
            for row in rows:
                infos[row]["terminal_observation"] = observations[row]
            observations, columns = self.env.reset(options={"reset_mask": done})
            observations = self._shown(observations)
            started = Infos({name: x for name, x in columns.items() if name[0] != "_"})
            for row in rows:
                self.reset_infos[row] = started[row]
        return observations, rewards.astype(np.float32), done, list(infos) if self._few else infos

    def close(self) -> None:
        self.env.close()

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self.env.render() if self.render_mode == "rgb_array" else [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if attr_name in ("clocks", "readings", "variants"):
            return [
                getattr(self.env, attr_name)[row : row + 1] for row in self._get_indices(indices)
            ]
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
