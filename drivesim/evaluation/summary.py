"""From the outcomes of a comparison's batches to its `Result`."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from drivesim.core.types import Floats
from drivesim.evaluation.episodes.comparison import Comparison, Participant
from drivesim.evaluation.notes import Note, notes_on
from drivesim.evaluation.result import AgentRecord, Result
from drivesim.evaluation.scoring.benefit import benefit
from drivesim.evaluation.scoring.exposure import crash_rate
from drivesim.evaluation.scoring.glances import add_histograms
from drivesim.evaluation.scoring.outcome import Outcome, measures_of
from drivesim.evaluation.scoring.positions import by_position
from drivesim.evaluation.scoring.realism import distance
from drivesim.evaluation.scoring.scores import Resampled, Scores
from drivesim.evaluation.scoring.statistics import Estimate


def as_json(estimates: dict[str, Estimate]) -> dict[str, dict[str, float | None]]:
    """Estimates as plain data, with None for what is unknown."""
    return {
        name: {key: None if math.isnan(x) else x for key, x in estimate._asdict().items()}
        for name, estimate in estimates.items()
    }


def _join_batches(
    comparison: Comparison, outcomes: Iterator[Outcome], on_batch: Callable[[Outcome], None]
) -> Outcome:
    """Take one participant's batches from the stream, and join them into one outcome."""
    whole = Outcome({})
    outside = Counter[str]()
    severity = measures_of(comparison.settings).severity
    worst_severity = -math.inf
    worst_controls: dict[int, Floats] = {}
    for span in comparison.spans:
        outcome = next(outcomes)
        for name, values in outcome.columns.items():
            if name not in whole.columns:
                whole.columns[name] = np.empty(comparison.episodes, values.dtype)
            whole.columns[name][span.start : span.stop] = values
        for name, table in outcome.by_position.items():
            shape = comparison.episodes, table.shape[1]
            if name not in whole.by_position:
                whole.by_position[name] = np.empty(shape)
            whole.by_position[name][span.start : span.stop] = table
        if outcome.glances is not None:
            whole.glances = add_histograms(whole.glances, outcome.glances)
        for name, counts in outcome.distributions.items():
            whole.distributions[name] = whole.distributions.get(name, 0) + counts
        outside.update(outcome.outside)
        whole.clipped |= outcome.clipped
        if span.start == 0:
            whole.controls = outcome.controls
        elif outcome.controls and severity(outcome.columns).max() > worst_severity:
            worst_severity = float(severity(outcome.columns).max())
            worst_controls = outcome.controls
        on_batch(outcome)
    whole.outside = dict(outside)
    whole.controls |= worst_controls
    return whole


def _record(participant: Participant, outcome: Outcome, first_batch: range) -> AgentRecord:
    """The typical episode comes from the first batch, since all of its controls are kept."""
    measures = measures_of(participant.settings)
    typicality = measures.typicality(outcome.columns)
    from_median = np.abs(typicality[: len(first_batch)] - np.median(typicality))
    return AgentRecord(
        participant=participant,
        worst=int(measures.severity(outcome.columns).argmax()),
        typical=int(from_median.argmin()),
        controls=outcome.controls,
        glance_counts=None if outcome.glances is None else outcome.glances.by_target,
    )


def _add_from_companions(comparison: Comparison, outcomes: dict[str, Outcome]) -> None:
    """Give each agent the measures that take several drives of an episode."""
    conflicts_per_million_km = getattr(comparison.settings, "conflicts_per_million_km", None)
    for name, (unassisted, ordinary) in comparison.companions.items():
        own, in_ordinary = outcomes[name].columns, outcomes[ordinary].columns
        if unassisted is not None:
            own |= benefit(own, outcomes[unassisted].columns, in_ordinary)
        if conflicts_per_million_km is not None:
            by_episode = own.get("drawn_conflicts_per_million_km", conflicts_per_million_km)
            own |= crash_rate(own, in_ordinary, by_episode)


