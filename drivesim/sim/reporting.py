"""What a vector env reports, as fresh contiguous arrays: DLPack, and so JAX, take no others.

The kernels write each row's report while the row is in the processor's cache. That costs half as
much as copying the fields afterwards.
"""

from collections.abc import Sequence

import numpy as np

from drivesim.core.compiled import formula, record_type
from drivesim.core.fields import copy_fields, field_places
from drivesim.core.types import Array, Flags, Floats, Records

ENDINGS = ("reward", "terminated", "truncated")

UNWANTED: tuple[Floats, Flags] = (np.empty((0, 0)), np.empty((0, 0), bool))
"""The words and flags that tell a kernel to write no report."""

_PADDING = 72  # Without it, a power of two of rows would put all fields in one cache set.


def raw_views(cars: Records) -> tuple[Floats, Flags]:
    """The cars' memory as eight-byte words and as one-byte flags, for `Report.write`."""
    return cars.view(np.float64), cars.view(np.bool_)


class Report:
    """The fields of `info` and the endings, split into eight-byte words and one-byte flags.

    A kernel calls the formula `write(words, flags, raw_views(cars), row)` for each row.

    Args:
        car: The class that declares a row's state.
        info_fields: Those of its fields that `info` has.
    """

    def __init__(self, car: type, info_fields: Sequence[str]) -> None:
        layout = record_type(car)
        self.info_fields = tuple(info_fields)
        names = (*self.info_fields, *ENDINGS)
        self._flags = [name for name in names if layout[name].kind == "b"]
        self._words = [name for name in names if name not in self._flags]
        self._integers = [name for name in names if layout[name].kind == "i"]
        word_places = field_places(layout, self._words)
        flag_places = field_places(layout, self._flags)
        size = layout.itemsize

        @formula
        def write(words: Floats, flags: Flags, memory: tuple[Floats, Flags], row: int) -> None:
            if len(words):
                copy_fields(words, word_places, memory[0], size // 8, row)
                copy_fields(flags, flag_places, memory[1], size, row)

        self.write = write

    def blank(self, size: int) -> tuple[Floats, Flags]:
        """Fresh words and flags `[field, row]` for `size` rows."""
        width = size + _PADDING
        return np.empty((len(self._words), width)), np.empty((len(self._flags), width), bool)

    def named(self, words: Floats, flags: Flags) -> dict[str, Array]:
        """The filled words and flags as one array per field."""
        columns: dict[str, Array] = dict(zip(self._words, words[:, :-_PADDING], strict=False))
        columns.update(zip(self._flags, flags[:, :-_PADDING], strict=False))
        for name in self._integers:
            columns[name] = columns[name].view(np.int64)
        return columns
