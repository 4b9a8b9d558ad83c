"""Axes with units, and the strip charts that scroll with time below a scene."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pygame
from numpy.typing import ArrayLike

from drivesim.core.gaze import ROAD, TARGETS
from drivesim.core.types import Flags, Floats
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
    pairs,
)
from drivesim.viewer.moment import Moment

STRIP_SECONDS = 12.0
_LABEL_WIDTH = 168


def ticks(low: float, high: float, most: int) -> list[float]:
    """At most `most` round values between two limits."""
    decade = 10.0 ** math.floor(math.log10((high - low) / most))
    for factor in (1, 2, 5, 10, 20):
        step = decade * factor
        multiples = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
        if len(multiples) <= most:
            break
    return [multiple * step for multiple in multiples]


def number(value: float) -> str:
    """A tick's label, with a proper minus sign."""
    return f"{value:zg}".replace("-", "−")


def limits(series: Sequence[Floats], low: float, high: float) -> tuple[float, float]:
    """The limits of an axis that spans at least `low` to `high`, and all of these series."""
    least = min(float(values.min()) for values in series)
    most = max(float(values.max()) for values in series)
    margin = 0.08 * (most - least)
    bottom = least if least == 0 else least - margin  # A gap or a speed of 0 stays on the edge.
    return min(low, bottom), max(high, most + margin)


def _extent(ends: Iterable[float], low: int, high: int) -> tuple[int, int]:
    """The first pixel and the length, at least 1, of what lies between two ends and two limits."""
    first, last = sorted([round(min(max(float(end), low), high)) for end in ends])
    return first, max(last - first, 1)


