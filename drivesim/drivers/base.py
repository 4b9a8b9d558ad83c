"""What every driver has in common."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from types import MethodType
from typing import Any, ClassVar, Self

import cloudpickle
import numpy as np

from drivesim.core.checked import Checked
from drivesim.core.errors import DrivesimError
from drivesim.core.outline import base_of
from drivesim.core.types import Array, Floats, Records
from drivesim.core.user_code import UserCode
from drivesim.core.wiring import Call, Routine, copying_columns
from drivesim.data.models import Model
from drivesim.drivers import binding
from drivesim.drivers.supervising import Supervisor
from drivesim.sim.controller import Controller
from drivesim.sim.needs import Need
from drivesim.sim.scenario import scenario_named
from drivesim.sim.settings import Settings
from drivesim.sim.spaces import observation_type

KINDS: dict[str, type[Agent]] = {}
"""The class that drives each kind of model file."""


class Agent(Controller):
    """A driver. Call `reset(env)` once, then `act(observation)` at every step.

    The env may be single or vector. The agent reads the env's clocks, so it notices by itself when
    a row begins a new episode, and its random numbers belong to that episode.

    To write a driver model, use `@drivesim.driver`, which works in m/s² and can be fitted. Subclass
    this only for what a function cannot do. Its `decide` returns pedal positions from -1 to 1.

    Args:
        model: Its fitted numbers, if it has any.
        **options: Values for the settings that `options_type` declares. They override the model's.

    Example:
        class Matching(drivesim.Agent):
            def decide(self, observations, clocks):
                return 0.2 * self.named(observations)["relative_speed"][:, None]
    """

    scenario: ClassVar[str | None] = None  # None drives any scenario.
    options_type: ClassVar[type[Checked]] = Checked
    kinds: ClassVar[tuple[str, ...]] = ()  # The kinds of model file that it drives.
    is_person: ClassVar[bool] = False  # Whether it stands for the person in a recording.
    observes: tuple[str, ...] = ("sensors",)  # The forms of readings that it takes, best first.
    reads_percepts = False  # Whether the env's percepts follow the observation in its signals.
    reads_gaze = True  # False if, as a follower in `driving`, it takes only the plain columns.
    has_lead = False  # Whether `watch_lead` will be called.
    takes_any_form = True  # Whether it is translated to and from the env's form; see `reset`.
    needs_every_step = True  # False if it remembers nothing from one step to the next.
    supervises = False  # Whether it keeps its hands and feet off while automation drives.
    drives_every_place = False  # Whether it stands for a whole platoon, whatever the `lineup`.
    settings_read: tuple[str, ...] = ()  # The env's settings that act through this agent alone.
    is_learner = False  # Whether tables lead with its return.
    is_scored = False  # Whether it is set on the scenario's yardstick, as a user's agent is.

    name = "agent"
    model: Any = None
    options: Any = None
    deterministic = False
    code = UserCode()  # Where a user's agent came from.
    run_format: int | None = None  # That of the stored run whose episodes it drives again.
    _env: Any = None

    def __init__(self, model: Model | None = None, **options: Any) -> None:
        fitted = model.values(self.options_type.model_fields) if model else {}
        self.model = model
        self.options = self.options_type.checked(fitted | options)
        self.configure()

    def __init_subclass__(cls) -> None:
        KINDS.update(dict.fromkeys(vars(cls).get("kinds", ()), cls))

    # What a driver defines, besides `prepare` and `begin`

    def configure(self) -> None:
        """Work out whatever follows from `self.model` and `self.options`."""

    def decide(self, observations: Floats, clocks: Records) -> Any:
        """The actions `[rows, width]` for the observations `[rows, columns]`.

        Your own agent defines this. A built-in driver defines `wire` instead, and has this method
        only for those who call it directly, as a subclass does with `super().decide`.
        """
        if not self._direct_routine:
            actions = np.zeros((self.size, self.settings.action_form.width))
            self._direct_arrays = observations.copy(), clocks.copy(), actions
            self._direct_routine[:] = self.wire(*self._direct_arrays)
        wired_observations, wired_clocks, actions = self._direct_arrays
        wired_observations[...], wired_clocks[...] = observations, clocks
        self._direct_routine.run()
        return actions.copy()

    def watch_lead(self, lead: Records) -> None:
        """As a lane keeper in `driving`, take in the named readings of the lead before `decide`."""

    def wire(self, observations: Floats, clocks: Records, controls: Floats) -> Iterator[Call]:
        """The faster form of `decide`: the calls that write the controls `[rows, width]`.

        The controls are rounded to single precision, as a Box action has them.
        """
        raise NotImplementedError(f"{type(self).__name__} must define decide")

    def wire_lead(self, lead: Records) -> Iterator[Call]:
        """The faster form of `watch_lead`: the calls that take in the readings of the lead."""
        yield from ()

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
        if self.scenario in (None, settings.scenario, base_of(settings.scenario)):
            return
        message = f"{self.name} drives {self.scenario}, not {settings.scenario}"
        own_controls = set(scenario_named(self.scenario).controls)
        if own_controls < set(scenario_named(settings.scenario).controls):
            message += "; join a lane keeper and a follower with + or drivesim.Joined"
        raise DrivesimError(message)

    def needs(self, settings: Any) -> Iterator[Need]:
        """What each of the driver's own settings needs in order to act."""
        yield from ()

    # What a driver can use

    def named(self, observations: Floats) -> Records:
        """A batch of observations as records: `named(observations)["speed"]` is a column."""
        return np.frombuffer(np.ascontiguousarray(observations), self._signal_type)

    def clocks(self) -> Records:
        """Each row's episode and step."""
        return self._own_clocks if self._env is None else binding.per_row(self._env, "clocks")

    # What its users call

    def reset(self, env: Any) -> None:
        """Take the settings of a single or vector env, and forget any earlier drive.

        A built-in driver also labels data for a learner: behind scaling or pixels it reads the
        env's own readings, and it answers with the nearest action of the env's form.
        """
        core, settings = binding.unwrap(env)
        self.check(settings)
        own = self._own_settings(settings)
        self._reads_env = self.takes_any_form and binding.is_transformed(env, settings)
        if not self._reads_env:
            binding.refuse_observation_wrappers(self.name, env, settings)
        binding.refuse_action_wrappers(self.name, env)
        self._env = core
        clocks = self.clocks()
        self._env_form = settings.action_form
        space = own.observation_space
        self._wired_observations: Array = np.zeros((len(clocks), *space.shape), space.dtype)
        self._wired_controls = np.zeros((len(clocks), own.action_form.width))
        self._routine = Routine()
        self._single_rank = len(settings.observation_space.shape)
        self._is_users = self.runs_user_code
        self._has_separate_envs = binding.has_separate_envs(core)
        self._last_steps = np.full(len(clocks), binding.UNSTARTED)
        self.attach(own, clocks)
        self._supervisor = None
        if self.supervises and own.automated_controls:
            names = (*(column.name for column in own.columns), *own.percepts)
            self._supervisor = Supervisor(names, self.deterministic)
            self._supervisor.attach(own, clocks)

    def attach(
        self, settings: Settings, clocks: Records, variants: Sequence[Settings] | None = None
    ) -> None:
        percepts = settings.percepts if self.reads_percepts else ()
        self._signal_type = observation_type(settings.columns, percepts)
        self.signal_names = self._signal_type.names or ()
        self._own_clocks = clocks
        self._direct_routine = Routine()
        with self.running():
            super().attach(settings, clocks, variants)

    def wire_step(self, observations: Floats, clocks: Records, controls: Floats) -> Iterator[Call]:
        form, batch = self.settings.action_form, (self.size,)

        def decide() -> None:
            controls[...] = form.decode(self.decide(observations.copy(), clocks), batch)

        yield from self._wire_starts(observations, clocks)
        if self.defines("decide"):
            yield decide
        else:
            yield from self.wire(observations, clocks, controls)

    def defines(self, method: str) -> bool:
        """Whether its class, or the object itself, has replaced this method of `Agent`."""
        return bool(getattr(self, method) != MethodType(getattr(Agent, method), self))

    def _own_settings(self, settings: Settings) -> Settings:
        """The env's settings as `decide` sees them."""
        needed = self.adapt(settings)
        if self.takes_any_form:
            readings = settings.readings if settings.readings in self.observes else needed.readings
            form = {"actions": "box", "observe": readings}
            lacking = [] if readings == settings.readings else ["observe"]
        else:
            form = {key: getattr(needed, key) for key in settings.forms}
            lacking = [key for key in form if form[key] != getattr(settings, key)]
        if lacking:
            key = lacking[0]
            raise DrivesimError(f"{self.name} needs an env made with {key}={form[key]!r}")
        changes = {key: value for key, value in form.items() if getattr(settings, key) != value}
        return settings.replace(**changes)

    def act(self, observation: Any) -> Any:
        """The action for one observation, or a batch of actions for a batch."""
        if self._env is None:
            raise DrivesimError("call agent.reset(env) before agent.act")
        observations = np.asarray(observation)
        is_single = observations.ndim == self._single_rank
        if self._reads_env:
            observations = binding.per_row(self._env, "readings")
        elif is_single:
            observations = observations[None]
        if observations.shape != self._wired_observations.shape:
            raise DrivesimError(
                f"expected observations of shape {self._wired_observations.shape}, "
                f"not {observations.shape}"
            )
        clocks = self._own_clocks
        if self._has_separate_envs:
            clocks[...] = self.clocks()
        if self.needs_every_step and not binding.keeps_pace(clocks, self._last_steps):
            raise DrivesimError(
                f"{self.name} must act exactly once at each step of an episode, from its start; "
                "it cannot drive behind action repeat or frame skip"
            )
        if self._is_users:
            with self.running():
                controls = self.controls_for(observations)
        else:
            controls = self.controls_for(observations)
        actions = self._env_form.encode(controls.astype(np.float32))
        if not is_single:
            return actions
        if type(actions) is dict:
            return {key: part[0] for key, part in actions.items()}
        return actions[0]

    def predict(self, observation: Any, state: Any = None, **_: Any) -> tuple[Any, Any]:
        """`act` as Stable-Baselines3 calls it, so that its `evaluate_policy` takes a driver.

        The library's other keywords are not needed: the driver sees episodes start on the env's
        clocks, and `load_agent(..., deterministic=True)` decides whether it draws its actions.
        """
        return self.act(observation), state

    def controls_for(self, observations: Array) -> Floats:
        """The driver's controls `[rows, width]` for the env. The next step overwrites them."""
        if not self._routine:
            self._routine[:] = self.wire_to_env(self._wired_observations, self._wired_controls)
        self._wired_observations[...] = observations
        self._routine.run()
        return self._wired_controls

    def wire_to_env(self, observations: Array, controls: Floats) -> Iterator[Call]:
        """After `reset`, all the calls that lead from the env's observations to its controls."""
        clocks = self._own_clocks
        signals = observations
        if self.reads_percepts or (self._supervisor is not None and self.settings.percepts):
            percepts = binding.per_row(self._env, "percepts")
            if self._has_separate_envs:
                yield lambda: np.copyto(percepts, binding.per_row(self._env, "percepts"))
            signals = np.hstack([observations, percepts])
            columns, width = range(signals.shape[1]), observations.shape[1]
            yield copying_columns(observations, signals, filled=columns[:width])
            yield copying_columns(percepts, signals, filled=columns[width:])
        yield from self.wire_step(
            signals if self.reads_percepts else observations, clocks, controls
        )
        if self._supervisor is not None:
            yield from self._supervisor.wire_step(signals, clocks, controls)
        if self._env_form.form != self.settings.actions:
            yield partial(self._translate, observations, controls)

    def _translate(self, observations: Floats, controls: Floats) -> None:
        """Turn Box controls into the nearest that the env's form of action allows."""
        form, displays = self._env_form, None
        if self.settings.has_gaze:
            displays = observations[:, self.signal_names.index("display")]
        controls[...] = form.decode(form.of_box(controls, displays), (self.size,))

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
        self._routine, self._direct_routine = Routine(), Routine()

    def twin(self) -> Self:
        # A user's object may keep its memory anywhere, so it is copied whole where it can be.
        packed = self.portable()
        return cloudpickle.loads(packed) if isinstance(packed, bytes) else copy.copy(self)

    # What `evaluate` asks

    @property
    def option_names(self) -> set[str]:
        """The settings that `with_options` takes."""
        return set(self.options_type.model_fields)

    def needs_under(self, settings: Settings, names: Sequence[str]) -> Iterator[list[Need]]:
        """The needs of the named driver settings, in each condition that these settings bring."""
        foreign = tuple(set(names) - self.option_names)
        for variant in settings.variants:
            yield [*self.needs(variant), Need(foreign, False, "")]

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
        """Whether each episode has another driver, as it does with a setting `spread` above 0."""
        return bool(getattr(self.options, "spread", 0))

    def as_in_run_format(self, run_format: int) -> None:
        """Move the eyes as this agent did in runs of that format."""
        self.run_format = run_format
        for part in self.parts:
            part.as_in_run_format(run_format)

    def running(self) -> AbstractContextManager[None]:
        """The context in which its methods are called."""
        return self.code.running() if self.runs_user_code else nullcontext()

    def portable(self) -> Agent | bytes:
        """What a worker gets: the agent itself, or a pickle of it as it is now."""
        return self.code.pack(self, self) if self.runs_user_code else self

    def fingerprint(self) -> Any:
        """Plain data that changes whenever the behaviour may, or None if that cannot be known.

        A user's code may read files, other modules or the environment, so it has no fingerprint.
        """
        if self.runs_user_code:
            return None
        numbers = self.model and self.model.parameters
        return [type(self).__qualname__, numbers, self.options.model_dump(), self.deterministic]
