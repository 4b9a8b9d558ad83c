"""The lane from above, straightened: the true path, the believed path and its 96% band."""

from collections.abc import Sequence

import numpy as np
import pygame

from drivesim.core.gaze import ROAD
from drivesim.data.drive import stretches
from drivesim.scenarios.lane_keeping.drives import belief_band, over_line
from drivesim.viewer.canvas import (
    AGENTS,
    AWAY,
    BELIEF,
    DANGER,
    INK,
    MUTED,
    PANEL,
    SHADE,
    WELL,
    Canvas,
    Colour,
    lettering,
    mix,
)
from drivesim.viewer.charts import Axes
from drivesim.viewer.moment import Moment

_BEHIND, _AHEAD = 4.5, 1.0  # s
BAND = mix(WELL, BELIEF, 0.36)


def _car(axes: Axes, moment: Moment, along: float, colour: str) -> None:
    """As wide as the car is. Its length cannot be to scale on these axes."""
    canvas, half = axes.canvas, moment.drive.scenery["vehicle_width"] / 2
    left, right = axes.at(moment["offset"] + np.array([half, -half]), along)
    body = pygame.Rect(left[0], left[1] - 52, right[0] - left[0], 84)
    colour = DANGER if over_line(moment.drive)[moment.step] else colour
    canvas.box(colour, body.inflate(-8, 0), 20, 2)
    for x in (body.left, body.right - 8):
        for y in (body.top + 12, body.bottom - 30):
            canvas.box(colour, (x, y, 8, 18), 3)
    canvas.line(
        colour,
        [
            (body.left + 22, body.top + 28),
            (body.centerx, body.top + 21),
            (body.right - 22, body.top + 28),
        ],
        2,
    )


def draw_top_view(canvas: Canvas, area: pygame.Rect, moments: Sequence[Moment]) -> None:
    """Draw the last seconds of each path within `area`."""
    first = moments[0]
    drive, here, steps = first.drive, first["distance"], first.recent(2 * _BEHIND)
    half_lane, half_car = drive.scenery["lane_width"] / 2, drive.scenery["vehicle_width"] / 2
    widest = max(np.abs(m.drive["offset"][m.recent(_BEHIND)]).max() for m in moments)
    reach, pace = max(half_lane + 0.2, widest + half_car + 0.3), max(drive["speed"][0], 5.0)
    canvas.box(PANEL, area, 10)
    plot = pygame.Rect(area.left + 58, area.top + 52, area.width - 70, area.height - 96)
    axes = Axes(canvas, plot, (reach, -reach), (-_BEHIND * pace, _AHEAD * pace))
    canvas.box(WELL, plot)

    with canvas.within(plot):
        along = drive["distance"][steps] - here
        for start, end in stretches(drive["gaze"][steps] != ROAD):
            axes.fill(SHADE, axes.x, along[[max(start - 1, 0), end - 1]])
        for side in (1, -1):
            axes.fill(INK, side * half_lane + np.array([-0.02, 0.02]), axes.y)
            if (barrier := half_lane + drive.scenery["shoulder"]) < reach:
                axes.fill(MUTED, (side * barrier, side * reach), axes.y)
        if "offset_mean" in drive:
            canvas.ribbon(BAND, *(axes.at(edge, along) for edge in belief_band(drive, steps)))
        canvas.dots("#4A5868", axes.at(0, axes.y), 1, 9)
        for moment, colour in reversed(list(zip(moments, AGENTS, strict=False))):
            own = moment.recent(2 * _BEHIND)
            path = axes.at(moment.drive["offset"][own], moment.drive["distance"][own] - here)
            _car(axes, moment, moment["distance"] - here, colour)
            canvas.line(colour, path, 3)
            canvas.disc(colour, path[-1], 5)
        if "offset_mean" in drive:
            canvas.dots(BELIEF, axes.at(drive["offset_mean"][steps], along))

    axes.y_ticks(7, grid=False)
    axes.x_ticks(7)
    canvas.text(
        "Offset from the lane centre (m), left is positive",
        (area.centerx + 8, area.bottom - 12),
        "center",
        13,
    )
    canvas.place(
        pygame.transform.rotate(lettering("Distance along the road (m)", 13, MUTED), 90),
        (area.left + 13, plot.centery),
    )
    canvas.text("From above", (area.left + 14, area.top + 17), size=15, colour=INK)
    entries: list[tuple[str, Colour, str]] = [("true path", AGENTS[0], "line")]
    if "offset_mean" in drive:
        entries += [("believed", BELIEF, "dots"), ("96% band", BAND, "area")]
    canvas.legend(entries, area.right - 14, area.top + 39)
    if drive.has_glances:
        canvas.legend(
            [("eyes off the road", mix(SHADE, AWAY, 0.08), "area")], area.right - 14, area.top + 18
        )