def _scores(comparison: Comparison, outcomes: dict[str, Outcome]) -> dict[str, Scores]:
    """The scores of the agents that the tables show."""
    settings, grouping = comparison.settings, comparison.grouping
    tasks = settings.task_time is not None and settings.has_task
    scores = {}
    for name in {*comparison.shown, *comparison.yardsticks}:
        glances = outcomes[name].glances
        counts = None if glances is None else glances.by_group
        scores[name] = Scores(outcomes[name].columns, counts, grouping, settings.rate, tasks)
    for name in comparison.names:
        if comparison.yardsticks:
            scores[name].add_score(*(scores[end] for end in comparison.yardsticks))
        if comparison.person is not None and name != comparison.person:
            own, people = outcomes[name].distributions, outcomes[comparison.person].distributions
            for quantity, spread in measures_of(settings).distributions.items():
                replicates = distance(own[quantity], people[quantity], spread, grouping)
                resampled = Resampled(replicates, grouping.units, (0, spread.width))
                scores[name].resampled[f"{quantity}_distance"] = resampled
    return {name: scores[name] for name in comparison.shown}


def _sensor_noise(comparison: Comparison, name: str) -> dict[str, Any]:
    source = "agent" if comparison.has_own_senses(name) else "scenario"
    return {"from": source, **comparison.participants[name].settings.describe()["sensor_noise"]}


def _shares_outside(outcome: Outcome) -> dict[str, float]:
    """For each quantity, the share of episodes that left the agent's fitted range."""
    counts = sorted(outcome.outside.items())
    return {quantity: count / outcome.episodes for quantity, count in counts if count}


def _by_position(comparison: Comparison, outcome: Outcome) -> dict[str, list[Any]]:
    """Each measure's estimates as plain data, for the lead and then for each car."""
    return {
        name: list(as_json({str(place): x for place, x in enumerate(estimates)}).values())
        for name, estimates in by_position(outcome.by_position, comparison.grouping).items()
    }


def _report(
    comparison: Comparison,
    outcomes: dict[str, Outcome],
    scores: dict[str, Scores],
    notes: list[Note],
) -> dict[str, Any]:
    """The content of `summary.json`."""
    named = {name: comparison.participants[name] for name in comparison.names}
    differences = [
        {"agent": later, "minus": earlier, "metrics": as_json(scores[later].minus(scores[earlier]))}
        for earlier, later in combinations(scores, 2)
    ]
    report = {
        "scenario": comparison.settings.describe(),
        "seed": comparison.seed,
        "episodes": comparison.episodes,
        "agents": {name: as_json(own.estimates()) for name, own in scores.items()},
        "differences": differences,
        "deterministic": any(one.agent.deterministic for one in named.values()),
        "outside_fitted_range": {name: _shares_outside(outcomes[name]) for name in named},
        "notes": [note.text for note in notes],
        "learner": any(one.agent.is_learner for one in named.values()),
        "true_state": [name for name, one in named.items() if one.settings.shows_true_state],
    }
    if comparison.settings.data is not None and comparison.settings.drives_cases:
        report["crash_cases"] = len(comparison.settings.data.names)
    if outcomes[comparison.names[0]].by_position:
        report["by_position"] = {name: _by_position(comparison, outcomes[name]) for name in scores}
    if comparison.settings.has_gaze:
        report["sensor_noise"] = {name: _sensor_noise(comparison, name) for name in named}
    return report


def collect(
    comparison: Comparison, stream: Iterator[Outcome], on_batch: Callable[[str, Outcome], None]
) -> Result:
    """Take this comparison's outcomes from a stream in the order of `comparison.batches()`.

    `on_batch` is called with each participant's name and each of its outcomes, as they arrive.
    """
    outcomes = {
        name: _join_batches(comparison, stream, partial(on_batch, name))
        for name in comparison.participants
    }
    _add_from_companions(comparison, outcomes)
    scores = _scores(comparison, outcomes)
    notes = notes_on(comparison, outcomes, scores)
    records = {
        name: _record(comparison.participants[name], outcomes[name], comparison.spans[0])
        for name in comparison.names
    }
    distributions = {
        name: {key: counts.sum(axis=0) for key, counts in outcomes[name].distributions.items()}
        for name in comparison.shown
        if comparison.person is not None
    }
    return Result(
        report=_report(comparison, outcomes, scores, notes),
        settings=comparison.settings,
        records=records,
        columns={name: outcomes[name].columns for name in comparison.names},
        notes=notes,
        distributions=distributions,
        scores=scores,
    )
