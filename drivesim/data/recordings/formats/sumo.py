"""SUMO's floating car data with leaders, from `xml2csv` or written as CSV or Parquet."""

from drivesim.data.recordings.columns import Columns
from drivesim.data.recordings.formats import tracks
from drivesim.data.recordings.samples import Samples
from drivesim.data.recordings.table import Table

NAME = "SUMO"
_VEHICLE_ATTRIBUTES = {
    "vehicle": "id",
    "speed": "speed",
    "leader": "leaderID",
    "lead_speed": "leaderSpeed",
    "gap": "leaderGap",
}
_PREFIXES = ("", "vehicle_", "timestep_vehicle_")  # --output.column-header plain, tag and full
SPELLINGS = {"time": ["time", "timestep_time"]} | {
    name: [prefix + attribute for prefix in _PREFIXES]
    for name, attribute in _VEHICLE_ATTRIBUTES.items()
}
SIGNATURE = tuple(header for headers in SPELLINGS.values() for header in headers)
_NO_LEADER = -1  # SUMO writes this for the speed of a leader that is not there.


def recognises(table: Table) -> bool:
    """Whether the table is floating car data, with or without leaders."""
    if table.has("timestep_time"):
        return any(map(table.has, SPELLINGS["vehicle"]))
    return table.has("id", "leaderID", "leaderSpeed", "leaderGap")


def read(columns: Columns) -> Samples:
    """Each vehicle behind the leader that SUMO names. SUMO's gap is bumper to bumper."""
    if "gap" not in columns:
        raise columns.table.error(
            "this is SUMO output without leaders; "
            f"run SUMO with --fcd-output.max-leader-distance {tracks.FARTHEST:g}"
        )
    columns.require(*SPELLINGS)
    frame = tracks.load(
        columns, texts=("vehicle", "leader"), shared_units={"speed": ("lead_speed",)}
    )
    has_leader = (frame["leader"] != "") & (frame["lead_speed"] != _NO_LEADER)
    columns.convert(frame)
    samples = Samples(columns, NAME, frame.assign(has_leader=has_leader))
    samples.drop(frame["vehicle"] == "", "without a vehicle")
    tracks.sort_tracks(samples)
    tracks.pair_up(samples, samples["has_leader"], samples["gap"], samples["lead_speed"])
    return samples
