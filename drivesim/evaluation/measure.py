"""`measure`: the metrics of `evaluate`, for the drives in a recording."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from drivesim.core.compiled import Array
from drivesim.core.lateral import touches_barrier
from drivesim.drive import LANE_KEEPING
from drivesim.envs.registered import SIMULATIONS
from drivesim.errors import unknown
from drivesim.evaluation import glance_measures
from drivesim.evaluation.collection import as_json
from drivesim.evaluation.following_measures import measure_following
from drivesim.evaluation.lane_measures import measure_lane
from drivesim.evaluation.metrics import Scores
from drivesim.evaluation.result import Reported
from drivesim.evaluation.statistics import Grouping
from drivesim.recordings.dataset import Dataset

_BATCH_STEPS = 2**20
_ROAD = ("lane_width", "shoulder", "vehicle_width", "steering_gain")
_CRITERIA = {
    "nhtsa_long_ok": "long glances",
    "nhtsa_mean_ok": "mean glance",
    "nhtsa_total_ok": "total time",
}


@dataclass(repr=False)
class Measured(Reported):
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


def ends_in_collision(data: Dataset, scene: Any) -> np.ndarray:
    last = data.first + data.lengths
    if data.scenario != LANE_KEEPING:
        return data.columns["gap"][last] <= 0
    poses = zip(data.columns["offset"][last], data.columns["heading"][last], strict=True)
    return np.array([touches_barrier(*pose, scene.vehicle_width, scene.barrier) for pose in poses])


def road_of(data: Dataset, settings: dict[str, Any]) -> Any:
    """Settings that say what a recording does not: the sizes of its road and car."""
    for key in settings:
        if key not in (known := _ROAD if data.scenario == LANE_KEEPING else ()):
            raise unknown(f"setting of a {data.scenario} recording", key, known)
    return SIMULATIONS[data.scenario].settings_type.checked(settings)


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


def measure(recording: Any, **settings: Any) -> Measured:
    """Measure a file or DataFrame. `settings` describe its road and car, as in `lane_width=3.5`."""
    data = Dataset.of(recording)
    data.require_follower()
    kind = SIMULATIONS[data.scenario]
    scene = road_of(data, settings)
    people, unit = data.people, "drivers" if data.drivers else "episodes"
    if people.max() == 0:
        people, unit = data.drives, "episodes"
    grouping, all_lengths = Grouping.of(people, unit), data.lengths
    parts, glances, crashes = [], None, ends_in_collision(data, scene)
    for episodes in _batches(all_lengths):
        lengths = all_lengths[episodes]
        steps = _steps(data, episodes, lengths, kind.measured_fields)
        collided = crashes[episodes]
        columns = {"duration": lengths / scene.rate, "collided": collided}
        if data.scenario == LANE_KEEPING:
            columns |= measure_lane(steps, lengths, scene)[0]
        else:
            columns |= measure_following(steps, lengths, collided)[0]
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
    if "display" in data.columns:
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
    return Measured(report, table, {"recorded": glances.by_target} if glances else {}, scene.rate)
