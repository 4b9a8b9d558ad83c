"""What a driven batch amounts to, episode by episode."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from drivesim.core.compiled import Array
from drivesim.core.gaze import NO_TASK
from drivesim.evaluation.scoring.glances import Histograms, measure_glances
from drivesim.evaluation.scoring.realism import histograms
from drivesim.sim.measures import Measured, Measures
from drivesim.sim.scenario import scenario_named
from drivesim.sim.settings import Settings
from drivesim.sim.simulation import Simulation

_RANGE_MARGIN = 0.01  # of a fitted range's size


@dataclass
class Outcome:
    """The measures of some episodes, and what else is kept of them."""

    columns: dict[str, Array]
    glances: Histograms | None = None
    outside: dict[str, int] = field(default_factory=dict)  # episodes beyond each fitted range
    trajectories: dict[str, Array] | None = None
    lessons: list[Any] = field(default_factory=list)  # of a Minari dataset
    distributions: dict[str, Array] = field(default_factory=dict)  # counts `[groups, bins]`
    controls: dict[int, Array] = field(default_factory=dict)  # by episode


def measures_of(settings: Settings) -> Measures:
    """The measures of the scenario that these settings are for."""
    return scenario_named(settings.scenario).measures(settings)


def _ends(simulation: Simulation) -> tuple[Array, Array]:
    """The last step of each episode that is measured, and whether it is a collision."""
    settings, cars, driven = simulation.settings, simulation.cars, simulation.lengths
    if (after := settings.measured_after_task) is None:
        return driven, cars["collided"]
    work = simulation.world["task_steps"][cars["variant"]]
    had_task = (cars["task_end"] > 0) | (cars["display"] != NO_TASK)
    done = np.where(had_task, cars["task_end"], work)
    end = np.where(done > 0, np.minimum(done + after, driven), driven)
    return end, cars["collided"] & (end == driven)


def _measured(simulation: Simulation, steps: Array, lengths: Array, collided: Array) -> Measured:
    """The scenario's measures, each episode's under the settings that it drew."""
    if not simulation.settings.drawn:
        return measures_of(simulation.settings).of_steps(steps, lengths, collided)
    groups = [np.flatnonzero(simulation.variants == n) for n in np.unique(simulation.variants)]
    parts = [
        measures_of(simulation.settings_of(rows[0])).of_steps(
            steps.take(rows, axis=1), lengths[rows], collided[rows]
        )
        for rows in groups
    ]
    order = np.concatenate(groups).argsort()
    columns, extremes = (
        {name: np.concatenate([part[name] for part in same], -1)[..., order] for name in same[0]}
        for same in zip(*parts, strict=True)
    )
    return Measured(
        columns | simulation.drawn_info(), {k: (x[0], x[1]) for k, x in extremes.items()}
    )


def measure_batch(
    simulation: Simulation, steps: Array, groups: tuple[Array, int], ranges: dict[str, list[float]]
) -> Outcome:
    """Measure each episode from the moment at which the agent has the car.

    `groups` is each row's group and their number; `ranges` are those of the agent's fit.
    """
    settings, cars, measures = (
        simulation.settings,
        simulation.cars,
        measures_of(simulation.settings),
    )
    (end, collided), start = _ends(simulation), settings.warm_up_steps
    steps, lengths = steps[start:], np.maximum(end - start, 1)
    found, extremes = _measured(simulation, steps, lengths, collided)
    outcome = Outcome(
        {"return": cars["total_reward"], "duration": lengths / settings.rate, "collided": collided}
        | measures.of_simulation(simulation, collided)
        | found
    )
    if settings.has_person:
        outcome.distributions = histograms(measures, steps, lengths - collided, *groups)
    if settings.assist is not None:
        outcome.columns |= {name: cars[name] for name in ("warnings", "interventions")}
        outcome.columns["time_driven"] = simulation.clocks["step"] / settings.rate
    if settings.has_gaze:
        glances, outcome.glances = measure_glances(steps, lengths, *groups, settings.rate)
        if settings.task_time is None and settings.has_task:
            glances["task_share"] = cars["task_steps"] / simulation.clocks["step"]
        if settings.task_time is not None and settings.has_task:
            glances["task_done"] = (
                cars["task_steps"] >= simulation.world["task_steps"][cars["variant"]]
            )
            glances["task_done"] |= cars["display"] == NO_TASK
            glances["task_duration"] = np.where(
                cars["task_end"] > 0, cars["task_end"] / settings.rate, np.nan
            )
            glances["nhtsa_total_ok"] &= glances["task_done"]
        else:
            glances = {name: values for name, values in glances.items() if "nhtsa" not in name}
        outcome.columns |= glances
    anywhere = outcome.columns["outside_fitted_range"] = np.zeros(simulation.size, bool)
    for name in extremes.keys() & ranges.keys():
        (low, high), (lowest, highest) = ranges[name], extremes[name]
        margin = _RANGE_MARGIN * (high - low) + 1e-9
        outside = (lowest < low - margin) | (highest > high + margin)
        outcome.outside[name] = int(outside.sum())
        anywhere |= outside
    return outcome
