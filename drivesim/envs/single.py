"""Gymnasium's single env over a batch of one."""

import copy
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np

from drivesim.core.counts import check_seed
from drivesim.core.types import Array, Records
from drivesim.envs.adapter import Adapter
from drivesim.envs.step_limit import limit_given_to_make

_ONLY_ROW = np.arange(1)


class SingleEnv(Adapter, gymnasium.Env[Array, Any]):
    """What `gym.make` gives for each of drivesim's ids.

    Args:
        scenario: The scenario's name, which the id supplies.
        render_mode: None, "rgb_array" or "human".
        render_size: The width and height of its frames, if not 1280 by 720.
        **settings: In SI units. `help(env.unwrapped.settings)` lists them.

    Example:
        env = gym.make("drivesim/CarFollowing-v2", lead="stop-and-go")
        observation, info = env.reset(seed=0)
    """

    def __init__(self, scenario: str, render_mode: str | None = None, **settings: Any) -> None:
        settings.setdefault("max_episode_steps", limit_given_to_make())
        self._open(scenario, 1, render_mode, settings)
        self.observation_space = copy.deepcopy(self.simulation.observation_space)
        self.action_space = self.simulation.action_form.space()
        self._running = False

    @cached_property
    def _report(self) -> Records:
        """A view of the state whose `item` gives all that a step returns, as Python values."""
        fields = [*self.simulation.info_fields, "reward", "terminated", "truncated"]
        return self.simulation.cars[fields]

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state.pop("_report", None)  # A copy of a view would no longer follow the state.
        return state

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        self.simulation.reset(_ONLY_ROW, [seed], options)
        super().reset(seed=None if seed is None else check_seed(seed))
        self._running = True
        observation, *_, info = self._outcome()
        return observation, info

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise gymnasium.error.ResetNeeded("no episode is under way; call reset() first")
        self._running = not self.simulation.step(action, ())
        return self._outcome()

    def _outcome(self) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        simulation = self.simulation
        values: Any = self._report.item(0)
        info = dict(zip(simulation.info_fields, values, strict=False))
        reward, terminated, truncated = values[-3:]
        if simulation.drawn:
            info |= {name: drawn.item() for name, drawn in simulation.drawn_info().items()}
        if self.render_mode:
            self._remember()
        return simulation.observed()[0], reward, terminated, truncated, info

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        self.refuse_to_set(name)
        return super().set_wrapper_attr(name, value, force=force)

    def render(self, size: tuple[int, int] | None = None) -> Any:
        """The frame, at this width and height or else at the keyword `render_size`'s."""
        return self._show(0, size) if self.render_mode else None

    def close(self) -> None:
        self._close_screen()
