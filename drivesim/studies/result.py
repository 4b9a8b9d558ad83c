"""What `sweep` returns, and the folder that it writes."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from drivesim.core.errors import DrivesimError, unknown
from drivesim.core.registry import provided
from drivesim.core.types import Ints
from drivesim.data.files import LEDGER, PathLike, write_json
from drivesim.data.outputs import Outputs, replacing
from drivesim.evaluation.reported import Reported, frame_of, summary_rows
from drivesim.evaluation.scoring.metrics import all_metrics
from drivesim.evaluation.storing.writing import DATA
from drivesim.evaluation.tables import Digest, Grid, condition_text, label_text
from drivesim.sim.scenario import scenario_named
from drivesim.studies import contrasts
from drivesim.studies.cells import Cell
from drivesim.studies.digest import digest_of, rows_of_conditions

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_OF_CELLS = (
    "episodes",
    "agents",
    "differences",
    "outside_fitted_range",
    "true_state",
    "notes",
    "contrasts",
    "by_position",
)
"""The entries of each condition's own report that the sweep's report keeps."""


def _is_version_1(folder: Path) -> bool:
    """Sweeps of release 0.1.0 have no list of the files that drivesim wrote, so names must do."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        cells = json.loads((folder / "summary.json").read_bytes())["cells"]
        return "outside_fitted_range" in cells[0] and not (folder / LEDGER).exists()
    return False


def _files(metrics: Iterable[str]) -> list[str]:
    """The names of the files that a sweep may write."""
    plots = (f"{name}{kind}.png" for name in metrics for kind in ("", "-difference", "-ratio"))
    return ["summary.json", "sweep.csv", "contrasts.csv", "report.html", "trade-off.png", *plots]


def check_sweep_folder(outputs: Outputs, out: PathLike, metrics: Iterable[str]) -> Path:
    """Refuse a folder in which a sweep may not write its tables and the plots of `metrics`."""
    folder = outputs.folder(out, _files(metrics), own=_is_version_1(Path(out)))
    if (folder / DATA / "run.json").exists() and not outputs.force:
        raise DrivesimError(f"{folder} holds a run; choose another --out, or add --force")
    return folder


def _notes(labels: Sequence[dict[str, Any]], cells: Sequence[Cell]) -> list[str]:
    """Each note once. The notes on fitted ranges differ from cell to cell, so they are counted."""
    general, on_conditions = [], []
    for label, one in zip(labels, cells, strict=True):
        for note in one.notes:
            if note.kind == "finding":
                condition = ", ".join(f"{key} {label_text(value)}" for key, value in label.items())
                on_conditions.append(f"With {condition}: {note.text}")
            elif note.kind != "outside ranges":
                general.append(note.text)
    for agent in cells[0].report["outside_fitted_range"]:
        by_cell = [one.report["outside_fitted_range"][agent] for one in cells]
        quantities = sorted({name.replace("_", " ") for shares in by_cell for name in shares})
        if quantities:
            general.append(
                f"{agent} was driven outside the ranges it was fitted on ({', '.join(quantities)}) "
                f"in {sum(map(bool, by_cell))} of {len(labels)} conditions."
            )
    return list(dict.fromkeys(general + on_conditions))


def _shared_settings(cells: Sequence[Cell]) -> dict[str, Any]:
    """The settings that have the same value in all cells."""
    return {
        key: value
        for key, value in cells[0].report["scenario"].items()
        if all(one.report["scenario"][key] == value for one in cells)
    }


def _pooled_glances(cells: Sequence[Cell]) -> dict[str, Ints]:
    """Each agent's counts of glances `[targets, length in steps]`, summed over the cells."""
    pooled: dict[str, Ints] = {}
    for agent in cells[0].report["agents"]:
        tables = [one.glance_counts[agent] for one in cells if agent in one.glance_counts]
        if tables:
            width = max(table.shape[1] for table in tables)
            padded = [np.pad(table, ((0, 0), (0, width - table.shape[1]))) for table in tables]
            pooled[agent] = np.sum(padded, axis=0)
    return pooled


def _as_labels(values: pd.Series) -> pd.Series:
    """A column of swept values as text, unless all of them are numbers."""
    if values.dtype.kind in "if" and values.notna().all():
        return values
    return values.astype(object).where(values.notna(), None).map(label_text)


