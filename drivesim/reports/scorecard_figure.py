"""A scorecard as a figure."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from drivesim.core import palette
from drivesim.reports.style import NEUTRAL, PERSON, Shown, styled
from drivesim.studies.validation import Row, Validation

_ROW_HEIGHT, _WIDTH = 0.36, 14.5  # inches
_BAND = (0.345, 0.565)  # the left and right ends of each scale, as shares of the width


def _scale(row: Row) -> tuple[float, float]:
    """Limits that hold the value, its interval and the finite ends of the human range."""
    points = [row.effect.low, row.effect.high, row.value, row.low, row.high]
    finite = list(filter(math.isfinite, points))
    low, high = min(finite), max(finite)
    margin = 0.25 * ((high - low) or abs(high) or 1)
    # A range without an upper end gets more room on that side.
    return low - margin, high + (2 * margin if row.effect.high == math.inf else margin)


def _draw_row(panel: Axes, row: Row, y: float) -> None:
    """Draw one effect: its label, the human range, the driver's value, and the verdict."""
    effect = row.effect
    colour = palette.BLUE if row.met else palette.VERMILION
    human_low, human_high, value, low, high = np.interp(
        [effect.low, effect.high, row.value, row.low, row.high], _scale(row), _BAND
    )
    panel.plot(_BAND, [y, y], color="#DDDDDD", lw=1, zorder=0)
    hatch: dict[str, Any] = {} if effect.source else {"hatch": "////", "edgecolor": "white"}
    panel.barh(y, human_high - human_low, 0.42, human_low, color=PERSON, alpha=0.3, lw=0, **hatch)
    for x, limit in ((human_low, effect.low), (human_high, effect.high)):
        if math.isfinite(limit):
            panel.text(x, y + 0.24, f"{limit:.3g}", ha="center", va="top", size=6.5, color=NEUTRAL)
    panel.plot([low, high], [y, y], color=colour, lw=2)
    marker = "o" if row.met else "X"
    panel.plot(value, y, marker, color=colour, mfc="white" if row.calibrated else colour, ms=7)
    panel.text(0.005, y, effect.label, va="center", size=9.5)
    panel.text(0.6, y, row.cell[0], va="center", ha="right", weight="bold", size=9.5)
    panel.text(0.61, y, row.verdict, va="center", color=colour, size=9.5)
    known = f"{effect.people}  ·  {effect.source or 'size assumed'}"
    panel.text(0.675, y, known, va="center", color=NEUTRAL, size=8.5)


@styled
def scorecard_figure(card: Validation) -> Figure:
    """Each effect on a scale of its own, against the range that counts as human."""
    count = len(card.rows) + len(card.parts)
    figure = Shown(figsize=(_WIDTH, _ROW_HEIGHT * (count + 3.2)))
    figure.set_layout_engine("none")
    panel = figure.add_axes((0.01, 0, 0.98, 1), xlim=(0, 1), ylim=(count + 0.9, -2.3))
    panel.set_axis_off()
    panel.text(0.005, -1.3, card.title, size=13, weight="bold", va="center")
    y = 0
    for title, rows in card.parts.items():
        panel.text(0.005, y, title, weight="bold", size=10.5, va="center")
        panel.text(0.675, y, "People", color=NEUTRAL, weight="bold", size=9, va="center")
        for place, row in enumerate(rows, y + 1):
            _draw_row(panel, row, place)
        y += len(rows) + 1
    key = (
        "Green: the range that counts as human, hatched where its size is assumed. Dots and bars: "
        "the simulated driver with 95% intervals, hollow (*) where it was calibrated to the figure."
    )
    panel.text(0.005, count + 0.25, key, color=NEUTRAL, size=8.5, va="center")
    return figure
