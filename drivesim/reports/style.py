"""The look of every figure."""

from collections.abc import Callable, Mapping
from functools import wraps
from io import BytesIO
from typing import Any

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from drivesim.core import palette
from drivesim.data.files import PathLike, atomic

type Legend = dict[str, Artist]
"""What a legend shows, by label."""

COLOURS = (palette.BLUE, palette.VERMILION, palette.PURPLE, palette.SKY, palette.ORANGE, "#444444")
DASHES = ("-", "--", "-.", ":")
PERSON = palette.GREEN
BELIEF = palette.ORANGE
GLANCE = "#ECE9D8"  # the shade behind the times at which the eyes were off the road
NEUTRAL = "#555555"
_MARKERS = "osD^vPX"

_STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "figure.constrained_layout.use": True,
    "font.size": 10,
    "legend.frameon": False,
    "lines.linewidth": 1.7,
    "text.parse_math": False,  # A $ in a user's name must stay a $.
}


def styled[**Arguments](draw: Callable[Arguments, Figure]) -> Callable[Arguments, Figure]:
    """Let a function draw in drivesim's style, whatever the user's matplotlib settings."""

    @wraps(draw)
    def in_style(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Figure:
        with mpl.rc_context(_STYLE):
            return draw(*args, **kwargs)

    return in_style


class Shown(Figure):
    """A figure that Jupyter shows, although pyplot does not know it."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png", dpi=100)
        return image.getvalue()


def grid(rows: int, columns: int, size: tuple[float, float], **options: Any) -> tuple[Figure, Any]:
    """A figure of `size` inches, and its axes as a two-dimensional array."""
    figure = Shown(figsize=size)
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def look(index: int) -> dict[str, Any]:
    """The style of the line with this number. Lines differ by dashes as well as by colour."""
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index % len(DASHES)]}


def point_look(index: int) -> dict[str, Any]:
    """The style of the unconnected points with this number. They differ by shape and by colour."""
    return look(index) | {"linestyle": "none", "marker": _MARKERS[index % len(_MARKERS)]}


def top_legend(figure: Figure, entries: Mapping[str, Artist]) -> None:
    """Put one legend above all panels."""
    figure.legend(entries.values(), entries, loc="outside upper right", ncols=min(len(entries), 5))


def save_png(figure: Figure, path: PathLike) -> None:
    """Write a figure at 150 dots per inch, whole or not at all."""
    with atomic(path) as scratch:
        figure.savefig(scratch, format="png", dpi=150)
