"""A step as a list of calls whose arguments are fixed beforehand.

With few cars, most of a step's time would go into making small arrays and checking their types.
So the arrays are made once, each call is bound to its arrays once, and a step only runs the calls.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from drivesim.core.types import Array, Ints

type Call = Callable[[], Any]
"""A part of a step. It reads and writes arrays that it was given beforehand."""


class Routine(list[Call]):
    """The calls of one step, in their order.

    A pickle or a deep copy of a routine is empty, because the calls would still work on the
    original's arrays. Whoever holds a routine therefore fills it whenever it is empty.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return Routine, ()

    def run(self) -> None:
        """Make each call once."""
        for call in self:
            call()


def copying(source: Array, target: Array) -> Call:
    """The call that copies one array into another."""
    return partial(target.__setitem__, ..., source)


def picking(source: Array, columns: Ints, target: Array) -> Call:
    """The call that copies the listed columns of `source` into `target`."""
    # In its default mode, `take` would first write to a temporary array.
    return partial(source.take, columns, 1, target, "clip")
