"""`measure`: the metrics of `evaluate`, for the drives in a recording."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from drivesim.core.compiled import Array
from drivesim.core.errors import unknown
from drivesim.data.recordings.dataset import Dataset
from drivesim.evaluation.result import Reported
from drivesim.evaluation.scoring import glances as glance_measures
from drivesim.evaluation.scoring.scores import Scores
from drivesim.evaluation.scoring.statistics import Grouping
from drivesim.evaluation.summary import as_json
from drivesim.sim.measures import Measures
from drivesim.sim.scenario import scenario_named

_BATCH_STEPS = 2**20
_CRITERIA = {
    "nhtsa_long_ok": "long glances",
    "nhtsa_mean_ok": "mean glance",
    "nhtsa_total_ok": "total time",
}


@dataclass(repr=False)
class Measurements(Reported):
    """What `measure` found. It prints as its table, and `summary` is that as a DataFrame.

    Example:
        drivesim.measure("lane.csv").episodes["sdlp"]  # m, per recorded episode
    """

    episodes: pd.DataFrame  # one row per recorded episode
    glance_counts: dict[str, Array]  # [targets, length in steps]
    rate: int


def _batches(lengths: Array) -> list[Array]:
    """Episodes of similar length, so that padding them to the longest costs little."""
    order, batches = np.argsort(-lengths, kind="stable"), []
    while len(order):
        size = max(1, _BATCH_STEPS // lengths[order[0]])
        batches.append(order[:size])
        order = order[size:]
    return batches


def _steps(data: Dataset, episodes: Array, lengths: Array, fields: tuple[str, ...]) -> Array:
    rows = data.first[episodes] + np.minimum(np.arange(lengths.max() + 1)[:, None], lengths)
    steps = np.zeros(rows.shape, [(name, np.int64 if name == "gaze" else float) for name in fields])
    for name in data.columns.keys() & fields:
        steps[name] = data.columns[name][rows]
    return steps


def ends_in_collision(data: Dataset, measures: Measures) -> np.ndarray:
    """Whether each episode's last sample is a collision."""
    last = data.first + data.lengths
    return measures.ends_in_collision({name: x[last] for name, x in data.columns.items()})


def measures_for(data: Dataset, road: Mapping[str, Any]) -> Measures:
    """The measures of a recording's scenario. `road` says what it cannot, as a lane's width."""
    scenario = scenario_named(data.scenario)
    for key in road.keys() - set(known := scenario.measures.road_settings):
        raise unknown(f"setting of a {data.scenario} recording", key, known)
    kind = scenario.simulation.settings_type
    recorded = {key: x for key, x in kind.defaults_from(data, road).items() if key in known}
    return scenario.measures(kind.checked(recorded | dict(road)))


def _verdicts(episodes: pd.DataFrame) -> list[str]:
    """NHTSA's rule of 21 in 24. A driver meets a criterion if all of their tasks do."""
    tasks = episodes[episodes["has_task"]]
    met = tasks.groupby("driver" if "driver" in tasks else "episode")[list(_CRITERIA)].all()
    needed = -(-len(met) * glance_measures.NHTSA_NEEDED // glance_measures.NHTSA_PANEL)
    counts = [
        f"{label} {met[name].sum()} ({'met' if met[name].sum() >= needed else 'not met'})"
        for name, label in _CRITERIA.items()
    ]
    return [
        f"NHTSA, each episode with a task taken as one task; {needed} of {len(met)} drivers must "
        f"meet each criterion: {', '.join(counts)}. This is no certification."
    ]


def measure(recording: Any, **settings: Any) -> Measurements:
    """Give the metrics of `evaluate` for the drives in a recording, as far as its columns allow.

    Args:
        recording: A file or a DataFrame.
        **settings: Its road and car in SI units, as in `lane_width=3.5`.

    Example:
        print(drivesim.measure("lane.csv", lane_width=3.5))
    """
    data = Dataset.of(recording)
    if data.is_lead_profile:
        data.require_whole()
    kind, measures = scenario_named(data.scenario).simulation, measures_for(data, settings)
    scene = measures.settings
    people, unit = data.people, "drivers" if data.drivers else "episodes"
    if people.max() == 0:
        people, unit = data.drives, "episodes"
    grouping, all_lengths = Grouping.of(people, unit), data.lengths
    parts, glances, crashes = [], None, ends_in_collision(data, measures)
    for episodes in _batches(all_lengths):
        lengths = all_lengths[episodes]
        steps = _steps(data, episodes, lengths, kind.measured_fields)
        collided = crashes[episodes]
        columns = {"duration": lengths / scene.rate, "collided": collided}
        columns = measures.of_recorded(
            columns | measures.of_steps(steps, lengths, collided).columns, set(data.columns)
        )
        if "gaze" in data.columns:
            found, counts = glance_measures.measure_glances(
                steps, lengths, grouping.groups[episodes], grouping.size, scene.rate
            )
            columns |= found
            glances = glance_measures.add_histograms(glances, counts)
        parts.append(pd.DataFrame(columns, episodes))
    table = pd.concat(parts).sort_index()
    columns = {name: table[name].to_numpy() for name in table}
    table.insert(0, "episode", data.names)
    if data.drivers:
        table.insert(1, "driver", data.drivers)

    scores = Scores(columns, glances and glances.by_group, grouping, scene.rate, tasks=False)
    notes = [grouping.note]
    if {"display", "gaze"} <= data.columns.keys():
        table["has_task"] = np.maximum.reduceat(data.columns["display"], data.first) > 0
        table["has_task"] &= table["glance_count"] > 0  # a task that nobody looked at was not done
        notes += _verdicts(table) if table["has_task"].any() else []
    report = {
        "title": f"{data.source}: {len(table):,} recorded episodes",
        "scenario": {"name": data.scenario, "data": data.source},
        "episodes": len(table),
        "agents": {"recorded": as_json(scores.estimates())},
        "differences": [],
        "notes": notes,
    }
    return Measurements(
        report, table, {"recorded": glances.by_target} if glances else {}, scene.rate
    )
