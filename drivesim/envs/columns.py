"""Fields of the state as fresh contiguous arrays, which DLPack and so JAX insist on."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from drivesim.core.compiled import Array, formula, kernel

_TILE = 64  # rows that stay in the fastest cache while all their fields are read


@formula
def _copy_tile(source: Array, places: Array, out: Array, first: int, end: int) -> None:
    for column in range(len(places)):
        place = places[column]
        for row in range(np.uint64(first), np.uint64(end)):
            out[column, row] = source[row, place]


@kernel
def _copy(cars: Array, word_places: Array, byte_places: Array, words: Array, flags: Array) -> None:
    as_words = cars.view(np.float64).reshape(len(cars), -1)
    as_flags = cars.view(np.bool_).reshape(len(cars), -1)
    for first in range(0, len(cars), _TILE):
        end = min(first + _TILE, len(cars))
        _copy_tile(as_words, word_places, words, first, end)
        _copy_tile(as_flags, byte_places, flags, first, end)


class Columns:
    def __init__(self, car_type: np.dtype, names: Sequence[str]) -> None:
        layout: Any = car_type.fields
        self._flags = [name for name in names if car_type[name].kind == "b"]
        self._words = [name for name in names if name not in self._flags]
        self._integers = [name for name in names if car_type[name].kind == "i"]
        self._word_places = np.array([layout[name][1] // 8 for name in self._words], np.uint64)
        self._byte_places = np.array([layout[name][1] for name in self._flags], np.uint64)

    def of(self, cars: np.ndarray) -> dict[str, Any]:
        words = np.empty((len(self._words), len(cars)))
        flags = np.empty((len(self._flags), len(cars)), bool)
        _copy(cars, self._word_places, self._byte_places, words, flags)
        columns = dict(zip(self._words, words, strict=False))
        columns.update(zip(self._flags, flags, strict=False))
        for name in self._integers:
            columns[name] = columns[name].view(np.int64)
        return columns
