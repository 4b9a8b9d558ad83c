"""The measures of a batch that has been driven, episode by episode."""

from dataclasses import dataclass, field

import numpy as np

from drivesim.core.gaze import NO_TASK
from drivesim.core.types import Array, Flags, Floats, Ints, Records
from drivesim.evaluation.episodes.demonstrating import Demonstration
from drivesim.evaluation.scoring.glances import Histograms, measure_glances
from drivesim.evaluation.scoring.realism import histograms
from drivesim.evaluation.scoring.statistics import Groups
from drivesim.evaluation.scoring.takeover import measure_takeovers
from drivesim.sim.measures import Columns, Measured, Measures
from drivesim.sim.scenario import scenario_named
from drivesim.sim.settings import Settings
from drivesim.sim.simulation import Simulation

_RANGE_MARGIN = 0.01  # of a fitted range's size


@dataclass
class Outcome:
    """The measures of some episodes, and what else is kept of them.

    Attributes:
        columns: The measures, with one value per episode.
        by_position: In a platoon, measures `[episodes, 1 + cars]` of the lead and of each car.
        glances: Counts of the glances by their length.
        outside: For each quantity, how many episodes left the range that the agent was fitted on.
        clipped: The controls for which a user's agent asked for more than ±1.
        trajectories: Every step, as the columns of a tidy recording.
        demonstrations: The episodes for a Minari dataset.
        distributions: Counts `[groups, bins]` of each step's headway, jerk and so on.
        controls: By episode, the controls `[steps, controls]` of a user's agent.
    """

    columns: Columns
    by_position: Columns = field(default_factory=dict)
    glances: Histograms | None = None
    outside: dict[str, int] = field(default_factory=dict)
    clipped: set[str] = field(default_factory=set)
    trajectories: dict[str, Array] | None = None
    demonstrations: list[Demonstration] = field(default_factory=list)
    distributions: dict[str, Floats] = field(default_factory=dict)
    controls: dict[int, Floats] = field(default_factory=dict)

    @property
    def episodes(self) -> int:
        """How many episodes there are."""
        return len(self.columns["return"])


def measures_of(settings: Settings) -> Measures:
    """The measures of the scenario that these settings are for."""
    return scenario_named(settings.scenario).measures(settings)


def _steps_of_work(simulation: Simulation) -> Ints:
    """How many steps of work each episode's task takes."""
    return simulation.world["task_steps"][simulation.variants]


def _measured_ends(simulation: Simulation) -> tuple[Ints, Flags]:
    """The last step of each episode that is measured, and whether that step is a collision."""
    cars, driven = simulation.cars, simulation.lengths
    after_task = simulation.settings.measured_after_task
    if after_task is None:
        return driven, cars["collided"]
    had_task = (cars["task_end"] > 0) | (cars["display"] != NO_TASK)
    task_end = np.where(had_task, cars["task_end"], _steps_of_work(simulation))
    end = np.where(task_end > 0, np.minimum(task_end + after_task, driven), driven)
    return end, cars["collided"] & (end == driven)


def _scenario_measures(
    simulation: Simulation, steps: Records, lengths: Ints, collided: Flags
) -> Measured:
    """The scenario's own measures. Each episode is measured under the settings that it drew."""
    if not simulation.settings.drawn:
        return measures_of(simulation.settings).of_steps(steps, lengths, collided)
    variants = simulation.variants
    rows_by_variant = [np.flatnonzero(variants == variant) for variant in np.unique(variants)]
    parts = [
        measures_of(simulation.settings_of(rows[0])).of_steps(
            steps.take(rows, axis=1), lengths[rows], collided[rows]
        )
        for rows in rows_by_variant
    ]
    order = np.concatenate(rows_by_variant).argsort()
    columns = {
        name: np.concatenate([part.columns[name] for part in parts])[order]
        for name in parts[0].columns
    }
    extremes = {}
    for name in parts[0].extremes:
        lowest, highest = np.hstack([part.extremes[name] for part in parts])[:, order]
        extremes[name] = lowest, highest
    return Measured(columns | simulation.drawn_info(), extremes)


