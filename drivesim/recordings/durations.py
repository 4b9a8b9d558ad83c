"""A file of glance durations."""

import logging

from drivesim.core.gaze import ROAD
from drivesim.errors import DrivesimError
from drivesim.files import PathLike
from drivesim.recordings.labels import label_codes, label_key
from drivesim.recordings.layout import to_si, unit_in

LONGEST = 60.0  # s
_PLACES = ("location", "gaze", "target", "place")


def read_durations(path: PathLike) -> list[float]:
    """Seconds from the column `duration`, or from the only column, without looks at the road."""
    from drivesim.recordings.table import open_table  # pandas is slow to load

    table = open_table(path, ("duration", *_PLACES))
    if len(table.header) == 1:
        table.header = [f"duration ({unit_in(table.header[0]) or 's'})"]
    places = [name for name in _PLACES if table.has(name)][:1]
    frame = table.load(["duration"], places)
    rows, codes = len(frame), label_codes()
    for place in places:
        frame = frame[[codes.get(label_key(label)) != ROAD for label in frame[place]]]
    unit = unit_in(table.header[table.find("duration") or 0]) or "s"
    seconds = frame["duration"].dropna() * to_si("time", unit)
    if seconds.empty:
        raise DrivesimError(f"{path} has no glances away from the road")
    if (wrong := ~seconds.between(0, LONGEST)).any():
        problem = f"a glance must last from 0 to {LONGEST:g} s"
        raise table.fault("duration", wrong.idxmax(), problem)
    left_out = f"; left out {rows - len(seconds):,} rows that are empty or on the road"
    logging.getLogger("drivesim").info(
        "%s: %s glances%s", path, f"{len(seconds):,}", left_out * (rows > len(seconds))
    )
    return seconds.tolist()
