"""The frame of a platoon: all of its cars from above, and each car's speed through time."""

from collections.abc import Sequence

import numpy as np
import pygame

from drivesim.core.gaze import ROAD
from drivesim.core.longitudinal import CAR_LENGTH
from drivesim.core.types import Array, Floats
from drivesim.data.drive import Drive
from drivesim.scenarios.platoon.layout import places_and_speeds
from drivesim.scenarios.platoon.takeovers import takeovers
from drivesim.viewer.canvas import AGENTS, ASPHALT, AWAY, DANGER, INK, PANEL, WELL, Canvas, Point
from drivesim.viewer.charts import STRIP_SECONDS, Axes
from drivesim.viewer.moment import Moment
from drivesim.viewer.view import BODY, View

_STOPS = np.array([(235, 70, 60), (245, 165, 50), (240, 235, 170), (90, 190, 230), (70, 120, 230)])
"""The colours from the lowest speed of a drive to its highest."""

_HISTORY = 120.0  # s in the chart of speeds, unless the drive is shorter
_GAP = 10  # pixels between panels
_LABELS = 64  # pixels beside and below a chart


def _colours(speeds: Floats, span: tuple[float, float]) -> Array:
    """The red, green and blue `[..., 3]` of each speed."""
    stops = np.linspace(*span, len(_STOPS))
    return np.stack([np.interp(speeds, stops, part) for part in _STOPS.T], axis=-1).astype(np.uint8)


class _Shown:
    """One drive's cars at one moment, with the lead first if there is one."""

    def __init__(self, moment: Moment) -> None:
        drive = moment.drive
        steps = moment.recent(_HISTORY)
        near = slice(moment.step, moment.step + 2)
        # Only the start and the present are needed of the places, however long the drive is.
        few = {
            name: np.vstack([values[:1], values[near]]) for name, values in drive.columns.items()
        }
        places, speeds = places_and_speeds(Drive(drive.scenario, drive.rate, few, drive.scenery))
        share = max(moment.time * drive.rate - moment.step, 0.0)
        self.moment, self.ring = moment, float(drive.scenery["ring"])
        self.places = places[1] + share * (places[-1] - places[1])
        self.speeds = speeds[1]
        self.first = 0 if self.ring else 1  # The place of car 1 among those.
        self.past_speeds = drive["speed"][steps]
        self.looks_away = self.first + np.flatnonzero(drive["gaze"][moment.step] != ROAD)


def _draw_marks(canvas: Canvas, shown: _Shown, centres: Floats, radius: float) -> None:
    """Ring the drivers who look away, and the car that has hit another."""
    for centre in centres[shown.looks_away]:
        canvas.disc(AWAY, centre, radius + 4, 2)
    if shown.moment.collided:
        striking = shown.moment.drive.scenery["striking_car"] - 1 + shown.first
        canvas.disc(DANGER, centres[striking], radius + 12, 4)


def _draw_ring(canvas: Canvas, area: pygame.Rect, shown: _Shown, colours: Array) -> None:
    radius = min(area.size) / 2 - 34
    canvas.disc(ASPHALT, area.center, radius + 16)
    canvas.disc(PANEL, area.center, radius - 16)
    angles = 2 * np.pi * (shown.places - CAR_LENGTH / 2) / shown.ring
    outwards = np.column_stack([np.sin(angles), np.cos(angles)])
    centres = area.center + radius * outwards
    half_length = max(np.pi * radius * CAR_LENGTH / shown.ring, 0.7)
    along, across = half_length * outwards[:, ::-1] * (1, -1), 7 * outwards
    corners = [centres + along + across, centres + along - across]
    corners += [centres - along - across, centres - along + across]
    for outline, colour in zip(np.stack(corners, axis=1), colours.tolist(), strict=True):
        canvas.polygon(tuple(colour), outline)
    _draw_marks(canvas, shown, centres, max(half_length, 8))
    canvas.text(f"{len(centres)} cars on {shown.ring:g} m", area.center, "midbottom", 17, INK)
    canvas.text(f"mean speed {shown.speeds.mean():.1f} m/s", area.center, "midtop", 15)


def _greatest_length(drive: Drive) -> float:
    """The most road (m) that the lead and the platoon ever cover."""
    return float((drive["gap"][:: drive.rate] + CAR_LENGTH).sum(axis=1).max() + CAR_LENGTH)


def _draw_line(
    canvas: Canvas, area: pygame.Rect, shown: _Shown, colours: Array, longest: float
) -> None:
    """Draw the cars on a road that is `longest` metres long, and ends at the lead."""
    road = pygame.Rect(area.left + 24, area.centery - 18, area.width - 48, 36)
    canvas.box(ASPHALT, road.inflate(48, 0))
    axes = Axes(canvas, road, (-longest, 0), (-1, 1))
    axes.x_ticks(8, "m")
    fronts = axes.at(shown.places - shown.places[0], 0)
    length = max(CAR_LENGTH / longest * road.width, 1)
    for (x, y), colour in zip(fronts.tolist(), colours.tolist(), strict=True):
        canvas.box(tuple(colour), (x - length, y - 8, length, 16), 4 if length > 10 else 0)
    _draw_marks(canvas, shown, fronts - (length / 2, 0), max(length / 2, 9))
    canvas.text(
        f"lead  {shown.speeds[0]:.1f} m/s", (road.right, road.top - 16), "midright", 15, INK
    )
    canvas.text(
        f"last car  {shown.speeds[-1]:.1f} m/s", (road.left, road.top - 16), size=15, colour=INK
    )


