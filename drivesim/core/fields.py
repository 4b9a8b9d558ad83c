"""Copying chosen fields out of many records, several times faster than NumPy does.

Every field that is copied together has the same size, so the copy can treat them as raw memory.
"""

from collections.abc import Sequence

import numpy as np

from drivesim.core.compiled import formula
from drivesim.core.types import Array, Ints


def field_places(layout: np.dtype, names: Sequence[str]) -> Ints:
    """Where each field begins in a record, counted in units of the field's own size."""
    assert layout.fields is not None
    return np.array([layout.fields[name][1] // layout[name].itemsize for name in names], np.int64)


@formula
def copy_fields(out: Array, places: Ints, memory: Array, width: int, row: int) -> None:
    """Copy one record's fields into `out[field, row]`.

    `memory` is the records viewed as one flat array, in which each record has `width` items.
    """
    for field in range(len(places)):
        # An unsigned index needs no check for a negative value.
        out[field, np.uint64(row)] = memory[np.uint64(row * width + places[field])]
