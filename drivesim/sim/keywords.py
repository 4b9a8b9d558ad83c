"""The keywords that every scenario takes."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, field_serializer, field_validator

from drivesim.core.checked import Checked, number, setting
from drivesim.data.recordings.dataset import Dataset
from drivesim.data.recordings.durations import LONGEST, Durations, read_durations
from drivesim.sim.values import (
    MAX_DURATION,
    Eyes,
    Glance,
    Glances,
    GlancesByDriver,
    Moment,
    Pixels,
    Reward,
)


class CommonKeywords(Checked):
    """Their declarations. `Settings` adds all that follows from them."""

    duration: float | None = number(
        None,
        "length of an episode; none is 40 s in lane keeping, 120 in a platoon, else 30",
        "seconds",
        0.04,
        MAX_DURATION,
    )
    display: Literal["H", "C", "N"] | None = setting(
        None, "the display that has the secondary task", "H, C, N or none"
    )
    task_time: float | None = setting(
        None,
        "time of looking that the task takes; none is an endless task",
        "seconds above 0, or none",
        gt=0,
    )
    resume_time: float = number(
        0.0, "time at the start of each glance in which no work is done", "seconds", 0, 10
    )
    after_task: float | None = number(
        2.0,
        "time after the task that the metrics still cover; none is the whole drive",
        "seconds",
        0,
        MAX_DURATION,
    )
    eccentricity: dict[Literal["H", "C", "N"], Annotated[float, Field(ge=0, le=90)]] = setting(
        {},
        "angle of each display from the road ahead, if not H 7, C 23 and N 38",
        "for any of H, C, N, degrees from 0 to 90",
    )
    gaze_shift: float | None = number(
        None,
        "blind time of each shift of gaze; none follows from the eccentricity",
        "seconds",
        0,
        2,
    )
    shortest_look: float = number(
        0.2, "time after a shift of gaze before an agent can move its eyes again", "seconds", 0, 2
    )
    glances: Eyes | Glance | Glances | GlancesByDriver = setting(
        "agent",
        "lengths of glances to impose; by default the agent decides when to look away",
        f"{', '.join(get_args(Eyes))}, seconds up to {LONGEST:g}, a list of them, "
        "a list for each driver, or a file",
    )
    road_look: float | None = number(
        None, "time on the road between imposed glances; none draws it", "seconds", 0.1, 1e6
    )
    first_glance: Moment | None = setting(
        None, "start of the first imposed glance", "seconds from 0"
    )
    actions: Literal["box", "hybrid", "discrete"] = setting(
        "box", "the kind of action space", "box, hybrid or discrete"
    )
    observe: Literal["sensors", "pixels"] = setting(
        "sensors", "whether an observation is numbers or an image", "sensors or pixels"
    )
    image_size: tuple[Pixels, Pixels] = setting(
        (84, 84), "width and height of observe=pixels", "one or two numbers from 32 to 512"
    )
    data: Dataset | None = setting(
        None, "a recording, whose windows become the episodes", "a file name or a DataFrame"
    )
    window_seed: int | None = setting(
        None,
        "shuffles the windows of data, which otherwise come in order",
        "a whole number from 0, or none",
        ge=0,
        lt=2**64,
    )
    assist: str | Callable[..., Any] | None = setting(
        None,
        "the car's assistance",
        "none, fcw, aeb, ldw, lka, acc, lcc, l2, dms, lockout, file.py:name, a trained .zip, "
        "or several joined by +",
    )
    warning_response: float = number(
        0.4,
        "time from a warning until a modelled driver's eyes return to the road",
        "seconds",
        0,
        10,
    )
    warm_up: float = number(
        0.0, "time for which the recorded person drives while the agent watches", "seconds", 0, 600
    )
    sensor_noise: Any = setting({}, "SDs of what is seen", "two for any of R, H, C, N")
    reward: Reward = setting(Reward(), "the reward", "weights by term, a function, or file.py:name")
    reward_floor: float | None = number(
        None, "least reward of a step without a collision, or none", "a reward", -1e6, 1e6
    )
    own_reward: str | Callable[..., Any] | None = setting(
        None, "a reward of your own, which reward= takes too", "a function of info, or file.py:name"
    )
    drawn: dict[str, list[Any]] = setting(
        {}, "the settings that were given as lists to draw from", "a list for each"
    )

    @field_validator("glances", mode="before")
    @classmethod
    def _read_durations(cls, given: Any) -> Any:
        named = isinstance(given, str) and given not in get_args(Eyes)
        if named or hasattr(given, "__fspath__"):
            given = read_durations(given)
        if isinstance(given, Durations) and len(by_driver := given.by_driver()) > 1:
            return by_driver
        return given

    @field_serializer("data")
    def _source(self, data: Dataset | None) -> str | None:
        return None if data is None else data.source

    @field_serializer("assist", "own_reward")
    def _function_name(self, given: Any) -> str | None:
        return f"function:{getattr(given, '__name__', 'own')}" if callable(given) else given
