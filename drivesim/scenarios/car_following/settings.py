"""The keywords, reset options and observations of car following."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from drivesim.core import longitudinal
from drivesim.core.checked import number, setting
from drivesim.core.errors import DrivesimError
from drivesim.core.gaze import ROAD, TARGETS
from drivesim.data.recordings.dataset import Dataset
from drivesim.data.recordings.layout import HEAVIEST, LIGHTEST
from drivesim.scenarios.car_following import (
    V0,
    V1,
    CarFollowing,
    assistance,
    cases,
    cruise,
    injury,
    ordinary,
)
from drivesim.sim.assistance.settings import EquippedSettings, delay_setting, dropout_setting
from drivesim.sim.assistance.systems import is_learned, parts_of
from drivesim.sim.needs import Need
from drivesim.sim.spaces import DISPLAY, GAZE, SEEN, Column
from drivesim.sim.values import (
    MAX_SPEED,
    Moment,
    Noise,
    ResetOptions,
    Reward,
    Speed,
    SpeedKnots,
    Speeds,
    Target,
    weight,
)

LeadNoise = tuple[Annotated[float, Field(ge=0, le=0.5)], Annotated[float, Field(ge=0, le=20)]]
Gap = Annotated[float, Field(gt=0, le=1000)]

# The bounds hold for the longest episode at any pedal position.
COLUMNS = (
    Column("gap", "m", 0, 1e8, 30, 25),
    Column("relative_speed", "m/s", -5000, 5000, 0, 2),
    Column("inverse_tau", "1/s", -5000, 5000, 0, 0.15),
    Column("speed", "m/s", 0, 5000, 15, 10),
)
_DECIDED_BY_COLUMN = {
    "start_speed": ("speed",),
    "start_gap": ("gap", "headway"),
    "mass": ("mass",),
    "lead_mass": ("lead_mass",),
}
_SPEED = f"m/s from 0 to {MAX_SPEED:g}"


def first_glance_setting() -> Any:
    """Declare the setting `first_glance` for a scenario with a lead."""
    meaning = "start of the first imposed glance; conflict lays it over the start of the conflict"
    return setting(None, meaning, "seconds from 0, or conflict")


class FollowingReward(Reward):
    """The weights of the reward's terms, per step and in SI units."""

    headway: float = weight(2.0, "cost of the squared relative error of the gap")
    closing: float = weight(2.0, "cost of the squared rate of closing in")
    acceleration: float = weight(0.05, "cost of the squared acceleration")
    jerk: float = weight(0.01, "cost of the size of the jerk")


class FollowingOptions(ResetOptions):
    """The `options` of `reset` in car following."""

    speed: Speed | None = setting(None, "the follower's speed", _SPEED)
    gap: Gap | None = setting(None, "bumper to bumper", "metres above 0, at most 1000")


