"""What every driver has in common."""

import copy
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, Self

import numpy as np

from drivesim.agents import binding
from drivesim.checked import Checked
from drivesim.drive import Drive
from drivesim.envs.settings import Settings
from drivesim.envs.spaces import observation_type
from drivesim.errors import DrivesimError
from drivesim.models import Model
from drivesim.user_code import UserCode

KINDS: dict[str, type["Agent"]] = {}
"""The class that drives each kind of model file."""

_NO_WARNINGS = np.empty(0, np.float32)


class Agent:
    """A driver. Call `reset(env)` once, then `act(observation)` at every step.

    The env may be single or vector. The agent reads the env's clocks, so it notices by itself when
    a row begins a new episode, and its random numbers belong to that episode. To write a driver,
    subclass this and define `decide`.

    Args:
        model: Its fitted numbers, if it has any.
        **options: Values for the settings that `options_type` declares. They override the model's.

    Example:
        class Matching(drivesim.Agent):
            def decide(self, observations, clocks):
                return 0.2 * self.named(observations)["relative_speed"][:, None]
    """

    scenario: ClassVar[str | None] = None  # None drives any
    options_type: ClassVar[type[Checked]] = Checked
    kinds: ClassVar[tuple[str, ...]] = ()  # of the model files that it drives
    is_person: ClassVar[bool] = False  # whether it stands for the person in a recording
    reads_gaze = True  # false if, as a follower in `driving`, it takes only the plain columns
    has_lead = False  # whether `watch_lead` will be called
    needs_every_step = True  # false if it remembers nothing from one step to the next

    name = "agent"
    model: Any = None
    options: Any = None
    deterministic = False
    code = UserCode()  # where a user's agent came from
    settings: Any
    _env: Any = None

    def __init__(self, model: Model | None = None, **options: Any) -> None:
        fitted = model.values(self.options_type.model_fields) if model else {}
        self.model, self.options = model, self.options_type.checked(fitted | options)
        self.configure()

    def __init_subclass__(cls) -> None:
        KINDS.update(dict.fromkeys(vars(cls).get("kinds", ()), cls))

    # What a driver defines

    def configure(self) -> None:
        """Work out whatever follows from `self.model` and `self.options`."""

    def prepare(self) -> None:
        """Get ready to drive `self.size` rows under `self.settings`."""

    def decide(self, observations: np.ndarray, clocks: np.ndarray) -> Any:
        """The actions of all rows. A row whose clock is at step 0 is in a new episode.

        Box actions are rounded to single precision, as their space has it. Held in a float64 array,
        they reach the step without a conversion.
        """
        raise NotImplementedError

    def watch_lead(self, lead: np.ndarray) -> None:
        """As a lane keeper in `driving`, take in the named readings of the lead before `decide`."""

    def inner_state(self, row: int) -> dict[str, Any]:
        """What the driver in this row believes and intends now, for pictures."""
        return {}

    def legend(self) -> dict[str, Any]:
        """What the entries of `inner_state` stand for."""
        return {}

    def figures(self, episode: Callable[..., Drive]) -> dict[str, Any]:
        """What `explain` draws, by name. `episode(**settings)` gives a drive to explain."""
        raise DrivesimError(f"{self.name} has no rewards or states to explain")

    def adapt(self, settings: Settings) -> Settings:
        """The settings under which `evaluate` runs this agent: its own form of input and output."""
        plain = {key: forms[0] for key, forms in settings.forms.items()}
        return settings.replace(**plain).for_agent_without_gaze()

    def check(self, settings: Any) -> None:
        """Raise if the agent cannot drive under these settings."""
        if self.scenario not in (None, settings.scenario):
            raise DrivesimError(f"{self.name} drives {self.scenario}, not {settings.scenario}")

    # What its users call

    def reset(self, env: Any) -> None:
        """Take the settings of a single or vector env, and forget any earlier drive."""
        core, settings = binding.unwrap(env)
        self.check(settings)
        needed = self.adapt(settings)
        for key in settings.forms:
            if (form := getattr(needed, key)) != getattr(settings, key):
                raise DrivesimError(f"{self.name} needs an env made with {key}={form!r}")
        binding.refuse_wrappers(self.name, env, settings)
        self._env, self.settings = core, settings
        self.size = len(binding.clocks_of(core))
        self._shape = (self.size, len(settings.columns))
        self._observation_type = observation_type(settings.columns)
        self._warned = settings.warns
        self._last_steps = np.full(self.size, binding.UNSTARTED)
        with self.running():
            self.prepare()

    def act(self, observation: Any) -> Any:
        """The action for one observation, or a batch of actions for a batch."""
        if self._env is None:
            raise DrivesimError("call agent.reset(env) before agent.act")
        observations = np.array(observation, np.float32, copy=None, ndmin=2, order="C")
        if observations.shape != self._shape:
            raise DrivesimError(
                f"expected observations of shape {self._shape}, not {observations.shape}"
            )
        clocks = self.clocks()
        if self.needs_every_step and not binding.keeps_pace(clocks, self._last_steps):
            raise DrivesimError(
                f"{self.name} must act exactly once at each step of an episode, from its start; "
                "it cannot drive behind action repeat or frame skip"
            )
        with self.running():
            actions = self.decide(observations, clocks)
        if self.settings.actions == "box":
            actions = np.asarray(actions, np.float32)
        if np.ndim(observation) == 2:
            return actions
        return {k: part[0] for k, part in actions.items()} if type(actions) is dict else actions[0]

    def named(self, observations: np.ndarray) -> np.ndarray:
        """A batch of observations as records: `named(observations)["speed"]` is a column."""
        return observations.view(self._observation_type)[:, 0]

    def clocks(self) -> np.ndarray:
        """Each row's episode and step, in the env that it is bound to."""
        return binding.clocks_of(self._env)

    def warnings(self, named: np.ndarray) -> np.ndarray:
        """The `warning` column of named observations, which is empty where nothing can warn."""
        return named["warning"].copy() if self._warned else _NO_WARNINGS

    def with_options(self, **options: Any) -> Self:
        """A copy of this driver, bound to no env, with some of its settings changed."""
        twin = copy.copy(self)
        twin.release()
        if options and not self.options_type.model_fields:
            raise DrivesimError(f"{self.name} has no driver settings")
        if options:
            twin.options = self.options.replace(**options)
            twin.configure()
        return twin

    def release(self) -> None:
        """Let go of the env, and of anything planned for it."""
        self._env = None

    # What `evaluate` asks

    @property
    def option_names(self) -> set[str]:
        """The settings that `with_options` takes."""
        return set(self.options_type.model_fields)

    @property
    def parts(self) -> tuple["Agent", ...]:
        """The agents that it is made of, if any."""
        return ()

    @property
    def runs_user_code(self) -> bool:
        """Whether driving runs anything that is not part of drivesim."""
        return not type(self).__module__.startswith("drivesim.")

    @property
    def fitted_ranges(self) -> dict[str, list[float]]:
        """The lowest and highest speed, gap and so on in the data that it was fitted on."""
        return self.model.ranges if isinstance(self.model, Model) else {}

    @property
    def is_population(self) -> bool:
        """Whether each episode has another driver, as a setting `spread` above 0 has it."""
        return bool(getattr(self.options, "spread", 0))

    def as_in_version_1(self) -> None:
        """Drive as this agent did in runs of format 1."""

    def running(self) -> AbstractContextManager[None]:
        """The context in which its methods are called."""
        return self.code.running() if self.runs_user_code else nullcontext()

    def portable(self) -> "Agent | bytes":
        """What a worker gets: the agent itself, or a pickle of it as it is now."""
        return self.code.pack(self, self) if self.runs_user_code else self

    def fingerprint(self) -> Any:
        """Plain data that changes whenever the behaviour may, or None if that cannot be known.

        A user's code may read files, other modules or the environment, so it has none.
        """
        if self.runs_user_code:
            return None
        numbers = self.model and self.model.parameters
        return [type(self).__qualname__, numbers, self.options.model_dump(), self.deterministic]
