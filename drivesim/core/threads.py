"""Using more than one core. Kernels release Python's lock, so threads are enough."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache


def available_cores() -> int:
    """How many cores this process may use."""
    return os.process_cpu_count() or 1


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since a fork does not copy threads. It grows only as needed."""
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="drivesim")


def side_by_side[Value](first: Callable[[], Value], *others: Callable[[], Value]) -> list[Value]:
    """Call the first here and the others on threads, or here if they have not begun in time."""
    handed_over = [_helpers(os.getpid()).submit(call) for call in others]
    try:
        results = [first()]
        for call, future in zip(others, handed_over, strict=True):
            results.append(call() if future.cancel() else future.result())
    except BaseException:  # Nothing may go on writing after Ctrl-C.
        wait([future for future in handed_over if not future.cancel()])
        raise
    return results
