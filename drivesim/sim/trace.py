"""Keeping the steps of a batch, and turning one row of them into a `Drive`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from drivesim.core.compiled import Array, kernel
from drivesim.core.outline import outline_named
from drivesim.data.drive import Drive
from drivesim.data.recordings.layout import CODED
from drivesim.sim.simulation import Simulation

Allocate = Callable[[tuple[int, ...], Any], np.ndarray]
"""Like `np.empty`."""


@kernel
def _gather(words: Array, columns: Array, out: Array, step: int) -> None:
    for row in range(len(words)):
        for column in range(len(columns)):
            out[step, row, column] = words[row, columns[column]]


class Trace:
    """Chosen fields of every row at every step, as `steps[step, row]`."""

    def __init__(
        self, simulation: Simulation, fields: Sequence[str], allocate: Allocate = np.empty
    ) -> None:
        layout: Any = simulation.cars.dtype.fields
        shape = (simulation.settings.steps + 1, simulation.size)
        # Every kept field is eight bytes wide, so one kernel copies them all as raw words.
        self._out = allocate((*shape, len(fields)), np.uint64)
        self._words = simulation.cars.view(np.uint64).reshape(simulation.size, -1)
        self._columns = np.array([layout[name][1] // 8 for name in fields], np.uint64)
        self.steps = self._out.view([(name, layout[name][0]) for name in fields])[..., 0]

    def keep(self, step: int) -> None:
        """Copy the present state into `steps[step]`."""
        _gather(self._words, self._columns, self._out, step)


def history_trace(simulation: Simulation, history: Sequence[bytes], row: int) -> np.ndarray:
    """One row's records, from snapshots of all cars."""
    width = simulation.cars.dtype.itemsize
    rows = b"".join(cars[row * width : (row + 1) * width] for cars in history)
    return np.frombuffer(rows, simulation.cars.dtype)


def drive_of(simulation: Simulation, row: int, steps: np.ndarray) -> Drive:
    """The drive of one row, from its kept steps."""
    fields = simulation.measured_fields + simulation.drawn_fields
    columns = {name: steps[name].copy() for name in fields}
    return Drive(
        scenario=simulation.settings.scenario,
        rate=simulation.settings.rate,
        columns=columns,
        scenery=simulation.scenery(row),
        collided=bool(simulation.cars["collided"][row]),
    )


def tidy_columns(
    simulation: Simulation, steps: np.ndarray, lengths: np.ndarray
) -> dict[str, Array]:
    """The kept steps `[step, row]` as the columns of a tidy recording, with gaze as codes."""
    settings = simulation.settings
    rows, times = np.nonzero(np.arange(len(steps)) <= lengths[:, None])
    columns = {"episode": simulation.clocks["episode"][rows], "time": times / settings.rate}
    for name in (
        *outline_named(settings.scenario).recording.columns,
        *(CODED if settings.has_task else ()),
    ):
        columns[name] = steps[name][times, rows]
    return simulation.tidied(columns)
