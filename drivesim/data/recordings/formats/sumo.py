"""SUMO's floating car data with leaders, from `xml2csv` or written as CSV or Parquet."""

from drivesim.core.errors import DrivesimError
from drivesim.data.recordings.formats import tracks
from drivesim.data.recordings.samples import Samples
from drivesim.data.recordings.table import Table

_TAGGED = {
    "frame": "timestep_time",
    "speed": "vehicle_speed",
    "lead_speed": "vehicle_leaderSpeed",
    "gap": "vehicle_leaderGap",
    "vehicle": "vehicle_id",
    "leader": "vehicle_leaderID",
}
_PLAIN = {name: header.partition("_")[2] for name, header in _TAGGED.items()}
SIGNATURE = (*_TAGGED.values(), *_PLAIN.values())


def recognises(table: Table) -> bool:
    """Whether the table is floating car data, with or without leaders."""
    return table.has("timestep_time", "vehicle_id") or table.has(*_PLAIN.values())


def read(table: Table) -> Samples:
    """Each vehicle behind the leader that SUMO names. Its gap is bumper to bumper, in m."""
    headers = _TAGGED if table.has("timestep_time") else _PLAIN
    if not table.has(headers["gap"]):
        raise DrivesimError(
            f"{table.name} is SUMO output without leaders; "
            f"run SUMO with --fcd-output.max-leader-distance {tracks.FARTHEST:g}"
        )
    *numbers, vehicle, leader = headers.values()
    frame = table.load(numbers, [vehicle, leader], clocks=[headers["frame"]])
    frame = frame.set_axis(list(headers), axis=1).assign(scene=0)
    samples = Samples(table, "SUMO", frame, headers | {"time": headers["frame"]})
    samples.drop(frame["vehicle"] == "", "without a vehicle")
    tracks.sort_tracks(samples)
    led = (samples.frame["leader"] != "").to_numpy() & ~(samples["lead_speed"] == -1)
    tracks.pair_up(samples, led, samples["gap"], samples["lead_speed"], rate=1)  # frames are s
    return samples