@dataclass
class Axes:
    """An area of a canvas with a scale along each side."""

    canvas: Canvas
    area: pygame.Rect
    x: tuple[float, float]  # the values at the left and right edges
    y: tuple[float, float]  # the values at the bottom and top edges

    def _across[Value: (float, Floats)](self, x: Value) -> Value:
        """The pixels from the canvas's left edge to a value of x."""
        return self.area.left + (x - self.x[0]) / (self.x[1] - self.x[0]) * (self.area.width - 1)

    def _down[Value: (float, Floats)](self, y: Value) -> Value:
        """The pixels from the canvas's top edge to a value of y."""
        up = (y - self.y[0]) / (self.y[1] - self.y[0])
        return self.area.bottom - 1 - up * (self.area.height - 1)

    def at(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """The pixels `[..., 2]` at which these values lie."""
        return pairs(self._across(np.asarray(x)), self._down(np.asarray(y)))

    def fill(self, colour: Colour, x: Iterable[float], y: Iterable[float]) -> None:
        """Fill the rectangle between two values of x and two values of y."""
        left, width = _extent(map(self._across, x), self.area.left, self.area.right)
        top, height = _extent(map(self._down, y), self.area.top, self.area.bottom)
        self.canvas.box(colour, (left, top, width, height))

    def y_ticks(self, most: int = 4, *, grid: bool = True) -> None:
        """Label at most this many round values along the left edge."""
        for value in ticks(*self.y, most):
            height = self._down(value)
            if grid:
                self.canvas.box(GRID, (self.area.left, round(height), self.area.width, 1))
            height = min(max(height, self.area.top + 5), self.area.bottom - 5)
            self.canvas.text(number(value), (self.area.left - 6, height), "midright", 12)

    def x_ticks(self, most: int, unit: str = "") -> None:
        """Label at most this many round values along the bottom edge."""
        for value in ticks(min(self.x), max(self.x), most):
            self.x_label(value, f"{number(value)} {unit}".strip())

    def x_label(self, value: float, text: str) -> None:
        """Put a tick with this text on the bottom edge."""
        place = self._across(value)
        self.canvas.box(MUTED, (round(place), self.area.bottom, 1, 4))
        self.canvas.text(text, (place, self.area.bottom + 5), "midtop", 12)


def any_glances(moments: Sequence[Moment]) -> bool:
    """Whether any of the drives has something to show in a chart of glances."""
    return any(moment.drive.has_glances for moment in moments)


class Strips:
    """Stacked charts that share a time axis. The first driver's glances shade all of them.

    Args:
        canvas: What to draw on.
        area: The place of all the charts together.
        heights: The height of each chart, relative to the others.
        moments: One for each driver.
    """

    def __init__(
        self, canvas: Canvas, area: pygame.Rect, heights: Sequence[float], moments: Sequence[Moment]
    ) -> None:
        self.canvas, self.area, self.moments = canvas, area, moments
        end = max(STRIP_SECONDS, *(moment.time + 0.15 for moment in moments))
        self._time_span = (end - STRIP_SECONDS, end)
        canvas.box(PANEL, area, 10)
        edges = area.top + 6 + np.append(0, np.cumsum(heights)) / sum(heights) * (area.height - 26)
        left = area.left + _LABEL_WIDTH
        first = moments[0]
        # Every chart shows these times, so they are found once.
        self._away = self.spans(first, first.drive["gaze"] != ROAD) if "gaze" in first.drive else []
        self._onsets = [
            (colour, start)
            for column, colour in (("warning", BELIEF), ("intervening", PERSON))
            if column in first.drive
            for start, _ in self.spans(first, first.drive[column])
        ]
        self._free_rows = [
            pygame.Rect(left, top + 4, area.right - 22 - left, bottom - top - 8)
            for top, bottom in pairwise(edges.tolist())
        ]

    def add(self, label: str, unit: str, span: tuple[float, float], *, scale: bool = True) -> Axes:
        """Start the next chart down, for values within `span`. Without `scale` it has no ticks."""
        axes = Axes(self.canvas, self._free_rows.pop(0), self._time_span, span)
        self.canvas.flood(WELL, axes.area)
        if scale:
            for times in self._away:
                axes.fill(SHADE, times, span)
        for colour, start in self._onsets:
            axes.fill(colour, (start, start + 0.03), span)
        if scale:
            axes.y_ticks(3 if axes.area.height < 80 else 5)

        left, middle = self.area.left + 14, axes.area.centery
        self.canvas.text(label, (left, middle - 8 if unit else middle), size=15, colour=INK)
        self.canvas.text(unit, (left, middle + 11), size=13)
        if not self._free_rows:
            axes.x_ticks(7, "s")
        return axes

    def spans(self, moment: Moment, flags: Flags) -> list[tuple[float, float]]:
        """The start and end (s) of each visible stretch of true flags `[steps]`.

        A step's flag holds for the time that leads up to that step.
        """
        steps, rate = moment.recent(STRIP_SECONDS), moment.drive.rate
        return [
            (max(steps.start + start - 1, 0) / rate, (steps.start + end - 1) / rate)
            for start, end in stretches(flags[steps])
        ]

    def curve(
        self, axes: Axes, moment: Moment, values: Floats, colour: Colour, *, dotted: bool = False
    ) -> None:
        """Draw values `[steps]` of a drive up to the moment."""
        steps = moment.recent(STRIP_SECONDS)
        times = np.append(moment.times(steps), moment.time)
        points = axes.at(times, np.append(values[steps], moment.of(values)))
        with self.canvas.within(axes.area):
            if dotted:
                self.canvas.dots(colour, points, 2, 7)
            else:
                self.canvas.line(colour, points, 2)
                self.canvas.disc(colour, points[-1], 4)

    def glances(self, colours: Sequence[Colour]) -> None:
        """Add a chart with a band for each glance target. Two drivers get half a band each."""
        axes = self.add("Glance target", "", (len(TARGETS), 0), scale=False)
        for target, letter in enumerate(TARGETS):
            self.canvas.text(letter, axes.at(axes.x[0], target + 0.5) - (10, 0), "center", 12)
            colour_when_alone = MUTED if target == ROAD else AWAY
            for slot, moment in enumerate(self.moments):
                if "gaze" not in moment.drive:
                    continue
                band = [target + 0.1 + 0.8 * edge / len(self.moments) for edge in (slot, slot + 1)]
                colour = colours[slot] if len(self.moments) > 1 else colour_when_alone
                for times in self.spans(moment, moment.drive["gaze"] == target):
                    axes.fill(colour, times, band)
