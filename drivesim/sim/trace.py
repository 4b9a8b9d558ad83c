"""Keeping the steps of a batch, and turning one row of them into a `Drive`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from drivesim.core.compiled import step_kernel
from drivesim.core.fields import copy_fields, field_places
from drivesim.core.outline import outline_named
from drivesim.core.types import Array, Floats, Ints, Records
from drivesim.core.wiring import bind
from drivesim.data.drive import Drive
from drivesim.data.recordings.layout import CODED
from drivesim.sim.simulation import Simulation

type Allocate = Callable[[tuple[int, ...], Any], Array]
"""A function like `np.empty`."""


@step_kernel
def _keep_step(kept: Floats, count: Ints, places: Ints, words: Floats) -> None:
    rows = kept.shape[1]
    by_field = kept[count[0]].T
    count[0] += 1
    width = len(words) // rows
    for row in range(rows):
        copy_fields(by_field, places, words, width, row)


class Trace:
    """Chosen fields of every row at every step, as the records `steps[step, row]`.

    Each of the fields must be eight bytes wide.

    Attributes:
        steps: The records, of which those that have not been kept yet mean nothing.
        keep: Calling this copies the present state into the next of the steps.
    """

    def __init__(
        self, simulation: Simulation, fields: Sequence[str], allocate: Allocate = np.empty
    ) -> None:
        layout = simulation.cars.dtype
        shape = (
            max(simulation.settings.steps, int(simulation.world["steps"].max())) + 1,
            simulation.size,
            len(fields),
        )
        kept = allocate(shape, np.float64)
        self.steps: Records = kept.view([(name, layout[name]) for name in fields])[..., 0]
        places, words = field_places(layout, fields), simulation.cars.view(np.float64)
        self.keep = bind(_keep_step, kept, np.zeros(1, np.int64), places, words)


def history_trace(simulation: Simulation, history: Sequence[bytes], place: int) -> Records:
    """The records of the batch's episode at this place, from snapshots of all cars."""
    count = simulation.settings.rows_per_episode
    width = count * simulation.cars.dtype.itemsize
    rows = b"".join(cars[place * width : (place + 1) * width] for cars in history)
    return np.frombuffer(rows, simulation.cars.dtype).reshape(-1, count)[:, simulation.rows_of(0)]


def drive_of(simulation: Simulation, row: Any, steps: Records) -> Drive:
    """The drive of one row, or of a platoon's slice of rows, from its kept steps."""
    fields = simulation.measured_fields + simulation.drawn_fields
    columns = {name: steps[name].copy() for name in fields}
    return Drive(
        scenario=simulation.settings.scenario,
        rate=simulation.settings.rate,
        columns=columns,
        scenery=simulation.scenery(row),
        collided=bool(simulation.cars["collided"][row].any()),
    )


def tidy_columns(simulation: Simulation, steps: Records, lengths: Ints) -> dict[str, Array]:
    """The kept steps `[step, row]` as the columns of a tidy recording, with gaze as codes."""
    settings = simulation.settings
    rows, times = np.nonzero(np.arange(len(steps)) <= lengths[:, None])
    columns = {"episode": simulation.clocks["episode"][rows], "time": times / settings.rate}
    names = outline_named(settings.scenario).recording.columns
    if settings.has_task:
        names = (*names, *CODED)
    for name in names:
        columns[name] = steps[name][times, rows]
    return simulation.tidied(columns)
