"""`read_durations`: a file of glances to their durations."""

import logging
from collections.abc import Mapping

from drivesim.data.files import PathLike

LONGEST = 60.0  # s


def read_durations(
    path: PathLike,
    *,
    labels: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
) -> list[float]:
    """The seconds that each glance away from the road lasts, in the file's order.

    The file has a row per look, with a duration or a start and an end, or it has an eye tracker's
    samples, with a time and a label. What each label was taken for is logged.

    Args:
        path: A text table, a workbook or a Parquet file.
        labels: R for each of your labels that means the road, and H, C or N for others.
        units: The unit of the file's times, as in `{"duration": "ms"}`, or for frames their
            rate, as in `{"duration": "25Hz"}`.

    Example:
        read_durations("looks.csv", labels={"1": "R"}, units={"duration": "ms"})
    """
    from drivesim.data.recordings.glances.reading import read_glances  # pandas is slow to load

    seconds, notes = read_glances(path, labels or {}, units or {}, LONGEST)
    logging.getLogger("drivesim").info("%s: %s", path, "; ".join(notes))
    return seconds
