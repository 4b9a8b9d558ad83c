"""Anti-aliased shapes and text on a pygame surface, and the viewer's colours."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pygame
from numpy.typing import ArrayLike, NDArray
from pygame.typing import RectLike

from drivesim.core import palette
from drivesim.core.types import Floats

type Colour = str | tuple[int, ...] | pygame.Color

type Point = Sequence[float] | Floats
"""An x and a y, in pixels from the top left corner."""

type Points = Sequence[Point] | Floats
"""Several points, `[points, 2]`."""

BACKGROUND = "#0F141B"
PANEL = "#19212C"
WELL = "#131A23"  # the inside of a chart
GRID = "#2F3B4A"
ASPHALT = "#3D444F"
INK = "#EEF2F6"
MUTED = "#9CA9B8"  # secondary text
SHADE = "#32352B"  # the times in a chart at which the eyes were off the road
AGENTS = (palette.SKY, palette.PURPLE)  # the first and the second driver in a frame
BELIEF = palette.ORANGE
PERSON = "#2EC79B"  # the recorded person
AWAY = palette.YELLOW  # a glance away from the road
DANGER = palette.VERMILION

_OVERSAMPLING = 3
_FARTHEST = 4000  # pixels from the corner, which is well outside any canvas


def mix(first: Colour, second: Colour, share: float) -> pygame.Color:
    """The colour that lies this share of the way from the first to the second."""
    return pygame.Color(first).lerp(second, min(max(share, 0.0), 1.0))


@cache
def _font(size: int, bold: bool) -> pygame.font.Font:
    """DejaVu Sans, from matplotlib's folder. Importing matplotlib itself would be slow."""
    spec = find_spec("matplotlib")
    assert spec is not None
    folder = Path(str(spec.origin)).parent / "mpl-data" / "fonts" / "ttf"
    return pygame.font.Font(folder / ("DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"), size)


