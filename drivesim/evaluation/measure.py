"""`measure`: the metrics of `evaluate`, for the drives in a recording."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from drivesim.core.errors import DrivesimError, unknown
from drivesim.core.types import Flags, Ints, Records
from drivesim.data.recordings.dataset import Dataset
from drivesim.data.recordings.platoons import platoon_drives
from drivesim.evaluation.reported import Reported
from drivesim.evaluation.scoring import nhtsa
from drivesim.evaluation.scoring.glances import (
    Histograms,
    add_histograms,
    measure_glances,
)
from drivesim.evaluation.scoring.scores import Scores
from drivesim.evaluation.scoring.statistics import Grouping
from drivesim.evaluation.summary import as_json
from drivesim.sim.measures import Measures
from drivesim.sim.scenario import scenario_named

_BATCH_STEPS = 2**20


@dataclass(repr=False)
class Measurements(Reported):
    """What `measure` found. It prints as its table, and `summary` is that table as a DataFrame.

    Attributes:
        episodes: One row per recorded episode.
        glance_counts: Counts of the whole glances, `[targets, length in steps]`.
        rate: Steps per second.

    Example:
        drivesim.measure("lane.csv").episodes["sdlp"]  # m, per recorded episode
    """

    episodes: pd.DataFrame
    glance_counts: dict[str, Ints]
    rate: int


def ends_in_collision(data: Dataset, measures: Measures) -> Flags:
    """Whether each recorded episode's last sample is a collision."""
    last = data.first + data.lengths
    return measures.ends_in_collision({name: x[last] for name, x in data.columns.items()})


def _check_road(data: Dataset, road: Mapping[str, Any], driven: bool) -> None:
    """Refuse a setting that could change nothing for this recording."""
    measures = scenario_named(data.scenario).measures
    for key in road:
        if key in measures.road_settings:
            if missing := sorted(measures.road_settings[key] - data.columns.keys()):
                raise DrivesimError(
                    f"{key} changes no measure of {data.source}, which has no {', '.join(missing)}"
                )
        elif key not in measures.driving_settings:
            known = [*measures.road_settings, *(measures.driving_settings if driven else ())]
            raise unknown(f"setting of a {data.scenario} recording", key, known)
        elif not driven:
            raise DrivesimError(
                f"{key} acts only on a model that drives the recording, not on the recorded drives"
            )


def measures_for(data: Dataset, road: Mapping[str, Any], *, driven: bool = True) -> Measures:
    """The measures of a recording's scenario.

    Args:
        data: The recording.
        road: The settings that the recording cannot tell, such as the lane's width.
        driven: Whether a model will drive the recording, so that more settings can act.
    """
    _check_road(data, road, driven)
    scenario = scenario_named(data.scenario)
    settings_type = scenario.simulation.settings_type
    recorded = {
        key: value
        for key, value in settings_type.defaults_from(data, road).items()
        if key in scenario.measures.road_settings
    }
    return scenario.measures(settings_type.checked(recorded | dict(road)))


def _batches(lengths: Ints) -> list[Ints]:
    """Batches of episodes of similar length, so that padding them to the longest costs little."""
    remaining = np.argsort(-lengths, kind="stable")
    batches: list[Ints] = []
    while len(remaining):
        size = max(1, _BATCH_STEPS // lengths[remaining[0]])
        batches.append(remaining[:size])
        remaining = remaining[size:]
    return batches


def _steps(data: Dataset, episodes: Ints) -> Records:
    """Some episodes as records `[step, episode]`. A column that the recording lacks is 0."""
    fields = scenario_named(data.scenario).simulation.measured_fields
    lengths = data.lengths[episodes]
    rows = data.first[episodes] + np.minimum(np.arange(lengths.max() + 1)[:, None], lengths)
    steps = np.zeros(rows.shape, [(name, np.int64 if name == "gaze" else float) for name in fields])
    for name in data.columns.keys() & fields:
        steps[name] = data.columns[name][rows]
    return steps


def _grouping(data: Dataset) -> Grouping:
    """The drivers are independent if there are several, and otherwise the drives are."""
    if data.drivers and data.people.max() > 0:
        return Grouping.of(data.people, "drivers", data.weights)
    return Grouping.of(platoon_drives(data), "episodes", data.weights)


def measure_episodes(data: Dataset, measures: Measures) -> tuple[pd.DataFrame, Histograms | None]:
    """A row of measures for each recorded episode, and the counts of any glances."""
    rate = measures.settings.rate
    grouping = _grouping(data)
    crashes = ends_in_collision(data, measures)
    parts = []
    glances = None
    for episodes in _batches(data.lengths):
        steps = _steps(data, episodes)
        lengths = data.lengths[episodes]
        collided = crashes[episodes]
        columns = {"duration": lengths / rate, "collided": collided}
        columns |= measures.of_steps(steps, lengths, collided).columns
        columns = measures.of_recorded(columns, set(data.columns))
        if "gaze" in data.columns:
            found, counts = measure_glances(steps, lengths, grouping.of_episodes(episodes), rate)
            columns |= found
            glances = add_histograms(glances, counts)
        parts.append(pd.DataFrame(columns, episodes))
    return pd.concat(parts).sort_index(), glances


def _nhtsa_verdict(tasks: pd.DataFrame) -> str:
    """NHTSA's rule of 21 in 24. A driver meets a criterion if all of their tasks do."""
    by_driver = tasks.groupby("driver" if "driver" in tasks else "episode")
    meets = {name: by_driver[f"nhtsa_{name}_ok"].all().to_numpy() for name in nhtsa.CRITERIA}
    return nhtsa.verdict_on_people(meets)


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
    measures = measures_for(data, settings, driven=False)
    rate = measures.settings.rate
    grouping = _grouping(data)
    table, glances = measure_episodes(data, measures)
    columns = {name: table[name].to_numpy() for name in table}
    counts = None if glances is None else glances.by_group
    scores = Scores(columns, counts, grouping, rate, tasks=False)

    table.insert(0, "episode", data.names)
    if data.drivers:
        table.insert(1, "driver", data.drivers)
    notes = [grouping.note]
    if data.weights is not None:
        table["weight"] = data.weights
        notes.append("Every figure is weighted by the recording's column weight.")
    if {"display", "gaze"} <= data.columns.keys():
        had_display = np.maximum.reduceat(data.columns["display"], data.first) > 0
        # A task that nobody looked at was not done.
        table["has_task"] = had_display & (table["glance_count"] > 0)
        if table["has_task"].any():
            notes.append(_nhtsa_verdict(table[table["has_task"]]))
    report = {
        "title": f"{data.source}: {len(table):,} recorded episodes",
        "scenario": {"name": data.scenario, "data": data.source},
        "episodes": len(table),
        "agents": {"recorded": as_json(scores.estimates())},
        "differences": [],
        "notes": notes,
    }
    glance_counts = {} if glances is None else {"recorded": glances.by_target}
    return Measurements(report, table, glance_counts, rate)
