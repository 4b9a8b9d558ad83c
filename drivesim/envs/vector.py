"""Gymnasium's vector env over a batch, with all three kinds of autoreset."""

import copy
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from drivesim.core.counts import check_seed
from drivesim.core.errors import DrivesimError, unknown
from drivesim.core.types import Array, Flags, Floats
from drivesim.envs.adapter import Adapter
from drivesim.sim.reporting import ENDINGS


def _autoreset_mode(given: str | AutoresetMode) -> AutoresetMode:
    if isinstance(given, AutoresetMode):
        return given
    modes = {mode.value.lower(): mode for mode in AutoresetMode}
    name = str(given).lower().replace("-", "").replace("_", "")
    if name not in modes:
        raise unknown("autoreset mode", given, ["next-step", "same-step", "disabled"])
    return modes[name]


class NativeVectorEnv(Adapter, VectorEnv[Array, Any, Array]):
    """What `gym.make_vec` gives. Row i of an env seeded s equals the single env seeded s + i.

    Args:
        scenario: The scenario's name, which the id supplies.
        num_envs: How many rows, up to a million.
        render_mode: None, "rgb_array" or "human".
        autoreset_mode: "next-step", "same-step" or "disabled".
        **settings: As for the single env, and Gymnasium's `max_episode_steps`.

    Example:
        envs = gym.make_vec("drivesim/CarFollowing-v2", 1024)
    """

    def __init__(
        self,
        scenario: str,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
        **settings: Any,
    ) -> None:
        self._open(scenario, num_envs, render_mode, settings)
        self.num_envs = num_envs
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self.single_observation_space = copy.deepcopy(self.simulation.observation_space)
        self.single_action_space = self.simulation.action_form.space()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._all_masks = self._masks(np.ones(num_envs, bool))
        self._started = False
        self._resting = np.arange(0)

    def _masks(self, mask: Flags) -> dict[str, Flags]:
        mask.flags.writeable = False  # Every key shares this one mask.
        return {f"_{name}": mask for name in (*self.simulation.info_fields, *self.simulation.drawn)}

    def _info(self, masks: dict[str, Flags]) -> dict[str, Any]:
        return self.simulation.info() | masks

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, dict[str, Any]]:
        options = dict(options or {})
        mask = np.array(options.pop("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise DrivesimError(f"reset_mask must be {self.num_envs} booleans")
        if not (self._started or mask.all()):
            raise DrivesimError("the first reset must start every env")
        rows = np.flatnonzero(mask)
        if seed is None:
            self.simulation.reset(rows, [None] * len(rows), options)
        elif isinstance(seed, Sequence | np.ndarray):
            if len(seed) != self.num_envs:
                raise DrivesimError(f"a list of seeds must have {self.num_envs} entries")
            self.simulation.reset(rows, [seed[row] for row in rows.tolist()], options)
        else:
            first = check_seed(seed)
            self.simulation.reset(rows, [first + row for row in rows.tolist()], options)
            super().reset(seed=first)
        self._started = True
        self._resting = np.flatnonzero(self.clocks["done"])
        if self.render_mode:
            self._remember(rewritten=rows)
        info = self._info(self._masks(mask))
        return self.simulation.observed(), info

    def step(self, actions: Any) -> tuple[Array, Floats, Flags, Flags, dict[str, Any]]:
        simulation, resting = self.simulation, self._resting
        if not self._started or (len(resting) and self.autoreset_mode is AutoresetMode.DISABLED):
            raise gymnasium.error.ResetNeeded("an env has no episode under way; call reset() first")
        finished, info = simulation.step_and_report(actions, resting)
        rewards, terminated, truncated = map(info.pop, ENDINGS)
        info.update(self._all_masks)
        self._resting = simulation.finished[:finished].copy()
        if finished and self.autoreset_mode is AutoresetMode.SAME_STEP:
            info = self._restart_at_once(info, terminated | truncated)
        if self.render_mode:
            self._remember()
        return simulation.observed(), rewards, terminated, truncated, info

    def _restart_at_once(self, final_info: dict[str, Any], ended: Flags) -> dict[str, Any]:
        last_seen, observed = np.full(self.num_envs, None), self.simulation.observed()
        for row in self._resting:
            last_seen[row] = observed[row].copy()
        self.simulation.restart(self._resting)
        self._resting = self._resting[:0]
        return self._info(self._all_masks) | {
            "final_obs": last_seen,
            "_final_obs": ended,
            "final_info": final_info | self._masks(ended.copy()),
            "_final_info": ended.copy(),
        }

    def render(self, size: tuple[int, int] | None = None) -> Any:
        """One frame per row. The window of `render_mode="human"` shows row 0."""
        if self.render_mode == "rgb_array":
            return tuple(self._show(row, size) for row in range(self.num_envs))
        return self._show(0) if self.render_mode else None

    def close_extras(self, **kwargs: Any) -> None:
        self._close_screen()