@lru_cache(2048)
def lettering(text: str, size: int, colour: str, bold: bool = False) -> pygame.Surface:
    """A line of text as a picture, `size` pixels high."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text[:200])
    return _font(size, bold).render(printable, True, colour)


def start_fonts() -> None:
    """Get the fonts ready, also after pygame was shut down."""
    if not pygame.font.get_init():  # Fonts from before a `pygame.quit()` are unusable.
        _font.cache_clear()
        pygame.font.init()


def shortened(text: str, length: int) -> str:
    """The text, or its end if it has more than `length` letters."""
    return text if len(text) <= length else f"…{text[1 - length :]}"


def sprite(size: tuple[int, int], paint: Callable[[pygame.Surface, int], None]) -> pygame.Surface:
    """A picture with smooth edges. `paint(surface, zoom)` draws it `zoom` times too large."""
    large = pygame.Surface((size[0] * _OVERSAMPLING, size[1] * _OVERSAMPLING), pygame.SRCALPHA)
    paint(large, _OVERSAMPLING)
    return pygame.transform.smoothscale(large, size)


def _clipped(points: Points) -> Floats:
    """Bring far points nearer to the canvas, since pygame visits every pixel on the way to them."""
    return np.minimum(np.maximum(np.asarray(points, float), -_FARTHEST), _FARTHEST)


def _pixel(coordinate: float) -> int:
    """The nearest whole coordinate, within reach of the canvas."""
    return round(min(max(float(coordinate), -_FARTHEST), _FARTHEST))


def pairs(x: ArrayLike, y: ArrayLike) -> Floats:
    """Points `[..., 2]`. This is `np.stack` with broadcasting, at a third of the cost."""
    points = np.empty((*np.broadcast(x, y).shape, 2))
    points[..., 0] = x
    points[..., 1] = y
    return points


class Canvas:
    """A surface to draw on, with sizes and places in pixels.

    An `anchor` names the part of a picture that goes on the given point, as `pygame.Rect` does.
    """

    def __init__(self, size: tuple[int, int]) -> None:
        self.surface = pygame.Surface(size, 0, 32)

    @contextmanager
    def within(self, area: pygame.Rect) -> Iterator[None]:
        """A context in which nothing is drawn outside this area."""
        before = self.surface.get_clip()
        self.surface.set_clip(area.clip(before))
        yield
        self.surface.set_clip(before)

    def box(self, colour: Colour, area: RectLike, radius: int = 0, width: int = 0) -> None:
        """A rectangle with corners of this radius. With a `width`, only its outline is drawn."""
        pygame.draw.rect(self.surface, colour, area, width, border_radius=radius)

    def flood(self, colour: Colour, area: pygame.Rect) -> None:
        """Fill a large rectangle.

        For `box`, SDL writes past the processor's cache, which slows all that is drawn on top.
        """
        x, y, width, height = area.clip(self.surface.get_clip())
        pixels = pygame.surfarray.pixels2d(self.surface)
        pixels[x : x + width, y : y + height] = self.surface.map_rgb(pygame.Color(colour))

    def veil(self, colour: Colour, area: pygame.Rect, opacity: float) -> None:
        """Tint an area, with an opacity from 0 to 1."""
        if opacity > 0.01:
            self.surface.fill(mix("white", "black", opacity), area, pygame.BLEND_RGB_MULT)
            self.surface.fill(mix("black", colour, opacity), area, pygame.BLEND_RGB_ADD)

    def polygon(self, colour: Colour, points: Points) -> None:
        """A filled polygon."""
        if len(points) > 2:
            self.polygons([colour], np.asarray(points)[None])

    def polygons(self, colours: Iterable[Colour], shapes: Floats) -> None:
        """Filled polygons `[shapes, points, 2]`, each in its colour. The last lies on top."""
        corners = _clipped(shapes)
        rounded, exact = corners.round().tolist(), corners.tolist()
        for colour, inside, edge in zip(colours, rounded, exact, strict=False):
            pygame.draw.polygon(self.surface, colour, inside)
            pygame.draw.aalines(self.surface, colour, True, edge)

    def ribbon(self, colour: Colour, one_side: Floats, other_side: Floats) -> None:
        """Fill the area between two lines of points that run in the same direction."""
        self.polygon(colour, np.concatenate([one_side, other_side[::-1]]))

    def line(self, colour: Colour, points: Points, width: float = 1) -> None:
        """A line through the points. A thick one is a solid core between two smooth edges."""
        path = _clipped(points)
        if len(path) < 2:
            return
        padded = np.concatenate([path[:1], path, path[-1:]])
        tangents = padded[2:] - padded[:-2]
        normals = tangents[:, ::-1] * (1, -1) / (np.hypot(*tangents.T)[:, None] + 1e-9)
        if width > 1:
            pygame.draw.lines(self.surface, colour, False, path.round().tolist(), round(width - 1))
        for shift in {(1 - width) / 2, (width - 1) / 2}:
            pygame.draw.aalines(self.surface, colour, False, (path + shift * normals).tolist())

    def dots(self, colour: Colour, points: Points, radius: int = 2, spacing: float = 8) -> None:
        """A dotted line, counted from its end so that the newest point always has a dot."""
        path = _clipped(points)[::-1]
        distances = np.append(0, np.cumsum(np.hypot(*np.diff(path, axis=0).T)))
        dotted = np.arange(0, min(distances[-1], _FARTHEST) + 1e-9, spacing)
        x, y = (np.interp(dotted, distances, coordinate) for coordinate in path.T)
        self.discs(colour, pairs(x, y), radius)

    def disc(self, colour: Colour, centre: Point, radius: float, width: int = 0) -> None:
        """A filled circle. With a `width`, only its outline is drawn."""
        picture = _disc(tuple(pygame.Color(colour)), max(1, round(radius)), width)
        self.place(picture, centre)

    def discs(self, colour: Colour, centres: Points, radius: float) -> None:
        """Filled circles that are all alike."""
        picture = _disc(tuple(pygame.Color(colour)), max(1, round(radius)), 0)
        corners = _clipped(centres).round() - picture.get_rect().center
        self.surface.fblits([(picture, corner) for corner in corners.tolist()])

    def place(self, picture: pygame.Surface, point: Point, anchor: str = "center") -> pygame.Rect:
        """Copy a picture onto the canvas, and return the area that it covers."""
        x, y = point
        area = picture.get_rect(**{anchor: (_pixel(x), _pixel(y))})
        self.surface.blit(picture, area)
        return area

    def text(
        self,
        text: str,
        point: Point,
        anchor: str = "midleft",
        size: int = 14,
        colour: str = MUTED,
        bold: bool = False,
    ) -> pygame.Rect:
        """Write a line of text, and return the area that it covers."""
        return self.place(lettering(text, size, colour, bold), point, anchor)

    def upright_text(self, text: str, centre: Point) -> None:
        """Write the label of a vertical axis, from the bottom upwards."""
        self.place(pygame.transform.rotate(lettering(text, 13, MUTED), 90), centre)

    def pill(self, text: str, centre: Point, colour: str, ink: str, size: int = 17) -> None:
        """Write bold text in the colour `ink` on a badge with round ends."""
        words = lettering(text, size, ink, True)
        badge = words.get_rect().inflate(2 * size, size * 2 // 3)
        self.place(_rounded(badge.size, colour), centre)
        self.place(words, centre)

    def legend(self, entries: Sequence[tuple[str, Colour, str]], right: float, y: float) -> None:
        """Draw a legend in one row that ends at `right`.

        Each entry is a label, a colour, and one of the styles "line", "dots" and "area".
        """
        for label, colour, style in reversed(entries):
            left = self.text(label, (right, y), "midright", 13).left
            if style == "area":
                self.box(colour, (left - 22, y - 6, 16, 12))
            elif style == "dots":
                self.dots(colour, [(left - 22, y), (left - 6, y)])
            else:
                self.box(colour, (left - 22, y - 1, 16, 3))
            right = left - 34

    def pixels(self, size: tuple[int, int] | None = None) -> NDArray[np.uint8]:
        """The picture as RGB values `[height, width, 3]`, scaled to a width and height if given."""
        picture = self.surface if size is None else pygame.transform.smoothscale(self.surface, size)
        width, height = picture.get_size()
        data = bytearray(pygame.image.tobytes(picture, "RGB"))
        return np.frombuffer(data, np.uint8).reshape(height, width, 3)


@lru_cache(512)
def _disc(colour: tuple[int, ...], radius: int, width: int) -> pygame.Surface:
    def paint(surface: pygame.Surface, zoom: int) -> None:
        surface.fill((*colour[:3], 0))  # A transparent black would darken the smoothed edge.
        pygame.draw.circle(surface, colour, surface.get_rect().center, radius * zoom, width * zoom)

    return sprite((2 * radius + 2, 2 * radius + 2), paint)


@lru_cache(64)
def _rounded(size: tuple[int, int], colour: str) -> pygame.Surface:
    def paint(surface: pygame.Surface, zoom: int) -> None:
        pygame.draw.rect(surface, colour, surface.get_rect(), border_radius=size[1] * zoom // 2)

    return sprite(size, paint)
