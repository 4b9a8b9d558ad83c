"""The keywords, reset options and observations of car following."""

from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from drivesim.core import longitudinal
from drivesim.envs.settings import MAX_SPEED, Settings, Speed, SpeedKnots, Speeds, Target, Weight
from drivesim.envs.spaces import DISPLAY, GAZE, SEEN, Column
from drivesim.errors import DrivesimError
from drivesim.recordings.durations import LONGEST, read_durations
from drivesim.validation import Checked

Noise = tuple[Annotated[float, Field(ge=0, le=0.5)], Annotated[float, Field(ge=0, le=20)]]
Glance = Annotated[float, Field(ge=0, le=LONGEST)]
Moment = Annotated[float, Field(ge=0, le=1e6)]

# The bounds hold for the longest episode at any pedal position.
COLUMNS = (
    Column("gap", "m", 0, 1e8, 30, 25),
    Column("relative_speed", "m/s", -5000, 5000, 0, 2),
    Column("inverse_tau", "1/s", -5000, 5000, 0, 0.15),
    Column("speed", "m/s", 0, 5000, 15, 10),
)
_SPEED = f"m/s from 0 to {MAX_SPEED:g}"


class Reward(Checked):
    """Weights per step. The first three multiply a square."""

    headway: Weight = 2.0
    closing: Weight = 2.0
    acceleration: Weight = 0.05
    glance: Weight = 0.25
    switch: Weight = 0.25
    alive: Weight = 1.0
    collision: Weight = 10.0


class Options(Checked):
    speed: Speed | None = Field(None, description=_SPEED)
    gap: float | None = Field(None, gt=0, le=1000, description="metres above 0, at most 1000")
    episode: int | None = Field(None, ge=0, lt=2**62, description="an episode number from 0")


class CarFollowingSettings(Settings):
    scenario = "car-following"
    rate = longitudinal.RATE
    default_duration = 30.0
    window_duration = 15.0
    default_noise: ClassVar = {"R": (0.0, 0.0), "H": (0.05, 0.5), "C": (0.15, 1.5), "N": None}

    lead: Literal["traffic", "constant", "brake", "stop-and-go"] | SpeedKnots = Field(
        "traffic",
        description="traffic, constant, brake, stop-and-go, or [[time, speed], ...] with rising "
        f"times and {_SPEED}",
    )
    speed: Speed | Speeds | None = Field(None, description=f"{_SPEED}, or a list of them")
    gap: float | None = Field(None, gt=0, le=1000, description="metres above 0, at most 1000")
    headway: float | None = Field(None, gt=0, le=20, description="seconds above 0, at most 20")
    lead_speed: Speed | None = Field(None, description=_SPEED)
    deceleration: float = Field(3.0, ge=0.1, le=12, description="m/s² from 0.1 to 12")
    brake_at: Moment | Literal["glance"] | None = Field(
        None, description="seconds from 0, or glance"
    )
    glances: Literal["agent", "slqg"] | Glance | Annotated[list[Glance], Field(min_length=1)] = (
        Field(
            "agent",
            description=f"agent, slqg, seconds up to {LONGEST:g}, a list of them, or a file",
        )
    )
    road_look: float | None = Field(None, ge=0.1, le=1e6, description="seconds from 0.1")
    first_glance: Moment | None = Field(None, description="seconds from 0")
    sensor_noise: dict[Target, Noise | None] = Field(
        {},
        description="for any of R, H, C, N: two SDs (up to 0.5 on log gap, up to 20 m/s), or none",
    )
    reward: Reward = Field(default_factory=Reward, description="weights from 0 to 1e6, by term")

    @field_validator("glances", mode="before")
    @classmethod
    def _read_durations(cls, given: Any) -> Any:
        named = isinstance(given, str) and given not in ("agent", "slqg")
        return read_durations(given) if named or hasattr(given, "__fspath__") else given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        given = self.model_fields_set
        if self.data is not None:
            self.refuse_beside_data("lead", "lead_speed")
            if not self.data.is_lead_profile:
                self.refuse_beside_data("speed", "gap", "headway")
            elif isinstance(self.speed, list):
                raise DrivesimError("with a lead profile from a file, speed must be one number")
        if self.gap is not None and self.headway is not None:
            raise DrivesimError("set gap or headway, not both")
        if self.lead_speed is not None and isinstance(self.lead, list):
            raise DrivesimError("lead_speed cannot be set together with a lead profile")
        if self.lead != "brake" and (idle := given & {"deceleration", "brake_at"}):
            raise DrivesimError(f"{min(idle)} needs lead=brake")
        if self.display is None and (self.actions == "hybrid" or self.brake_at == "glance"):
            raise DrivesimError("hybrid actions and brake_at=glance need a display")
        idle = given & {"glances", "road_look", "first_glance"}
        if idle and "display" not in given:
            raise DrivesimError(f"{min(idle)} needs a display, such as display=N")
        return self

    @property
    def action_width(self) -> int:
        return 2 if self.has_task else 1

    @property
    def columns(self) -> tuple[Column, ...]:
        return (*COLUMNS, SEEN, GAZE, DISPLAY) if self.has_task else COLUMNS

    @property
    def discrete_levels(self) -> np.ndarray:
        accelerations = np.array([-9, -5, -3, -1.5, -0.5, 0, 0.5, 1.5, 3])
        return longitudinal.acceleration_to_pedal(accelerations)
