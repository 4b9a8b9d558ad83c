"""INTERACTION tracks: positions only, so each car's leader is found along the path it drives."""

import math

import numpy as np

from drivesim.core.compiled import Array, formula, kernel
from drivesim.data.recordings.formats import tracks
from drivesim.data.recordings.samples import Samples, changes
from drivesim.data.recordings.table import Table

SIGNATURE = ("track_id", "frame_id", "psi_rad")
_RATE = 10
_REACH = 80.0  # m along the path
_LATERAL = 1.5  # m between a leader's centre and the path
_TURN = math.radians(30)  # between a leader's heading and the path's
_TURN_BEYOND = math.radians(8)  # the same past the track's end, where the path is only continued
_NOT_CARS = "pedestrian|bicycle"


@formula
def _along_path(path: Array, row: int, end: int, other: int) -> float:
    """How far along the path from `row` to `end` the car `other` is; inf if it is not on it.

    No point of the path within distance d can be near a car that is d away, so the search jumps.
    """
    x, y, heading, arc = path
    at, travelled = row, 0.0
    while travelled < _REACH:
        at += np.searchsorted(arc[at : end + 1], arc[row] + travelled, side="right") - 1
        cos, sin = math.cos(heading[at]), math.sin(heading[at])
        east, north = x[other] - x[at], y[other] - y[at]
        along, across = arc[at] - arc[row] + east * cos + north * sin, north * cos - east * sin
        distance = math.hypot(along - travelled, across)
        if distance < _LATERAL + 0.2 and along - travelled < 0.25:
            turn = _TURN_BEYOND if at == end else _TURN
            aligned = math.cos(heading[other] - heading[at]) > math.cos(turn)
            return along if aligned and abs(across) < _LATERAL and along > 0 else math.inf
        travelled += max(distance - _LATERAL, 0.25)
    return math.inf


@kernel
def _find_leaders(
    path: Array, ends: Array, by_frame: Array, frame_starts: Array
) -> tuple[Array, Array]:
    """Each row's nearest car on its path (-1 for none), and the distance between their centres."""
    x, y, _, _ = path
    leaders, distances = np.full(len(x), -1), np.full(len(x), math.inf)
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
                apart[nearest], other = math.inf, present[nearest]
                along = math.inf if other == row else _along_path(path, row, ends[row], other)
                if along < distances[row]:
                    leaders[row], distances[row] = other, along
    return leaders, distances


def read(table: Table) -> Samples:
    """Each car behind the nearest one on its path."""
    numbers = [
        "frame_id",
        "x",
        "y",
        "vx",
        "vy",
        "psi_rad",
        "length",
        *["case_id"] * table.has("case_id"),
    ]
    frame = table.load(numbers, ["track_id", *["agent_type"] * table.has("agent_type")])
    headers = {"frame": "frame_id", "scene": "case_id", "vehicle": "track_id", "gap": "x"}
    samples = Samples(table, "INTERACTION", frame, headers, crash_free=True)
    if "agent_type" in frame:
        walking = frame.pop("agent_type").str.contains(_NOT_CARS, case=False)
        samples.drop(walking, "of pedestrians and cyclists")
    samples.drop(
        samples.frame.isna().any(axis=1) | (samples.frame["track_id"] == ""), "with empty cells"
    )
    frame = samples.frame
    ids = table.as_numbers("track_id", frame.pop("track_id"))
    samples.frame = frame.assign(
        vehicle=ids, scene=frame.get("case_id", 0), frame=frame["frame_id"]
    )
    tracks.sort_tracks(samples)

    x, y, heading = samples["x"], samples["y"], samples["psi_rad"]
    starts = changes(samples["scene"], samples["vehicle"])
    # Only forward motion counts, so that the jitter of a waiting car does not lengthen its path.
    forward = np.diff(x, prepend=0) * np.cos(heading) + np.diff(y, prepend=0) * np.sin(heading)
    arc = np.maximum.accumulate(np.cumsum(np.where(starts, 1000.0, forward)))
    ends = (np.append(np.flatnonzero(starts)[1:], len(x)) - 1)[np.cumsum(starts) - 1]
    by_frame = np.lexsort((samples["frame"], samples["scene"]))
    new_frame = changes(samples["scene"][by_frame], samples["frame"][by_frame])
    path = tuple(np.array(column) for column in (x, y, heading, arc))
    ahead, distance = _find_leaders(
        path, ends, by_frame, np.append(np.flatnonzero(new_frame), len(x))
    )

    speed, length = np.hypot(samples["vx"], samples["vy"]), samples["length"]
    samples.frame["speed"] = speed
    samples.frame["leader"] = np.where(ahead >= 0, samples["vehicle"][ahead], -1)
    tracks.pair_up(
        samples, ahead >= 0, distance - (length + length[ahead]) / 2, speed[ahead], _RATE
    )
    return samples
