"""A drive in a lane, as curves over time."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from drivesim.data.drive import Drive
from drivesim.reports.figures import EpisodePlot
from drivesim.reports.style import BELIEF, NEUTRAL, Legend, look
from drivesim.scenarios.lane_keeping.drives import belief_band, room


class LanePlot(EpisodePlot):
    """The offset, with the first driver's belief about it, and the wheel angle."""

    marked = "offset"

    def draw(self, panels: Sequence[Axes], drives: Sequence[Drive], entries: Legend) -> None:
        offset_panel, wheel_panel = panels
        for index, drive in enumerate(drives):
            (entries[drive.agent],) = offset_panel.plot(drive.time, drive["offset"], **look(index))
            wheel_panel.plot(drive.time, np.degrees(drive["wheel_angle"]), **look(index))
        first = drives[0]
        if "offset_mean" in first:
            low, high = belief_band(first)
            entries["belief, 96% band"] = offset_panel.fill_between(
                first.time, low, high, color=BELIEF, alpha=0.35, lw=0
            )
        for offset in (room(first), -room(first)):
            entries["tyre on the line"] = offset_panel.axhline(offset, color=NEUTRAL, lw=1, ls=":")
        offset_panel.set_ylabel("Offset (m)")
        wheel_panel.set_ylabel("Wheel (°)")
