"""From the outcomes of a comparison's batches to its `Result`."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from drivesim.evaluation.episodes.comparison import Comparison, Participant
from drivesim.evaluation.notes import notes_on
from drivesim.evaluation.result import AgentRecord, Result
from drivesim.evaluation.scoring.benefit import benefit
from drivesim.evaluation.scoring.glances import add_histograms
from drivesim.evaluation.scoring.metrics import Scores
from drivesim.evaluation.scoring.outcome import Outcome, measures_of
from drivesim.evaluation.scoring.realism import distance
from drivesim.evaluation.scoring.statistics import Estimate


def as_json(estimates: dict[str, Estimate]) -> dict[str, dict[str, float | None]]:
    """Estimates as plain data, with None for what is unknown."""
    return {
        name: {key: None if math.isnan(x) else x for key, x in estimate._asdict().items()}
        for name, estimate in estimates.items()
    }


def _merge(
    comparison: Comparison, outcomes: Iterator[Outcome], on_batch: Callable[[Outcome], None]
) -> Outcome:
    whole, outside = Outcome({}), Counter[str]()
    severity = measures_of(comparison.settings).severity
    worst: tuple[float, dict[int, Any]] = (-math.inf, {})
    for span, outcome in zip(comparison.spans, outcomes, strict=False):
        for name, values in outcome.columns.items():
            if name not in whole.columns:
                whole.columns[name] = np.empty(comparison.episodes, values.dtype)
            whole.columns[name][span.start : span.stop] = values
        if outcome.glances is not None:
            whole.glances = add_histograms(whole.glances, outcome.glances)
        for name, counts in outcome.distributions.items():
            whole.distributions[name] = whole.distributions.get(name, 0) + counts
        outside.update(outcome.outside)
        if span.start == 0:
            whole.controls = outcome.controls
        elif outcome.controls and (peak := severity(outcome.columns).max()) > worst[0]:
            worst = (peak, outcome.controls)
        on_batch(outcome)
    whole.outside, whole.controls = dict(outside), whole.controls | worst[1]
    return whole


def _record(participant: Participant, whole: Outcome, first_batch: int) -> AgentRecord:
    measures = measures_of(participant.settings)
    badness, usual = measures.severity(whole.columns), measures.typicality(whole.columns)
    return AgentRecord(
        participant=participant,
        worst=int(badness.argmax()),
        typical=int(np.abs(usual[:first_batch] - np.median(usual)).argmin()),
        controls=whole.controls,
        glance_counts=None if whole.glances is None else whole.glances.by_target,
    )


def _sensor_noise(comparison: Comparison, name: str) -> dict[str, Any]:
    source = "agent" if comparison.has_own_senses(name) else "scenario"
    return {"from": source, **comparison.participants[name].settings.describe()["sensor_noise"]}


def _add_distances(
    comparison: Comparison, merged: dict[str, Outcome], scores: dict[str, Scores]
) -> None:
    grouping, people = comparison.grouping, merged[str(comparison.person)].distributions
    for agent in set(comparison.names) - {comparison.person}:
        for name, spread in measures_of(comparison.settings).distributions.items():
            apart = distance(merged[agent].distributions[name], people[name], spread, grouping)
            scores[agent].replicates[f"{name}_distance"] = apart, grouping.units


def collect(
    comparison: Comparison, outcomes: Iterator[Outcome], on_batch: Callable[[str, Outcome], None]
) -> Result:
    """Take this comparison's outcomes from the stream, in the order of `comparison.batches()`."""
    settings = comparison.settings
    merged = {
        name: _merge(comparison, outcomes, partial(on_batch, name))
        for name in comparison.participants
    }
    for name, companions in comparison.companions.items():
        merged[name].columns |= benefit(*(merged[key].columns for key in (name, *companions)))
    scores = {
        name: Scores(
            whole.columns,
            None if whole.glances is None else whole.glances.by_group,
            comparison.grouping,
            settings.rate,
            tasks=settings.task_time is not None and settings.has_task,
        )
        for name, whole in merged.items()
        if name in (*comparison.shown, *comparison.yardsticks)
    }
    for name in comparison.names if comparison.yardsticks else ():
        scores[name].rescale(*(scores[end] for end in comparison.yardsticks))
    if comparison.person is not None:
        _add_distances(comparison, merged, scores)
    notes = notes_on(comparison, merged)
    report = {
        "scenario": settings.describe(),
        "seed": comparison.seed,
        "episodes": comparison.episodes,
        "agents": {name: as_json(scores[name].estimates()) for name in comparison.shown},
        "differences": [
            {
                "agent": later,
                "minus": earlier,
                "metrics": as_json(scores[later].minus(scores[earlier])),
            }
            for earlier, later in combinations(comparison.shown, 2)
        ],
        "deterministic": any(
            comparison.participants[name].agent.deterministic for name in comparison.names
        ),
        "outside_fitted_range": {
            name: {
                key: count / comparison.episodes
                for key, count in sorted(merged[name].outside.items())
                if count
            }
            for name in comparison.names
        },
        "notes": [note.text for note in notes],
        "learner": any(comparison.participants[x].agent.is_learner for x in comparison.names),
        "true_state": [
            name
            for name in comparison.names
            if comparison.participants[name].settings.shows_true_state
        ],
    }
    if settings.has_gaze:
        report["sensor_noise"] = {
            name: _sensor_noise(comparison, name) for name in comparison.names
        }
    records = {
        name: _record(comparison.participants[name], merged[name], len(comparison.spans[0]))
        for name in comparison.names
    }
    columns = {name: merged[name].columns for name in comparison.names}
    distributions = {
        name: {key: counts.sum(axis=0) for key, counts in merged[name].distributions.items()}
        for name in comparison.shown
        if comparison.person
    }
    shown = {name: scores[name] for name in comparison.shown}
    return Result(report, settings, records, columns, notes, distributions, shown)
