"""A drive behind a lead, as curves over time."""

from collections.abc import Sequence
from typing import Any

from drivesim.data.drive import Drive
from drivesim.reports.figures import EpisodePlot
from drivesim.reports.style import NEUTRAL, PERSON, look


class FollowingPlot(EpisodePlot):
    """The gap and the speeds, with the recorded person's."""

    marked = "gap"

    def draw(self, panels: Sequence[Any], drives: Sequence[Drive], entries: dict[str, Any]) -> None:
        longest = max(drives, key=len)
        (entries["lead"],) = panels[1].plot(
            longest.time, longest["lead_speed"], color=NEUTRAL, lw=1.2
        )
        for panel, name in zip(panels, ("gap", "speed"), strict=False):
            if (person := longest.scenery.get(f"recorded_{name}")) is not None:
                (entries["recorded person"],) = panel.plot(
                    longest.time, person[: len(longest)], color=PERSON, ls=":", lw=2.2
                )
            for index, drive in enumerate(drives):
                (entries[drive.agent],) = panel.plot(drive.time, drive[name], **look(index))
        panels[0].set_ylim(bottom=0)
        panels[0].set_ylabel("Gap (m)")
        panels[1].set_ylabel("Speed (m/s)")
