"""What `sweep` returns, and the folder that it writes."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from drivesim.core.errors import DrivesimError, unknown
from drivesim.core.registry import provided
from drivesim.data.files import LEDGER, PathLike, write_json
from drivesim.data.outputs import Outputs, replacing
from drivesim.evaluation.notes import Note
from drivesim.evaluation.result import Reported, frame_of, summary_rows
from drivesim.evaluation.scoring.metrics import all_metrics
from drivesim.evaluation.storing.writing import DATA
from drivesim.evaluation.tables import Grid, agent_label, cell, heading, label_text
from drivesim.sim.scenario import scenario_named
from drivesim.studies import contrasts

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


def _is_version_1(folder: Path) -> bool:
    """Those sweeps were written without a ledger, so their files are known by name."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        cells = json.loads((folder / "summary.json").read_bytes())["cells"]
        return "outside_fitted_range" in cells[0] and not (folder / LEDGER).exists()
    return False


def _files(metrics: Iterable[str]) -> list[str]:
    plots = (f"{name}{kind}.png" for name in metrics for kind in ("", "-difference", "-ratio"))
    return ["summary.json", "sweep.csv", "contrasts.csv", "report.html", *plots]


def check_sweep_folder(outputs: Outputs, out: PathLike, metrics: Iterable[str]) -> Path:
    """Refuse a folder in which a sweep may not write its tables and the plots of `metrics`."""
    folder = outputs.folder(out, _files(metrics), own=_is_version_1(Path(out)))
    if (folder / DATA / "run.json").exists() and not outputs.force:
        raise DrivesimError(f"{folder} holds a run; choose another --out, or add --force")
    return folder


def _notes(labels: Sequence[dict[str, Any]], reports: Sequence[dict[str, Any]]) -> list[str]:
    """Each note once. Those on fitted ranges differ by cell, so they are counted instead."""
    notes, of_cells = [], []
    for label, report in zip(labels, reports, strict=True):
        for note in starmap(Note, report["typed_notes"]):
            if note.kind == "unfinished task":
                condition = ", ".join(f"{key} {label_text(x)}" for key, x in label.items())
                of_cells.append(f"With {condition}: {note.text}")
            elif note.kind != "outside ranges":
                notes.append(note.text)
    for agent in reports[0]["outside_fitted_range"]:
        beyond = [report["outside_fitted_range"][agent] for report in reports]
        if names := sorted({name.replace("_", " ") for shares in beyond for name in shares}):
            notes.append(
                f"{agent} was driven outside the ranges it was fitted on ({', '.join(names)}) in "
                f"{sum(map(bool, beyond))} of {len(labels)} conditions."
            )
    return list(dict.fromkeys(notes + of_cells))


