"""The `infos` of a `VecEnv`, which cost nothing until they are read."""

from collections import UserList
from collections.abc import Iterator, Mapping
from typing import Any

from drivesim.core.types import Array


class Infos(UserList[dict[str, Any]]):
    """A list with a dict for each row, which is made from columns only when it is read.

    Making a thousand dicts takes thirty times as long as the step that they describe. Reading one
    row makes only that row's dict. Any other use makes the whole list, as `UserList.data`.
    """

    def __init__(self, columns: Any) -> None:
        self._rows_read: dict[int, dict[str, Any]] = {}
        self.columns: Mapping[str, Array] = columns
        if not isinstance(columns, Mapping):  # `UserList` passes a list for a slice or a sum.
            self.data = list(columns)

    def __getattr__(self, name: str) -> Any:
        if name != "data":
            raise AttributeError(name)
        rows = zip(*(column.tolist() for column in self.columns.values()), strict=True)
        self.data = [dict(zip(self.columns, row, strict=True)) for row in rows]
        for row, info in self._rows_read.items():
            self.data[row] = info
        return self.data

    def __len__(self) -> int:
        if "data" in vars(self):
            return len(self.data)
        return len(next(iter(self.columns.values())))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.data)

    def __getitem__(self, row: Any) -> Any:
        if "data" in vars(self) or isinstance(row, slice) or row < 0:
            return self.data[row]
        if row not in self._rows_read:
            self._rows_read[row] = {name: column.item(row) for name, column in self.columns.items()}
        return self._rows_read[row]
