"""Running the wrappers that an agent was trained behind, on a batch of observations."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from drivesim.core.errors import DrivesimError
from drivesim.core.types import Array, Records
from drivesim.sim.settings import Settings

type Wrap = Callable[[gymnasium.Env], gymnasium.Env]
"""A function that puts a user's wrappers around an env."""


class _Feed(gymnasium.Env):
    """Stands where the env stood in training, and hands on one row's observations."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.observation_columns = settings.columns
        self.observation_space = settings.observation_space
        self.action_space = settings.action_form.space()
        self.latest: Any = None
        self.steps = 0

    def reset(self, **_: Any) -> tuple[Any, dict[str, Any]]:
        return self.latest, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.steps += 1
        return self.latest, 0.0, False, False, {}


def wrapped_space(wrap: Wrap, settings: Settings) -> gymnasium.Space[Any]:
    """The observation space behind the wrappers."""
    return wrap(_Feed(settings)).observation_space


class Rewrapped:
    """A set of the user's Gymnasium wrappers for each row, since wrappers may keep a state."""

    def __init__(self, wrap: Wrap, settings: Settings, size: int) -> None:
        self._feeds = [_Feed(settings) for _ in range(size)]
        self._envs = [wrap(feed) for feed in self._feeds]
        self._any_action = self._feeds[0].action_space.sample()
        inner = self._envs[0]
        while isinstance(inner, gymnasium.Wrapper):
            if isinstance(inner, gymnasium.ActionWrapper):
                raise DrivesimError("wrappers may change only observations, not actions")
            inner = inner.env

    def __call__(self, observations: Array, clocks: Records, actions: Any) -> Array:
        """What the agent is shown. `actions` are its last ones, for wrappers that show those."""
        shown = []
        for row, (feed, env) in enumerate(zip(self._feeds, self._envs, strict=True)):
            feed.latest = observations[row]
            feed.steps = 0
            if clocks["step"][row] == 0:
                shown.append(env.reset()[0])
                continue
            action = actions[row] if isinstance(actions, np.ndarray) else self._any_action
            shown.append(env.step(action)[0])
            if feed.steps != 1:
                raise DrivesimError(
                    "wrappers may change only observations, not skip or repeat steps"
                )
        return np.stack(shown)


class FrameStack:
    """Lays the last frames side by side, as `VecFrameStack` does. Missing frames are zeros."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._stack = np.empty(0)

    def __call__(self, observations: Array, clocks: Records) -> Array:
        width = observations.shape[-1]
        if not len(self._stack):
            self._stack = np.tile(np.zeros_like(observations), self.count)
        self._stack[clocks["step"] == 0] = 0
        self._stack = np.concatenate([self._stack[..., width:], observations], axis=-1)
        return self._stack.copy()
