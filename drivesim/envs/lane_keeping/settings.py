"""The keywords, reset options and observations of lane keeping."""

from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from drivesim.core import lateral
from drivesim.core.gaze import NO_TASK, display_code
from drivesim.core.slqg import Conditions
from drivesim.envs.settings import (
    MAX_SPEED,
    RISING,
    Place,
    Settings,
    Speed,
    SpeedKnots,
    Speeds,
    Target,
    Weight,
)
from drivesim.envs.spaces import DISPLAY, GAZE, SEEN, Column
from drivesim.errors import DrivesimError
from drivesim.validation import Checked

Curvature = Annotated[float, Field(ge=-0.1, le=0.1)]
Noise = tuple[Annotated[float, Field(ge=0, le=100)], Annotated[float, Field(ge=0, le=1)]]
Disturbance = tuple[Annotated[float, Field(ge=0, le=0.5)], Annotated[float, Field(ge=0, le=0.05)]]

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


class Reward(Checked):
    """Weights per step. The first four multiply a square in SI units."""

    offset: Weight = 0.2
    lateral_speed: Weight = 0.5
    wheel_angle: Weight = 0.5
    steering_rate: Weight = 0.5
    glance: Weight = 0.25
    switch: Weight = 0.25
    alive: Weight = 1.0
    collision: Weight = 10.0


class Options(Checked):
    offset: float | None = Field(None, ge=-20, le=20, description="metres from -20 to 20")
    heading: float | None = Field(None, ge=-1, le=1, description="radians from -1 to 1")
    wheel_angle: float | None = Field(None, ge=-10, le=10, description="radians from -10 to 10")
    episode: int | None = Field(None, ge=0, lt=2**62, description="an episode number from 0")


class LaneKeepingSettings(Settings):
    scenario = "lane-keeping"
    rate = lateral.RATE
    default_duration = 40.0
    window_duration = 40.0
    default_noise: ClassVar = {
        "R": (1.0, 0.00063),
        "H": (12.0, 0.022),
        "C": (20.0, 0.035),
        "N": None,
    }

    speed: Speed | Speeds | SpeedKnots = Field(
        [80 / 3.6, 90 / 3.6, 110 / 3.6],
        description=f"m/s from 0 to {MAX_SPEED:g}, a list such as [20, 25], or "
        "[[time, speed], ...] with rising times",
    )
    curvature: (
        Literal["motorway"] | Curvature | Annotated[list[tuple[Place, Curvature]], RISING]
    ) = Field(
        "motorway",
        description="motorway, 1/m from -0.1 to 0.1, or [[distance, curvature], ...] "
        "with rising distances",
    )
    display: Literal["H", "C", "N"] | None = Field("N", description="H, C, N or none")
    steering_gain: float = Field(0.02, ge=0.001, le=1, description="1/(m·rad) from 0.001 to 1")
    lane_width: float = Field(3.65, gt=0, le=20, description="metres above 0, at most 20")
    shoulder: float = Field(2.5, ge=0, le=100, description="metres from 0 to 100")
    vehicle_width: float = Field(1.8, gt=0, le=5, description="metres above 0, at most 5")
    disturbance: Disturbance = Field(
        (0.005, 0.0011), description="two SDs per step: up to 0.5 m and up to 0.05 rad"
    )
    sensor_noise: dict[Target, Noise | None] = Field(
        {},
        description="for any of R, H, C, N: two SDs (up to 100 m, up to 1 rad), or none",
    )
    observe: Literal["sensors", "belief", "state"] = Field(
        "sensors", description="sensors, belief or state"
    )
    reward: Reward = Field(default_factory=Reward, description="weights from 0 to 1e6, by term")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.vehicle_width >= self.lane_width:
            raise DrivesimError("vehicle_width must be less than lane_width")
        if self.data is not None:
            self.refuse_beside_data("speed", "curvature")
        return self

    def describe(self) -> dict[str, Any]:
        decided = {"speed", "curvature", "display"} - self.model_fields_set if self.data else ()
        return super().describe() | dict.fromkeys(decided, "recorded")

    @property
    def columns(self) -> tuple[Column, ...]:
        return COLUMNS[self.observe]

    @property
    def discrete_levels(self) -> np.ndarray:
        return np.array([-0.5, -0.2, -0.05, 0.0, 0.05, 0.2, 0.5])

    @property
    def barrier(self) -> float:
        """Metres from the lane centre."""
        return self.lane_width / 2 + self.shoulder

    @property
    def widths(self) -> dict[str, float]:
        return self.model_dump(include={"lane_width", "shoulder", "vehicle_width"})

    @property
    def conditions(self) -> Conditions:
        return Conditions(self.steering_gain, np.array(self.disturbance), self.sensor_sd)

    @property
    def speeds(self) -> np.ndarray:
        """`[tracks, steps]`: each speed profile that an episode may draw. The last step holds."""
        if self.windows is not None:
            return self.windows.columns["speed"]
        given = np.array(self.speed, ndmin=1)
        if given.ndim == 1:
            return given[:, None]
        return np.interp(np.arange(self.steps + 1) / self.rate, *given.T)[None]

    @property
    def displays(self) -> np.ndarray:
        """`[tracks]`: the code of the task's display. A recording's apply unless one is set."""
        if self.windows is not None and "display" not in self.model_fields_set:
            return self.windows.columns["display"][:, 0].astype(np.int64)
        return np.full(len(self.speeds), display_code(self.display))

    @property
    def has_task(self) -> bool:
        return bool((self.displays != NO_TASK).any())
