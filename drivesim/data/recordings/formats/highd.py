"""highD tracks: 25 Hz, both directions. `x` is a box's left edge and `width` the car's length."""

import numpy as np

from drivesim.data.recordings.columns import Columns
from drivesim.data.recordings.formats import tracks
from drivesim.data.recordings.samples import Samples
from drivesim.data.recordings.table import Table

NAME = "highD"
SIGNATURE = ("frame", "id", "xVelocity", "precedingId")
SPELLINGS = {
    "time": ["frame"],
    "vehicle": ["id"],
    "x": ["x"],
    "length": ["width"],
    "speed": ["xVelocity"],
    "leader": ["precedingId"],
    "lane": ["laneId"],
}
_RATE = 25  # Hz


def recognises(table: Table) -> bool:
    """Whether the table has highD's columns."""
    return tracks.has_signature(table, SIGNATURE)


def read(columns: Columns) -> Samples:
    """Each car behind the car that its `precedingId` names."""
    columns.require(*(name for name in SPELLINGS if name != "lane"))
    frame = tracks.load(columns, _RATE, shared_units={"gap": ("x", "length")})
    columns.convert(frame)
    samples = Samples(columns, NAME, frame, derived_from={"gap": "x"}, crash_free=True)
    tracks.sort_tracks(samples)
    frame = samples.frame
    direction = np.where(frame.groupby("vehicle")["speed"].transform("mean") < 0, -1, 1)
    frame["speed"] *= direction
    ahead = tracks.leader_rows(samples)
    length = samples["length"]
    centre = samples["x"] + length / 2
    gap = (centre[ahead] - centre) * direction - (length[ahead] + length) / 2
    has_leader = (samples["leader"] > 0) & (ahead >= 0)
    tracks.pair_up(samples, has_leader, gap, samples["speed"][ahead])
    return samples
