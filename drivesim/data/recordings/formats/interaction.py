"""INTERACTION tracks: positions only, so each car's leader is found along the path it drives."""

import math

import numpy as np

from drivesim.core.compiled import formula, kernel
from drivesim.core.types import Floats, Ints
from drivesim.data.recordings.columns import Columns
from drivesim.data.recordings.formats import tracks
from drivesim.data.recordings.samples import Samples, changes
from drivesim.data.recordings.table import Table

NAME = "INTERACTION"
SIGNATURE = ("track_id", "frame_id", "psi_rad", "vx")
SPELLINGS = {
    "vehicle": ["track_id"],
    "time": ["frame_id"],
    "x": ["x"],
    "y": ["y"],
    "vx": ["vx"],
    "vy": ["vy"],
    "heading": ["psi_rad"],
    "length": ["length"],
    "scene": ["case_id"],
    "class": ["agent_type"],
}
_RATE = 10  # Hz
_REACH = 80.0  # m along the path
_LATERAL = 1.5  # m between a leader's centre and the path
_TURN = math.radians(30)  # between a leader's heading and the path's
_TURN_BEYOND = math.radians(
    8
)  # Past the track's end the path is only continued, so less is allowed.
_BETWEEN_TRACKS = 1000.0  # m of arc length, so that no search runs on into the next track
_NOT_CARS = "pedestrian|bicycle"

type Paths = tuple[Floats, Floats, Floats, Floats]
"""Every car's x (m), y (m), heading (rad) and arc length (m), track after track. `[rows]` each."""


def recognises(table: Table) -> bool:
    """Whether the table has INTERACTION's columns."""
    return tracks.has_signature(table, SIGNATURE)


def read(columns: Columns) -> Samples:
    """Each car behind the nearest car on its path."""
    columns.require(*(name for name in SPELLINGS if name not in ("scene", "class")))
    shared_units = {"gap": ("x", "y", "length"), "speed": ("vx", "vy")}
    frame = tracks.load(columns, _RATE, texts=("vehicle", "class"), shared_units=shared_units)
    columns.convert(frame)
    samples = Samples(columns, NAME, frame, derived_from={"gap": "x"}, crash_free=True)
    if "class" in frame:
        not_cars = frame.pop("class").str.contains(_NOT_CARS, case=False)
        samples.drop(not_cars, "of pedestrians and cyclists")
    incomplete = samples.frame.isna().any(axis=1) | (samples.frame["vehicle"] == "")
    samples.drop(incomplete, "with empty cells")
    # Only now are all ids numbers, because those of pedestrians begin with a letter.
    ids = columns.table.as_numbers(columns.headers["vehicle"], samples.frame["vehicle"])
    samples.frame["vehicle"] = ids
    tracks.sort_tracks(samples)

    ahead, distance = _leaders(samples)
    speed = np.hypot(samples["vx"], samples["vy"])
    gap = distance - (samples["length"] + samples["length"][ahead]) / 2
    samples.frame["speed"] = speed
    samples.frame["leader"] = np.where(ahead >= 0, samples["vehicle"][ahead], -1)
    tracks.pair_up(samples, ahead >= 0, gap, speed[ahead])
    return samples


def _leaders(samples: Samples) -> tuple[Ints, Floats]:
    """Each row's leader's row (-1 for none), and the distance (m) between their centres."""
    x, y, heading = (np.array(samples[name]) for name in ("x", "y", "heading"))
    starts = changes(samples["scene"], samples["vehicle"])
    # Only forward motion counts, so that the jitter of a waiting car does not lengthen its path.
    forward = np.diff(x, prepend=0) * np.cos(heading) + np.diff(y, prepend=0) * np.sin(heading)
    arc = np.maximum.accumulate(np.cumsum(np.where(starts, _BETWEEN_TRACKS, forward)))
    last_rows = np.append(np.flatnonzero(starts)[1:], len(x)) - 1
    track_ends = last_rows[np.cumsum(starts) - 1]
    by_frame = np.lexsort((samples["time"], samples["scene"]))
    new_frame = changes(samples["scene"][by_frame], samples["time"][by_frame])
    frame_starts = np.append(np.flatnonzero(new_frame), len(x))
    return _find_leaders((x, y, heading, arc), track_ends, by_frame, frame_starts)


@formula
def _along_path(paths: Paths, row: int, end: int, other: int) -> float:
    """How far (m) along the path from `row` to `end` the car `other` is; inf if it is not on it.

    No point of the path within distance d can be near a car that is d away, so the search jumps.
    """
    x, y, heading, arc = paths
    at = row
    travelled = 0.0
    while travelled < _REACH:
        at += int(np.searchsorted(arc[at : end + 1], arc[row] + travelled, side="right")) - 1
        cos, sin = math.cos(heading[at]), math.sin(heading[at])
        east, north = x[other] - x[at], y[other] - y[at]
        along = arc[at] - arc[row] + east * cos + north * sin
        across = north * cos - east * sin
        distance = math.hypot(along - travelled, across)
        if distance < _LATERAL + 0.2 and along - travelled < 0.25:
            turn = _TURN_BEYOND if at == end else _TURN
            aligned = math.cos(heading[other] - heading[at]) > math.cos(turn)
            return along if aligned and abs(across) < _LATERAL and along > 0 else math.inf
        travelled += max(distance - _LATERAL, 0.25)
    return math.inf


@kernel
def _find_leaders(
    paths: Paths, track_ends: Ints, by_frame: Ints, frame_starts: Ints
) -> tuple[Ints, Floats]:
    """Each row's nearest car on its path (-1 for none), and the distance between their centres.

    Args:
        paths: The tracks of all cars.
        track_ends: `[rows]`, the last row of each row's track.
        by_frame: `[rows]`, the rows in the order of their frames.
        frame_starts: `[frames + 1]`, where each frame begins in `by_frame`.
    """
    x, y, _, _ = paths
    leaders = np.full(len(x), -1)
    distances = np.full(len(x), math.inf)
    for frame in range(len(frame_starts) - 1):
        present = by_frame[frame_starts[frame] : frame_starts[frame + 1]]
        for row in present:
            east, north = x[present] - x[row], y[present] - y[row]
            apart = np.sqrt(east**2 + north**2)
            # The nearest cars come first: a path to one is never shorter than the straight line.
            for _ in present:
                nearest = apart.argmin()
                if apart[nearest] > min(distances[row], _REACH) + _LATERAL:
                    break
                apart[nearest] = math.inf
                other = present[nearest]
                if other == row:
                    continue
                along = _along_path(paths, row, track_ends[row], other)
                if along < distances[row]:
                    leaders[row] = other
                    distances[row] = along
    return leaders, distances
