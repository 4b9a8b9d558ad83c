"""What `validate` returns: a scorecard as a table, a figure and files."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from drivesim.core.registry import provided
from drivesim.data.outputs import replacing
from drivesim.evaluation.export import Tabled
from drivesim.evaluation.tables import Grid
from drivesim.sim.scorecard import Effect

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

FILES = ("scorecard.png", "scorecard.csv")
_LEGEND = (
    "All drives are simulated. No shipped driver was tuned to the predictions. "
    "* marks a figure that the driver was calibrated to, so meeting "
    "it shows a fit, not a prediction. A source of 'assumed' means that no figure was found."
)


class Row(NamedTuple):
    """An effect as the agent showed it, with its 95% interval."""

    effect: Effect
    value: float  # NaN if the agent does not show it
    low: float
    high: float
    met: bool
    calibrated: bool
    is_prediction: bool = False

    @property
    def human_range(self) -> str:
        """The range that counts as human, in words."""
        low, high = self.effect.low, self.effect.high
        return f"{low:g} or more" if high == math.inf else f"{low:g} to {high:.3g}"

    @property
    def verdict(self) -> str:
        """Whether the effect is met. A star marks one that the driver was calibrated to."""
        if self.met:
            word = "met"
        elif math.isnan(self.value):
            word = "not shown"
        else:
            word = "MISSED"
        return f"{word}*" if self.calibrated else word

    @property
    def cell(self) -> tuple[str, str]:
        """The value and its interval as text."""
        if math.isnan(self.value):
            return "–", ""
        has_interval = math.isfinite(self.high)
        size = max(abs(self.value), abs(self.high) if has_interval else 0)
        form = f"z.{_decimals(size)}f"
        interval = f"[{self.low:{form}}, {self.high:{form}}]" if has_interval else ""
        return f"{self.value:{form}}", interval


@dataclass(repr=False)
class Validation(Tabled):
    """An agent's scorecard. It prints as its table.

    Example:
        scorecard = drivesim.validate("aida")
        print(scorecard.summary.query("not met"))
        scorecard.figure().savefig("aida.png")
    """

    agent: str
    scenario: str
    rows: list[Row]
    notes: list[str]  # such as why some conditions could not be driven

    @property
    def parts(self) -> dict[str, list[Row]]:
        """The predictions and then the other effects, each under a title that counts them."""
        parts = {}
        for is_prediction, verdict in ((True, "predictions hold"), (False, "effects as in people")):
            if rows := [row for row in self.rows if row.is_prediction == is_prediction]:
                parts[f"{sum(row.met for row in rows)} of {len(rows)} {verdict}"] = rows
        return parts

    @property
    def title(self) -> str:
        """The agent, and how many predictions and effects it meets."""
        return f"{self.agent} in {self.scenario}: {'; '.join(self.parts)}"

    @property
    def report(self) -> dict[str, Any]:
        """The scorecard as plain data, with None for what is unknown or unbounded."""
        effects = [
            {
                "effect": row.effect.key,
                "label": row.effect.label,
                **{key: _known(getattr(row, key)) for key in ("value", "low", "high")},
                "human_low": _known(row.effect.low),
                "human_high": _known(row.effect.high),
                "met": row.met,
                "calibrated": row.calibrated,
                "prediction": row.is_prediction,
                "assumed": not row.effect.source,
                "people": row.effect.people,
                "source": row.effect.source,
            }
            for row in self.rows
        ]
        notes = [_LEGEND, *self.notes]
        return {"agent": self.agent, "scenario": self.scenario, "effects": effects, "notes": notes}

    @property
    def summary(self) -> pd.DataFrame:
        """One row per effect."""
        import pandas as pd  # pandas is slow to load.

        return pd.DataFrame(self.report["effects"])

    def grids(self) -> list[Grid]:
        """One table for the predictions and one for the other effects, as text."""
        header = ["", "People", "Source", "Human range", self.agent, ""]
        grids = []
        for title, rows in self.parts.items():
            lines = []
            for row in rows:
                effect = row.effect
                labels = [effect.label, effect.people, effect.source or "assumed", row.human_range]
                lines.append((labels, [row.cell, (row.verdict, "")]))
            grids.append(Grid(f"{self.agent} in {self.scenario}: {title}", header, lines))
        return grids

    def figure(self) -> Figure:
        """Each effect on a scale of its own, against the range that counts as human."""
        return provided("scorecard figure")(self)

    def figures(self) -> dict[str, Figure]:
        return {"scorecard": self.figure()}

    def write(self, folder: Path) -> None:
        """Write the figure and the table."""
        from drivesim.data.recordings.writing import write_table

        with replacing(folder, FILES, last=FILES[-1]) as stage:
            provided("save figure")(self.figure(), stage / FILES[0])
            write_table(stage / FILES[1], self.summary)


def _decimals(size: float) -> int:
    if size >= 3:
        return 1
    return 2 if size >= 0.3 else 3


def _known(value: float) -> float | None:
    """A number for JSON, which has no NaN or infinity."""
    return float(value) if math.isfinite(value) else None
