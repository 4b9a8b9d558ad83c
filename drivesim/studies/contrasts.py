"""Each condition of a sweep against a baseline, paired on the episodes that they share."""

from collections.abc import Mapping, Sequence
from typing import Any

from drivesim.core.errors import DrivesimError, unknown
from drivesim.evaluation.episodes.comparison import Comparison
from drivesim.evaluation.scoring.metrics import Scores
from drivesim.evaluation.summary import as_json
from drivesim.evaluation.tables import Grid, cell, condition_text, heading, label_text, ratio_cell

Labels = Mapping[str, Any]


def _episodes_of(comparison: Comparison) -> tuple[Any, ...]:
    data = comparison.settings.data
    return data and data.digest, comparison.grouping.groups.tobytes()


def partners(
    labels: Sequence[Labels], baseline: Labels, comparisons: Sequence[Comparison]
) -> dict[int, int]:
    """For each other cell, the one with the baseline's values and otherwise its own."""
    for key, value in baseline.items():
        if key not in labels[0]:
            raise unknown("swept setting", key, labels[0])
        if label_text(value) not in (swept := {label_text(x[key]): None for x in labels}):
            raise unknown(f"baseline {key}", label_text(value), swept)
    places = {condition_text(own): n for n, own in enumerate(labels)}
    found = {n: places[condition_text({**own, **baseline})] for n, own in enumerate(labels)}
    for cell_number, partner in found.items():
        if _episodes_of(comparisons[cell_number]) != _episodes_of(comparisons[partner]):
            raise DrivesimError(
                "these conditions drive different windows, so they cannot be paired"
            )
    return {n: partner for n, partner in found.items() if n != partner}


def contrast(own: Mapping[str, Any], other: Mapping[str, Any], comparison: Comparison) -> Any:
    """By agent, the `difference` in every metric and the `ratio` of risks, from stored scores."""
    found = {}
    for agent in own.keys() & other.keys():
        mine, theirs = (Scores.restored(x[agent], comparison.grouping) for x in (own, other))
        found[agent] = {
            "difference": as_json(mine.minus(theirs)),
            "ratio": as_json(mine.ratios(theirs)),
        }
    return {agent: found[agent] for agent in own if agent in found}


def rows_of(report: Mapping[str, Any]) -> list[dict[str, Any]]:
    """One row per condition, agent, metric and kind of contrast."""
    against = condition_text(report.get("baseline", {}))
    return [
        {**item["settings"], "baseline": against, "agent": agent, "metric": name, "contrast": kind}
        | estimate
        for item in report["cells"]
        for agent, kinds in item.get("contrasts", {}).items()
        for kind, metrics in kinds.items()
        for name, estimate in metrics.items()
    ]


def grids_of(report: Mapping[str, Any], metrics: Sequence[str]) -> list[Grid]:
    """A table of differences and one of ratios, as far as the printed metrics have any."""
    against, grids = condition_text(report.get("baseline", {})), []
    entries = [
        ([*map(label_text, item["settings"].values()), agent], kinds)
        for item in report["cells"]
        for agent, kinds in item.get("contrasts", {}).items()
    ]
    for kind, title in (("difference", "Difference from"), ("ratio", "Risk ratio to")):
        if names := [x for x in metrics if any(x in kinds[kind] for _, kinds in entries)]:
            is_ratio = kind == "ratio"
            header = [
                heading(name).partition(" (")[0] if is_ratio else heading(name) for name in names
            ]
            rows = [
                (
                    labels,
                    [
                        ratio_cell(kinds[kind].get(name))
                        if is_ratio
                        else cell(name, kinds[kind].get(name), signed=True)
                        for name in names
                    ],
                )
                for labels, kinds in entries
            ]
            keys = report["cells"][0]["settings"]
            grids.append(
                Grid(f"{title} {against} on the same episodes", [*keys, "agent", *header], rows)
            )
    return grids
