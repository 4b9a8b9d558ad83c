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
    mix,
)
from drivesim.viewer.charts import Axes
from drivesim.viewer.moment import Moment

_BEHIND, _AHEAD = 4.5, 1.0  # s of driving that the view covers
BAND = mix(WELL, BELIEF, 0.36)


def _car(axes: Axes, moment: Moment, along: float, colour: str) -> None:
    """Draw a car `along` metres ahead. Its width is to scale, which its length cannot be."""
    canvas = axes.canvas
    half_width = moment.drive.scenery["vehicle_width"] / 2
    left, right = axes.at(moment["offset"] + np.array([half_width, -half_width]), along)
    body = pygame.Rect(left[0], left[1] - 52, right[0] - left[0], 84)
    if over_line(moment.drive)[moment.step]:
        colour = DANGER
    canvas.box(colour, body.inflate(-8, 0), 20, 2)
    for tyre_x in (body.left, body.right - 8):
        for tyre_y in (body.top + 12, body.bottom - 30):
            canvas.box(colour, (tyre_x, tyre_y, 8, 18), 3)
    windscreen = [
        (body.left + 22, body.top + 28),
        (body.centerx, body.top + 21),
        (body.right - 22, body.top + 28),
    ]
    canvas.line(colour, windscreen, 2)


def _axes_for(canvas: Canvas, plot: pygame.Rect, moments: Sequence[Moment]) -> Axes:
    """Axes in metres that hold the lane and the recent paths, with left on the left."""
    drive = moments[0].drive
    half_lane, half_car = drive.scenery["lane_width"] / 2, drive.scenery["vehicle_width"] / 2
    widest = max(np.abs(moment.drive["offset"][moment.recent(_BEHIND)]).max() for moment in moments)
    reach = max(half_lane + 0.2, widest + half_car + 0.3)
    speed = max(drive["speed"][0], 5.0)
    return Axes(canvas, plot, (reach, -reach), (-_BEHIND * speed, _AHEAD * speed))


def _visible_steps(axes: Axes, moment: Moment, here: float) -> slice:
    """The steps up to now that lie within the axes, whose zero is `here` (m) along the road."""
    distances = moment.drive["distance"][: moment.step + 1]
    first_inside = int(np.searchsorted(distances, here + axes.y[0]))
    return slice(max(first_inside - 1, moment.recent(2 * _BEHIND).start), len(distances))


def _lane_and_paths(axes: Axes, moments: Sequence[Moment]) -> None:
    """Draw the lane, each driver's path, and the first driver's glances and belief."""
    canvas, first = axes.canvas, moments[0]
    drive, here = first.drive, first["distance"]
    steps = _visible_steps(axes, first, here)
    along = drive["distance"][steps] - here
    for start, end in stretches(drive["gaze"][steps] != ROAD):
        axes.fill(SHADE, axes.x, along[[max(start - 1, 0), end - 1]])

    half_lane = drive.scenery["lane_width"] / 2
    barrier = half_lane + drive.scenery["shoulder"]
    reach = axes.x[0]
    for side in (1, -1):
        axes.fill(INK, side * half_lane + np.array([-0.02, 0.02]), axes.y)
        if barrier < reach:
            axes.fill(MUTED, (side * barrier, side * reach), axes.y)
    if "offset_mean" in drive:
        canvas.ribbon(BAND, *(axes.at(edge, along) for edge in belief_band(drive, steps)))
    canvas.dots("#4A5868", axes.at(0, axes.y), 1, 9)

    # The first driver is drawn last, and so lies on top.
    for moment, colour in reversed(list(zip(moments, AGENTS, strict=False))):
        recent = _visible_steps(axes, moment, here)
        path = axes.at(moment.drive["offset"][recent], moment.drive["distance"][recent] - here)
        _car(axes, moment, moment["distance"] - here, colour)
        canvas.line(colour, path, 3)
        canvas.disc(colour, path[-1], 5)
    if "offset_mean" in drive:
        canvas.dots(BELIEF, axes.at(drive["offset_mean"][steps], along))


def draw_top_view(canvas: Canvas, area: pygame.Rect, moments: Sequence[Moment]) -> None:
    """Draw the last seconds of each path within `area`."""
    canvas.box(PANEL, area, 10)
    plot = pygame.Rect(area.left + 58, area.top + 52, area.width - 70, area.height - 96)
    canvas.flood(WELL, plot)
    axes = _axes_for(canvas, plot, moments)
    with canvas.within(plot):
        _lane_and_paths(axes, moments)

    axes.y_ticks(7, grid=False)
    axes.x_ticks(7)
    x_label = "Offset from the lane centre (m), left is positive"
    canvas.text(x_label, (area.centerx + 8, area.bottom - 12), "center", 13)
    canvas.upright_text("Distance along the road (m)", (area.left + 13, plot.centery))
    canvas.text("From above", (area.left + 14, area.top + 17), size=15, colour=INK)

    drive = moments[0].drive
    entries: list[tuple[str, Colour, str]] = [("true path", AGENTS[0], "line")]
    if "offset_mean" in drive:
        entries += [("believed", BELIEF, "dots"), ("96% band", BAND, "area")]
    canvas.legend(entries, area.right - 14, area.top + 39)
    if drive.has_glances:
        entries = [("eyes off the road", mix(SHADE, AWAY, 0.08), "area")]
        canvas.legend(entries, area.right - 14, area.top + 18)
