"""From the outcomes of a trial's blocks to its `Result`."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from drivesim.drive import LANE_KEEPING
from drivesim.evaluation.glance_measures import add_histograms
from drivesim.evaluation.metrics import Scores
from drivesim.evaluation.outcome import Outcome, severity
from drivesim.evaluation.result import Record, Result
from drivesim.evaluation.statistics import Estimate
from drivesim.evaluation.trial import Entrant, Trial

_UNITS = {
    "speed": "m/s",
    "relative_speed": "m/s",
    "gap": "m",
    "curvature": "1/m",
    "steering_gain": "1/(m·rad)",
}


def as_json(estimates: dict[str, Estimate]) -> dict[str, dict[str, float | None]]:
    return {
        name: {key: None if math.isnan(x) else x for key, x in estimate._asdict().items()}
        for name, estimate in estimates.items()
    }


def _merge(
    trial: Trial, outcomes: Iterator[Outcome], on_block: Callable[[Outcome], None]
) -> Outcome:
    whole, outside = Outcome({}), Counter[str]()
    worst: tuple[float, dict[int, Any]] = (-math.inf, {})
    for span, outcome in zip(trial.spans, outcomes, strict=False):
        for name, values in outcome.columns.items():
            if name not in whole.columns:
                whole.columns[name] = np.empty(trial.episodes, values.dtype)
            whole.columns[name][span.start : span.stop] = values
        if outcome.glances is not None:
            whole.glances = add_histograms(whole.glances, outcome.glances)
        outside.update(outcome.outside)
        if span.start == 0:
            whole.controls = outcome.controls
        elif outcome.controls and (peak := severity(outcome.columns).max()) > worst[0]:
            worst = (peak, outcome.controls)
        on_block(outcome)
    whole.outside, whole.controls = dict(outside), whole.controls | worst[1]
    return whole


def _record(entrant: Entrant, whole: Outcome, first_block: int) -> Record:
    badness = severity(whole.columns)
    usual: Any = whole.columns.get("sdlp", badness)
    return Record(
        entrant=entrant,
        worst=int(badness.argmax()),
        typical=int(np.abs(usual[:first_block] - np.median(usual)).argmin()),
        controls=whole.controls,
        glance_counts=None if whole.glances is None else whole.glances.by_target,
    )


def _notes(trial: Trial, outcomes: dict[str, Outcome]) -> list[str]:
    notes, settings, grouping = [], trial.settings, trial.grouping
    for name in trial.names:
        model = trial.entrants[name].agent.model
        beyond = [
            f"{key.replace('_', ' ')} {low:.3g} to {high:.3g} {_UNITS[key]}, "
            f"left in {_share(count / trial.episodes)} of episodes"
            for key, (low, high) in (model.ranges.items() if model else ())
            if (count := outcomes[name].outside.get(key))
        ]
        if beyond:
            notes.append(
                f"{name} was driven outside the ranges it was fitted on: {'; '.join(beyond)}."
            )
        if not np.array_equal(trial.entrants[name].settings.sensor_sd, settings.sensor_sd):
            notes.append(f"{name} drove with its own sensor noise, not the scenario's.")
        if getattr(trial.entrants[name].settings, "glances", None) != getattr(
            settings, "glances", None
        ):
            notes.append(f"{name} does not move its own eyes, so it glanced like the SLQG driver.")
        if (unfinished := 1 - np.mean(outcomes[name].columns.get("task_done", True))) > 0:
            notes.append(
                f"{name} did not finish the task in {_share(unfinished)} of episodes, which fail "
                "on total time; a longer duration may help."
            )
    if grouping.unit != "episodes":
        notes.append(grouping.note)
    if settings.shortened:
        notes.append(
            f"The episodes are short, so windows last {settings.steps / settings.rate:g} s; "
            "errors do not compare with those of longer windows."
        )
    if settings.task_time is not None:
        notes.append("NHTSA's criteria are applied to simulated drivers. That is no certification.")
    return notes


def _share(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 else "under 0.1%"


def _sensor_noise(entrant: Entrant, trial: Trial) -> dict[str, Any]:
    own = not np.array_equal(entrant.settings.sensor_sd, trial.settings.sensor_sd)
    return {"from": "agent" if own else "scenario", **entrant.settings.describe()["sensor_noise"]}


def collect(
    trial: Trial, outcomes: Iterator[Outcome], on_block: Callable[[str, Outcome], None]
) -> Result:
    """Take this trial's outcomes from the stream, in the order of `trial.blocks()`."""
    settings = trial.settings
    merged = {name: _merge(trial, outcomes, partial(on_block, name)) for name in trial.entrants}
    scores = {
        name: Scores(
            whole.columns,
            None if whole.glances is None else whole.glances.by_group,
            trial.grouping,
            settings.rate,
            tasks=settings.task_time is not None,
        )
        for name, whole in merged.items()
    }
    for name in trial.names if trial.yardsticks else ():
        scores[name].rescale(*(scores[end] for end in trial.yardsticks))
    report = {
        "scenario": settings.describe(),
        "seed": trial.seed,
        "episodes": trial.episodes,
        "agents": {name: as_json(scores[name].estimates()) for name in trial.names},
        "differences": [
            {
                "agent": later,
                "minus": earlier,
                "metrics": as_json(scores[later].minus(scores[earlier])),
            }
            for earlier, later in combinations(trial.names, 2)
        ],
        "deterministic": any(trial.entrants[name].agent.deterministic for name in trial.names),
        "outside_fitted_range": {
            name: {
                key: count / trial.episodes
                for key, count in sorted(merged[name].outside.items())
                if count
            }
            for name in trial.names
        },
        "notes": _notes(trial, merged),
    }
    if settings.scenario == LANE_KEEPING or settings.has_task:
        report["sensor_noise"] = {
            name: _sensor_noise(trial.entrants[name], trial) for name in trial.names
        }
    records = {
        name: _record(trial.entrants[name], merged[name], len(trial.spans[0]))
        for name in trial.names
    }
    return Result(report, settings, records, {name: merged[name].columns for name in trial.names})
