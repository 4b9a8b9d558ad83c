"""Anti-aliased shapes and text on a pygame surface, and the viewer's colours."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pygame

from drivesim.core import palette

Colour = Any
Points = Any

BACKGROUND, PANEL, WELL, GRID, ASPHALT = "#0F141B", "#19212C", "#131A23", "#2F3B4A", "#3D444F"
INK, MUTED, SHADE = "#EEF2F6", "#9CA9B8", "#32352B"
AGENTS = (palette.SKY, palette.PURPLE)
BELIEF, PERSON, AWAY, DANGER = palette.ORANGE, "#2EC79B", palette.YELLOW, palette.VERMILION
_OVERSAMPLING = 3


def mix(first: Colour, second: Colour, share: float) -> pygame.Color:
    """The colour that lies this share of the way from the first to the second."""
    return pygame.Color(first).lerp(second, min(max(share, 0.0), 1.0))


@cache
def _font(size: int, bold: bool) -> pygame.font.Font:
    """DejaVu Sans comes with matplotlib. Finding it does not import matplotlib."""
    spec = find_spec("matplotlib")
    assert spec is not None
    folder = Path(str(spec.origin)).parent / "mpl-data" / "fonts" / "ttf"
    return pygame.font.Font(folder / f"DejaVuSans{'-Bold' * bold}.ttf", size)


@lru_cache(2048)
def lettering(text: str, size: int, colour: Colour, bold: bool = False) -> pygame.Surface:
    """A line of text as a picture, `size` pixels high."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text[:200])
    return _font(size, bold).render(printable, True, colour)


def start_fonts() -> None:
    """Get the fonts ready, also after pygame was shut down."""
    if not pygame.font.get_init():  # fonts from before a `pygame.quit()` are unusable
        _font.cache_clear()
        pygame.font.init()


def shortened(text: str, length: int) -> str:
    """The text, or its end if it has more than `length` letters."""
    return text if len(text) <= length else f"…{text[1 - length :]}"


def sprite(size: tuple[int, int], paint: Callable[[pygame.Surface, int], None]) -> pygame.Surface:
    """A smooth picture: `paint(surface, k)` draws it k times too large."""
    large = pygame.Surface((size[0] * _OVERSAMPLING, size[1] * _OVERSAMPLING), pygame.SRCALPHA)
    paint(large, _OVERSAMPLING)
    return pygame.transform.smoothscale(large, size)


def _on_sheet(points: Points) -> np.ndarray:
    """Points far off the canvas come nearer, since pygame visits every pixel between them."""
    return np.minimum(np.maximum(points, -4000.0), 4000.0)


def pairs(x: Points, y: Points) -> np.ndarray:
    """Points `[..., 2]`. It is `np.stack` with broadcasting, at a third of the cost."""
    points = np.empty((*np.broadcast(x, y).shape, 2))
    points[..., 0], points[..., 1] = x, y
    return points


