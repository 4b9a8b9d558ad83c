"""Telling the published formats apart.

Each format's module has a `NAME`, the `SPELLINGS` of its columns, a function `recognises` that
takes a table, and a function `read` that takes the table's `Columns`.
"""

from types import ModuleType

from drivesim.data.recordings.columns import Columns
from drivesim.data.recordings.formats import highd, interaction, ngsim, openacc, sumo
from drivesim.data.recordings.hints import Hints
from drivesim.data.recordings.samples import Samples
from drivesim.data.recordings.table import Table

_FORMATS = (ngsim, highd, interaction, openacc, sumo)

HEADERS = [header for each in _FORMATS for header in each.SIGNATURE]
"""The names by which a header row is recognised."""


def format_of(table: Table) -> ModuleType | None:
    """The module that reads this table, or None if the table is in no published format."""
    return next((each for each in _FORMATS if each.recognises(table)), None)


def read(module: ModuleType, table: Table, hints: Hints) -> Samples:
    """The pairs of cars, in SI units, in a table of the format that `module` reads."""
    if hints.labels:
        raise table.error(f"this is {module.NAME}, which has no gaze for --label to describe")
    if module is ngsim:
        ngsim.name_columns(table)
    return module.read(Columns.find(table, hints, module.SPELLINGS))
