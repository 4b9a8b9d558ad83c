"""Each condition of a sweep against a baseline, paired on the episodes that they share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from drivesim.core.errors import DrivesimError, unknown
from drivesim.evaluation.episodes.comparison import Comparison
from drivesim.evaluation.scoring.metrics import all_metrics
from drivesim.evaluation.scoring.scores import Scores
from drivesim.evaluation.summary import as_json
from drivesim.evaluation.tables import Grid, cell, condition_text, heading, label_text, ratio_cell

type Labels = Mapping[str, Any]
"""The swept values of one condition, by setting."""


def _share_episodes(first: Comparison, second: Comparison) -> bool:
    """Whether two conditions drive the same windows of the same recording, or use no recording."""

    def episodes_of(comparison: Comparison) -> tuple[object, ...]:
        data, windows = comparison.settings.data, comparison.settings.windows
        if data is None or windows is None:
            return (comparison.episodes,)
        places = np.stack([windows.episodes, windows.starts]).tobytes()
        return comparison.episodes, data.digest, places

    return episodes_of(first) == episodes_of(second)


def partners(
    labels: Sequence[Labels], baseline: Labels, comparisons: Sequence[Comparison]
) -> dict[int, int]:
    """For each condition, the number of the condition that it is compared with.

    That partner has the baseline's values, and otherwise the condition's own. A condition that
    would be its own partner is left out.
    """
    for key, value in baseline.items():
        if key not in labels[0]:
            raise unknown("swept setting", key, labels[0])
        swept = dict.fromkeys(label_text(own[key]) for own in labels)
        if label_text(value) not in swept:
            raise unknown(f"baseline {key}", label_text(value), swept)
    numbers = {condition_text(own): number for number, own in enumerate(labels)}
    found = {}
    for number, own in enumerate(labels):
        partner = numbers[condition_text({**own, **baseline})]
        if partner == number:
            continue
        if not _share_episodes(comparisons[number], comparisons[partner]):
            raise DrivesimError(
                "these conditions drive different windows, so they cannot be paired"
            )
        found[number] = partner
    if baseline and not found:
        raise DrivesimError(
            f"every condition has {condition_text(baseline)}, so none can be compared with that "
            "baseline; sweep over more values"
        )
    return found


def contrast(own: Mapping[str, Scores], baseline: Mapping[str, Scores]) -> dict[str, Any]:
    """By agent, the `difference` in every metric and the `ratio` of every risk."""
    return {
        agent: {
            "difference": as_json(scores.minus(baseline[agent])),
            "ratio": as_json(scores.ratios(baseline[agent])),
        }
        for agent, scores in own.items()
        if agent in baseline
    }


def rows_of(report: Mapping[str, Any]) -> list[dict[str, Any]]:
    """One row per condition, agent, kind of contrast and metric."""
    baseline = condition_text(report.get("baseline", {}))
    rows = []
    for condition in report["cells"]:
        for agent, kinds in condition.get("contrasts", {}).items():
            labels = {**condition["settings"], "baseline": baseline, "agent": agent}
            for kind, metrics in kinds.items():
                rows += [
                    labels | {"metric": name, "contrast": kind} | estimate
                    for name, estimate in metrics.items()
                ]
    return rows


def _grid(report: Mapping[str, Any], kind: str, metrics: Sequence[str]) -> Grid | None:
    """The table of the differences or of the ratios, or None if these metrics have none."""
    entries = [
        ([*map(label_text, condition["settings"].values()), agent], kinds[kind])
        for condition in report["cells"]
        for agent, kinds in condition.get("contrasts", {}).items()
    ]
    names = [
        name
        for name in metrics
        if any(found.get(name, {}).get("value") is not None for _, found in entries)
    ]
    if not names:
        return None
    if kind == "ratio":
        title = "Risk ratio to"
        header = [all_metrics()[name].label for name in names]
        rows = [(labels, [ratio_cell(found.get(x)) for x in names]) for labels, found in entries]
    else:
        title = "Difference from"
        header = [heading(name) for name in names]
        rows = [
            (labels, [cell(name, found.get(name), signed=True) for name in names])
            for labels, found in entries
        ]
    title += f" {condition_text(report['baseline'])} on the same episodes"
    return Grid(title, [*report["cells"][0]["settings"], "agent", *header], rows)


def grids_of(report: Mapping[str, Any], metrics: Sequence[str]) -> list[Grid]:
    """A table of differences and a table of ratios, as far as the printed metrics have any."""
    grids = (_grid(report, kind, metrics) for kind in ("difference", "ratio"))
    return [grid for grid in grids if grid is not None]
