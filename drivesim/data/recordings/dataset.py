"""A recording as plain arrays, and its windows."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from drivesim.core.errors import DrivesimError
from drivesim.core.outline import outline_named
from drivesim.data.recordings import layout
from drivesim.data.recordings.layout import CODED

_SHORTER_WINDOWS = (20, 15, 10, 5, 3, 2, 1)  # s
_LEAST_COVERAGE = 0.25


class Windows(NamedTuple):
    """Stretches of equal length. Each begins at the sample on which the one before ends."""

    columns: dict[str, np.ndarray]  # [windows, steps + 1]
    episodes: np.ndarray  # [windows], the index of the recording's episode
    starts: np.ndarray  # [windows], s into that episode

    def shuffled(self, seed: int) -> Windows:
        """These windows in a random order, which depends only on the seed and on their number."""
        # Stored runs rely on this order. NumPy keeps a bit generator's output fixed for good.
        order = np.random.PCG64(seed).random_raw(len(self.starts)).argsort(kind="stable")
        columns = {name: values[order] for name, values in self.columns.items()}
        return Windows(columns, self.episodes[order], self.starts[order])


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Episodes laid end to end. Columns are in SI units; gaze and display are codes."""

    source: str
    scenario: str
    columns: dict[str, np.ndarray]
    first: np.ndarray  # [episodes], where each begins
    names: list[str]
    drivers: list[str] | None
    files: np.ndarray  # [episodes], which of several joined files each comes from

    def __repr__(self) -> str:
        return repr(self.source)

    @classmethod
    def of(cls, source: Any, scenario: str | None = None) -> Dataset:
        """From a file or a DataFrame, which must be of `scenario` if that is given."""
        from drivesim.data.recordings.reading import read_recording  # pandas is slow to load

        if not isinstance(source, Dataset):
            if (
                not isinstance(source, str)
                and not hasattr(source, "__fspath__")
                and not hasattr(source, "columns")
            ):
                raise DrivesimError(f"data must be a file name or a DataFrame, not {source!r}")
            source = cls.of_tidy(read_recording(source, scenario=scenario))
        if scenario not in (None, source.scenario):
            raise DrivesimError(f"{source.source} is a {source.scenario} recording, not {scenario}")
        return source

    @classmethod
    def of_tidy(cls, table: Any) -> Dataset:
        """From a table that `read_recording` returned, unchanged."""
        first = np.flatnonzero(table["time"].to_numpy() == 0)
        columns = {
            name: (table[name].cat.codes if name in CODED else table[name]).to_numpy()
            for name in table.columns.drop(["episode", "driver", "time"], errors="ignore")
        }
        heads = table.iloc[first]
        drivers = heads["driver"].tolist() if "driver" in table else None
        about = table.attrs
        names, files = heads["episode"].tolist(), np.zeros(len(first), int)
        return cls(about["source"], about["scenario"], columns, first, names, drivers, files)

    @classmethod
    def joined(cls, parts: Sequence[Dataset]) -> Dataset:
        """Recordings of one scenario as one. Drivers of different files count as different."""
        sizes = np.array([(part.lengths + 1).sum() for part in parts])
        people = [f"{n}/{x}" for n, part in enumerate(parts) for x in part.drivers or part.people]
        # A file without gaze has its eyes on the road and no task, whose codes are 0.
        blanks = dict.fromkeys(layout.CODED, np.int8(0)) | {"lane_width": np.nan}
        held = dict.fromkeys(name for part in parts for name in part.columns)
        shared = [n for n in held if n in blanks or all(n in part.columns for part in parts)]
        return cls(
            source=", ".join(part.source for part in parts),
            scenario=parts[0].scenario,
            columns={
                name: np.concatenate(
                    [
                        p.columns[name] if name in p.columns else np.full(n, blanks[name])
                        for p, n in zip(parts, sizes, strict=True)
                    ]
                )
                for name in shared
            },
            first=np.concatenate(
                [p.first + at for p, at in zip(parts, sizes.cumsum() - sizes, strict=True)]
            ),
            names=[name for part in parts for name in part.names],
            drivers=people if any(part.drivers for part in parts) else None,
            files=np.repeat(np.arange(len(parts)), [len(part.first) for part in parts]),
        )

    @cached_property
    def digest(self) -> str:
        """A hash of the content, whatever file it came from."""
        content = hashlib.sha256(json.dumps([self.names, self.drivers]).encode())
        for values in (self.first, *self.columns.values()):
            content.update(values.tobytes())
        return content.hexdigest()

    def save(self, path: Path) -> None:
        """Write an `.npz` file that `load` reads."""
        about = json.dumps([self.source, self.scenario, self.names, self.drivers])
        arrays: dict[str, Any] = {"about": about, "first": self.first, "files": self.files}
        arrays |= self.columns
        np.savez(path, **arrays)

    @classmethod
    def load(cls, path: Path) -> Dataset:
        """Read what `save` wrote."""
        with np.load(path) as stored:
            arrays = dict(stored)
        source, scenario, names, drivers = json.loads(arrays.pop("about").item())
        first, files = arrays.pop("first"), arrays.pop("files")
        return cls(source, scenario, arrays, first, names, drivers, files)

    @cached_property
    def lengths(self) -> np.ndarray:
        """Steps per episode, one fewer than its samples."""
        return np.diff(self.first, append=len(next(iter(self.columns.values())))) - 1

    @property
    def is_lead_profile(self) -> bool:
        """Whether there is only a lead's speed, and no follower."""
        return layout.is_lead_profile(self.columns)

    def require_whole(self) -> None:
        """Raise a `DrivesimError` unless every column of the scenario's layout is there."""
        needed = outline_named(self.scenario).recording.columns
        missing = [name for name in needed if name not in self.columns]
        if not missing:
            return
        # Reading derives these two once their sources are there.
        derived = {"display"} if "gaze" in missing else set()
        derived |= {"heading"} if {"offset", "speed"} & set(missing) else set()
        only = "only a lead's speed, and " * self.is_lead_profile
        raise DrivesimError(
            f"{self.source} has {only}no {' or '.join(missing)}, which this needs; "
            + layout.how_to_name([name for name in missing if name not in derived])
        )

    @property
    def people(self) -> np.ndarray:
        """A number per episode that is the same for one driver's episodes."""
        return np.unique(self.drivers, return_inverse=True)[1] if self.drivers else self.drives

    @property
    def drives(self) -> np.ndarray:
        """A number per episode that is the same for the pieces `name#1`, `name#2` of one drive."""
        whole = [
            f"{file}/{re.sub(r'#[0-9]+$', '', name)}"
            for file, name in zip(self.files, self.names, strict=True)
        ]
        return np.unique(whole, return_inverse=True)[1]

    def episode(self, index: int) -> dict[str, np.ndarray]:
        """One episode's columns, as views."""
        rows = slice(self.first[index], self.first[index] + self.lengths[index] + 1)
        return {name: values[rows] for name, values in self.columns.items()}

    def subset(self, episodes: Sequence[int] | np.ndarray) -> Dataset:
        """The episodes with these indices, in this order."""
        parts = [self.episode(index) for index in episodes]
        sizes = self.lengths[episodes] + 1
        return replace(
            self,
            columns={name: np.concatenate([part[name] for part in parts]) for name in self.columns},
            first=sizes.cumsum() - sizes,
            names=[self.names[index] for index in episodes],
            drivers=self.drivers and [self.drivers[index] for index in episodes],
            files=self.files[episodes],
        )

    def fitting_length(self, wanted: int, rate: int) -> int:
        """`wanted` steps, or the longest shorter window that covers a quarter of the recording."""
        lengths = self.lengths
        for steps in (wanted, *(s * rate for s in _SHORTER_WINDOWS if s * rate < wanted)):
            if (lengths // steps).sum() * steps >= _LEAST_COVERAGE * lengths.sum():
                return steps
        return int(lengths.max())

    def windows(self, steps: int, rate: int, stride: int | None = None) -> Windows:
        """Cut every episode into windows of `steps`, which overlap only if `stride` is smaller."""
        stride = stride or steps
        counts = np.maximum((self.lengths - steps) // stride + 1, 0)
        if not counts.any():
            raise DrivesimError(
                f"{self.source}: no episode lasts {steps / rate:g} s; "
                f"the longest has {self.lengths.max() / rate:g} s"
            )
        episodes = np.repeat(np.arange(len(counts)), counts)
        offsets = (np.arange(len(episodes)) - (np.cumsum(counts) - counts)[episodes]) * stride
        rows = (self.first[episodes] + offsets)[:, None] + np.arange(steps + 1)
        columns = {name: values[rows] for name, values in self.columns.items()}
        return Windows(columns, episodes, offsets / rate)
