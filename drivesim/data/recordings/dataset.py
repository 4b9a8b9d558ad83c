"""A recording as plain arrays, and its windows."""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from drivesim.core.errors import DrivesimError
from drivesim.core.outline import base_of, outline_named
from drivesim.core.types import Array, Floats, Ints
from drivesim.data.files import PathLike
from drivesim.data.recordings import layout
from drivesim.data.recordings.layout import CODED

if TYPE_CHECKING:
    import pandas as pd

_SHORTER_WINDOWS = (20, 15, 10, 5, 3, 2, 1)  # s
_LEAST_COVERAGE = 0.25  # share of a recording's steps


class Windows(NamedTuple):
    """Stretches of equal length. Each begins at the sample on which the one before ends."""

    columns: dict[str, Array]  # [windows, steps + 1]
    episodes: Ints  # [windows], the index of the recording's episode
    starts: Floats  # [windows], s into that episode

    def constant(self, name: str) -> Floats:
        """Each window's value of one of `layout.CONSTANTS`, which is NaN where none is given."""
        if name not in self.columns:
            return np.full(len(self.starts), np.nan)
        return self.columns[name][:, 0]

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
    columns: dict[str, Array]  # [samples]
    first: Ints  # [episodes], the sample at which each episode begins
    names: list[str]  # [episodes]
    drivers: list[str] | None  # [episodes]
    files: Ints  # [episodes], which of several joined files each episode comes from

    def __repr__(self) -> str:
        return repr(self.source)

    @classmethod
    def of(cls, source: Dataset | PathLike | pd.DataFrame, scenario: str | None = None) -> Dataset:
        """Read a file or a DataFrame, which must be a recording of `scenario` if that is given."""
        from drivesim.data.recordings.reading import read_recording  # pandas is slow to load.

        scenario = scenario and base_of(scenario)
        if isinstance(source, Dataset):
            dataset = source
        elif isinstance(source, str | os.PathLike) or hasattr(source, "columns"):
            dataset = cls.of_tidy(read_recording(source, scenario=scenario))
        else:
            raise DrivesimError(f"data must be a file name or a DataFrame, not {source!r}")
        if scenario not in (None, dataset.scenario):
            raise DrivesimError(
                f"{dataset.source} is a {dataset.scenario} recording, not {scenario}"
            )
        return dataset

    @classmethod
    def of_tidy(cls, table: pd.DataFrame) -> Dataset:
        """Take over a table exactly as `read_recording` returned it."""
        first = np.flatnonzero(table["time"].to_numpy() == 0)
        columns = {
            name: (table[name].cat.codes if name in CODED else table[name]).to_numpy()
            for name in table.columns.drop(list(layout.KEYS), errors="ignore")
        }
        first_rows = table.iloc[first]
        return cls(
            source=table.attrs["source"],
            scenario=table.attrs["scenario"],
            columns=columns,
            first=first,
            names=first_rows["episode"].tolist(),
            drivers=first_rows["driver"].tolist() if "driver" in table else None,
            files=np.zeros(len(first), int),
        )

    @classmethod
    def joined(cls, parts: Sequence[Dataset]) -> Dataset:
        """Join recordings of one scenario. Drivers of different files count as different people.

        A column is kept if every part has it, or if there is a value to fill it with.
        """
        sizes = np.array([(part.lengths + 1).sum() for part in parts])
        # A file without gaze has its eyes on the road and no task, whose codes are 0.
        fillers = dict.fromkeys(CODED, np.int8(0)) | {"lane_width": np.nan}
        columns = {}
        for name in dict.fromkeys(name for part in parts for name in part.columns):
            if name in fillers or all(name in part.columns for part in parts):
                pieces = [
                    part.columns[name] if name in part.columns else np.full(size, fillers[name])
                    for part, size in zip(parts, sizes, strict=True)
                ]
                columns[name] = np.concatenate(pieces)
        drivers = [
            f"{file}/{person}"
            for file, part in enumerate(parts)
            for person in part.drivers or part.people
        ]
        offsets = sizes.cumsum() - sizes
        firsts = [part.first + offset for part, offset in zip(parts, offsets, strict=True)]
        return cls(
            source=", ".join(part.source for part in parts),
            scenario=parts[0].scenario,
            columns=columns,
            first=np.concatenate(firsts),
            names=[name for part in parts for name in part.names],
            drivers=drivers if any(part.drivers for part in parts) else None,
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
        """Read a file that `save` wrote."""
        with np.load(path) as stored:
            arrays = dict(stored)
        source, scenario, names, drivers = json.loads(arrays.pop("about").item())
        first = arrays.pop("first")
        files = arrays.pop("files")
        return cls(source, scenario, arrays, first, names, drivers, files)

    @cached_property
    def lengths(self) -> Ints:
        """The steps of each episode, which are one fewer than its samples. `[episodes]`"""
        return np.diff(self.first, append=len(next(iter(self.columns.values())))) - 1

    @property
    def is_lead_profile(self) -> bool:
        """Whether there is only a lead's speed, and no follower."""
        return layout.is_lead_profile(self.columns)

    @property
    def weights(self) -> Floats | None:
        """How much each episode counts, `[episodes]`, if the recording says so."""
        return self.columns["weight"][self.first] if "weight" in self.columns else None

    def gives_all(self, name: str) -> bool:
        """Whether every episode has a value of this column."""
        return name in self.columns and not np.isnan(self.columns[name]).any()

    def require_whole(self) -> None:
        """Raise a `DrivesimError` unless every column of the scenario's layout is there."""
        needed = outline_named(self.scenario).recording.columns
        missing = [name for name in needed if name not in self.columns]
        if not missing:
            return
        # Reading derives the display from the gaze, and the heading from offset and speed, so the
        # user need not name those two.
        derived = set()
        if "gaze" in missing:
            derived.add("display")
        if "offset" in missing or "speed" in missing:
            derived.add("heading")
        only = "only a lead's speed, and " if self.is_lead_profile else ""
        raise DrivesimError(
            f"{self.source} has {only}no {' or '.join(missing)}, which this needs; "
            + layout.how_to_name([name for name in missing if name not in derived])
        )

    @property
    def people(self) -> Ints:
        """A number for each episode's driver, or for its drive if drivers are unknown."""
        return np.unique(self.drivers, return_inverse=True)[1] if self.drivers else self.drives

    @property
    def drives(self) -> Ints:
        """A number for each episode's drive, which the pieces `name#1` and `name#2` share."""
        whole = [
            f"{file}/{re.sub(r'#[0-9]+$', '', name)}"
            for file, name in zip(self.files, self.names, strict=True)
        ]
        return np.unique(whole, return_inverse=True)[1]

    def episode(self, index: int) -> dict[str, Array]:
        """One episode's columns, as views."""
        rows = slice(self.first[index], self.first[index] + self.lengths[index] + 1)
        return {name: values[rows] for name, values in self.columns.items()}

    def subset(self, episodes: Sequence[int] | Ints) -> Dataset:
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
        """The longest window, of at most `wanted` steps, that covers a quarter of the recording.

        `rate` is the recording's steps per second.
        """
        lengths = self.lengths
        shorter = [seconds * rate for seconds in _SHORTER_WINDOWS if seconds * rate < wanted]
        for steps in (wanted, *shorter):
            if (lengths // steps).sum() * steps >= _LEAST_COVERAGE * lengths.sum():
                return steps
        return int(lengths.max())

    def whole_episodes(self) -> Windows:
        """Each episode as one window. The shorter ones hold their last sample to the end."""
        samples = np.minimum(np.arange(self.lengths.max() + 1), self.lengths[:, None])
        rows = self.first[:, None] + samples
        columns = {name: values[rows] for name, values in self.columns.items()}
        return Windows(columns, np.arange(len(rows)), np.zeros(len(rows)))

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
        first_window = np.cumsum(counts) - counts
        offsets = (np.arange(len(episodes)) - first_window[episodes]) * stride
        rows = (self.first[episodes] + offsets)[:, None] + np.arange(steps + 1)
        columns = {name: values[rows] for name, values in self.columns.items()}
        return Windows(columns, episodes, offsets / rate)
