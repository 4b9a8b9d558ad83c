"""What a vector env reports, as fresh contiguous arrays: DLPack, and so JAX, take no others.

The kernels write each row's report while the row is in the cache. That costs half as much as
copying the fields afterwards.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from drivesim.core.compiled import Array, formula, record_type

ENDINGS = ("reward", "terminated", "truncated")
UNWANTED = (np.empty((0, 0)), np.empty((0, 0), bool))
_PADDING = 72  # so that a power of two of rows does not put all fields in one cache set


@formula
def raw_views(cars: Array) -> tuple[Array, Array]:
    """The cars' memory as words and as flags, for `Report.write`."""
    return cars.view(np.float64), cars.view(np.bool_)


@formula
def _copy(out: Array, places: tuple[int, ...], source: Array, first: int, row: int) -> None:
    """Copy a row's fields into a column of `out`. In `source` the row begins at `first`."""
    if len(out):
        for field in range(len(places)):
            out[field, np.uint64(row)] = source[np.uint64(first + places[field])]


class Report:
    """The fields of `info` and the endings, split into eight-byte words and one-byte flags.

    A kernel calls the formula `write(words, flags, raw_views(cars), row)` for each row.
    """

    def __init__(self, car: type, info_fields: Sequence[str]) -> None:
        layout: Any = record_type(car)
        self.info_fields = tuple(info_fields)
        names = (*self.info_fields, *ENDINGS)
        self._flags = [name for name in names if layout[name].kind == "b"]
        self._words = [name for name in names if name not in self._flags]
        self._integers = [name for name in names if layout[name].kind == "i"]
        word_places = tuple(layout.fields[name][1] // 8 for name in self._words)
        flag_places = tuple(layout.fields[name][1] for name in self._flags)
        size = layout.itemsize

        @formula
        def write(words: Array, flags: Array, raw: tuple[Array, Array], row: int) -> None:
            _copy(words, word_places, raw[0], row * (size // 8), row)
            _copy(flags, flag_places, raw[1], row * size, row)

        self.write = write

    def blank(self, size: int) -> tuple[Array, Array]:
        """Fresh words and flags for `size` rows."""
        width = size + _PADDING
        return np.empty((len(self._words), width)), np.empty((len(self._flags), width), bool)

    def named(self, words: Array, flags: Array) -> dict[str, Any]:
        """The filled words and flags as one array per field."""
        columns = dict(zip(self._words, words[:, :-_PADDING], strict=False))
        columns.update(zip(self._flags, flags[:, :-_PADDING], strict=False))
        for name in self._integers:
            columns[name] = columns[name].view(np.int64)
        return columns
