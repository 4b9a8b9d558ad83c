"""What `sweep` returns, and the folder that it writes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from drivesim.drive import CAR_FOLLOWING, LANE_KEEPING
from drivesim.errors import DrivesimError, unknown
from drivesim.evaluation.result import Reported, frame_of, summary_rows
from drivesim.evaluation.tables import Grid, cell, heading, label_text
from drivesim.files import PathLike, check_output, write_json, write_text

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_USUAL_METRICS = {
    LANE_KEEPING: ("sdlp", "departure_rate", "glance_median", "off_road_share"),
    CAR_FOLLOWING: ("collision_rate", "min_ttc", "time_headway", "ade_iqm"),
}


def check_sweep_folder(out: PathLike) -> Path:
    folder = check_output(out, folder=True)
    if not (folder / "cells").is_dir():
        for name in ("summary.json", "sweep.csv", "report.html"):
            if (folder / name).exists():
                raise DrivesimError(
                    f"{folder / name} is not from a drivesim sweep; choose another --out"
                )
    return folder


def _notes(labels: Sequence[dict[str, Any]], reports: Sequence[dict[str, Any]]) -> list[str]:
    """Each note once. Those on fitted ranges differ by cell, so they are counted instead."""
    notes = [
        f"With {', '.join(f'{k} {label_text(v)}' for k, v in label.items())}: {note}"
        if "did not finish" in note
        else note
        for label, report in zip(labels, reports, strict=True)
        for note in report["notes"]
        if "outside the ranges" not in note
    ]
    for agent in reports[0]["agents"]:
        beyond = [report["outside_fitted_range"][agent] for report in reports]
        if names := sorted({name.replace("_", " ") for shares in beyond for name in shares}):
            notes.append(
                f"{agent} was driven outside the ranges it was fitted on ({', '.join(names)}) in "
                f"{sum(map(bool, beyond))} of {len(labels)} conditions."
            )
    return sorted(dict.fromkeys(notes), key=lambda note: note.startswith("With "))


@dataclass(repr=False)
class SweepResult(Reported):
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
    ) -> "SweepResult":
        first = reports[0]
        kept = ("episodes", "agents", "differences", "outside_fitted_range", "notes")
        report = {
            "title": title or first["scenario"]["name"],
            "scenario": {
                k: v
                for k, v in first["scenario"].items()
                if all(r["scenario"][k] == v for r in reports)
            },
            **{key: first[key] for key in ("seed", "episodes", "deterministic")},
            "cells": [
                {"settings": label, **{key: r[key] for key in kept}}
                for label, r in zip(labels, reports, strict=True)
            ],
            "notes": _notes(labels, reports),
        }
        present = {name for r in reports for found in r["agents"].values() for name in found}
        shown = [
            name for name in metrics or _USUAL_METRICS[first["scenario"]["name"]] if name in present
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
    def summary(self) -> "pd.DataFrame":
        """One row per condition, agent and metric."""
        cells = self.report["cells"]
        return frame_of(
            [row for item in cells for row in summary_rows(item["agents"], **item["settings"])]
        )

    def grids(self) -> list[Grid]:
        report, cells = self.report, self.report["cells"]
        rows = [
            (
                [*map(label_text, item["settings"].values()), agent],
                [cell(name, found.get(name)) for name in self.metrics],
            )
            for item in cells
            for agent, found in item["agents"].items()
        ]
        title = "{title}: {episodes:,} episodes per condition, seed {seed}".format_map(report)
        return [Grid(title, [*cells[0]["settings"], "agent", *map(heading, self.metrics)], rows)]

    def figure(self, metric: str | None = None) -> "Figure":
        """A heat map for two numeric settings, else lines or points; all with intervals."""
        from drivesim.reports.sweep_figures import sweep_figure  # matplotlib is slow to load

        present = sorted(set(self.summary["metric"]))
        if metric is not None and metric not in present:
            raise unknown("metric", metric, present)
        return sweep_figure(self.report["cells"], metric or self.metrics[0])

    def write(self, folder: Path) -> None:
        from drivesim.recordings.writing import write_table
        from drivesim.reports.page import glance_section, page
        from drivesim.reports.style import save_png

        (folder / "summary.json").unlink(
            missing_ok=True
        )  # it marks a whole sweep, so it comes last
        table = self.summary
        for key in self.report["cells"][0]["settings"]:
            if table[key].dtype.kind not in "if" or table[key].isna().any():
                table[key] = (
                    table[key].astype(object).where(table[key].notna(), None).map(label_text)
                )
        write_table(folder / "sweep.csv", table)
        figures = {metric: self.figure(metric) for metric in self.metrics}
        for metric, figure in figures.items():
            save_png(figure, folder / f"{metric}.png")
        sections = {"Across the conditions": list(figures.values())} | glance_section(self)
        write_text(folder / "report.html", page(self.grids(), self.report, sections))
        write_json(folder / "summary.json", self.report)
