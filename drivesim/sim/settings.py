"""What the settings of all scenarios have in common."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium.spaces import Box
from pydantic import model_validator

from drivesim.core.errors import DrivesimError
from drivesim.core.gaze import ECCENTRICITY, TARGETS, shift_time
from drivesim.core.outline import outline_named
from drivesim.core.types import Ints
from drivesim.data.recordings.dataset import Dataset
from drivesim.sim import presets, variants
from drivesim.sim.assistance import systems as assistance
from drivesim.sim.episodes import EpisodeSettings
from drivesim.sim.needs import Need, entries, idle_settings
from drivesim.sim.spaces import WARNING, ActionForm, Column, observation_space
from drivesim.sim.values import (
    Noise,
)


class Settings(EpisodeSettings):
    """The keywords of an environment. Each scenario adds its own."""

    systems: ClassVar[Mapping[str, assistance.System]] = {}  # The built-in assistance, by name.
    repeats_leads: ClassVar[bool] = False  # Whether a few long recordings are each driven often.
    needs_gaze: ClassVar[bool] = False  # Whether an action without the gaze is a mistake.
    percepts: ClassVar[tuple[str, ...]] = ()  # The names of `Simulation.percepts`.
    always_stored: ClassVar[tuple[str, ...]] = (
        *("reward", "reward_floor", "gaze_shift", "shortest_look"),
        *("after_task", "warning_response"),
    )
    """The settings that a run stores even at their defaults, which a later release may change."""
    presets_by_run_format: ClassVar[Mapping[int, Mapping[str, Any]]] = {}
    """For each older format of run directory, the settings that were its release's defaults."""
    only_for_measures: ClassVar[tuple[str, ...]] = ("after_task",)
    """The settings that change what `evaluate` reports, and nothing in an episode."""
    forms: ClassVar[dict[str, tuple[str, ...]]] = {
        "actions": ("box", "hybrid", "discrete"),
        "observe": ("sensors", "pixels"),
    }
    """The settings that each agent may choose for itself. Built-in drivers take the first form."""

    @model_validator(mode="before")
    @classmethod
    def _sort_out(cls, given: Any) -> Any:
        """Apply an id's `preset`, read `data`, and move functions and lists to their places."""
        if not isinstance(given, Mapping):
            return given
        given = dict(given)
        if callable(reward := given.get("reward")) or (isinstance(reward, str) and ":" in reward):
            given["own_reward"] = given.pop("reward")
        preset = given.pop("preset", {})
        if not isinstance(preset, Mapping):
            raise DrivesimError("preset must be a table of settings")
        given = cls._with_data_read(presets.on_top_of(preset, given))
        if isinstance(size := given.get("image_size"), int):
            given["image_size"] = size, size
        return variants.set_lists_aside(given)

    @classmethod
    def _with_data_read(cls, given: dict[str, Any]) -> dict[str, Any]:
        if given.get("data") is None:
            return given
        data = Dataset.of(given["data"], cls.scenario)
        if not data.is_lead_profile:
            data.require_whole()
        return cls.defaults_from(data, given) | dict(given) | {"data": data}

    @classmethod
    def defaults_from(cls, data: Dataset, given: Mapping[str, Any]) -> dict[str, Any]:
        """The settings that a recording supplies, unless they are `given`."""
        return {}

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.glances == "recorded" and not (self.data and "gaze" in self.data.columns):
            raise DrivesimError("glances=recorded needs data with a gaze column")
        if self.assist is not None:
            assistance.check_names(self.assist, self.systems, self.scenario)
        if self.window_seed is not None and self.data is None:
            raise DrivesimError("window_seed needs data, whose windows it shuffles")
        if self.warm_up and not self.has_person:
            raise DrivesimError("warm_up needs data with a recorded driver")
        if self.warm_up and self.warm_up_steps >= self.steps:
            raise DrivesimError(
                f"warm_up leaves nothing of the {self.steps / self.rate:g} s episodes to drive"
            )
        return self

    def needs(self) -> Iterator[Need]:
        """What each setting needs in order to act. A scenario adds the needs of its own."""
        a_display = "a display, such as display=N"
        yield Need(("glances", "resume_time", "reward.glance"), self.has_task, a_display)
        # With display=none, task_time still sets the time that the measures cover.
        yield Need(("task_time",), self.has_task or "display" in self.model_fields_set, a_display)
        yield Need(("after_task",), self.task_time is not None, "a task_time")
        of_moving_eyes = ("eccentricity", "gaze_shift", "shortest_look")
        yield Need((*of_moving_eyes, "reward.switch"), bool(self.glance_targets), a_display)
        has_use = bool(self.glance_targets or self.automated_controls)
        yield Need(("warning_response",), has_use, a_display)
        yield Need(("shortest_look",), self.glances == "agent", "glances=agent")
        yield Need(("road_look", "first_glance"), self.has_task, a_display)
        yield Need(
            ("road_look", "first_glance"), self.draws_glances, "imposed glances, such as glances=2"
        )
        for target in TARGETS[1:]:
            of_target = (f"eccentricity.{target}", f"sensor_noise.{target}", f"lead_noise.{target}")
            yield Need(of_target, target in self.glance_targets, f"display={target}")
        yield Need(("image_size",), self.observe == "pixels", "observe=pixels")
        yield Need(("reward_floor",), self.reward.alive > 0, "a reward.alive above 0")
        yield Need(("warning_response",), self.warns, "assistance that warns, such as assist=fcw")
        parts = assistance.parts_of(self.assist)
        for name in self.systems:
            is_read = name in parts or any(map(assistance.may_read_settings, parts))
            yield Need(self._settings_of_system(name), is_read, f"assist={name}")

    def _settings_of_system(self, name: str) -> tuple[str, ...]:
        return tuple(key for key in type(self).model_fields if key.startswith(f"{name}_"))

    @classmethod
    def asked(cls, keywords: Mapping[str, Any]) -> list[str]:
        """The names of those keywords, and entries of tables, that ask for something.

        A default that means "off" asks for nothing. Nor do the values that drivesim itself writes
        out: the defaults in stored settings, and the settings of the older ids.
        """
        defaults = {
            key: field.default.model_dump() if key == "reward" else field.default
            for key, field in cls.model_fields.items()
            if key in cls.always_stored or not field.default or isinstance(field.default, str)
        }
        tables = defaults, *cls.presets_by_run_format.values()
        usual = [entry for table in tables for entry in entries(table)]

        def is_usual(name: str, value: Any) -> bool:
            return any(name == key and np.array_equal(value, known) for key, known in usual)

        given = entries({key: value for key, value in keywords.items() if key != "data"})
        return [name for name, value in given if not is_usual(name, value)]

    def idle_in_env(self, keywords: Mapping[str, Any]) -> dict[str, str]:
        """Those of the user's keywords that cannot act in an env, with what each one needs."""

        def needs(settings: Settings) -> Iterator[Need]:
            yield from settings.needs()
            yield Need(("task_time",), settings.has_task, "a display, such as display=N")
            yield Need(self.only_for_measures, False, "evaluate, whose measures it changes")

        return idle_settings(self.asked(keywords), map(needs, self.variants))

    def given(self) -> dict[str, Any]:
        return self.with_values(self.drawn)

    def with_values(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The keywords that were given, with these in place of the lists to draw from."""
        given = {key: x for key, x in super().given().items() if key != "drawn"}
        return variants.with_values(given, values)

    @cached_property
    def variants(self) -> list[Self]:
        """The settings under each combination of the values that are drawn."""
        if not self.drawn:
            return [self]
        combinations = variants.combinations(self.drawn)
        return [self.checked(self.with_values(values)) for values in combinations]

    def refuse_beside_data(self, *keys: str) -> None:
        """Raise if any of these settings was given, since the recording decides them."""
        for key in keys:
            if key in self.model_fields_set:
                raise DrivesimError(f"{key} cannot be set together with data, which decides it")

    def degrees_to(self, target: str) -> float:
        """A glance target's eccentricity, in degrees."""
        angles: dict[Any, float] = ECCENTRICITY | self.eccentricity
        return angles.get(target, 0.0)

    @property
    def noise_by_target(self) -> dict[str, Noise]:
        """The SDs of the two readings for each glance target that has fixed ones."""
        return self.sensor_noise

    @property
    def shift_steps(self) -> Ints:
        """Blind steps between the road and each target."""
        seconds = [
            shift_time(self.degrees_to(target)) if self.gaze_shift is None else self.gaze_shift
            for target in TARGETS[1:]
        ]
        return np.round(np.array([0, *seconds]) * self.rate).astype(np.int64)

    @property
    def shortest_steps(self) -> int:
        """The least length of a look that an agent chooses, after its shift."""
        return round(self.shortest_look * self.rate)

    @property
    def draws_glances(self) -> bool:
        """Whether the env imposes glances that it draws from a list of durations."""
        return self.glances not in ("agent", "recorded")

    @property
    def glance_targets(self) -> set[str]:
        """The displays that the eyes may go to."""
        if self.actions == "hybrid" and self.glances == "agent":
            return set(TARGETS[1:])
        targets: set[str] = {self.display} if self.display and self.has_task else set()
        if self.has_task and self.data is not None and "gaze" in self.data.columns:
            targets |= {TARGETS[code] for code in np.unique(self.data.columns["gaze"]) if code}
        return targets

    @property
    def has_task(self) -> bool:
        """Whether a display competes for the eyes."""
        return self.display is not None

    @property
    def has_gaze(self) -> bool:
        """Whether actions move the eyes, and glances are measured."""
        return self.needs_gaze or self.has_task

    @property
    def stages_conflict(self) -> bool:
        """Whether each episode has a conflict with a start that can be timed."""
        return False

    @property
    def compares_without_task(self) -> bool:
        """Whether each episode is one task, and is driven once more without that task."""
        return self.has_task and self.task_time is not None

    @property
    def needs_ordinary_driving(self) -> bool:
        """Whether some metric also counts what happens in ordinary driving."""
        return self.assist is not None

    @property
    def shows_true_state(self) -> bool:
        """Whether observations give away what the eyes do not see."""
        return False

    @cached_property
    def action_form(self) -> ActionForm:
        """The action space, and how its actions become controls."""
        return ActionForm(self.actions, outline_named(self.scenario).controls, self.has_gaze)

    @property
    def readings(self) -> str:
        """The form of the numbers that are observed, or that the image is drawn from."""
        return "sensors" if self.observe == "pixels" else self.observe

    @cached_property
    def observation_space(self) -> Box:
        """The Gymnasium space of one observation."""
        if self.observe == "pixels":
            return Box(0, 255, (*self.image_size[::-1], 1), np.uint8)
        return observation_space(self.columns)

    @property
    def own_columns(self) -> tuple[Column, ...]:
        """The scenario's columns of the observation."""
        raise NotImplementedError

    @property
    def columns(self) -> tuple[Column, ...]:
        """The observation's columns."""
        return (*self.own_columns, WARNING) if self.warns else self.own_columns

    @property
    def plain_columns(self) -> tuple[Column, ...]:
        """The leading columns, which an observation has whatever the task."""
        return self.own_columns

    @property
    def warns(self) -> bool:
        """Whether there is assistance that may warn, or may ask the driver to take over."""
        parts = assistance.parts_of(self.assist)
        gives_warning = (part not in self.systems or self.systems[part].warning for part in parts)
        return any(gives_warning) or bool(self.automated_controls)

    @property
    def automated_controls(self) -> list[str]:
        """The names of the controls that automation works when an episode starts."""
        systems = (self.systems.get(part) for part in assistance.parts_of(self.assist))
        return [str(system.control) for system in systems if system and system.automates]

    @property
    def log_odds_of_looking_away(self) -> float:
        """What automation adds to a modelled driver's log odds of looking away, while it drives."""
        return 0.0

    @property
    def sensor_delay_steps(self) -> int:
        """The longest delay of any sensor of the assistance."""
        return 0

    @property
    def runs_user_code(self) -> bool:
        """Whether the assistance or the reward is the user's own."""
        parts = assistance.parts_of(self.assist)
        return self.own_reward is not None or any(map(assistance.is_users, parts))

    def without_forms(self) -> Self:
        """These settings, with the forms of actions and observations left to an agent."""
        return self.checked({key: x for key, x in self.given().items() if key not in self.forms})

    def unassisted(self) -> Self:
        """The same episodes and observations without the assistance."""
        return self.replace(assist=assistance.silent if self.warns else None)

    def in_ordinary_driving(self) -> Self:
        """These settings without any staged emergency, to count needless warnings in."""
        return self

    def for_agent_without_gaze(self) -> Self:
        """The settings under which `evaluate` runs an agent that never moves its own eyes."""
        return self

    @property
    def measured_after_task(self) -> int | None:
        """Steps from the end of the task to the end of the measures, if those end early."""
        if self.task_time is None or self.after_task is None:
            return None
        return round(self.after_task * self.rate)

    def remarks(self) -> list[str]:
        """What a reader of results under these settings must know."""
        remarks = []
        if self.shortened:
            remarks.append(
                f"The episodes are short, so windows last {self.steps / self.rate:g} s; "
                "errors do not compare with those of longer windows."
            )
        if self.measured_after_task is not None:
            remarks.append(
                f"Measures cover the task and the {self.after_task:g} s after it. Without a "
                "display, the task takes just its task_time."
            )
        return remarks

    def stored(self) -> dict[str, Any]:
        """The settings for a run directory, with those defaults spelt out that may change."""
        keys = self.model_fields_set | self._changeable()
        given = self.model_dump(mode="json", include=keys, exclude={"data", "drawn"})
        described = self.describe()
        given["duration"] = described["duration"]
        if not any(key.startswith("eccentricity") for key in self.drawn):
            given["sensor_noise"] = described["sensor_noise"]
        return variants.with_values(given, self.drawn)

    @classmethod
    def migrated(cls, stored: dict[str, Any], run_format: int) -> dict[str, Any]:
        """The settings under which today's step does what these did in a run of that format."""
        return stored | {"preset": cls.presets_by_run_format.get(run_format, {})}

    def _changeable(self) -> set[str]:
        """The settings that a run stores even at their defaults."""
        keys = set(self.always_stored)
        for name in self.systems.keys() & assistance.parts_of(self.assist):
            keys.update(self._settings_of_system(name))
        return keys

    def describe(self) -> dict[str, Any]:
        """Every setting, ready for JSON."""
        noise = {target: pair and list(pair) for target, pair in self.noise_by_target.items()}
        resolved = {"duration": self.steps / self.rate, "sensor_noise": noise}
        plain = self.model_dump(mode="json", exclude={"drawn"})
        return variants.with_values({"name": self.scenario} | plain | resolved, self.drawn)