@dataclass(repr=False)
class SweepResult(Reported):
    """What `sweep` found. It prints how its conditions differ, and then its tables.

    Attributes:
        report: The content of `summary.json`.
        metrics: The metrics that are plotted, and that the tables for a paper have.
        glance_counts: Counts of each agent's glances in all cells, `[targets, length in steps]`.
        rate: Steps per second.

    Example:
        swept = drivesim.sweep("lane-keeping", "slqg", {"speed": [22, 26, 30]})
        swept.summary  # a DataFrame
        swept.figure("sdlp").savefig("sdlp.png")
    """

    metrics: list[str]
    glance_counts: dict[str, Ints]
    rate: int

    @classmethod
    def of(
        cls,
        title: str,
        labels: Sequence[dict[str, Any]],
        cells: Sequence[Cell],
        metrics: Sequence[str],
        rate: int,
        baseline: dict[str, Any],
    ) -> SweepResult:
        """Join the cells of a sweep. `labels` has the swept values of each cell."""
        first = cells[0].report
        scenario = first["scenario"]["name"]
        present = {
            name for one in cells for found in one.report["agents"].values() for name in found
        }
        wanted = metrics or scenario_named(scenario).measures.headline
        undefined = [f"{x} is undefined in every condition." for x in metrics if x not in present]
        entries = [
            {"settings": label} | {key: one.report[key] for key in _OF_CELLS if key in one.report}
            for label, one in zip(labels, cells, strict=True)
        ]
        report: dict[str, Any] = {"baseline": baseline} if baseline else {}
        report |= {
            "title": title or scenario,
            "scenario": _shared_settings(cells),
            "seed": first["seed"],
            "episodes": first["episodes"],
            "deterministic": first["deterministic"],
            "cells": entries,
            "notes": _notes(labels, cells) + undefined,
        }
        if metrics:
            report["printed_metrics"] = list(metrics)
        shown = [name for name in wanted if name in present] or ["return"]
        return cls(report, shown, _pooled_glances(cells), rate)

    @property
    def summary(self) -> pd.DataFrame:
        """One row per condition, agent and metric."""
        rows = []
        for condition in self.report["cells"]:
            rows += summary_rows(condition["agents"], **condition["settings"])
        return frame_of(rows)

    @property
    def contrasts(self) -> pd.DataFrame:
        """One row per condition, agent, metric and `contrast`: "difference" or "ratio"."""
        if "baseline" not in self.report:
            raise DrivesimError("contrasts need a baseline, as in baseline={'display': 'N'}")
        return frame_of(contrasts.rows_of(self.report))

    def grids(self) -> list[Grid]:
        """The table of all conditions, and any tables of contrasts, as text."""
        return rows_of_conditions(self.report, self.metrics)

    def digest(self) -> Digest:
        """How the conditions differ, the headline metrics, and the other metrics by heading."""
        return digest_of(self.report)

    def figure(self, metric: str | None = None, contrast: str | None = None) -> Figure:
        """Plot a metric with intervals: a heat map for two numeric settings, else lines or points.

        Args:
            metric: By default the first of `metrics`.
            contrast: "difference" or "ratio", to draw that against the baseline.
        """
        table = self.summary if contrast is None else self.contrasts
        if contrast is not None:
            table = table[table["contrast"] == contrast]
        metric = metric or self.metrics[0]
        present = sorted(set(table["metric"]))
        if metric not in present:
            raise unknown(f"metric with a {contrast}" if contrast else "metric", metric, present)
        if contrast is None:
            return provided("sweep figure")(self.report["cells"], metric)
        against = condition_text(self.report["baseline"])
        return provided("contrast figure")(self.report["cells"], metric, contrast, against)

    def figures(self) -> dict[str, Figure]:
        """A plot of each of `metrics`, and of each of its contrasts, by name.

        With warnings per hour and something avoided among the metrics, "trade-off" plots the two
        against each other.
        """
        rows = contrasts.rows_of(self.report)
        known = {(row["metric"], row["contrast"]) for row in rows if row["value"] is not None}
        figures = {}
        benefits = [metric for metric in self.metrics if metric.endswith("_avoided")]
        if benefits and "warnings_per_hour" in self.metrics:
            figures["trade-off"] = provided("trade-off figure")(self.report["cells"], benefits)
        figures |= {metric: self.figure(metric) for metric in self.metrics}
        for metric in self.metrics:
            for kind in ("difference", "ratio"):
                if (metric, kind) in known:
                    figures[f"{metric}-{kind}"] = self.figure(metric, kind)
        return figures

    def write(self, folder: Path) -> None:
        """Write the tables, plots and report, all or none of them."""
        from drivesim.data.recordings.writing import write_table  # pyarrow is slow to load.

        tables = {"sweep.csv": self.summary}
        if contrasts.rows_of(self.report):
            tables["contrasts.csv"] = self.contrasts
        with replacing(folder, _files(all_metrics()), last="summary.json") as stage:
            for name, table in tables.items():
                for key in self.report["cells"][0]["settings"]:
                    table[key] = _as_labels(table[key])
                write_table(stage / name, table)
            provided("sweep report")(self, stage)
            write_json(stage / "summary.json", self.report)
