"""What the settings of both scenarios have in common."""

from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, field_serializer, field_validator, model_validator

from drivesim.core.gaze import TARGETS
from drivesim.core.kalman import UNSEEN
from drivesim.envs.spaces import Column
from drivesim.errors import DrivesimError
from drivesim.recordings.dataset import Dataset, Windows
from drivesim.validation import Checked

MAX_SPEED = 70.0  # m/s
MAX_DURATION = 3600.0  # s

Speed = Annotated[float, Field(ge=0, le=MAX_SPEED)]
Speeds = Annotated[list[Speed], Field(min_length=1)]
Place = Annotated[float, Field(ge=0)]
Weight = Annotated[float, Field(ge=0, le=1e6, description="a weight from 0 to 1e6")]
Target = Literal["R", "H", "C", "N"]


def _rising(knots: list[tuple[float, float]]) -> list[tuple[float, float]]:
    if not knots or any(later[0] <= earlier[0] for earlier, later in pairwise(knots)):
        raise ValueError("knots must rise")
    return knots


RISING = AfterValidator(_rising)
SpeedKnots = Annotated[list[tuple[Place, Speed]], RISING]


class Settings(Checked):
    """The keywords of an environment."""

    scenario: ClassVar[str]
    rate: ClassVar[int]
    default_duration: ClassVar[float]
    window_duration: ClassVar[float]
    default_noise: ClassVar[dict[str, tuple[float, float] | None]]

    duration: float | None = Field(
        None, ge=0.04, le=MAX_DURATION, description=f"seconds from 0.04 to {MAX_DURATION:g}"
    )
    display: Literal["H", "C", "N"] | None = Field(None, description="H, C, N or none")
    task_time: float | None = Field(None, gt=0, description="seconds above 0, or none")
    resume_time: float = Field(0.0, ge=0, le=10, description="seconds from 0 to 10")
    actions: Literal["box", "hybrid", "discrete"] = Field(
        "box", description="box, hybrid or discrete"
    )
    data: Dataset | None = Field(None, description="a recording: a file name or a DataFrame")
    sensor_noise: Any
    reward: Any

    @field_validator("data", mode="before")
    @classmethod
    def _read(cls, source: Any) -> Dataset | None:
        return None if source is None else Dataset.of(source, cls.scenario)

    @field_serializer("data")
    def _source(self, data: Dataset | None) -> str | None:
        return None if data is None else data.source

    @model_validator(mode="after")
    def _task_needs_display(self) -> Self:
        if self.task_time is not None and not self.has_task:
            raise DrivesimError("task_time needs a display, such as display=N")
        return self

    def refuse_beside_data(self, *keys: str) -> None:
        if clash := [key for key in keys if key in self.model_fields_set]:
            raise DrivesimError(f"{clash[0]} cannot be set together with data, which decides it")

    @cached_property
    def steps(self) -> int:
        """The length of an episode. Windows of a recording shorten if none would fit."""
        if self.duration is not None:
            return max(1, round(self.duration * self.rate))
        if self.data is None:
            return round(self.default_duration * self.rate)
        if self.data.is_lead_profile and len(self.data.names) == 1:
            return min(int(self.data.lengths[0]), round(MAX_DURATION * self.rate))
        return self.data.fitting_length(round(self.window_duration * self.rate), self.rate)

    @property
    def shortened(self) -> bool:
        """Whether a recording's windows had to be shorter than usual."""
        cut = self.data is not None and not (
            self.data.is_lead_profile and len(self.data.names) == 1
        )
        return cut and self.duration is None and self.steps < self.window_duration * self.rate

    @cached_property
    def windows(self) -> Windows | None:
        return None if self.data is None else self.data.windows(self.steps, self.rate)

    @property
    def noise_by_target(self) -> dict[str, tuple[float, float] | None]:
        """`sensor_noise`, with the defaults for the targets that it leaves out."""
        return self.default_noise | self.sensor_noise

    @property
    def sensor_sd(self) -> np.ndarray:
        """The same as an array `[target, 2]`."""
        return np.array([self.noise_by_target[target] or (UNSEEN, UNSEEN) for target in TARGETS])

    @property
    def has_task(self) -> bool:
        return self.display is not None

    @property
    def action_width(self) -> int:
        """The length of a Box action."""
        return 2

    @property
    def columns(self) -> tuple[Column, ...]:
        """The observation's columns."""
        raise NotImplementedError

    @property
    def discrete_levels(self) -> np.ndarray:
        """The Box values of the control that `actions="discrete"` offers."""
        raise NotImplementedError

    def describe(self) -> dict[str, Any]:
        """Every setting, ready for JSON."""
        noise = {target: pair and list(pair) for target, pair in self.noise_by_target.items()}
        resolved = {"duration": self.steps / self.rate, "sensor_noise": noise}
        return {"name": self.scenario} | self.model_dump(mode="json") | resolved
