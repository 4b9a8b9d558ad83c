"""The one protocol of everything that reads signals and writes controls.

A modelled person, their eyes, an assistance system and a learner are all controllers. Each
decides for a whole batch of rows at once, at its own rate, and keeps its own memory for each row.
"""

import copy
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from drivesim.core.clock import count_starting
from drivesim.core.compiled import record_type
from drivesim.core.types import Array, Ints, Records
from drivesim.core.wiring import Call, bind
from drivesim.sim.settings import Settings
from drivesim.sim.variants import ByRow


class Controller:
    """Reads some signals, remembers something for each row, and writes some controls.

    A subclass defines `decide`, and `prepare` and `begin` if it needs them. One that is made of
    kernels defines `wire` in place of `decide`, which is faster. The loop calls `attach`, asks
    `wire_step` for the calls of one step, and then runs those calls at every step.

    Attributes:
        settings: The scenario's settings, as this controller is told them.
        variants: The settings under each combination of values that an episode may draw.
        size: The number of rows.
    """

    settings: Any
    variants: Sequence[Any]
    size: int

    # What a controller defines

    def prepare(self) -> None:
        """Get ready to control `self.size` rows under `self.settings`."""

    def begin(self, rows: Ints, signals: Any, clocks: Records, /) -> None:
        """Set up the memory of the rows that start an episode. It has just been zeroed."""

    def decide(self, signals: Any, clocks: Records, /) -> Any:
        """The controls of all rows, from their signals and their clocks."""
        raise NotImplementedError

    def wire(self, signals: Any, clocks: Records, controls: Array, /) -> Iterator[Call]:
        """The calls that make one decision, by reading `signals` and writing `controls`.

        The arrays stay the same objects from step to step. A copy of the controller is wired again,
        so any array that must outlast a step is made in `prepare`, and not here.
        """

        def decide() -> None:
            controls[...] = self.decide(signals, clocks)

        yield decide

    # What a controller can use

    def remember(self, kind: Any = float, shape: tuple[int, ...] = ()) -> Array:
        """In `prepare`, make an array `[rows, *shape]` that is zeroed at each episode's start.

        `kind` is a NumPy type, or a class whose annotations declare the fields of a record.
        """
        is_record = bool(getattr(kind, "__annotations__", None))
        memory = np.zeros((self.size, *shape), record_type(kind) if is_record else kind)
        self._remembered.append(memory)
        self._watches_starts = True
        return memory

    def settings_by_row(self, clocks: Records) -> Any:
        """The settings, in which each number is an array `[rows]` if episodes draw their own."""
        return self.settings if len(self.variants) == 1 else self._by_row.at(clocks)

    # What the loop calls

    def attach(
        self, settings: Settings, clocks: Records, variants: Sequence[Settings] | None = None
    ) -> None:
        """Take the settings of a batch with these clocks, and forget any earlier drive."""
        self.settings = settings
        self.variants = settings.variants if variants is None else variants
        self.size = len(clocks)
        self._by_row = ByRow(self.variants, clocks)
        self._remembered: list[Array] = []
        self._watches_starts = type(self).begin is not Controller.begin
        self.prepare()

    def wire_step(self, signals: Any, clocks: Records, controls: Array) -> Iterator[Call]:
        """The calls of one step: begin the rows that start an episode, and decide for all rows."""
        yield from self._wire_starts(signals, clocks)
        yield from self.wire(signals, clocks, controls)

    def _wire_starts(self, signals: Any, clocks: Records) -> Iterator[Call]:
        if not self._watches_starts:
            return
        starting = bind(count_starting, clocks)

        def begin_new_episodes() -> None:
            if starting():
                rows = np.flatnonzero(clocks["step"] == 0)
                for memory in self._remembered:
                    memory[rows] = 0
                self.begin(rows, signals.copy(), clocks)  # A user's agent may keep the signals.

        yield begin_new_episodes

    def twin(self) -> Self:
        """A copy that shares no memory with this controller once it has been attached."""
        return copy.copy(self)
