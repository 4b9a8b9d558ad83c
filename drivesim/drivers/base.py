"""What every driver has in common."""

import copy
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, Self

import numpy as np

from drivesim.core.checked import Checked
from drivesim.core.errors import DrivesimError
from drivesim.core.user_code import UserCode
from drivesim.data.models import Model
from drivesim.drivers import binding
from drivesim.drivers.variants import ByVariant
from drivesim.sim.scenario import scenario_named
from drivesim.sim.settings import Settings
from drivesim.sim.spaces import observation_type

KINDS: dict[str, type[Agent]] = {}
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
    takes_any_form = True  # whether it is translated to and from the env's form; see `reset`
    is_learner = False  # whether tables lead with its return
    is_scored = False  # whether it is set on the scenario's yardstick, as a user's agent is
    plans = True  # whether what it does depends on the env's settings
    observes: tuple[str, ...] = ("sensors",)  # the readings that it can take, by preference
    needs_every_step = True  # false if it remembers nothing from one step to the next

    name = "agent"
    model: Any = None
    options: Any = None
    deterministic = False
    code = UserCode()  # where a user's agent came from
    settings: Any
    _env: Any = None
    _by_variant: ByVariant | None = None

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

    def adapt(self, settings: Settings) -> Settings:
        """The settings under which `evaluate` runs this agent: its own form of input and output."""
        plain = {key: forms[0] for key, forms in settings.forms.items()}
        return settings.replace(**plain | {"observe": self.observes[0]})

    def check(self, settings: Any) -> None:
        """Raise if the agent cannot drive under these settings."""
        if self.scenario not in (None, settings.scenario):
            own, asked = (
                set(scenario_named(x).controls) for x in (str(self.scenario), settings.scenario)
            )
            hint = "; join a lane keeper and a follower with + or drivesim.Joined" * (own < asked)
            raise DrivesimError(
                f"{self.name} drives {self.scenario}, not {settings.scenario}{hint}"
            )

    # What its users call

    def reset(self, env: Any) -> None:
        """Take the settings of a single or vector env, and forget any earlier drive.

        A built-in driver also labels data for a learner: behind scaling or pixels it reads the
        env's own readings, and it answers with the nearest action of the env's form.
        """
        core, settings = binding.unwrap(env)
        self.check(settings)
        self._env, self.size = core, len(binding.per_row(core, "clocks"))
        self._env_form = settings.action_form
        self._reads_env = self.takes_any_form and binding.is_transformed(env, settings)
        self.settings = own = self._own_settings(settings)
        if not self._reads_env:
            binding.refuse_observation_wrappers(self.name, env, settings)
        binding.refuse_action_wrappers(self.name, env)
        self._shape = (self.size, *own.observation_space.shape)
        self._kind, self._is_users = own.observation_space.dtype, self.runs_user_code
        self._translates = settings.actions != own.actions
        self._observation_type = observation_type(own.columns)
        self._last_steps = np.full(self.size, binding.UNSTARTED)
        self._warned, self._single_rank = own.warns, len(settings.observation_space.shape)
        self._by_variant = ByVariant(self, core) if own.drawn and self.plans else None
        if self._by_variant is None:
            with self.running():
                self.prepare()

    def _own_settings(self, settings: Settings) -> Settings:
        """The env's settings as `decide` sees them."""
        needed, form = self.adapt(settings), {key: getattr(settings, key) for key in settings.forms}
        if self.takes_any_form:
            taken = settings.readings if settings.readings in self.observes else needed.readings
            form = {"actions": "box", "observe": taken}
            wrong = {"observe": taken} if taken != settings.readings else {}
        else:
            wrong = {key: getattr(needed, key) for key in form if getattr(needed, key) != form[key]}
        for key, value in wrong.items():
            raise DrivesimError(f"{self.name} needs an env made with {key}={value!r}")
        return settings.replace(**{k: x for k, x in form.items() if getattr(settings, k) != x})

    def act(self, observation: Any) -> Any:
        """The action for one observation, or a batch of actions for a batch."""
        if self._env is None:
            raise DrivesimError("call agent.reset(env) before agent.act")
        is_single = np.asarray(observation).ndim == self._single_rank
        if self._reads_env:
            observations = binding.per_row(self._env, "readings")
        else:
            observations = np.array(
                observation, self._kind, copy=None, ndmin=len(self._shape), order="C"
            )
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
        if self._is_users:
            with self.running():
                actions = self.actions_for(observations, clocks)
        else:
            actions = self.actions_for(observations, clocks)
        if self._env_form.form == "box":
            actions = np.asarray(actions, np.float32)
        if not is_single:
            return actions
        return {k: part[0] for k, part in actions.items()} if type(actions) is dict else actions[0]

    def actions_for(self, observations: np.ndarray, clocks: np.ndarray) -> Any:
        """What it decides, in the env's form."""
        actions = (self._by_variant or self).decide(observations, clocks)
        if not self._translates:
            return actions
        displays = self.named(observations)["display"] if self.settings.has_gaze else None
        return self._env_form.of_box(actions, displays)

    def driver_of(self, row: int) -> tuple[Agent, int]:
        """Who drives this row, which is a copy where settings are drawn, and its row there."""
        return self._by_variant.driver_of(row) if self._by_variant else (self, row)

    def named(self, observations: np.ndarray) -> np.ndarray:
        """A batch of observations as records: `named(observations)["speed"]` is a column."""
        return np.frombuffer(np.ascontiguousarray(observations), self._observation_type)

    def clocks(self) -> np.ndarray:
        """Each row's episode and step, in the env that it is bound to."""
        return binding.per_row(self._env, "clocks")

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
        self._env = self._by_variant = None

    # What `evaluate` asks

    @property
    def option_names(self) -> set[str]:
        """The settings that `with_options` takes."""
        return set(self.options_type.model_fields)

    @property
    def parts(self) -> tuple[Agent, ...]:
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

    def portable(self) -> Agent | bytes:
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
