"""The kinds of value that settings take, and the settings within settings."""

from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from drivesim.core.checked import Checked, number, setting
from drivesim.data.recordings.durations import LONGEST

MAX_SPEED = 70.0  # m/s
MAX_DURATION = 3600.0  # s

Speed = Annotated[float, Field(ge=0, le=MAX_SPEED)]
Speeds = Annotated[list[Speed], Field(min_length=1)]
Place = Annotated[float, Field(ge=0)]
Glance = Annotated[float, Field(ge=0, le=LONGEST)]
Glances = Annotated[list[Glance], Field(min_length=1)]
GlancesByDriver = Annotated[list[Glances], Field(min_length=1)]
Pixels = Annotated[int, Field(ge=32, le=512)]
Moment = Annotated[float, Field(ge=0, le=1e6)]
Eyes = Literal["agent", "recorded", "slqg"]
Noise = tuple[float, float] | None
Target = Literal["R", "H", "C", "N"]


def _rising(knots: list[tuple[float, float]]) -> list[tuple[float, float]]:
    if not knots or any(later[0] <= earlier[0] for earlier, later in pairwise(knots)):
        raise ValueError("knots must rise")
    return knots


RISING = AfterValidator(_rising)
SpeedKnots = Annotated[list[tuple[Place, Speed]], RISING]


def weight(default: float, meaning: str) -> Any:
    """Declare the weight of a term of the reward."""
    return number(default, meaning, "a weight", 0, 1e6)


class Reward(Checked):
    """The weights of the reward's terms, per step."""

    glance: float = weight(0.25, "pay for a step of work on the task")
    switch: float = weight(0.25, "cost of moving the gaze")
    alive: float = weight(1.0, "pay for a step without a collision")
    collision: float = weight(10.0, "cost of a collision")


class ResetOptions(Checked):
    """The `options` of `reset`. Each scenario adds numbers that set the start."""

    episode: int | None = setting(
        None, "which episode of evaluate to drive", "an episode number from 0", ge=0, lt=2**62
    )
