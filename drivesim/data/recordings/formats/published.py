"""Telling the published formats apart."""

from collections.abc import Mapping

from drivesim.core.errors import DrivesimError
from drivesim.data.recordings.formats import highd, interaction, ngsim, openacc, sumo
from drivesim.data.recordings.samples import Samples
from drivesim.data.recordings.table import Table

HEADERS = [name for each in (ngsim, highd, interaction, openacc, sumo) for name in each.SIGNATURE]
"""The names by which a header row is recognised."""


def read(
    table: Table, units: Mapping[str, str], labels: Mapping[str, str], acc: bool
) -> Samples | None:
    """The table's pairs of cars in SI units, or None if it is in no published format."""
    if not any(table.header):
        table.header = ngsim.HEADERLESS.get(len(table.header), table.header)
    if table.has(*ngsim.SIGNATURE):
        samples = ngsim.read(table, units)
    elif table.has(*highd.SIGNATURE):
        samples = highd.read(table)
    elif table.has(*interaction.SIGNATURE):
        samples = interaction.read(table)
    elif openacc.recognises(table):
        samples = openacc.read(table, acc)
    elif sumo.recognises(table):
        samples = sumo.read(table)
    else:
        return None
    if labels or (units and samples.format != "NGSIM"):
        option = "--label" if labels else "--unit"
        raise DrivesimError(f"{table.name} is {samples.format}, which takes no {option}")
    return samples
