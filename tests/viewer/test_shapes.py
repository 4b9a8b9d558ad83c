import numpy as np
import pygame
import pytest

from drivesim.viewer.canvas import Canvas
from drivesim.viewer.charts import Axes


def bounds(mask):
    """The first and last column, and the first and last row, that have a true pixel."""
    rows, columns = np.nonzero(mask)
    return columns.min(), columns.max(), rows.min(), rows.max()


@pytest.mark.parametrize(
    ("x", "y", "expected"),
    [
        ((2, 5), (1, 4), (30, 59, 80, 109)),
        ((5, 2), (4, 1), (30, 59, 80, 109)),
        ((-99, 99), (5, 5), (10, 110, 70, 70)),
    ],
)
def test_a_fill_covers_its_values_and_stays_within_the_axes(x, y, expected):
    canvas = Canvas((130, 130))
    Axes(canvas, pygame.Rect(10, 20, 101, 101), (0, 10), (0, 10)).fill("white", x, y)
    assert bounds(canvas.pixels().any(-1)) == expected


def test_many_shapes_each_get_their_place_and_colour():
    canvas = Canvas((100, 100))
    square = np.array([(0, 0), (20, 0), (20, 20), (0, 20)])
    canvas.polygons(["red", "blue"], np.array([square + 10, square + 50]))
    canvas.discs("green", [(80, 10), (90, 30)], 3)
    red, green, blue = np.moveaxis(canvas.pixels() > 127, -1, 0)
    assert (bounds(red), bounds(blue)) == ((10, 30, 10, 30), (50, 70, 50, 70))
    assert bounds(green) == (77, 92, 7, 32)
