"""A drive behind a lead, as curves over time."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from drivesim.data.drive import Drive
from drivesim.reports.figures import EpisodePlot
from drivesim.reports.style import NEUTRAL, PERSON, Legend, look


class FollowingPlot(EpisodePlot):
    """The gap and the speeds, with the recorded person's."""

    marked = "gap"

    def draw(self, panels: Sequence[Axes], drives: Sequence[Drive], entries: Legend) -> None:
        gap_panel, speed_panel = panels[:2]
        longest = max(drives, key=len)
        (entries["lead"],) = speed_panel.plot(
            longest.time, longest["lead_speed"], color=NEUTRAL, lw=1.2
        )
        for panel, column in ((gap_panel, "gap"), (speed_panel, "speed")):
            recorded = longest.scenery.get(f"recorded_{column}")
            if recorded is not None:
                (entries["recorded person"],) = panel.plot(
                    longest.time, recorded[: len(longest)], color=PERSON, ls=":", lw=2.2
                )
            for index, drive in enumerate(drives):
                (entries[drive.agent],) = panel.plot(drive.time, drive[column], **look(index))
        gap_panel.set_ylim(bottom=0)
        gap_panel.set_ylabel("Gap (m)")
        speed_panel.set_ylabel("Speed (m/s)")
