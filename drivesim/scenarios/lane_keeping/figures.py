"""A drive in a lane, as curves over time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from drivesim.data.drive import Drive
from drivesim.reports.figures import EpisodePlot
from drivesim.reports.style import BELIEF, NEUTRAL, look
from drivesim.scenarios.lane_keeping.drives import belief_band, room


class LanePlot(EpisodePlot):
    """The offset with the belief about it, and the wheel."""

    marked = "offset"

    def draw(self, panels: Sequence[Any], drives: Sequence[Drive], entries: dict[str, Any]) -> None:
        first = drives[0]
        for index, drive in enumerate(drives):
            (entries[drive.agent],) = panels[0].plot(drive.time, drive["offset"], **look(index))
            panels[1].plot(drive.time, np.degrees(drive["wheel_angle"]), **look(index))
        if "offset_mean" in first:
            entries["belief, 96% band"] = panels[0].fill_between(
                first.time,
                *belief_band(
                    first,
                ),
                color=BELIEF,
                alpha=0.35,
                lw=0,
            )
        margin = room(first)
        for side in (margin, -margin):
            entries["tyre on the line"] = panels[0].axhline(side, color=NEUTRAL, lw=1, ls=":")
        panels[0].set_ylabel("Offset (m)")
        panels[1].set_ylabel("Wheel (°)")
