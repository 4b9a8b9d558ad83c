"""What the results of `evaluate`, `measure` and `sweep` have in common."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from drivesim.evaluation import tables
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
    """Anything that has a table of metrics, and prints as that table.

    Attributes:
        report: The content of `summary.json`.
    """

    report: dict[str, Any]

    def grids(self) -> list[tables.Grid]:
        """The tables, as text."""
        return tables.grids(self.report)

    @property
    def summary(self) -> pd.DataFrame:
        """One row per agent and metric: `value`, and its 95% interval from `low` to `high`."""
        return frame_of(summary_rows(self.report["agents"]))