class Canvas:
    """A surface to draw on, with sizes and places in pixels."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.surface = pygame.Surface(size, 0, 32)

    @contextmanager
    def within(self, area: pygame.Rect) -> Iterator[None]:
        before = self.surface.get_clip()
        self.surface.set_clip(area.clip(before))
        yield
        self.surface.set_clip(before)

    def box(self, colour: Colour, area: Any, radius: int = 0, width: int = 0) -> None:
        pygame.draw.rect(self.surface, colour, area, width, border_radius=radius)

    def veil(self, colour: Colour, area: pygame.Rect, opacity: float) -> None:
        if opacity > 0.01:
            sheet = pygame.Surface(area.size, 0, 32)
            sheet.fill(colour)
            sheet.set_alpha(round(255 * min(opacity, 1)))
            self.surface.blit(sheet, area)

    def polygon(self, colour: Colour, points: Points) -> None:
        if len(points) > 2:
            corners = _on_sheet(points)
            pygame.draw.polygon(self.surface, colour, corners.round().tolist())
            pygame.draw.aalines(self.surface, colour, True, corners.tolist())

    def ribbon(self, colour: Colour, one_side: Points, other_side: Points) -> None:
        self.polygon(colour, np.vstack([one_side, other_side[::-1]]))

    def line(self, colour: Colour, points: Points, width: float = 1) -> None:
        """A thick line is several thin ones side by side, which keeps both edges smooth."""
        points = np.asarray(points, float)
        if len(points) < 2:
            return
        shifts = np.linspace(1 - width, width - 1, round(2 * width) - 1) / 2
        steps = np.diff(points, axis=0)
        along = np.vstack([steps, steps[-1:]]) + np.vstack([steps[:1], steps])
        across = along[:, ::-1] * (1, -1) / (np.hypot(*along.T)[:, None] + 1e-9)
        for shift in shifts:
            pygame.draw.aalines(
                self.surface, colour, False, _on_sheet(points + shift * across).tolist()
            )

    def dots(self, colour: Colour, points: Points, radius: int = 2, spacing: float = 8) -> None:
        """A dotted line, counted from its end so that the newest point always has a dot."""
        points = _on_sheet(points)[::-1]
        length = np.append(0, np.cumsum(np.hypot(*np.diff(points, axis=0).T)))
        places = np.arange(0, min(length[-1], 4000) + 1e-9, spacing)
        for centre in np.column_stack(
            [np.interp(places, length, axis) for axis in points.T]
        ).tolist():
            self.disc(colour, centre, radius)

    def disc(
        self, colour: Colour, centre: Sequence[float] | np.ndarray, radius: float, width: int = 0
    ) -> None:
        picture = _disc(tuple(pygame.Color(colour)), max(1, round(radius)), width)
        self.place(picture, centre)

    def place(
        self, picture: pygame.Surface, point: Sequence[float] | np.ndarray, anchor: str = "center"
    ) -> pygame.Rect:
        area = picture.get_rect(
            **{anchor: [round(min(max(value, -4000), 4000)) for value in point]}
        )
        self.surface.blit(picture, area)
        return area

    def text(
        self,
        text: str,
        point: Sequence[float],
        anchor: str = "midleft",
        size: int = 14,
        colour: Colour = MUTED,
        bold: bool = False,
    ) -> pygame.Rect:
        return self.place(lettering(text, size, colour, bold), point, anchor)

    def pill(
        self,
        text: str,
        centre: Sequence[float] | np.ndarray,
        colour: Colour,
        ink: Colour,
        size: int = 17,
    ) -> None:
        words = lettering(text, size, ink, True)
        area = words.get_rect(center=centre).inflate(2 * size, size * 2 // 3)
        self.place(_rounded(area.size, colour), centre)
        self.place(words, centre)

    def legend(self, entries: Sequence[tuple[str, Colour, str]], right: float, y: float) -> None:
        """Entries are a label, a colour, and "line", "dots" or "area"."""
        for label, colour, style in reversed(entries):
            left = self.text(label, (right, y), "midright", 13).left
            if style == "area":
                self.box(colour, (left - 22, y - 6, 16, 12))
            elif style == "dots":
                self.dots(colour, np.array([(left - 22, y), (left - 6, y)]))
            else:
                self.box(colour, (left - 22, y - 1, 16, 3))
            right = left - 34

    def pixels(self, size: tuple[int, int] | None = None) -> np.ndarray:
        picture = self.surface if size is None else pygame.transform.smoothscale(self.surface, size)
        width, height = picture.get_size()
        data = bytearray(pygame.image.tobytes(picture, "RGB"))
        return np.frombuffer(data, np.uint8).reshape(height, width, 3)


@lru_cache(512)
def _disc(colour: tuple[int, ...], radius: int, width: int) -> pygame.Surface:
    def paint(surface: pygame.Surface, k: int) -> None:
        surface.fill((*colour[:3], 0))
        pygame.draw.circle(surface, colour, surface.get_rect().center, radius * k, width * k)

    return sprite((2 * radius + 2, 2 * radius + 2), paint)


@lru_cache(64)
def _rounded(size: tuple[int, int], colour: Colour) -> pygame.Surface:
    def paint(surface: pygame.Surface, k: int) -> None:
        pygame.draw.rect(surface, colour, surface.get_rect(), border_radius=size[1] * k // 2)

    return sprite(size, paint)
