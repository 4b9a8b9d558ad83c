"""The `infos` of a `VecEnv`, which cost nothing until they are read."""

from collections import UserList
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np


class Infos(UserList[dict[str, Any]]):
    """A list with a dict for each row, made from columns when it is asked for.

    A thousand dicts take thirty times as long as the step that they describe.
    """

    def __init__(self, columns: Any) -> None:
        self._made: dict[int, dict[str, Any]] = {}
        self.columns: Mapping[str, np.ndarray] = columns
        if not isinstance(columns, Mapping):  # a slice or a sum of lists
            self.data = list(columns)

    def __getattr__(self, name: str) -> Any:
        if name != "data":
            raise AttributeError(name)
        rows = zip(*(column.tolist() for column in self.columns.values()), strict=True)
        self.data = [dict(zip(self.columns, row, strict=True)) for row in rows]
        for row, info in self._made.items():
            self.data[row] = info
        return self.data

    def __len__(self) -> int:
        return len(self.data if "data" in vars(self) else next(iter(self.columns.values())))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.data)

    def __getitem__(self, row: Any) -> Any:
        if "data" in vars(self) or isinstance(row, slice) or row < 0:
            return self.data[row]
        if row not in self._made:
            self._made[row] = {name: column.item(row) for name, column in self.columns.items()}
        return self._made[row]
