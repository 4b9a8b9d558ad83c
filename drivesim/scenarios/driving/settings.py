"""The keywords, reset options and observations of driving: those of both its parts."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np

from drivesim.core.checked import number, setting
from drivesim.core.types import Floats
from drivesim.data.recordings.dataset import Dataset
from drivesim.scenarios.car_following import settings as following
from drivesim.scenarios.driving import V0, Driving
from drivesim.scenarios.lane_keeping import settings as lane
from drivesim.sim.assistance.systems import silent
from drivesim.sim.spaces import SEEN, Column
from drivesim.sim.values import MAX_DURATION, MAX_SPEED, Moment, Noise, Speed, Speeds, Target

PLANNED_SPEEDS = np.geomspace(7, 40, 10)
"""m/s. A driver who sets their own speed plans steering and glances for the nearest of these."""

LEAD_COLUMNS = (
    *following.COLUMNS[:3],
    SEEN._replace(name="lead_seen"),
    Column("acceleration", "m/s²", -10, 10, 0, 1.5),
    Column("look_time", "s", 0, MAX_DURATION, 0.5, 0.5),
)
_EYES = ("display", "eccentricity", "gaze_shift", "shortest_look", "warning_response")
_LANE = (
    *("curvature", "steering_gain", "lane_width", "shoulder", "vehicle_width", "disturbance"),
    *("curve_disturbance", "calm_below", "senses", "sensor_noise", "observe", "resume_time"),
)


class DrivingReward(lane.LaneReward, following.FollowingReward):
    """The weights of the reward's terms, per step and in SI units."""


class DrivingOptions(lane.LaneOptions, following.FollowingOptions):
    """The `options` of `reset` in driving."""


class FollowingPart(following.CarFollowingSettings):
    """The settings of car following, as a follower in `driving` is told them."""

    _follows_person: bool = False

    def replace(self, **changes: Any) -> Self:
        changed = super().replace(**changes)
        changed._follows_person = self._follows_person
        return changed

    @property
    def follows_as_person(self) -> bool:
        return self._follows_person


class DrivingSettings(lane.LaneKeepingSettings, following.CarFollowingSettings):
    """The keywords of driving."""

    scenario = Driving.name
    default_duration = 30.0
    window_duration = 15.0
    systems: ClassVar = lane.LaneKeepingSettings.systems | following.CarFollowingSettings.systems
    forms: ClassVar = lane.LaneKeepingSettings.forms
    always_stored: ClassVar[tuple[str, ...]] = (
        *lane.LaneKeepingSettings.always_stored,
        *following.CarFollowingSettings.always_stored,
        "lead_noise",
    )
    only_for_measures = following.CarFollowingSettings.only_for_measures
    presets_by_run_format: ClassVar = {2: V0}

    speed: Speed | Speeds | None = setting(  # type: ignore[assignment]
        None, "the speed at the start", f"m/s from 0 to {MAX_SPEED:g}, or a list of them"
    )
    first_glance: Moment | Literal["conflict"] | None = following.first_glance_setting()
    calm_below: float = number(
        10.0, "speed below which the disturbances fade to nothing", "m/s", 0, MAX_SPEED
    )
    conflict_share: float = number(
        0.005,
        "share of the lead's manoeuvres in traffic that are stops at 3 to 8 m/s²",
        "a share",
        0,
        1,
    )
    lead_noise: dict[Target, following.LeadNoise | None] = setting(
        {},
        "fixed errors of the lead's readings, in place of side vision",
        "for any of R, H, C, N, two SDs (up to 0.5 on log gap, up to 20 m/s) or none",
    )
    reward: DrivingReward = setting(
        DrivingReward(), "the reward", "weights by term, a function, or file.py:name"
    )

    @classmethod
    def defaults_from(cls, data: Dataset, given: Mapping[str, Any]) -> dict[str, Any]:
        glances = following.CarFollowingSettings.defaults_from(data, given)
        return {"display": None} | glances | super().defaults_from(data, given)

    @property
    def own_columns(self) -> tuple[Column, ...]:
        return (*lane.COLUMNS[self.readings], *LEAD_COLUMNS)

    @property
    def plain_columns(self) -> tuple[Column, ...]:
        return self.own_columns

    @property
    def speeds(self) -> Floats:
        """The pedals set the speed, so each road must be long enough for the highest."""
        return np.full((1 if self.windows is None else len(self.windows.starts), 1), MAX_SPEED)

    def _shared(self, keys: tuple[str, ...]) -> dict[str, Any]:
        """These settings, for a part that only has to know whether there is a `warning` column."""
        return {key: getattr(self, key) for key in keys} | {
            "assist": silent if self.warns else None
        }

    @cached_property
    def lane_part(self) -> lane.LaneKeepingSettings:
        """What a lane keeper is told of this drive."""
        weights = self.reward.model_dump(include=set(lane.LaneReward.model_fields))
        given = self._shared(_EYES + _LANE) | {"speed": PLANNED_SPEEDS, "reward": weights}
        if self.glances != "agent":
            given["glances"] = 0  # The lane keeper need only know that its eyes are moved for it.
        if self.windows is not None:
            given["curvature"] = [(0, 0), (1, np.abs(self.curvatures).max())]
        if "observe" not in self.model_fields_set or self.observe == "pixels":
            del given["observe"]
        return lane.LaneKeepingSettings.checked(given)

    @cached_property
    def following_part(self) -> FollowingPart:
        """What a follower is told of this drive. Its eyes are moved for it."""
        own: dict[str, Any] = {
            "sensor_noise": self.lead_noise,
            "glances": 0,
            "headway": self.headway,
        }
        own["warning_urgency"] = self.warning_urgency if self.warns_of_lead else 1.0
        if "acc_headway" in self.model_fields_set:
            own["acc_headway"] = self.acc_headway
        part = FollowingPart.checked(self._shared(_EYES) | own)
        part._follows_person = self.has_person
        return part

    @property
    def fixed_lead_noise(self) -> dict[Any, Noise]:
        return {"R": (0.0, 0.0), **self.lead_noise}

    @property
    def lowest_speed(self) -> float:
        return 0.0