def _mark_takeovers(axes: Axes, moment: Moment, key: Point) -> None:
    """Put a dot on each take-over in the chart of speeds, and one on its `key`."""
    steps, cars = takeovers(moment.drive, moment.recent(_HISTORY))
    centres = np.vstack([axes.at(steps / moment.drive.rate, cars + 1), key])
    axes.canvas.discs(WELL, centres, 6)
    axes.canvas.discs(INK, centres, 4)


def _draw_history(
    canvas: Canvas, area: pygame.Rect, shown: _Shown, span: tuple[float, float], seconds: float
) -> None:
    """Each car is a stripe coloured by its speed, so that a wave shows as a slanted band."""
    canvas.box(PANEL, area, 10)
    chart = pygame.Rect(
        area.left + _LABELS, area.top + 38, area.width - _LABELS - 20, area.height - 68
    )
    now, (steps, cars) = shown.moment.time, shown.past_speeds.shape
    start = max(now - _HISTORY, 0)
    axes = Axes(canvas, chart, (start, start + seconds), (0.5, cars + 0.5))
    canvas.flood(WELL, chart)
    width = max(round(chart.width * (now - start) / seconds), 1)
    every = max(steps // width, 1), max(cars // chart.height, 1)
    stripes = _colours(shown.past_speeds[:: every[0], :: -every[1]], span)
    picture = pygame.transform.scale(pygame.surfarray.make_surface(stripes), (width, chart.height))
    canvas.place(picture, chart.topleft, "topleft")
    axes.x_ticks(6, "s")
    axes.y_ticks(min(cars, 6), grid=False)
    canvas.upright_text("Car", (area.left + 16, chart.centery))
    canvas.text("Speed of each car", (chart.left, area.top + 19), size=15, colour=INK)
    key = pygame.surfarray.make_surface(
        _colours(np.linspace(*span, 120)[:, None].repeat(10, 1), span)
    )
    right = canvas.text(f"{span[1]:.0f} m/s", (chart.right, area.top + 19), "midright").left - 6
    left = canvas.place(key, (right, area.top + 19), "midright").left - 6
    left = canvas.text(f"{span[0]:.0f}", (left, area.top + 19), "midright").left
    if "automation" in shown.moment.drive:
        left = canvas.text("driver takes over", (left - 30, area.top + 19), "midright").left
        _mark_takeovers(axes, shown.moment, (left - 12, area.top + 19))


def _areas(slot: int, count: int, is_ring: bool) -> tuple[pygame.Rect, pygame.Rect]:
    """The places of one drive's road and of its chart. Two drives lie one above the other."""
    height = (BODY.height + _GAP) // count - _GAP
    whole = pygame.Rect(BODY.left, BODY.top + slot * (height + _GAP), BODY.width, height)
    road, chart = whole.copy(), whole.copy()
    if is_ring:
        road.width = min(height, 560)
        chart.width -= road.width + _GAP
        chart.right = whole.right
    else:
        road.height = 180 if count == 1 else 110
        chart.height -= road.height + _GAP
        chart.bottom = whole.bottom
    return road, chart


class PlatoonView(View):
    """The whole platoon or ring from above, and the waves that pass through it."""

    def draw(self, canvas: Canvas, moments: Sequence[Moment], prompt: str | None) -> None:
        sampled = [moment.drive["speed"][:: moment.drive.rate] for moment in moments]
        slowest = float(np.floor(min(speeds.min() for speeds in sampled)))
        span = slowest, max(float(np.ceil(max(speeds.max() for speeds in sampled))), slowest + 1)
        longest = max(_greatest_length(moment.drive) for moment in moments)
        duration = max(moment.drive.time[-1] for moment in moments)
        seconds = min(max(duration, STRIP_SECONDS), _HISTORY)
        for slot, moment in enumerate(moments):
            shown = _Shown(moment)
            road, chart = _areas(slot, len(moments), bool(shown.ring))
            canvas.box(PANEL, road, 10)
            if shown.ring:
                _draw_ring(canvas, road, shown, _colours(shown.speeds, span))
            else:
                _draw_line(canvas, road, shown, _colours(shown.speeds, span), longest)
            _draw_history(canvas, chart, shown, span, seconds)
            if len(moments) > 1:
                canvas.box(AGENTS[slot], road, 10, 2)

    def scene_of(self, slot: int, count: int) -> pygame.Rect:
        return _areas(slot, count, is_ring=False)[0]

    def impact_text(self, moment: Moment) -> str:
        scenery, cars = moment.drive.scenery, moment.drive["speed"].shape[1]
        car = scenery["striking_car"]
        struck = f"car {car - 1 or cars}" if car > 1 or scenery["ring"] else "the lead"
        return f"car {car} hit {struck} at {scenery['impact_speed']:.1f} m/s"
