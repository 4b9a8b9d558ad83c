"""highD tracks: 25 Hz, both directions. `x` is a box's left edge and `width` the car's length."""

import numpy as np

from drivesim.data.recordings.formats import tracks
from drivesim.data.recordings.samples import Samples
from drivesim.data.recordings.table import Table

SIGNATURE = ("frame", "id", "xVelocity", "precedingId")
_RATE = 25
_HEADERS = {
    "frame": "frame",
    "vehicle": "id",
    "x": "x",
    "length": "width",
    "speed": "xVelocity",
    "leader": "precedingId",
    "lane": "laneId",
}


def read(table: Table) -> Samples:
    """Each car behind the one that its `precedingId` names."""
    frame = table.load(list(_HEADERS.values())).set_axis(list(_HEADERS), axis=1).assign(scene=0)
    samples = Samples(table, "highD", frame, _HEADERS | {"gap": "x"}, crash_free=True)
    tracks.sort_tracks(samples)
    frame = samples.frame
    direction = np.where(frame.groupby("vehicle")["speed"].transform("mean") < 0, -1, 1)
    frame["speed"] *= direction
    ahead = tracks.leader_rows(samples)
    length = samples["length"]
    centre = samples["x"] + length / 2
    gap = (centre[ahead] - centre) * direction - (length[ahead] + length) / 2
    led = (samples["leader"] > 0) & (ahead >= 0)
    tracks.pair_up(samples, led, gap, samples["speed"][ahead], _RATE)
    return samples