def _with_task(glances: Columns, simulation: Simulation) -> Columns:
    """Add the measures of the task. NHTSA's criteria hold only for a task that has an end."""
    settings, cars = simulation.settings, simulation.cars
    if settings.has_task and settings.task_time is not None:
        done = (cars["task_steps"] >= _steps_of_work(simulation)) | (cars["display"] == NO_TASK)
        return glances | {
            "task_done": done,
            "task_duration": np.where(
                cars["task_end"] > 0, cars["task_end"] / settings.rate, np.nan
            ),
            "nhtsa_total_ok": glances["nhtsa_total_ok"] & done,
        }
    kept = {name: values for name, values in glances.items() if "nhtsa" not in name}
    if settings.has_task:
        kept["task_share"] = cars["task_steps"] / simulation.clocks["step"]
    return kept


def _mark_outside(
    outcome: Outcome, measured: Measured, ranges: dict[str, list[float]], cars: int
) -> None:
    """Mark and count the episodes that left the ranges that the agent was fitted on."""
    anywhere = np.zeros(outcome.episodes, bool)
    for name in measured.extremes.keys() & ranges.keys():
        low, high = ranges[name]
        lowest, highest = measured.extremes[name]
        margin = _RANGE_MARGIN * (high - low) + 1e-9
        outside = (lowest < low - margin) | (highest > high + margin)
        outcome.outside[name] = int(outside.reshape(-1, cars).any(axis=1).sum())
        anywhere |= outside
    outcome.columns["outside_fitted_range"] = anywhere


def measure_without_task(simulation: Simulation, steps: Records, durations: Floats) -> Columns:
    """The collisions and departures of drives without the task, each in its first `durations` (s).

    Cutting each drive off where its twin with the task ended makes the two exposures equal.
    """
    settings = simulation.settings
    driven = simulation.lengths - settings.warm_up_steps
    lengths = np.round(durations * settings.rate).astype(np.int64)
    collided = simulation.cars["collided"] & (driven <= lengths)
    lengths = np.maximum(np.minimum(lengths, driven), 1)
    steps = steps[settings.warm_up_steps :]
    measured = _scenario_measures(simulation, steps, lengths, collided).columns
    return {"collided": collided} | {name: measured[name] for name in {"departures"} & {*measured}}


def measure_batch(
    simulation: Simulation, steps: Records, groups: Groups, ranges: dict[str, list[float]]
) -> Outcome:
    """Measure each episode from the moment at which the agent has the car.

    Args:
        simulation: A batch that has been driven to its end.
        steps: Its records, `[step, row]`.
        groups: Each episode's independent group and weight.
        ranges: The ranges that the agent was fitted on.
    """
    settings, cars = simulation.settings, simulation.cars
    measures = measures_of(settings)
    rows = settings.rows_per_episode
    groups = Groups(groups.numbers.repeat(rows), groups.size, groups.weights.repeat(rows))
    end, collided = _measured_ends(simulation)
    steps = steps[settings.warm_up_steps :]
    lengths = np.maximum(end - settings.warm_up_steps, 1)
    measured = _scenario_measures(simulation, steps, lengths, collided)
    outcome = Outcome(
        {"return": cars["total_reward"], "duration": lengths / settings.rate, "collided": collided}
        | measures.of_simulation(simulation, collided)
        | measured.columns
    )
    if settings.has_person:
        outcome.distributions = histograms(measures, steps, lengths - collided, groups)
    if settings.assist is not None:
        outcome.columns |= {name: cars[name] for name in ("warnings", "interventions")}
        outcome.columns["time_driven"] = simulation.clocks["step"] / settings.rate
    if settings.automated_controls:
        outcome.columns |= measure_takeovers(cars, simulation.lengths, settings.rate)
    if settings.has_gaze:
        glances, outcome.glances = measure_glances(steps, lengths, groups, settings.rate)
        outcome.columns |= _with_task(glances, simulation)
    _mark_outside(outcome, measured, ranges, settings.rows_per_episode)
    outcome.columns, outcome.by_position = measures.by_episode(outcome.columns, simulation, steps)
    return outcome
