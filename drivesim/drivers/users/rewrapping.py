"""Running the wrappers that an agent was trained behind, on a batch of observations."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from drivesim.core.errors import DrivesimError
from drivesim.sim.settings import Settings

Wrap = Callable[[gymnasium.Env], gymnasium.Env]


class _Feed(gymnasium.Env):
    """Stands where the env stood in training, and hands on one row's observations."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.observation_columns = settings, settings.columns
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
    """A set of the user's Gymnasium wrappers for each row, since they may remember."""

    def __init__(self, wrap: Wrap, settings: Settings, size: int) -> None:
        self._feeds = [_Feed(settings) for _ in range(size)]
        self._envs = [wrap(feed) for feed in self._feeds]
        self._idle = self._feeds[0].action_space.sample()
        inner = self._envs[0]
        while isinstance(inner, gymnasium.Wrapper):
            if isinstance(inner, gymnasium.ActionWrapper):
                raise DrivesimError("wrappers may change only observations, not actions")
            inner = inner.env

    def __call__(self, observations: np.ndarray, clocks: np.ndarray, actions: Any) -> np.ndarray:
        """What the agent is shown. `actions` are its last ones, for wrappers that show those."""
        shown = []
        for row, (feed, env) in enumerate(zip(self._feeds, self._envs, strict=True)):
            feed.latest, feed.steps = observations[row], 0
            if clocks["step"][row] == 0:
                shown.append(env.reset()[0])
                continue
            shown.append(
                env.step(actions[row] if isinstance(actions, np.ndarray) else self._idle)[0]
            )
            if feed.steps != 1:
                raise DrivesimError(
                    "wrappers may change only observations, not skip or repeat steps"
                )
        return np.stack(shown)


class FrameStack:
    """The last frames side by side on the last axis, zeros at first, as `VecFrameStack` has it."""

    def __init__(self, count: int) -> None:
        self.count, self._stack = count, np.empty(0)

    def __call__(self, observations: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        width = observations.shape[-1]
        if not len(self._stack):
            self._stack = np.tile(np.zeros_like(observations), self.count)
        self._stack[clocks["step"] == 0] = 0
        self._stack = np.concatenate([self._stack[..., width:], observations], axis=-1)
        return self._stack.copy()
