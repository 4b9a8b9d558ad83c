"""Roads as curvature on a regular grid of distance, so that a look-up needs no search."""

import numpy as np

from drivesim.core.compiled import formula
from drivesim.core.random import Key, uniform
from drivesim.core.types import Floats

MOTORWAY_SPACING = 50.0  # m
SCRIPTED_SPACING = 0.1  # m
RECORDED_SPACING = 0.25  # m
IN_SIGHT = 300.0  # m of road beyond the end of the drive

_STRAIGHT_SHARE = 0.3
_RADII = (1000.0, 4000.0)  # m
_ARC_LENGTHS = (100.0, 400.0)  # m
_CLOTHOID_LENGTHS = (100.0, 200.0)  # m


def grid(length: float, spacing: float) -> Floats:
    """Distances (m) at which to tabulate a road for a drive of `length` metres."""
    return np.arange(int((length + IN_SIGHT) / spacing) + 2) * spacing


@formula
def curvature_at(roads: Floats, road: int, cells: float) -> float:
    """The curvature `cells` grid cells along a road. Roads reach past every look-up."""
    cell = np.uint64(np.int64(cells))  # An unsigned index needs no check for a negative value.
    near = roads[np.uint64(road), cell]
    return near + (cells - np.int64(cell)) * (roads[np.uint64(road), cell + np.uint64(1)] - near)


@formula
def _draw_curvature(key: Key, n: int) -> float:
    if uniform(key, n) < _STRAIGHT_SHARE:
        return 0.0
    side = 1.0 if uniform(key, n + 1) < 0.5 else -1.0
    return side * uniform(key, n + 2, 1 / _RADII[1], 1 / _RADII[0])


@formula
def lay_motorway(roads: Floats, road: int, key: Key) -> None:
    """Fill a road with arcs and straights, joined by clothoids."""
    cell, n = 0, 3
    curvature = _draw_curvature(key, 0)
    while cell < roads.shape[1]:
        arc = round(uniform(key, n, _ARC_LENGTHS[0], _ARC_LENGTHS[1]) / MOTORWAY_SPACING)
        length = uniform(key, n + 1, _CLOTHOID_LENGTHS[0], _CLOTHOID_LENGTHS[1])
        clothoid = round(length / MOTORWAY_SPACING)
        following = _draw_curvature(key, n + 2)
        slope = (following - curvature) / clothoid
        for along in range(min(arc + clothoid, roads.shape[1] - cell)):
            roads[road, cell + along] = curvature + slope * max(along - arc, 0)
        cell, n, curvature = cell + arc + clothoid, n + 5, following
