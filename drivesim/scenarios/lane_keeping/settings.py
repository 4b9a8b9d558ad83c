"""The keywords, reset options and observations of lane keeping."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from drivesim.core import lateral
from drivesim.core.checked import number, setting
from drivesim.core.errors import DrivesimError
from drivesim.core.gaze import NO_TASK, TARGETS, display_code, side_vision_factor
from drivesim.core.kalman import UNSEEN
from drivesim.core.types import Floats, Ints
from drivesim.data.recordings.dataset import Dataset
from drivesim.scenarios.lane_keeping import V0, V1, LaneKeeping, assistance
from drivesim.sim.assistance.settings import EquippedSettings, delay_setting, dropout_setting
from drivesim.sim.assistance.systems import is_fast_enough
from drivesim.sim.needs import Need
from drivesim.sim.spaces import DISPLAY, GAZE, SEEN, Column
from drivesim.sim.values import (
    MAX_SPEED,
    RISING,
    Noise,
    Place,
    ResetOptions,
    Reward,
    Speed,
    SpeedKnots,
    Speeds,
    Target,
    weight,
)

Curvature = Annotated[float, Field(ge=-0.1, le=0.1)]
LaneNoise = tuple[Annotated[float, Field(ge=0, le=100)], Annotated[float, Field(ge=0, le=1)]]
Disturbance = tuple[Annotated[float, Field(ge=0, le=0.5)], Annotated[float, Field(ge=0, le=0.05)]]

ROAD_NOISE = (0.16, 0.0037)  # m and rad, with the eyes on the road
PAPER_NOISE = {"R": (1.0, 0.00063), "H": (12.0, 0.022), "C": (20.0, 0.035), "N": None}

# The bounds leave room for ten SDs of the noisiest sensor that the settings allow.
_OFFSET = Column("offset", "m", -2000, 2000, 0, 0.5)
_HEADING = Column("heading", "rad", -100, 100, 0, 0.01)
_SHARED = (
    Column("wheel_angle", "rad", -lateral.WHEEL_LOCK, lateral.WHEEL_LOCK, 0, 0.05),
    Column("speed", "m/s", 0, MAX_SPEED, 25, 10),
    GAZE,
    DISPLAY,
    *(Column(f"curvature_{t:g}s", "1/m", -1, 1, 0, 0.001) for t in lateral.PREVIEW_TIMES),
)
COLUMNS = {
    "sensors": (_OFFSET._replace(scale=1.0), _HEADING, SEEN, *_SHARED),
    "belief": (
        _OFFSET,
        _HEADING,
        Column("offset_sd", "m", 0, 1e8, 0.2, 0.2),
        Column("heading_sd", "rad", 0, 100, 0.003, 0.003),
        *_SHARED,
    ),
    "state": (_OFFSET, _HEADING, *_SHARED),
}


class LaneReward(Reward):
    """The weights of the reward's terms, per step and in SI units."""

    offset: float = weight(0.2, "cost of the squared offset")
    lateral_speed: float = weight(0.5, "cost of the squared lateral speed")
    wheel_angle: float = weight(0.5, "cost of the squared wheel angle")
    steering_rate: float = weight(0.5, "cost of the squared wheel rate")
    lateral_jerk: float = weight(0.01, "cost of the squared jerk from turning the wheel")
    departure: float = weight(4.0, "cost of a tyre over the line, which begins just inside it")


class LaneOptions(ResetOptions):
    """The `options` of `reset` in lane keeping. Left is positive."""

    offset: float | None = number(None, "distance from the lane centre", "metres", -20, 20)
    heading: float | None = number(None, "angle to the road", "radians", -1, 1)
    wheel_angle: float | None = number(None, "angle of the steering wheel", "radians", -10, 10)


