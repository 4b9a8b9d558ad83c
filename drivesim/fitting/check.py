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

_FAR_RATE = 0.05  # by which a rate must also exceed the people's to be far from it
_FAR_FACTOR = 1.5


def _is_far(metric: str, model: float, people: float) -> bool:
    if all_metrics()[metric].how == "rate":
        return model > _FAR_FACTOR * people + _FAR_RATE
    return max(model, people) > _FAR_FACTOR * min(model, people)


def check_model(
    model: Model, fitted: Fitted, data: Dataset, job: Job
) -> tuple[dict[str, Any], list[str]]:
    """The main metrics of the model and of the recorded people, and a warning for each fault."""
    warnings = []
    if fitted.on_bounds:
        warnings.append(
            f"the fit ended on the bounds of {', '.join(fitted.on_bounds)}, so those values say "
            "more about the bounds than about the drivers."
        )
    if unidentified := fitted.report.get("unidentified"):
        warnings.append(f"this data cannot tell {', '.join(unidentified)}.")
    agents = load_agents({"model": model}, deterministic=False)  # refuses what is not finite
    try:
        comparison = Comparison(
            data.scenario, {**fitted.car, **job.road, "data": data}, agents, None, 0
        )
    except DrivesimError as error:
        return {}, [*warnings, f"the model could not be driven through its recording: {error}."]
    own, people = run_comparison(comparison).report["agents"].values()
    main = ("collision_rate", *scenario_named(data.scenario).measures.checked)
    for metric in main:
        if metric in own.keys() & people.keys() and _is_far(
            metric, own[metric]["value"], people[metric]["value"]
        ):
            model_text, people_text = (cell(metric, found[metric])[0] for found in (own, people))
            warnings.append(
                f"the model does not drive like the recording. {heading(metric)}: {model_text}, "
                f"against {people_text} for the people."
            )
    shown = (*main, *scenario_named(data.scenario).measures.headline)
    columns = {"model": own, "recorded": people}
    return {
        name: {k: found[k] for k in found if k in shown} for name, found in columns.items()
    }, warnings
