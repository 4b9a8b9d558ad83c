"""Using more than one core. Kernels release Python's lock, so threads are enough."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache


def available_cores() -> int:
    """How many cores this process may use."""
    return os.process_cpu_count() or 1


@cache
def _helper(process: int) -> ThreadPoolExecutor:
    """One for each process, since a fork does not copy threads."""
    return ThreadPoolExecutor(1, thread_name_prefix="drivesim")


def side_by_side[Value](
    first: Callable[[], Value], second: Callable[[], Value]
) -> tuple[Value, Value]:
    """Call both, the second on another thread. If that has not begun in time, it is done here."""
    handed_over = _helper(os.getpid()).submit(second)
    try:
        one = first()
    finally:  # also at Ctrl-C, so that nothing goes on writing
        two = second() if handed_over.cancel() else handed_over.result()
    return one, two
