"""The keywords of a platoon: those of car following, and who drives where."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, field_serializer, field_validator, model_validator

from drivesim.core.checked import number, setting
from drivesim.core.dotted import dotted
from drivesim.core.errors import DrivesimError
from drivesim.core.longitudinal import CAR_LENGTH
from drivesim.data.recordings.dataset import Dataset, Windows
from drivesim.data.recordings.platoons import Run, platoon_runs, platoon_windows
from drivesim.scenarios.car_following.settings import CarFollowingSettings, FollowingReward
from drivesim.scenarios.platoon import Platoon
from drivesim.scenarios.platoon.seating import Seating, seating_of
from drivesim.scenarios.platoon.waves import TREND_TIME
from drivesim.sim.needs import Need
from drivesim.sim.values import MAX_DURATION, weight

MOST_CARS = 1000

_USUAL_CARS = 10
_LEAST_RING_GAP = 1.0  # m
_LAUNCH = 160.0  # s
_USUAL_CAR_STEPS = 2_400_000  # Of all episodes together, unless the user says how many there are.
_FEWEST_EPISODES, _MOST_EPISODES = 10, 1000
_OF_A_LEAD = (
    *("lead", "lead_speed", "lead_mass", "deceleration"),
    *("brake_at", "brake_to", "conflict_share"),
)

_Place = Annotated[int, Field(ge=1)]


class PlatoonReward(FollowingReward):
    """The weights of each car's reward. A platoon's return is the mean over its cars."""

    flow: float = weight(0.0, "pay for the car's speed over its spacing, up to 2,000 cars an hour")


class PlatoonSettings(CarFollowingSettings):
    """The keywords of a platoon."""

    scenario = Platoon.name
    default_duration = 120.0
    repeats_leads = True
    presets_by_run_format: ClassVar = {}
    always_stored: ClassVar = (*CarFollowingSettings.always_stored, "lead_in")
    only_for_measures: ClassVar = (*CarFollowingSettings.only_for_measures, "lead_in")

    cars: int | None = setting(
        None,
        "the number of followers; none is that of the lineup or the recording, or else 10",
        f"a whole number from 1 to {MOST_CARS:,}",
        ge=1,
        le=MOST_CARS,
    )
    lineup: list[Any] | dict[str, Any] | None = setting(
        None,
        "who drives which cars, where the evaluated agent has the others",
        "a list with an agent for each car, agents by place from 1, or shares by agent",
    )
    ring: float | None = setting(
        None, "circumference of a ring road, which has no lead", "metres above 0", gt=0, le=1e6
    )
    lead_in: float = number(
        40.0,
        "steady following before an episode, in which each car finds its own gap",
        "seconds",
        0,
        600,
    )
    distracted: _Place | list[_Place] | None = setting(
        None, "the cars whose drivers have the task; none is all", "a place from 1, or a list"
    )
    reward: PlatoonReward = setting(
        PlatoonReward(), "the reward", "weights by term, a function, or file.py:name"
    )

    @field_validator("lineup", mode="before")
    @classmethod
    def _flatten(cls, given: Any) -> Any:
        """Rejoin a key such as `my.json`, which the command line splits at its dot."""
        if not isinstance(given, Mapping):
            return given
        return {str(key): value for key, value in dotted(given).items()}

    @field_serializer("lineup")
    def _names(self, lineup: Any) -> Any:
        def named(given: Any) -> Any:
            if given is None or isinstance(given, str | int | float):
                return given
            return str(getattr(given, "__name__", None) or getattr(given, "name", "own"))

        if isinstance(lineup, dict):
            return {key: named(given) for key, given in lineup.items()}
        return lineup and [named(given) for given in lineup]

    @model_validator(mode="after")
    def _platoon_is_consistent(self) -> Self:
        cars = self.rows_per_episode
        if not 1 <= cars <= MOST_CARS:
            raise DrivesimError(f"a platoon has from 1 to {MOST_CARS:,} cars, not {cars:,}")
        if self.lineup is not None:
            seating_of(self.lineup, cars)
        if max(self.places_with_task, default=0) > cars:
            raise DrivesimError(f"distracted={self.distracted} is beyond the last of {cars} cars")
        if self.warm_up or self.glances == "recorded":
            raise DrivesimError("a platoon takes neither a warm_up nor glances=recorded")
        if self.ring is not None:
            self._check_ring(self.ring)
        return self

    def _check_ring(self, ring: float) -> None:
        cars = self.rows_per_episode
        if ring < (shortest := cars * (CAR_LENGTH + _LEAST_RING_GAP)):
            raise DrivesimError(
                f"a ring of {ring:g} m is too short for {cars} cars, which are {CAR_LENGTH} m "
                f"long; it needs at least {shortest:g} m"
            )
        if self.data is not None or self.gap is not None or self.headway is not None:
            raise DrivesimError("a ring decides the gaps and has no lead: no data, gap or headway")

    def needs(self) -> Iterator[Need]:
        yield Need(_OF_A_LEAD, self.ring is None, "a lead, which a ring does not have")
        yield Need(("distracted",), self.has_task, "a display, such as display=N")
        yield Need(
            ("lead_in",),
            self._draws_gaps,
            "several cars, and neither a ring, a gap, a headway nor recorded people",
        )
        yield from super().needs()

    @classmethod
    def defaults_from(cls, data: Dataset, given: Mapping[str, Any]) -> dict[str, Any]:
        """Recorded glances are left out."""
        return super().defaults_from(data, given) if data.is_lead_profile else {}

    @cached_property
    def runs(self) -> list[Run]:
        """The recording's runs, in each of which all of its cars were recorded."""
        return [] if self.data is None else platoon_runs(self.data, self.rate)

    @cached_property
    def rows_per_episode(self) -> int:
        if self.cars is not None:
            return self.cars
        if isinstance(self.lineup, list):
            return len(self.lineup)
        if self.data is not None and "car" in self.data.columns:
            return len(self.runs[0].episodes)
        return _USUAL_CARS

    @cached_property
    def seating(self) -> Seating:
        """Who drives which cars."""
        return seating_of({} if self.lineup is None else self.lineup, self.rows_per_episode)

    @property
    def _draws_gaps(self) -> bool:
        is_given = self.ring is not None or self.gap is not None or self.headway is not None
        return self.rows_per_episode > 1 and not (is_given or self.has_person)

    @property
    def lead_in_steps(self) -> int:
        return round(self.lead_in * self.rate) if self._draws_gaps else 0

    @property
    def launch_steps(self) -> int:
        """The steps that a ring's speed metrics leave out: the first half, up to 160 s."""
        return 0 if self.ring is None else min(round(_LAUNCH * self.rate), self.steps // 2)

    @property
    def has_free_places(self) -> bool:
        """Whether the evaluated agent drives any car."""
        return any(member is None for member in self.seating.members)

    @property
    def places_with_task(self) -> list[int]:
        """The places, from 1, of the drivers who have the task if there is one."""
        if self.distracted is None:
            return list(range(1, self.rows_per_episode + 1))
        return self.distracted if isinstance(self.distracted, list) else [self.distracted]

    @property
    def has_person(self) -> bool:
        """Whether the recording has a person for every car. Otherwise only its lead is used."""
        return super().has_person and self.rows_per_episode <= len(self.runs[0].episodes)

    @property
    def stages_conflict(self) -> bool:
        return self.ring is None and super().stages_conflict

    @property
    def compares_without_task(self) -> bool:
        return False

    @property
    def measured_after_task(self) -> int | None:
        return None  # The waves that a task sets off outlast it.

    @property
    def shortened(self) -> bool:
        return False

    @cached_property
    def steps(self) -> int:
        """A recorded run is driven whole, unless `duration` cuts it into windows."""
        if self.duration is not None or self.data is None or self.drives_cases:
            return super().steps
        return min(max(run.steps for run in self.runs), round(MAX_DURATION * self.rate))

    @cached_property
    def windows(self) -> Windows | None:
        if self.data is None or self.drives_cases:
            return super().windows
        cars = self.rows_per_episode if self.has_person else 1
        windows = platoon_windows(self.data, self.runs, cars, self.steps, self.rate)
        return windows if self.window_seed is None else windows.shuffled(self.window_seed)

    @property
    def usual_episodes(self) -> int:
        affordable = _USUAL_CAR_STEPS // (self.rows_per_episode * self.steps)
        episodes = min(max(affordable, _FEWEST_EPISODES), _MOST_EPISODES)
        if self.windows is None:
            return episodes
        return len(self.windows.starts) * math.ceil(episodes / len(self.windows.starts))

    def describe(self) -> dict[str, Any]:
        described = super().describe() | {"cars": self.rows_per_episode}
        return described if self.ring is None else described | {"lead": None}

    def remarks(self) -> list[str]:
        remarks = [remark for remark in super().remarks() if not remark.startswith("Each case")]
        if self.data is not None and not (self.data.is_lead_profile or self.has_person):
            remarks.append(
                "The recording has fewer cars than the platoon, so only its lead is used."
            )
        if self.launch_steps:
            remarks.append(
                f"Speeds and flow leave out the first {self.launch_steps / self.rate:g} s, in "
                "which the cars get going."
            )
        if self.ring is None and self.steps <= TREND_TIME * self.rate:
            remarks.append(f"The amplification needs a duration of over {TREND_TIME:g} s.")
        if not self.has_free_places:
            remarks.append(
                "Where the lineup fills every place, the figures are those of its drivers."
            )
        return remarks
