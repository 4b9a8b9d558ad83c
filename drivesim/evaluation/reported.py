"""What the results of `evaluate`, `measure` and `sweep` have in common."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from drivesim.evaluation import headline, sentences, tables
from drivesim.evaluation.export import Tabled

if TYPE_CHECKING:
    import pandas as pd


def summary_rows(agents: Mapping[str, Mapping[str, Any]], **labels: Any) -> list[dict[str, Any]]:
    """One row per agent and metric. Each row begins with the `labels`."""
    return [
        {**labels, "agent": agent, "metric": metric, **estimate}
        for agent, metrics in agents.items()
        for metric, estimate in metrics.items()
    ]


def frame_of(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Rows of estimates as a DataFrame, in which an unknown number is NaN."""
    import pandas as pd  # pandas is slow to load, and the command line can do without it.

    if not rows:
        return pd.DataFrame()
    return pd.DataFrame(rows).astype(dict.fromkeys(("value", "low", "high"), float))


@dataclass(repr=False)
class Reported(Tabled):
    """Anything that has metrics. It prints as its answer, and then its headline rows.

    Attributes:
        report: The content of `summary.json`.
    """

    report: dict[str, Any]

    @property
    def _present(self) -> set[str]:
        """The metrics that some agent has."""
        return {name for found in self.report["agents"].values() for name in found}

    def grids(self) -> list[tables.Grid]:
        """The tables for a paper, as text: the metrics that a study names, or else all of them."""
        every = headline.in_order(self._present, learner=self.report.get("learner", False))
        return tables.grids(self.report, self.report.get("printed_metrics") or every)

    def digest(self) -> tables.Digest:
        """The opening sentences, the headline rows, and the other metrics by heading."""
        report = self.report
        first = report.get("printed_metrics") or headline.leading(
            self._present, report["scenario"]["name"], learner=report.get("learner", False)
        )
        details = {
            heading: tables.untitled(tables.grids(report, names))
            for heading, names in headline.others(self._present, first).items()
        }
        opening = sentences.opening(report, first)
        return tables.Digest(opening, tables.grids(report, first), details, report["notes"])

    @property
    def summary(self) -> pd.DataFrame:
        """One row per agent and metric: `value`, and its 95% interval from `low` to `high`."""
        return frame_of(summary_rows(self.report["agents"]))