@dataclass(repr=False)
class SweepResult(Reported):
    """What `sweep` found. It prints as its table.

    Example:
        swept = drivesim.sweep("lane-keeping", "slqg", {"speed": [22, 26, 30]})
        swept.summary  # a DataFrame
        swept.figure("sdlp").savefig("sdlp.png")
    """

    metrics: list[str]  # those that are printed and plotted
    glance_counts: dict[str, np.ndarray]  # pooled over the cells
    rate: int

    @classmethod
    def of(
        cls,
        title: str,
        labels: Sequence[dict[str, Any]],
        reports: Sequence[dict[str, Any]],
        metrics: Sequence[str],
        rate: int,
        baseline: dict[str, Any],
    ) -> SweepResult:
        """Join the reports of the cells, each with the values that were swept."""
        first = reports[0]
        kept = ("episodes", "agents", "differences", "outside_fitted_range", "true_state", "notes")
        report: dict[str, Any] = {
            **({"baseline": baseline} if baseline else {}),
            "title": title or first["scenario"]["name"],
            "scenario": {
                k: v
                for k, v in first["scenario"].items()
                if all(r["scenario"][k] == v for r in reports)
            },
            **{key: first[key] for key in ("seed", "episodes", "deterministic")},
            "cells": [
                {"settings": label, **{key: r[key] for key in (*kept, "contrasts") if key in r}}
                for label, r in zip(labels, reports, strict=True)
            ],
            "notes": _notes(labels, reports),
        }
        present = {name for r in reports for found in r["agents"].values() for name in found}
        shown = [
            name
            for name in metrics or scenario_named(first["scenario"]["name"]).measures.headline
            if name in present
        ]
        report["notes"] += [
            f"{name} is undefined in every condition." for name in metrics if name not in present
        ]
        pooled: dict[str, np.ndarray] = {}
        for agent in first["agents"]:
            if tables := [
                np.array(r["glance_counts"][agent]) for r in reports if agent in r["glance_counts"]
            ]:
                width = max(table.shape[1] for table in tables)
                pooled[agent] = np.sum(
                    [np.pad(t, ((0, 0), (0, width - t.shape[1]))) for t in tables], axis=0
                )
        return cls(report, shown or ["return"], pooled, rate)

    @property
    def summary(self) -> pd.DataFrame:
        """One row per condition, agent and metric."""
        cells = self.report["cells"]
        return frame_of(
            [row for item in cells for row in summary_rows(item["agents"], **item["settings"])]
        )

    @property
    def contrasts(self) -> pd.DataFrame:
        """One row per condition, agent, metric and `contrast`: "difference" or "ratio"."""
        if "baseline" not in self.report:
            raise DrivesimError("contrasts need a baseline, as in baseline={'display': 'N'}")
        return frame_of(contrasts.rows_of(self.report))

    def grids(self) -> list[Grid]:
        report, cells = self.report, self.report["cells"]
        rows = [
            (
                [*map(label_text, item["settings"].values()), agent_label(item, agent)],
                [cell(name, found.get(name)) for name in self.metrics],
            )
            for item in cells
            for agent, found in item["agents"].items()
        ]
        counts = " to ".join(
            f"{n:,}" for n in sorted({f(c["episodes"] for c in cells) for f in (min, max)})
        )
        title = f"{report['title']}: {counts} episodes per condition, seed {report['seed']}"
        return [
            Grid(title, [*cells[0]["settings"], "agent", *map(heading, self.metrics)], rows),
            *contrasts.grids_of(report, self.metrics),
        ]

    def figure(self, metric: str | None = None, contrast: str | None = None) -> Figure:
        """A heat map for two numeric settings, else lines or points; all with intervals.

        Args:
            metric: By default the first that is printed.
            contrast: "difference" or "ratio", to draw that against the baseline.
        """
        table = self.summary if contrast is None else self.contrasts
        if contrast is not None:
            table = table[table["contrast"] == contrast]
        if (metric := metric or self.metrics[0]) not in (present := sorted(set(table["metric"]))):
            raise unknown(f"metric with a {contrast}" if contrast else "metric", metric, present)
        if contrast is None:
            return provided("sweep figure")(self.report["cells"], metric)
        against = contrasts.condition_text(self.report["baseline"])
        return provided("contrast figure")(self.report["cells"], metric, contrast, against)

    def figures(self) -> dict[str, Figure]:
        """A plot of each printed metric, and of each of its contrasts, by name."""
        rows = contrasts.rows_of(self.report)
        known = {(row["metric"], row["contrast"]) for row in rows if row["value"] is not None}
        return {metric: self.figure(metric) for metric in self.metrics} | {
            f"{metric}-{kind}": self.figure(metric, kind)
            for metric in self.metrics
            for kind in ("difference", "ratio")
            if (metric, kind) in known
        }

    def write(self, folder: Path) -> None:
        """Write the tables, plots and report, all or none of them."""
        from drivesim.data.recordings.writing import write_table

        tables = {"sweep.csv": self.summary}
        if contrasts.rows_of(self.report):
            tables["contrasts.csv"] = self.contrasts
        with replacing(folder, _files(all_metrics()), last="summary.json") as stage:
            for name, table in tables.items():
                for key in self.report["cells"][0]["settings"]:
                    if (values := table[key]).dtype.kind not in "if" or values.isna().any():
                        table[key] = (
                            values.astype(object).where(values.notna(), None).map(label_text)
                        )
                write_table(stage / name, table)
            provided("sweep report")(self, stage)
            write_json(stage / "summary.json", self.report)
