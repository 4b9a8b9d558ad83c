"""`report.html`: one file that needs nothing else."""

import json
import warnings
from base64 import b64encode
from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from drivesim.data.files import write_text
from drivesim.evaluation.clip import VIDEO_SLOT
from drivesim.evaluation.export import html_of
from drivesim.evaluation.reported import Reported
from drivesim.evaluation.result import Result
from drivesim.evaluation.tables import untitled
from drivesim.reports.figures import episode_figure, glance_histograms
from drivesim.reports.style import save_png
from drivesim.reports.templates import filled
from drivesim.studies.result import SweepResult

_HEADINGS = {
    "positions": "Waves along the platoon",
    "realism": "Beside the recorded people",
    "trade-off": "Time on the task against risk",
    "glances": "Glance durations",
    "spread": "Spread across episodes",
}


def _embedded(figure: Figure) -> str:
    """A figure as SVG in base 64. The same figure always gives the same text."""
    image = BytesIO()
    no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
    # Text stays text, so the browser draws letters that matplotlib's font lacks.
    with (
        mpl.rc_context({"svg.hashsalt": "drivesim", "svg.fonttype": "none"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format="svg", metadata=no_metadata)
    return b64encode(image.getvalue()).decode()


def _setting_text(value: object) -> str:
    """A setting's value as the page shows it, cut short if it is very long."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) < 400 else f"{text[:400]} … (see summary.json)"


def page(result: Reported, sections: Mapping[str, Sequence[Figure]]) -> str:
    """The HTML of a report: its digest, its figures by heading, and its settings."""
    digest = result.digest()
    of_run = {key: result.report[key] for key in ("seed", "episodes", "deterministic")}
    settings = result.report["scenario"] | of_run
    return filled(
        "page.html",
        title=digest.tables[0].title,
        digest=html_of(digest._replace(tables=untitled(digest.tables))),
        video_slot=VIDEO_SLOT,
        sections={heading: list(map(_embedded, figures)) for heading, figures in sections.items()},
        settings={key: _setting_text(value) for key, value in settings.items()},
    )


def glance_section(source: Any) -> dict[str, list[Figure]]:
    """The section on glance durations, which is empty if nobody glanced away."""
    glanced = any(counts.any() for counts in source.glance_counts.values())
    return {_HEADINGS["glances"]: [glance_histograms(source)] if glanced else []}


def run_page(result: Result) -> str:
    """The HTML report of a run."""
    sections = {_HEADINGS[name]: [figure] for name, figure in result.figures().items()}
    for kind, heading in (("worst", "The worst episode"), ("typical", "A typical episode")):
        sections[heading] = [
            episode_figure(result.drive(kind, agent))
            for agent, record in result.records.items()
            if result.pick(kind, agent) not in record.unrepeatable
        ]
    return page(result, sections)


def write_sweep_report(sweep: SweepResult, folder: Path) -> None:
    """Write a sweep's plots as PNG files, and its `report.html`."""
    figures = sweep.figures()
    of_metrics: list[Figure] = []
    of_contrasts: list[Figure] = []
    for name, figure in figures.items():
        save_png(figure, folder / f"{name}.png")
        if name in (*sweep.metrics, "trade-off"):
            of_metrics.append(figure)
        else:
            of_contrasts.append(figure)
    sections = {"Across the conditions": of_metrics, "Against the baseline": of_contrasts}
    text = page(sweep, sections | glance_section(sweep))
    write_text(folder / "report.html", text)
