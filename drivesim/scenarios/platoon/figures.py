"""A platoon's drive as a time–space diagram."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from drivesim.data.drive import Drive
from drivesim.reports.figures import EpisodePlot
from drivesim.reports.style import grid, styled
from drivesim.scenarios.platoon.layout import places_and_speeds
from drivesim.scenarios.platoon.takeovers import takeovers

_MOST_SEGMENTS, _MOST_CARS = 30_000, 100
_SPEED_COLOURS = "magma"


class PlatoonPlot(EpisodePlot):
    """Each car's path through time and space, coloured by its speed. Each drive has a panel."""

    @styled
    def figure(self, drives: Sequence[Drive]) -> Figure:
        figure, axes = grid(len(drives), 1, (10, 1 + 3.6 * len(drives)), sharex=True, sharey=True)
        speeds = [places_and_speeds(drive)[1] for drive in drives]
        fastest = max(float(table.max()) for table in speeds)
        slowest = min(min(float(table.min()) for table in speeds), fastest - 1)
        # The palest quarter of the colours is left out, as it would vanish on white.
        scale = Normalize(slowest, fastest + (fastest - slowest) / 3)
        is_from_lead = any(_is_short_for_its_way(drive) for drive in drives)
        for panel, drive in zip(axes[:, 0], drives, strict=True):
            places, label = _as_shown(drive, is_from_lead)
            lines = _paths(drive, places)
            lines.set(cmap=_SPEED_COLOURS, norm=scale)
            panel.add_collection(lines)
            panel.autoscale(tight=True)
            if drive.collided:
                car = drive.scenery["striking_car"]
                place = places[-1, car - bool(drive.scenery["ring"])]
                panel.plot(drive.time[-1], place, "X", color="black", ms=11, clip_on=False)
            if "automation" in drive:
                _mark_takeovers(panel, drive, places)
            panel.set(ylabel=label, title=f"{drive.agent}, {drive.title}")
        axes[-1, 0].set_xlabel("Time (s)")
        bar = figure.colorbar(lines, ax=axes[:, 0], label="Speed (m/s)")
        bar.ax.set_ylim(slowest, fastest)
        return figure


def _mark_takeovers(panel: Axes, drive: Drive, places: np.ndarray) -> None:
    """Put a dot on a car's path where its driver took over."""
    steps, cars = takeovers(drive, slice(0, len(drive)))
    if len(steps):
        where = places[steps, cars + (not drive.scenery["ring"])]
        panel.plot(drive.time[steps], where, "o", mfc="white", mec="black", label="Take-over")
        panel.legend(loc="upper left", frameon=True)


def _is_short_for_its_way(drive: Drive) -> bool:
    """Whether the platoon would shrink to one line, unless it is seen from its lead."""
    places, _ = places_and_speeds(drive)
    return bool(np.ptp(places[:, 0]) > 10 * np.ptp(places, axis=1).mean())


def _as_shown(drive: Drive, is_from_lead: bool) -> tuple[np.ndarray, str]:
    """The places to plot, and their axis's label."""
    places, _ = places_and_speeds(drive)
    if ring := drive.scenery["ring"]:
        return places % ring, "Place on the ring (m)"
    if is_from_lead:
        return places - places[:, :1], "Place relative to the lead (m)"
    return places, "Place along the road (m)"


def _paths(drive: Drive, places: np.ndarray) -> LineCollection:
    """Short straight pieces of the cars' paths, each with its speed."""
    cars = np.s_[:: -(-places.shape[1] // _MOST_CARS)]
    steps = np.s_[:: max(1, min(places[:, cars].size // _MOST_SEGMENTS, len(places) // 2))]
    places, speeds = places[steps, cars], places_and_speeds(drive)[1][steps, cars]
    points = np.stack(np.broadcast_arrays(drive.time[steps, None], places), axis=-1)
    pieces = np.stack([points[:-1], points[1:]], axis=2)
    stays_in_lap = np.diff(places, axis=0) > -(drive.scenery["ring"] or np.inf) / 2
    width = np.clip(40 / places.shape[1], 1, 3)
    lines = LineCollection(list(pieces[stays_in_lap]), linewidths=width, rasterized=True)
    lines.set(array=speeds[1:][stays_in_lap], capstyle="round")
    return lines
