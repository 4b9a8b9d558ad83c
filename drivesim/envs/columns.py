"""What a vector env reports, as fresh contiguous arrays: DLPack, and so JAX, take no others.

The kernels write each row's report while the row is in the cache. That costs half as much as
copying the fields afterwards.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from drivesim.core.compiled import Array, formula

ENDINGS = ("reward", "terminated", "truncated")
UNWANTED = (np.empty((0, 0)), np.empty((0, 0), bool))
_PADDING = 72  # so that a power of two of rows does not put all fields in one cache set


@formula
def write_row(out: Array, places: tuple[int, ...], source: Array, first: int, row: int) -> None:
    """Copy a row's fields into a column of `out`. In `source` the row begins at `first`."""
    if len(out):
        for field in range(len(places)):
            out[field, np.uint64(row)] = source[np.uint64(first + places[field])]


class Columns:
    """The fields of `info` and the endings, split into eight-byte words and one-byte flags."""

    def __init__(self, car_type: np.dtype, info_fields: Sequence[str]) -> None:
        layout: Any = car_type.fields
        names = (*info_fields, *ENDINGS)
        self._flags = [name for name in names if car_type[name].kind == "b"]
        self._words = [name for name in names if name not in self._flags]
        self._integers = [name for name in names if car_type[name].kind == "i"]
        self.word_places = tuple(layout[name][1] // 8 for name in self._words)
        self.flag_places = tuple(layout[name][1] for name in self._flags)

    def blank(self, size: int) -> tuple[Array, Array]:
        width = size + _PADDING
        return np.empty((len(self._words), width)), np.empty((len(self._flags), width), bool)

    def named(self, words: Array, flags: Array) -> dict[str, Any]:
        columns = dict(zip(self._words, words[:, :-_PADDING], strict=False))
        columns.update(zip(self._flags, flags[:, :-_PADDING], strict=False))
        for name in self._integers:
            columns[name] = columns[name].view(np.int64)
        return columns
