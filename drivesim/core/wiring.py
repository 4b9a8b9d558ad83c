"""A step as a list of calls whose arguments are fixed beforehand.

With few cars, most of a step's time would go into making small arrays and checking their types.
So the arrays are made once, each call is bound to its arrays once, and a step only runs the calls.
"""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numba import typeof

from drivesim.core.compiled import step_kernel
from drivesim.core.types import Array, Floats, Ints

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


def bind[**Arguments](
    kernel: Callable[Arguments, Any], /, *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Call:
    """The call of a kernel with these arguments, whose types are looked up only now.

    Looking them up at every call would take four fifths of the time of a call for one row.
    The call keeps the very arrays and numbers that it is given, so change an array only in place.
    """
    dispatcher: Any = kernel
    # The machine code takes a kernel's starred arguments as one tuple.
    given = inspect.signature(dispatcher.py_func).bind(*args, **kwargs)
    given.apply_defaults()
    values = given.arguments.values()
    return partial(dispatcher.compile(tuple(map(typeof, values))), *values)


def copying(source: Array, target: Array) -> Call:
    """The call that copies one array into another."""
    return partial(target.__setitem__, ..., source)


@step_kernel
def _copy_columns(source: Floats, taken: Ints, target: Floats, filled: Ints) -> None:
    for row in range(len(source)):
        for place in range(len(taken)):
            target[row, filled[place]] = source[row, taken[place]]


def _places(table: Floats, listed: Sequence[int] | None) -> Ints:
    # An unsigned index needs no check for a negative value.
    columns = np.arange(table.shape[1], dtype=np.uint64)
    return columns if listed is None else columns[list(listed)]


def copying_columns(
    source: Floats,
    target: Floats,
    taken: Sequence[int] | None = None,
    filled: Sequence[int] | None = None,
) -> Call:
    """The call that copies the columns `taken` of one table into the columns `filled` of another.

    Either list is by default all columns of its table. NumPy would take twice as long.
    """
    taken_places, filled_places = _places(source, taken), _places(target, filled)
    if (len(source), len(taken_places)) != (len(target), len(filled_places)):
        raise IndexError("the rows and the listed columns of the two tables do not match")
    return bind(_copy_columns, source, taken_places, target, filled_places)
