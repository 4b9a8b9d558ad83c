"""Axes with units, and the scrolling strips built on them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pygame

from drivesim.core.gaze import ROAD, TARGETS
from drivesim.data.drive import stretches
from drivesim.viewer.canvas import (
    AWAY,
    BELIEF,
    GRID,
    INK,
    MUTED,
    PANEL,
    PERSON,
    SHADE,
    WELL,
    Canvas,
    Colour,
    Points,
    pairs,
)
from drivesim.viewer.moment import Moment

STRIP_SECONDS = 12.0
_LABEL_WIDTH = 168


def ticks(low: float, high: float, most: int) -> np.ndarray:
    """At most `most` round values between two limits."""
    decade = 10.0 ** math.floor(math.log10((high - low) / most))
    for step in decade * np.array([1, 2, 5, 10, 20]):
        values = np.arange(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1) * step
        if len(values) <= most:
            break
    return values


def number(value: float) -> str:
    """A tick's label, with a proper minus sign."""
    return f"{value:zg}".replace("-", "−")


def limits(series: Sequence[np.ndarray], low: float, high: float) -> tuple[float, float]:
    """At least `low` to `high`, and wide enough for the data."""
    least, most = min(values.min() for values in series), max(values.max() for values in series)
    margin = 0.08 * (most - least)
    return min(low, least - margin * (least != 0)), max(high, most + margin)


@dataclass
class Axes:
    """An area of a canvas with a scale along each side."""

    canvas: Canvas
    area: pygame.Rect
    x: tuple[float, float]  # at the left and right edges
    y: tuple[float, float]  # at the bottom and top

    def at(self, x: Points, y: Points) -> np.ndarray:
        across = (np.asarray(x) - self.x[0]) / (self.x[1] - self.x[0])
        up = (np.asarray(y) - self.y[0]) / (self.y[1] - self.y[0])
        pixels = (
            self.area.left + across * (self.area.width - 1),
            self.area.bottom - 1 - up * (self.area.height - 1),
        )
        return pairs(*pixels)

    def fill(self, colour: Colour, x: Sequence[float], y: Sequence[float]) -> None:
        corners = self.at(x, y).clip(self.area.topleft, self.area.bottomright).round()
        size = np.ptp(corners, axis=0)
        self.canvas.box(
            colour, pygame.Rect(*corners.min(0).tolist(), *np.maximum(size, 1).tolist())
        )

    def y_ticks(self, most: int = 4, *, grid: bool = True) -> None:
        for value in ticks(*self.y, most):
            height = float(self.at(0, value)[1])
            if grid:
                self.canvas.box(GRID, (self.area.left, round(height), self.area.width, 1))
            height = min(max(height, self.area.top + 5), self.area.bottom - 5)
            self.canvas.text(number(value), (self.area.left - 6, height), "midright", 12)

    def x_ticks(self, most: int, unit: str = "") -> None:
        for value in ticks(min(self.x), max(self.x), most):
            self.x_label(value, f"{number(value)} {unit}".strip())

    def x_label(self, value: float, text: str) -> None:
        place = float(self.at(value, 0)[0])
        self.canvas.box(MUTED, (round(place), self.area.bottom, 1, 4))
        self.canvas.text(text, (place, self.area.bottom + 5), "midtop", 12)


class Strips:
    """Stacked charts that share a time axis. Glances away shade all of them."""

    def __init__(
        self, canvas: Canvas, area: pygame.Rect, heights: Sequence[float], moments: Sequence[Moment]
    ) -> None:
        self.canvas, self.area, self.moments = canvas, area, moments
        end = max(STRIP_SECONDS, *(moment.time + 0.15 for moment in moments))
        self._time = (end - STRIP_SECONDS, end)
        canvas.box(PANEL, area, 10)
        edges = area.top + 6 + np.append(0, np.cumsum(heights)) / sum(heights) * (area.height - 26)
        left = area.left + _LABEL_WIDTH
        self._rows = [
            pygame.Rect(left, top + 4, area.right - 22 - left, bottom - top - 8)
            for top, bottom in pairwise(edges.tolist())
        ]

    def add(self, label: str, unit: str, span: tuple[float, float], *, scale: bool = True) -> Axes:
        axes = Axes(self.canvas, self._rows.pop(0), self._time, span)
        self.canvas.box(WELL, axes.area)
        first = self.moments[0]
        if scale and "gaze" in first.drive:
            for times in self.spans(first, first.drive["gaze"] != ROAD):
                axes.fill(SHADE, times, span)
        for column, colour in (("warning", BELIEF), ("intervening", PERSON)):
            for start, _ in self.spans(first, first.drive[column]) if column in first.drive else ():
                axes.fill(colour, (start, start + 0.03), span)
        if scale:
            axes.y_ticks(3 if axes.area.height < 80 else 5)
        self.canvas.text(
            label, (self.area.left + 14, axes.area.centery - 8 * bool(unit)), size=15, colour=INK
        )
        self.canvas.text(unit, (self.area.left + 14, axes.area.centery + 11), size=13)
        if not self._rows:
            axes.x_ticks(7, "s")
        return axes

    def spans(self, moment: Moment, flags: np.ndarray) -> list[tuple[float, float]]:
        """The times of the visible runs of flags. A step's flag holds for the time before it."""
        steps, rate = moment.recent(STRIP_SECONDS), moment.drive.rate
        return [
            (max(steps.start + start - 1, 0) / rate, (steps.start + end - 1) / rate)
            for start, end in stretches(flags[steps])
        ]

    def curve(
        self,
        axes: Axes,
        moment: Moment,
        values: np.ndarray,
        colour: Colour,
        *,
        dotted: bool = False,
    ) -> None:
        steps = moment.recent(STRIP_SECONDS)
        points = axes.at(
            np.append(moment.times(steps), moment.time), np.append(values[steps], moment.of(values))
        )
        with self.canvas.within(axes.area):
            if dotted:
                self.canvas.dots(colour, points, 2, 7)
            else:
                self.canvas.line(colour, points, 2)
                self.canvas.disc(colour, points[-1], 4)

    def glances(self, colours: Sequence[Colour]) -> None:
        """One lane per target, the road on top. Two drivers share each lane."""
        axes = self.add("Glance target", "", (len(TARGETS), 0), scale=False)
        for target, letter in enumerate(TARGETS):
            self.canvas.text(letter, axes.at(axes.x[0], target + 0.5) - (10, 0), "center", 12)
            for slot, moment in enumerate(self.moments):
                lane = target + 0.1 + 0.8 * np.array([slot, slot + 1]) / len(self.moments)
                colour = (
                    colours[slot] if len(self.moments) > 1 else MUTED if target == ROAD else AWAY
                )
                for times in (
                    self.spans(moment, moment.drive["gaze"] == target)
                    if "gaze" in moment.drive
                    else ()
                ):
                    axes.fill(colour, times, lane)
