"""What a scenario declares.

This module loads nothing heavy, so that `import drivesim` stays quick. A scenario names the parts
that need Numba, pygame or matplotlib with `late`, and they load when they are first used.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, cast

from drivesim.core.outline import OUTLINES, Outline, outline_named

if TYPE_CHECKING:
    from drivesim.sim.measures import Measures
    from drivesim.sim.scorecard import Scorecard
    from drivesim.sim.simulation import Simulation


class Task(NamedTuple):
    """Something for `train` to learn.

    Attributes:
        env_id: The Gymnasium id to learn on.
        settings: The settings that `train` adds to that id.
        yardstick: The name of a scripted driver that is good at the task, if there is one.
        option: What comes before the trained file on the command line of `evaluate`.
    """

    env_id: str
    settings: Mapping[str, Any] = {}
    yardstick: str | None = None
    option: str = "--agent "


class Scenario(Outline):
    """A driving task. Subclass it, and give the subclass to `register_scenario`.

    Attributes:
        env_ids: The scenario's Gymnasium ids, each with the settings that it stands for.
        roles: Its ids in which a learner works with modelled people, each with its role's name.
        tasks: What `train` can learn in this scenario, by name. The task of driving the car has
            the scenario's own name.
        default_agents: Who drives if the user names nobody.
        demo: The `agents`, `episode` and settings with which the demo shows the scenario.
        demo_note: What a reader of the demo must know about those settings, if anything.
        simulation: The class that steps a batch of episodes.
        measures: The class that turns drives into measures.
        scorecard: What `validate` compares a driver with.
        view: A subclass of `viewer.view.View`, which draws one moment of a drive.
        plot: A subclass of `reports.figures.EpisodePlot`, which draws a drive over time.

    Example:
        class Parking(Scenario):
            name, summary, rate = "parking", "Stop at a mark", 10
            controls = (Control("pedal", (-1, 0, 1)),)
            recording = Layout(("place", "speed"), marks=(("place",),))
            simulation, measures = ParkingSimulation, ParkingMeasures
            view, plot = ParkingView, ParkingPlot
    """

    env_ids: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    roles: ClassVar[Mapping[str, str]] = {}
    tasks: ClassVar[Mapping[str, Task]] = {}
    default_agents: ClassVar[tuple[str, ...]] = ()
    demo: ClassVar[Mapping[str, Any]] = {}
    demo_note: ClassVar[str] = ""
    simulation: ClassVar[type[Simulation]]
    measures: ClassVar[type[Measures]]
    scorecard: ClassVar[type[Scorecard] | None] = None
    view: ClassVar[Any]
    plot: ClassVar[Any]


def scenarios() -> dict[str, type[Scenario]]:
    """Every registered scenario, by name."""
    return cast(dict[str, type[Scenario]], OUTLINES)


def scenario_named(name: str) -> type[Scenario]:
    """The scenario of this name. A misspelt name raises `DrivesimError`."""
    return cast(type[Scenario], outline_named(name))
