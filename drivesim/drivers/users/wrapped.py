"""The user's own agent: a function, an object with `reset` and `act`, or one with `predict`."""

import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from drivesim.core.checked import Checked, number, setting
from drivesim.core.errors import DrivesimError
from drivesim.core.types import Array, Records
from drivesim.core.user_code import function_of
from drivesim.drivers.base import Agent
from drivesim.drivers.users import normalising
from drivesim.drivers.users.normalising import Transform
from drivesim.drivers.users.rewrapping import FrameStack, Rewrapped, wrapped_space
from drivesim.sim.settings import Settings

_SIZE_NAMES = ("n", "size", "batch", "batch_size", "num_envs", "n_envs")


class WrappedOptions(Checked):
    """What stood between the env and the agent in training."""

    wrappers: str | Callable[..., Any] | None = setting(
        None, "a function that puts its Gymnasium wrappers around an env", "one, or file.py:name"
    )
    frame_stack: int = number(1, "frames of its VecFrameStack", "a count", 1, 1000)
    normalize: str | Path | None = setting(
        None,
        "how its observations were transformed",
        "scale for ScaleObservation or --scaled, the .pkl file of its VecNormalize, or raw",
    )


class Wrapped(Agent):
    """Runs the user's code on a batch. Attributes `observe` and `actions` on it choose its form."""

    options_type = WrappedOptions
    takes_any_form = False
    is_learner = True
    needs_every_step = False  # Only the agent's author knows whether it remembers anything.

    def __init__(self, target: Any, name: str) -> None:
        self.target = target
        self.name = name
        self.reads_gaze = getattr(target, "reads_gaze", False) is True
        super().__init__()
        if not any(callable(getattr(target, way, None)) for way in ("act", "predict", "__call__")):
            raise DrivesimError(
                f"{name} is no agent: it must be a function, or have an act or predict method"
            )

    def configure(self) -> None:
        given = self.options.wrappers
        self.wrap = given and function_of(given, "wrappers")[1]
        self._statistics = self.find_statistics()

    def find_statistics(self) -> normalising.Statistics:
        """What is known of how the agent's observations were normalised in training."""
        return normalising.named(self.options.normalize)

    def transforms(self, settings: Settings) -> tuple[Transform, Transform]:
        """What was done in training to a single frame, and then to the stack of frames."""
        frame = wrapped_space(self.wrap, settings) if self.wrap else settings.observation_space
        return normalising.stated_transforms(
            self._statistics, settings.columns, frame.shape or (), self.options.frame_stack
        )

    def check(self, settings: Settings) -> None:
        if self.options.normalize:
            self.transforms(self.adapt(settings))

    @property
    def runs_user_code(self) -> bool:
        return True

    def portable(self) -> Agent | bytes:
        return self.code.pack(self, self.target)

    def form(self, settings: Settings) -> dict[str, Any]:
        """The values that this agent needs for the settings that an agent may choose."""
        stated = {key: getattr(self.target, key, None) for key in settings.forms}
        return {key: form for key, form in stated.items() if isinstance(form, str)}

    def adapt(self, settings: Settings) -> Settings:
        form = self.form(settings)
        for key in form.keys() & settings.model_fields_set:
            if form[key] != getattr(settings, key):
                raise DrivesimError(
                    f"{self.name} needs {key}={form[key]}, but {key}={getattr(settings, key)} is "
                    "set; leave that setting out to give each agent its own form"
                )
        return settings.replace(**form)

    def prepare(self) -> None:
        self._memory = self._actions = None
        self._rewrapped = self.wrap and Rewrapped(self.wrap, self.settings, self.size)
        self._stack = FrameStack(self.options.frame_stack)
        self._transform_frame, self._transform_stack = self.transforms(self.settings)
        if callable(getattr(self.target, "reset", None)):
            self._reset_target(self.target.reset)

    def _reset_target(self, reset: Callable[..., object]) -> None:
        """Call the user's `reset` with the batch size and a seed, as far as it takes them."""
        positional: list[int] = []
        named = {}
        for name, parameter in inspect.signature(reset).parameters.items():
            required = (
                parameter.default is parameter.empty
                and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
            )
            if name == "seed":
                named[name] = int(self.clocks()["key"][0] >> 33)
            elif name in _SIZE_NAMES and parameter.kind != parameter.POSITIONAL_ONLY:
                named[name] = self.size
            elif required and not positional:
                positional.append(self.size)
        reset(*positional, **named)

    def _call(self, observations: Array) -> Any:
        torch = sys.modules.get("torch")
        if torch is None or not isinstance(self.target, torch.nn.Module):
            return self.target(observations)
        with torch.no_grad():
            return self.target(torch.from_numpy(observations)).numpy()

    def respond(self, observations: Array, clocks: Records) -> Any:
        """What the user's code answers, in whichever way it is called."""
        if hasattr(self.target, "act"):
            return self.target.act(observations)
        if not hasattr(self.target, "predict"):
            return self._call(observations)
        offered = {
            "state": self._memory,
            "episode_start": clocks["step"] == 0,
            "deterministic": True,
        }
        taken = inspect.signature(self.target.predict).parameters
        keywords = {name: value for name, value in offered.items() if name in taken}
        answer = self.target.predict(observations, **keywords)
        if isinstance(answer, tuple):
            answer, self._memory = answer
        return answer

    def decide(self, observations: Array, clocks: Records) -> Any:
        shown = observations
        if self._rewrapped:
            shown = self._rewrapped(shown, clocks, self._actions)
        shown = self._transform_frame(shown)
        if self._stack.count > 1:
            shown = self._stack(shown, clocks)
        self._actions = actions = self.respond(self._transform_stack(shown), clocks)
        if self.settings.actions != "box":
            return actions
        actions = np.asarray(actions, np.float32)
        form = self.settings.action_form
        if actions.shape == (self.size,):
            actions = actions[:, None]
        if actions.shape == (self.size, len(form.names)) and not self.settings.needs_gaze:
            # The eyes then stay on the road, unless the env moves them.
            return np.pad(actions, ((0, 0), (0, form.width - len(form.names))))
        return actions