class LaneKeepingSettings(EquippedSettings):
    """The keywords of lane keeping."""

    scenario = LaneKeeping.name
    default_duration = 40.0
    window_duration = 40.0
    needs_gaze = True
    systems: ClassVar = assistance.SYSTEMS
    always_stored: ClassVar[tuple[str, ...]] = (
        *EquippedSettings.always_stored,
        *("disturbance", "curve_disturbance", "calm_below", "steering_gain"),
        *("lane_width", "shoulder", "vehicle_width"),
    )
    presets_by_run_format: ClassVar = {1: V0, 2: V1}
    forms: ClassVar = EquippedSettings.forms | {"observe": (*COLUMNS, "pixels")}

    speed: Speed | Speeds | SpeedKnots = setting(
        [80 / 3.6, 90 / 3.6, 110 / 3.6],
        "the car's speed",
        f"m/s from 0 to {MAX_SPEED:g}, a list such as [20, 25], or "
        "[[time, speed], ...] with rising times",
    )
    curvature: (
        Literal["motorway"] | Curvature | Annotated[list[tuple[Place, Curvature]], RISING]
    ) = setting(
        "motorway",
        "how the road bends, to the left if positive",
        "motorway, 1/m from -0.1 to 0.1, or [[distance, curvature], ...] with rising distances",
    )
    display: Literal["H", "C", "N"] | None = setting(
        "N", "the display that has the secondary task", "H, C, N or none"
    )
    steering_gain: float = number(0.02, "path curvature per wheel angle", "1/(m·rad)", 0.001, 1)
    lane_width: float = setting(
        3.65, "width of the lane, from line to line", "metres above 0, at most 20", gt=0, le=20
    )
    shoulder: float = number(2.5, "room between a line and its barrier", "metres", 0, 100)
    vehicle_width: float = setting(1.8, "the car's width", "metres above 0, at most 5", gt=0, le=5)
    disturbance: Disturbance = setting(
        (0.005, 0.0011),
        "random pushes on the offset and the heading, as from wind and bumps",
        "two SDs per step, up to 0.5 m and up to 0.05 rad",
    )
    curve_disturbance: float = number(
        0.4, "what a bend adds to the heading's disturbance", "a share of each step's turn", 0, 2
    )
    calm_below: float = number(
        0.0, "speed below which the disturbances fade to nothing", "m/s", 0, MAX_SPEED
    )
    senses: Literal["eccentricity", "paper"] = setting(
        "eccentricity",
        "whether the noise of side vision follows the eccentricity or the SLQG paper",
        "eccentricity or paper",
    )
    sensor_noise: dict[Target, LaneNoise | None] = setting(
        {},
        "error of each reading of offset and heading, by where the eyes are",
        "for any of R, H, C, N, two SDs (up to 100 m, up to 1 rad) or none",
    )
    ldw_tlc: float = number(0.5, "time to line crossing at which ldw warns", "seconds", 0, 5)
    ldw_latency: float = number(0.1, "delay before ldw warns", "seconds", 0, 5)
    ldw_speed: float = number(60 / 3.6, "least speed at which ldw works", "m/s", 0, MAX_SPEED)
    lka_tlc: float = number(0.7, "time to line crossing at which lka steers", "seconds", 0, 5)
    lka_latency: float = number(0.1, "delay before lka steers", "seconds", 0, 5)
    lka_limit: float = number(1.5, "lateral acceleration that lka may add", "m/s²", 0, 9)
    lka_speed: float = number(60 / 3.6, "least speed at which lka works", "m/s", 0, MAX_SPEED)
    lcc_limit: float = number(3.0, "lateral acceleration that lcc may use", "m/s²", 0, 9)
    failure_drift: float = number(
        0.0, "pull to the left after lcc has failed silently", "m/s²", -3, 3
    )
    camera_noise: float = number(0.0, "SD of the camera's error in the offset", "metres", 0, 1)
    camera_delay: float = delay_setting("camera")
    camera_dropout: float = dropout_setting("camera")
    observe: Literal["sensors", "belief", "state", "pixels"] = setting(  # type: ignore[assignment]
        "sensors",
        "noisy readings, their Kalman filter, the truth, or an image of the readings",
        "sensors, belief, state or pixels",
    )
    reward: LaneReward = setting(
        LaneReward(), "the reward", "weights by term, a function, or file.py:name"
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.vehicle_width >= self.lane_width:
            raise DrivesimError("vehicle_width must be less than lane_width")
        if self.data is not None:
            self.refuse_beside_data("speed", "curvature")
        return self

    def needs(self) -> Iterator[Need]:
        yield from super().needs()
        is_seen = not self.shows_true_state
        yield Need(("senses", "sensor_noise"), is_seen, "another observe than state")
        # With a lead, a display's place also decides how well the brake lights are seen.
        only_sets_noise = self.gaze_shift is not None and not self.percepts
        for target in TARGETS[1:]:
            sets_noise = is_seen and target not in self.sensor_noise
            what = f"gaze_shift=none, or no sensor_noise.{target}"
            yield Need((f"eccentricity.{target}",), sets_noise or not only_sets_noise, what)
        for name, least_speed in (("ldw", self.ldw_speed), ("lka", self.lka_speed)):
            others = tuple(key for key in self._settings_of_system(name) if key != f"{name}_speed")
            works = is_fast_enough(float(self.speeds.max()), least_speed)
            yield Need(others, works, f"a speed of {name}_speed or more")
        drifts = "steering_rate" in self.automated_controls and self.lcc_can_fail
        yield Need(("failure_drift",), drifts, "assist=lcc or assist=l2, and failure=silent")
        has_sharp_bend = bool(np.abs(self.curvatures).max() > lateral.GENTLE_BEND)
        yield Need(("curve_disturbance",), has_sharp_bend, "a curvature above 0.001")
        yield Need(("calm_below",), self.lowest_speed < self.calm_below, "a lower speed than that")

    def _usual_noise(self, target: str) -> Noise:
        """The SDs of the readings from a glance target whose noise is not set."""
        if self.senses == "paper" and target not in self.eccentricity:
            return PAPER_NOISE[target]
        usual = PAPER_NOISE["R"] if self.senses == "paper" else ROAD_NOISE
        on_road = self.sensor_noise.get("R", usual)
        if on_road is None:
            return None
        factor = side_vision_factor(self.degrees_to(target))
        return min(on_road[0] * factor, 100), min(on_road[1] * factor, 1)

    @cached_property
    def noise_by_target(self) -> dict[Any, Noise]:
        """`sensor_noise`, with the usual noise for the targets that it leaves out."""
        usual: dict[Any, Noise] = {target: self._usual_noise(target) for target in TARGETS}
        return usual | self.sensor_noise

    @property
    def sensor_sd(self) -> Floats:
        """The SDs of the offset (m) and the heading (rad) as an array `[target, 2]`."""
        return np.array([self.noise_by_target[target] or (UNSEEN, UNSEEN) for target in TARGETS])

    @classmethod
    def defaults_from(cls, data: Dataset, given: Mapping[str, Any]) -> dict[str, Any]:
        widths = data.columns.get("lane_width")
        return {} if widths is None else {"lane_width": float(np.nanmedian(widths))}

    def describe(self) -> dict[str, Any]:
        decided = {"speed", "curvature", "display"} - self.model_fields_set if self.data else ()
        return super().describe() | dict.fromkeys(decided, "recorded")

    @property
    def own_columns(self) -> tuple[Column, ...]:
        return COLUMNS[self.readings]

    @property
    def shows_true_state(self) -> bool:
        return self.observe == "state"

    @property
    def lcc_can_fail(self) -> bool:
        """Whether a failure stops lane centring. With a request, it steers until the take-over."""
        return self.failure == "silent" and self.failure_of != "acc"

    @property
    def camera_flaws(self) -> list[float]:
        """The camera's noise (m), delay (s) and dropout."""
        return self._flaws_of("camera")

    @property
    def barrier(self) -> float:
        """Metres from the lane centre to a barrier."""
        return self.lane_width / 2 + self.shoulder

    @property
    def room(self) -> float:
        """The offset (m) at which a tyre touches a line."""
        return lateral.room_to_line(self.vehicle_width, self.lane_width)

    @property
    def curvatures(self) -> Floats:
        """Curvatures (1/m) that span all that an episode may meet."""
        if self.windows is not None:
            return self.windows.columns["curvature"]
        if "curvature" in self.drawn:
            return np.hstack([variant.curvatures for variant in self.variants])
        if isinstance(self.curvature, list):
            return np.append(0, np.array(self.curvature)[:, 1])
        return np.array([lateral.GENTLE_BEND if self.curvature == "motorway" else self.curvature])

    @property
    def widths(self) -> dict[str, float]:
        """The widths of the lane, the shoulder and the car, in metres."""
        return self.model_dump(include={"lane_width", "shoulder", "vehicle_width"})

    @property
    def speeds(self) -> Floats:
        """`[tracks, steps]`: each speed profile that an episode may draw. The last step holds."""
        if self.windows is not None:
            return self.windows.columns["speed"]
        given = np.array(self.speed, ndmin=1)
        if given.ndim == 1:
            return given[:, None]
        return np.interp(np.arange(self.steps + 1) / self.rate, *given.T)[None]

    @property
    def lowest_speed(self) -> float:
        """The lowest speed (m/s) that an episode may have."""
        return float(self.speeds.min())

    @property
    def has_recorded_displays(self) -> bool:
        """Whether each episode has its task where the recorded person had it."""
        return self.data is not None and "display" not in self.model_fields_set

    @property
    def displays(self) -> Ints:
        """`[tracks]`: the code of the task's display. A recording's apply unless one is set."""
        if self.has_recorded_displays:
            assert self.windows is not None
            return self.windows.columns["display"][:, 0].astype(np.int64)
        return np.full(len(self.speeds), display_code(self.display))

    @property
    def has_task(self) -> bool:
        return bool((self.displays != NO_TASK).any())
