"""A whole drive, as curves over time."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from drivesim.data.drive import Drive
from drivesim.reports.style import Legend
from drivesim.scenarios.car_following.figures import FollowingPlot
from drivesim.scenarios.lane_keeping.figures import LanePlot


class DrivingPlot(FollowingPlot):
    """The gap and the speeds, then the offset and the wheel."""

    heights = (2, 2, 2, 1)

    def draw(self, panels: Sequence[Axes], drives: Sequence[Drive], entries: Legend) -> None:
        super().draw(panels[:2], drives, entries)
        LanePlot().draw(panels[2:], drives, entries)
