"""What a scenario declares, and the registry of them.

A scenario lives in one folder of `drivesim.envs`. All other code reaches it through this module,
which is light: whatever needs Numba, pygame or matplotlib is named here and loaded on first use.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, get_args

import gymnasium

from drivesim.errors import unknown

if TYPE_CHECKING:
    from drivesim.envs.effects import Scorecard
    from drivesim.envs.measures import Measures
    from drivesim.envs.pixels import Painter
    from drivesim.envs.simulation import Simulation
    from drivesim.reports.figures import EpisodePlot
    from drivesim.viewer.view import View

BuiltIn = Literal[
    "lane-keeping",
    "car-following",
    "driving",
]
"""The registry. Each has the folder of its name in `drivesim.envs`, which defines `SCENARIO`."""

INSTANT_GAZE: dict[str, Any] = {"gaze_shift": 0, "shortest_look": 0, "after_task": None}
"""The settings of the papers, which the `-v0` ids have."""

SHARE = "share"
"""The unit of a metric that runs from 0 to 1, and is printed in per cent."""


class _Late:
    def __init__(self, reference: str) -> None:
        self.reference = reference

    def __get__(self, *_: object) -> Any:
        return resolve_name(self.reference)


def late(reference: str) -> Any:
    """A class attribute that imports `package.module:name` when it is first read."""
    return _Late(reference)


class Control(NamedTuple):
    """One thing that the driver works, as a number from -1 to 1."""

    name: str
    levels: tuple[float, ...]  # the values that `actions="discrete"` offers
    exploration: float = 0.3  # the SD of a learner's first tries
    part: str = ""  # of the car, if that has another name


class Layout(NamedTuple):
    """The columns of a scenario's tidy recordings, besides `episode`, `driver` and `time`."""

    columns: tuple[str, ...]  # what driving and fitting need, in the order of a file
    marks: tuple[tuple[str, ...], ...]  # a table is of this scenario if it has one of each group
    optional: tuple[str, ...] = ("gaze", "display")


class Metric(NamedTuple):
    """A row of the tables: a measure of each episode, summarised over the episodes."""

    label: str
    unit: str  # SI, or `SHARE`
    how: Literal["mean", "rate", "ratio", "median", "iqm", "glances", "derived"]
    column: str = ""  # the measure
    signed: bool = False  # whether it can be negative
    most: float = math.inf
    rare: float = 0.0  # for a mean of rare events, what one adds to its episode's measure
    per: str = ""  # for a ratio of sums, the measure below the line
    scale: float = 1.0  # a factor on that ratio

    @property
    def bounds(self) -> tuple[float, float]:
        """The lowest and the highest value that the metric can take."""
        return (
            (-math.inf, self.most) if self.signed else (0, 1 if self.unit == SHARE else self.most)
        )


class Scenario:
    """A driving task. Subclass it, and give the subclass to `register_scenario`.

    Example:
        class Parking(Scenario):
            name, summary, rate = "parking", "Stop at a mark", 10
            controls = (Control("pedal", (-1, 0, 1)),)
            recording = Layout(("place", "speed"), marks=(("place",),))
            simulation, measures = ParkingSimulation, ParkingMeasures
            view, plot = ParkingView, ParkingPlot
    """

    name: ClassVar[str]
    summary: ClassVar[str]  # one line, for `drivesim list`
    rate: ClassVar[int]  # steps per second
    controls: ClassVar[tuple[Control, ...]]  # an action is these, and then the gaze
    recording: ClassVar[Layout]
    env_ids: ClassVar[Mapping[str, Mapping[str, Any]]] = {}  # Gymnasium ids, with their keywords
    training_id: ClassVar[str] = ""  # the one that `train` learns on
    training_settings: ClassVar[Mapping[str, Any]] = {}  # and what it sets there
    teacher: ClassVar[str | None] = None  # the driver whom PPO imitates first, if it needs one
    default_agents: ClassVar[tuple[str, ...]] = ()  # who drives if nobody is named
    demo: ClassVar[Mapping[str, Any]] = {}  # the `agents`, `episode` and settings of the demo

    simulation: ClassVar[type[Simulation]]
    measures: ClassVar[type[Measures]]
    scorecard: ClassVar[type[Scorecard] | None] = None  # what `validate` holds a driver to
    pixels: ClassVar[Sequence[Painter]] = ()  # what `observe="pixels"` draws, back to front
    view: ClassVar[type[View]]
    plot: ClassVar[type[EpisodePlot]]


@cache
def scenarios() -> dict[str, type[Scenario]]:
    """Every registered scenario, by name."""
    folders = {name: name.replace("-", "_") for name in get_args(BuiltIn)}
    return {name: resolve_name(f"drivesim.envs.{at}:SCENARIO") for name, at in folders.items()}


def scenario_named(name: str) -> type[Scenario]:
    """The scenario of this name; a misspelt one raises `DrivesimError`."""
    if name not in scenarios():
        raise unknown("scenario", name, scenarios())
    return scenarios()[name]


def register_scenario(scenario: type[Scenario]) -> type[Scenario]:
    """Make a scenario known to every command, and its ids to Gymnasium. Works as a decorator."""
    scenarios()[scenario.name] = scenario
    for env_id, keywords in scenario.env_ids.items():
        gymnasium.register(
            env_id,
            entry_point="drivesim.envs.single:SingleEnv",
            vector_entry_point="drivesim.envs.vector:NativeVectorEnv",
            kwargs={"scenario": scenario.name, **keywords},
            # The envs check call order and actions themselves; the wrappers would only cost time.
            order_enforce=False,
            disable_env_checker=True,
        )
    return scenario
