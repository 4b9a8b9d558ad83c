"""Lining up the pairs of a recording as platoons, in which car n follows car n − 1."""

import re
from typing import NamedTuple

import numpy as np

from drivesim.core.errors import DrivesimError
from drivesim.core.types import Ints
from drivesim.data.recordings.dataset import Dataset, Windows
from drivesim.data.recordings.layout import FOLLOWING

_CAR_AND_PIECE = re.compile(r"(^|/)car[0-9]+(#[0-9]+)?$|#[0-9]+$")
_SHORTEST_RUN = 10.0  # s


class Run(NamedTuple):
    """A stretch for which all cars of a platoon were recorded."""

    episodes: list[int]  # The recording's episode for each car.
    firsts: list[int]  # The sample of the recording at which each car's part begins.
    steps: int


def _common_stretches(data: Dataset, by_car: list[list[int]], rate: int) -> list[Run]:
    """The runs in one drive, from the episodes that hold the pieces of each of its cars."""
    starts = np.round(data.columns["start_time"][data.first] * rate).astype(int)
    ends = starts + data.lengths
    stretches: list[tuple[list[int], int, int]] = [([], starts.min(), ends.max())]
    for pieces in by_car:
        overlaps = (
            ([*episodes, piece], max(start, starts[piece]), min(end, ends[piece]))
            for episodes, start, end in stretches
            for piece in pieces
        )
        stretches = [overlap for overlap in overlaps if overlap[2] > overlap[1]]
    return [
        Run(episodes, [data.first[n] + start - starts[n] for n in episodes], int(end - start))
        for episodes, start, end in stretches
    ]


def _is_whole(data: Dataset, run: Run) -> bool:
    """Whether a run is all of its cars' episodes, and so no scrap between two dropouts."""
    return all(data.lengths[n] == run.steps and "#" not in data.names[n] for n in run.episodes)


def platoon_drives(data: Dataset) -> Ints:
    """A number for each episode's drive, which the cars of one platoon share."""
    if "car" not in data.columns:
        return data.drives
    names = zip(data.files, data.names, strict=True)
    drives = [f"{file}/{_CAR_AND_PIECE.sub('', name)}" for file, name in names]
    return np.unique(drives, return_inverse=True)[1]


def platoon_runs(data: Dataset, rate: int) -> list[Run]:
    """The recording's runs, all cut to as many cars as the shortest platoon has.

    Without the column `car`, each episode is a platoon of one.
    """
    if "car" not in data.columns:
        return [Run([n], [data.first[n]], int(data.lengths[n])) for n in range(len(data.names))]
    drives: dict[int, dict[int, list[int]]] = {}
    cars_in_drives = zip(platoon_drives(data), data.columns["car"][data.first], strict=True)
    for episode, (drive, car) in enumerate(cars_in_drives):
        drives.setdefault(int(drive), {}).setdefault(int(car), []).append(episode)
    cars = min(map(len, drives.values()))
    runs = []
    for pieces in drives.values():
        places = sorted(pieces)[:cars]
        if missing := set(range(places[0], places[-1])) - set(places):
            raise DrivesimError(
                f"{data.source} has no car {min(missing)}, so the cars behind it follow nobody"
            )
        runs += _common_stretches(data, [pieces[place] for place in places], rate)
    if not runs:
        raise DrivesimError(f"{data.source} has no stretch in which all {cars} cars were recorded")
    shortest = min(_SHORTEST_RUN * rate, max(run.steps for run in runs))
    return [run for run in runs if run.steps >= shortest or _is_whole(data, run)]


def platoon_windows(data: Dataset, runs: list[Run], cars: int, steps: int, rate: int) -> Windows:
    """The runs as windows of at most `steps`, for their first `cars` cars.

    The columns of the pairs are `[windows, cars, steps + 1]`. A run that is shorter than `steps`
    holds its last sample, and the column `steps` has each window's own length.
    """
    parts = [
        (run, offset, min(steps, run.steps))
        for run in runs
        for offset in range(0, max(run.steps - steps, 0) + 1, steps)
    ]
    firsts = np.array([np.add(run.firsts[:cars], offset) for run, offset, _ in parts])
    lengths = np.array([length for *_, length in parts])
    samples = firsts[:, :, None] + np.minimum(np.arange(steps + 1), lengths[:, None, None])
    columns = {name: data.columns[name][samples] for name in FOLLOWING if name in data.columns}
    episodes = np.array([run.episodes[0] for run, *_ in parts])
    return Windows(
        columns | {"steps": lengths}, episodes, (firsts[:, 0] - data.first[episodes]) / rate
    )