class CarFollowingSettings(EquippedSettings):
    """The keywords of car following."""

    scenario = CarFollowing.name
    default_duration = 30.0
    window_duration = 15.0
    systems: ClassVar = assistance.SYSTEMS
    percepts: ClassVar[tuple[str, ...]] = (
        "believed_gap",
        "believed_relative_speed",
        "believed_inverse_tau",
        "believed_lead_acceleration",
        "doubt",
        "radar_gap",  # These two are exact, for an automated car, which never looks away.
        "radar_relative_speed",
    )
    always_stored: ClassVar[tuple[str, ...]] = (
        *EquippedSettings.always_stored,
        *("conflict_share", "threat_looming", "lead_profiles", "warning_urgency"),
    )
    only_for_measures: ClassVar[tuple[str, ...]] = (
        *EquippedSettings.only_for_measures,
        *("mass", "lead_mass", "injury_curves", "conflicts_per_million_km"),
    )
    presets_by_run_format: ClassVar = {1: V0, 2: V1}

    lead: Literal["traffic", "constant", "brake", "stop-and-go", "conflict"] | SpeedKnots = setting(
        "traffic",
        "what the lead does",
        "traffic, constant, brake, stop-and-go, conflict, or [[time, speed], ...] with rising "
        f"times and {_SPEED}",
    )
    speed: Speed | Speeds | None = setting(
        None, "the follower's speed at the start", f"{_SPEED}, or a list of them"
    )
    gap: Gap | None = setting(
        None,
        "gap from bumper to bumper at the start; none is 2 m plus 1.2 to 2.6 s",
        "metres above 0, at most 1000",
    )
    headway: float | None = setting(
        None,
        "time headway at the start, which AIDA also takes as its preference",
        "seconds above 0, at most 20",
        gt=0,
        le=20,
    )
    lead_speed: Speed | None = setting(None, "the lead's speed at the start", _SPEED)
    deceleration: float = number(3.0, "how hard the lead brakes under lead=brake", "m/s²", 0.1, 12)
    brake_at: Moment | Literal["glance"] | None = setting(
        None,
        "when the lead starts to brake; none draws it, and glance waits for a glance",
        "seconds from 0, or glance",
    )
    brake_to: Speed = setting(0.0, "speed at which the lead stops braking under lead=brake", _SPEED)
    conflict_share: float = number(
        0.0,
        "share of the lead's manoeuvres in traffic that are stops at 3 to 8 m/s²",
        "a share",
        0,
        1,
    )
    lead_profiles: Literal["cases", "drives"] = setting(
        "cases",
        "whether a recording of leads alone holds crash cases, or ordinary drives",
        "cases or drives",
    )
    first_glance: Moment | Literal["conflict"] | None = first_glance_setting()  # type: ignore[assignment]
    mass: float = number(1500.0, "the follower's mass", "kg", LIGHTEST, HEAVIEST)
    lead_mass: float = number(1500.0, "the lead's mass", "kg", LIGHTEST, HEAVIEST)
    injury_curves: injury.Curves = setting(
        "mais2",
        "the risk of injury against delta-v",
        "mais2, mais3, or for follower and lead either [a, b] of a logistic curve with b above 0, "
        "or [[delta-v, risk], ...] with rising m/s",
    )
    conflicts_per_million_km: float | None = number(
        None, "how often drivers meet a conflict, which gives a crash rate", "", 0.001, 1e6
    )
    threat_looming: float | None = number(
        0.2, "believed inverse tau that draws a person's eyes to the road, or none", "1/s", 0.01, 10
    )
    fcw_ttc: float = number(2.4, "time to collision at which fcw warns", "seconds", 0, 10)
    fcw_distracted_ttc: float | None = number(
        None,
        "time to collision at which fcw warns during a glance; none is fcw_ttc",
        "seconds",
        0,
        10,
    )
    fcw_latency: float = number(0.1, "delay before fcw warns", "seconds", 0, 5)
    fcw_speed: float = number(10 / 3.6, "least speed at which fcw works", "m/s", 0, MAX_SPEED)
    aeb_ttc: float | None = number(
        None, "time to collision at which aeb brakes; none rises with the speed", "seconds", 0, 10
    )
    aeb_latency: float = number(0.3, "delay before aeb brakes", "seconds", 0, 5)
    aeb_deceleration: float = number(
        8.0, "how hard aeb brakes", "m/s²", 0, longitudinal.MAX_BRAKING
    )
    aeb_speed: float = number(10 / 3.6, "least speed at which aeb begins", "m/s", 0, MAX_SPEED)
    warning_urgency: float = number(
        1.5, "factor on the closing speed that a warned modelled driver perceives", "", 1, 5
    )
    acc_headway: float = number(1.5, "headway that acc keeps", "seconds", 0.8, 4)
    acc_speed: float = number(cruise.SET_SPEED, "speed that acc is set to", "m/s", 1, MAX_SPEED)
    lockout_ttc: float = number(5.0, "time to collision that locks the display", "seconds", 0, 10)
    radar_noise: float = number(0.0, "SD of the radar's errors", "metres and m/s", 0, 10)
    radar_delay: float = delay_setting("radar")
    radar_dropout: float = dropout_setting("radar")
    sensor_noise: dict[Target, LeadNoise | None] = setting(
        {},
        "fixed errors of the lead's readings, in place of side vision",
        "for any of R, H, C, N, two SDs (up to 0.5 on log gap, up to 20 m/s) or none",
    )
    reward: FollowingReward = setting(
        FollowingReward(), "the reward", "weights by term, a function, or file.py:name"
    )

    @model_validator(mode="after")
    def _lead_is_consistent(self) -> Self:
        if self.data is not None:
            self.refuse_beside_data("lead", "lead_speed")
            for column, keys in _DECIDED_BY_COLUMN.items():
                if self.data.gives_all(column):
                    self.refuse_beside_data(*keys)
            if self.has_person:
                self.refuse_beside_data("speed", "gap", "headway")
            elif isinstance(self.speed, list):
                raise DrivesimError("with a lead profile from a file, speed must be one number")
        if self.gap is not None and self.headway is not None:
            raise DrivesimError("set gap or headway, not both")
        if self.lead_speed is not None and isinstance(self.lead, list):
            raise DrivesimError("lead_speed cannot be set together with a lead profile")
        if self.lead == "conflict" and self.lead_speed is not None:
            raise DrivesimError("lead=conflict draws the lead's speed, so it takes no lead_speed")
        if self.display is None and self.brake_at == "glance":
            raise DrivesimError("brake_at=glance needs a display, such as display=N")
        if self.first_glance == "conflict" and self.brake_at == "glance":
            raise DrivesimError("set first_glance=conflict or brake_at=glance, not both")
        # A display that is set to none may be one value of a list, whose others have a gaze.
        if self.actions == "hybrid" and not (self.display or "display" in self.model_fields_set):
            raise DrivesimError("hybrid actions need a display, such as display=N")
        return self

    @property
    def own_columns(self) -> tuple[Column, ...]:
        return (*COLUMNS, SEEN, GAZE, DISPLAY) if self.has_task else COLUMNS

    @property
    def plain_columns(self) -> tuple[Column, ...]:
        return COLUMNS

    def for_agent_without_gaze(self) -> Self:
        unset = self.has_task and self.glances == "agent" and "glances" not in self.model_fields_set
        return self.replace(glances="slqg") if unset else self

    def needs(self) -> Iterator[Need]:
        yield from super().needs()
        lead = self.lead if self.data is None else None
        yield Need(("deceleration", "brake_to"), lead == "brake", "lead=brake")
        yield Need(("brake_at",), lead in ("brake", "conflict"), "lead=brake or lead=conflict")
        in_traffic = lead in ("traffic", "stop-and-go")
        yield Need(("conflict_share",), in_traffic, "lead=traffic or lead=stop-and-go")
        has_only_leads = self.data is not None and self.data.is_lead_profile
        yield Need(("lead_profiles",), has_only_leads, "data with only a lead's speed")
        yield Need(
            ("conflicts_per_million_km",), self.is_per_conflict, "lead=conflict or crash cases"
        )
        yield Need(("warning_urgency",), self.warns_of_lead, "assist=fcw")
        yield Need(("fcw_distracted_ttc",), self.has_task, "a display, such as display=N")
        has_moment = self.first_glance != "conflict" or self.stages_conflict
        yield Need(("first_glance",), has_moment, "a conflict, as with lead=conflict or lead=brake")
        can_look_back = self.has_task and self.glances != "recorded"
        yield Need(("threat_looming",), can_look_back, "a display, and glances not recorded")

    @property
    def warns_of_lead(self) -> bool:
        """Whether some system gives collision warnings, which hasten a modelled driver."""
        return any(part == "fcw" or is_learned(part) for part in parts_of(self.assist))

    @property
    def drives_cases(self) -> bool:
        return self.data is not None and self.data.is_lead_profile and self.lead_profiles == "cases"

    @property
    def is_per_conflict(self) -> bool:
        """Whether every episode is a conflict like those of real crashes and near-crashes."""
        leads = self.drawn.get("lead", [self.lead])
        return self.drives_cases or all(lead == "conflict" for lead in leads)

    @property
    def times_conflict(self) -> bool:
        """Whether something is to happen when the conflict begins."""
        return self.stages_conflict and (self.first_glance == "conflict" or bool(self.failure))

    @property
    def stages_conflict(self) -> bool:
        is_staged = self.lead not in ordinary.LEADS and self.brake_at != "glance"
        return self.data is not None or is_staged

    @property
    def acc_can_fail(self) -> bool:
        """Whether a failure stops cruise control from following."""
        return self.failure == "request" or self.failure_of != "lcc"

    @property
    def radar_flaws(self) -> list[float]:
        """The radar's noise (m and m/s), delay (s) and dropout."""
        return self._flaws_of("radar")

    @property
    def compares_without_task(self) -> bool:
        # A lead that waits for the driver's own glance would never brake without the task.
        lead_waits = self.brake_at == "glance" and not self.draws_glances
        return super().compares_without_task and not lead_waits

    @property
    def needs_ordinary_driving(self) -> bool:
        return super().needs_ordinary_driving or self.conflicts_per_million_km is not None

    @property
    def follows_as_person(self) -> bool:
        """Whether the follower stands in for a recorded person."""
        return self.has_person

    @property
    def start_says_headway(self) -> bool:
        """Whether the start tells the driver's own headway, by a recording or by `headway`."""
        return self.follows_as_person or self.headway is not None

    @property
    def fixed_lead_noise(self) -> dict[Any, Noise]:
        """The glance targets from which the lead is read with fixed SDs, and not by its optics."""
        return {"R": (0.0, 0.0), **self.sensor_noise}

    @property
    def noise_by_target(self) -> dict[Any, Noise]:
        return self.fixed_lead_noise

    @classmethod
    def defaults_from(cls, data: Dataset, given: Mapping[str, Any]) -> dict[str, Any]:
        """A recording with glances imposes them, and a long lead profile is no crash case."""
        if data.is_lead_profile:
            is_long = data.lengths.max() > cases.LONGEST_CASE * CarFollowing.rate
            return {"lead_profiles": "drives"} if is_long else {}
        looks = np.bincount(data.columns.get("gaze", [ROAD]), minlength=len(TARGETS))[1:]
        has_other_glances = str(given.get("glances", "recorded")) != "recorded"
        if not looks.any() or has_other_glances or given.get("display", "") is None:
            return {}
        return {"glances": "recorded", "display": TARGETS[1 + looks.argmax()]}

    @classmethod
    def migrated(cls, stored: dict[str, Any], run_format: int) -> dict[str, Any]:
        if run_format == 1 and not stored.get("display"):
            # That release ignored both a recording's glances and any noise without a display.
            stored = stored | {"display": None, "sensor_noise": {}}
        return super().migrated(stored, run_format)

    def in_ordinary_driving(self) -> Self:
        return ordinary.in_ordinary_driving(super().in_ordinary_driving())

    def remarks(self) -> list[str]:
        remarks = super().remarks()
        if self.is_per_conflict:
            remarks.append(
                "Each episode is a rear-end conflict, so rates are per conflict, not per trip."
            )
        if self.drives_cases:
            remarks.append(
                "Each case is driven until the cars collide or no longer close in. A lead that is "
                "braking when its recording ends brakes on to a stop; any other holds its speed."
            )
        elif self.data is not None and self.data.is_lead_profile:
            remarks.append(
                "The leads are taken for ordinary drives, which end with their recording. For "
                "crash cases, set lead_profiles=cases."
            )
        if self.first_glance == "conflict" and self.has_task and self.stages_conflict:
            remarks.append("With a task, every conflict begins during a glance.")
        if self.injury_curves != "mais2":
            remarks.append(
                f"Injuries follow the curves {self.injury_curves}, not those of MAIS 2+."
            )
        return remarks

    def _reads(self, device: str) -> bool:
        warns_by_gaze = "fcw" in parts_of(self.assist) and self.fcw_distracted_ttc is not None
        return super()._reads(device) or (device == "tracker" and warns_by_gaze)

    def _changeable(self) -> set[str]:
        brakes = "brake" in self.drawn.get("lead", [self.lead])
        return super()._changeable() | ({"deceleration"} if brakes else set())
