"""Driving a fitted model through its own recordings, beside the people in them."""

from typing import Any

from drivesim.core.errors import DrivesimError
from drivesim.data.models import Model
from drivesim.data.recordings.dataset import Dataset
from drivesim.evaluation.compare import run_comparison
from drivesim.evaluation.episodes.comparison import Comparison, load_agents
from drivesim.evaluation.scoring.metrics import all_metrics
from drivesim.evaluation.tables import cell, heading
from drivesim.fitting.job import Fitted, Job
from drivesim.sim.scenario import scenario_named

_FAR_FACTOR = 1.5
"""A model is far from the people if one of its metrics differs from theirs by this factor."""

_FAR_RATE = 0.05
"""A rate must also exceed the people's by this much, since theirs is often 0."""


def _is_far(metric: str, model: float, people: float) -> bool:
    if all_metrics()[metric].how == "rate":
        return model > _FAR_FACTOR * people + _FAR_RATE
    return max(model, people) > _FAR_FACTOR * min(model, people)


def _warnings_on_fit(fitted: Fitted) -> list[str]:
    warnings = []
    if fitted.on_bounds:
        warnings.append(
            f"the fit ended on the bounds of {', '.join(fitted.on_bounds)}, so those values say "
            "more about the bounds than about the drivers."
        )
    if unidentified := fitted.report.get("unidentified"):
        warnings.append(f"this data cannot determine {', '.join(unidentified)}.")
    return warnings


def check_model(
    model: Model, fitted: Fitted, data: Dataset, job: Job
) -> tuple[dict[str, Any], list[str]]:
    """The main metrics of the model and of the recorded people, and a warning for each fault."""
    warnings = _warnings_on_fit(fitted)
    # Loading also refuses a model whose numbers are not finite.
    agents = load_agents({"model": model}, deterministic=False)
    settings = {**fitted.car, **job.road, "data": data}
    try:
        comparison = Comparison(data.scenario, settings, agents, episodes=None, seed=0)
    except DrivesimError as error:
        return {}, [*warnings, f"the model could not be driven through its recording: {error}."]
    own, people = run_comparison(comparison).report["agents"].values()

    measures = scenario_named(data.scenario).measures
    checked = ("collision_rate", *measures.checked)
    for metric in checked:
        if metric not in own or metric not in people:
            continue
        if _is_far(metric, own[metric]["value"], people[metric]["value"]):
            own_text, _ = cell(metric, own[metric])
            people_text, _ = cell(metric, people[metric])
            warnings.append(
                f"the model does not drive like the recording. {heading(metric)}: {own_text}, "
                f"against {people_text} for the people."
            )
    shown = (*checked, *measures.headline)
    table = {
        name: {metric: estimate for metric, estimate in estimates.items() if metric in shown}
        for name, estimates in (("model", own), ("recorded", people))
    }
    return table, warnings
