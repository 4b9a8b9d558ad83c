"""`read_durations`: a file of glances to their durations."""

import logging
from collections.abc import Iterable, Mapping

from drivesim.data.files import PathLike
from drivesim.data.recordings.hints import Hints

LONGEST = 60.0  # s


class Durations(list[float]):
    """The seconds that each glance lasts.

    Attributes:
        source: The file's name. No output may replace this file.
        notes: The report of the read.
        drivers: Who made each glance, if the file says so.
    """

    def __init__(
        self,
        seconds: Iterable[float] = (),
        source: str = "",
        notes: str = "",
        drivers: list[str] | None = None,
    ) -> None:
        super().__init__(seconds)
        self.source = source
        self.notes = notes
        self.drivers = drivers

    def by_driver(self) -> list[list[float]]:
        """One list of seconds for each driver. Without drivers, all glances are one person's."""
        lists: dict[str, list[float]] = {}
        for driver, seconds in zip(self.drivers or [""] * len(self), self, strict=True):
            lists.setdefault(driver, []).append(seconds)
        return list(lists.values())


def read_durations(
    path: PathLike,
    *,
    columns: Mapping[str, str | float] | None = None,
    units: Mapping[str, str] | None = None,
    labels: Mapping[str, str] | None = None,
    rate: float | None = None,
    encoding: str | None = None,
) -> Durations:
    """Read how many seconds each glance away from the road lasts, for the setting `glances`.

    The file has a row for each look or fixation, a row for each start and stop, or an eye tracker's
    samples. The read reports its columns, units, labels and left-out rows as `read_recording` does.

    Args:
        path: A text table, a workbook or a Parquet file.
        columns: Your header, or a column's number such as "#2", for `duration`, `start`, `end`,
            `time`, `gaze`, `display`, `road`, `event`, `driver`, `episode` or `complete`.
        units: The unit of the file's times, as in `{"duration": "ms"}`, or for frames their
            rate, as in `{"duration": "25Hz"}`.
        labels: R for each of your labels that means the road, H, C or N for a glance away, and ""
            for a label whose rows are to be left out.
        rate: The samples per second (Hz) of a file that has no time column.
        encoding: The encoding of a text table, such as "cp1251".

    Returns:
        A list of seconds in the file's order. Its attribute `notes` holds the report, and
        `drivers` says who made each glance, if the file does.

    Example:
        glances = read_durations("looks.csv", labels={"1": "R"}, units={"duration": "ms"})
        drivesim.evaluate("car-following", "idm", display="N", glances=glances)
    """
    from drivesim.data.recordings.glances.reading import read_glances  # pandas is slow to load.

    hints = Hints(columns or {}, units or {}, labels or {}, rate, encoding)
    seconds, drivers, notes = read_glances(path, hints, LONGEST)
    logging.getLogger("drivesim").warning(notes)  # Python shows only warnings by default.
    return Durations(seconds, str(path), notes, drivers)
