"""What every driver has in common."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from drivesim.core.random import CLOCK
from drivesim.drive import CAR_FOLLOWING
from drivesim.envs.settings import Settings
from drivesim.envs.spaces import observation_space
from drivesim.errors import DrivesimError
from drivesim.models import Model
from drivesim.validation import Checked


class Agent:
    """A driver. Call `reset(env)` once, then `act(observation)` at every step.

    The env may be single or vector. The agent reads the env's clocks, so it notices by itself when
    a row begins a new episode, and its random numbers belong to that episode.
    """

    scenario: ClassVar[str | None] = None
    options_type: ClassVar[type[Checked]] = Checked
    runs_user_code: ClassVar[bool] = False

    name = "agent"
    model: Model | None = None
    deterministic = False

    def __init__(self, **options: Any) -> None:
        self.options: Any = self.options_type.checked(options)
        self._env: Any = None

    def adapt(self, settings: Settings) -> Settings:
        """The settings under which `evaluate` runs this agent: its own form of input and output."""
        changes: dict[str, Any] = {"actions": "box"}
        if "observe" in type(settings).model_fields:
            changes["observe"] = "sensors"
        return settings.replace(**changes, **default_glances(settings))

    def check(self, settings: Settings) -> None:
        """Raise if the agent cannot drive under these settings."""
        if self.scenario not in (None, settings.scenario):
            raise DrivesimError(f"{self.name} drives {self.scenario}, not {settings.scenario}")

    def reset(self, env: Any) -> None:
        """Take the settings of a Gymnasium env, and forget any earlier drive."""
        shown = getattr(env, "single_observation_space", getattr(env, "observation_space", None))
        env = getattr(env, "unwrapped", env)
        settings = env.get_attr("settings")[0] if hasattr(env, "get_attr") else env.settings
        self.check(settings)
        needed = self.adapt(settings)
        for key in ("observe", "actions"):
            if (form := getattr(needed, key, None)) != getattr(settings, key, None):
                raise DrivesimError(f"{self.name} needs an env made with {key}={form!r}")
        if shown is not None and shown != observation_space(settings.columns):
            raise DrivesimError(f"{self.name} needs the env's own observations, without a wrapper")
        self._env, self.settings = env, settings
        self.size = len(self._clocks())
        self._shape = (self.size, len(settings.columns))
        self.prepare()

    def release(self) -> None:
        """Let go of the env, and of anything planned for it."""
        self._env = None

    def act(self, observation: Any) -> Any:
        """The action for one observation, or a batch of actions for a batch."""
        if self._env is None:
            raise DrivesimError("call agent.reset(env) before agent.act")
        observations = np.array(observation, np.float32, copy=None, ndmin=2, order="C")
        if observations.shape != self._shape:
            raise DrivesimError(
                f"expected observations of shape {self._shape}, not {observations.shape}"
            )
        actions = self.decide(observations, self._clocks())
        if self.settings.actions == "box":
            actions = np.asarray(actions, np.float32)
        return actions if np.ndim(observation) == 2 else _map(lambda part: part[0], actions)

    def _clocks(self) -> np.ndarray:
        if hasattr(self._env, "get_attr"):
            return np.frombuffer(
                bytearray().join(clock.tobytes() for clock in self._env.get_attr("clocks")), CLOCK
            )
        return self._env.clocks

    def prepare(self) -> None:
        """Get ready to drive `self.size` rows under `self.settings`."""

    def decide(self, observations: np.ndarray, clocks: np.ndarray) -> Any:
        """The actions of all rows. A row whose clock is at step 0 is in a new episode.

        Box actions are rounded to single precision, as their space has it. Held in a float64 array,
        they reach the step without a conversion.
        """
        raise NotImplementedError

    def portable(self) -> "Agent | bytes":
        """What a worker gets: the agent itself, or a pickle of it as it is now."""
        return self

    def fingerprint(self) -> Any:
        """Plain data that changes whenever the agent's behaviour may."""
        numbers = self.model and self.model.parameters
        return [type(self).__name__, numbers, self.options.model_dump(), self.deterministic]

    def mind(self, row: int) -> dict[str, Any]:
        """What the driver in this row believes and intends now, for the viewer."""
        return {}

    def legend(self) -> dict[str, Any]:
        """What the entries of `mind` stand for."""
        return {}


def default_glances(settings: Settings) -> dict[str, str]:
    """A car follower that does not move its own eyes glances like the SLQG driver."""
    distracted = settings.scenario == CAR_FOLLOWING and settings.has_task
    return {"glances": "slqg"} if distracted and "glances" not in settings.model_fields_set else {}


def _map(function: Callable[[Any], Any], actions: Any) -> Any:
    if isinstance(actions, dict):
        return {key: function(part) for key, part in actions.items()}
    return function(actions)
