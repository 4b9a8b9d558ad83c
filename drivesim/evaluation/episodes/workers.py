"""Running batches on threads, processes or a Dask cluster, with results in order."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import Any, Self

from threadpoolctl import threadpool_limits

from drivesim.core.counts import check_count
from drivesim.core.errors import DrivesimError, require_extra
from drivesim.core.threads import available_cores
from drivesim.evaluation.episodes.batch import Batch
from drivesim.evaluation.scoring.outcome import Outcome

_PROCESS_START = 2.0
"""Seconds for which a user's agent runs in this process before others are worth starting."""


def _run_elsewhere(batch: Batch) -> Outcome:
    # A matrix product's rounding depends on how it is split, so BLAS has one thread everywhere.
    with threadpool_limits(1):
        return batch.run()


class Workers(ExitStack):
    """Runs batches. Built-in agents release the GIL and share threads; a user's get processes.

    Args:
        count: How many cores to use, or None for all.
        scheduler: The address of a Dask scheduler to use instead of this machine's cores.
    """

    def __init__(self, count: int | None, scheduler: str | None) -> None:
        super().__init__()
        if count is not None and scheduler is not None:
            raise DrivesimError(
                "--workers counts this machine's cores, and --scheduler uses all of a cluster's; "
                "give only one of them"
            )
        self.count = available_cores() if count is None else check_count("workers", count, 1, 1024)
        self._scheduler = scheduler
        self._cluster: Any = None
        self._processes: Executor | None = None
        self._spent_here = 0.0

    def __enter__(self) -> Self:
        if self._scheduler is not None:
            self._connect(self._scheduler)
        self.enter_context(threadpool_limits(1))
        self._threads = ThreadPoolExecutor(self.count)
        self.callback(self._threads.shutdown, cancel_futures=True)
        return self

    def _connect(self, address: str) -> None:
        require_extra("cluster", "--scheduler")
        from distributed import Client

        try:
            self._cluster = self.enter_context(Client(address, timeout=10, set_as_default=False))
            self._cluster.wait_for_workers(1, timeout=120)
        except (OSError, ValueError) as error:
            self.close()
            raise DrivesimError(f"cannot use the Dask scheduler at {address}: {error}") from None
        self.count = sum(self._cluster.nthreads().values())

    def _process_pool(self) -> Executor:
        if self._processes is None:
            from loky import ProcessPoolExecutor

            pool = ProcessPoolExecutor(self.count)
            self.callback(pool.shutdown, kill_workers=True)
            self._processes = pool
        return self._processes

    def _run_here(self, batch: Batch) -> Outcome:
        began = time.perf_counter()
        outcome = batch.run()
        self._spent_here += time.perf_counter() - began
        return outcome

    def _submit(self, batch: Batch) -> Callable[[], Outcome]:
        """Start a batch, and return the function that waits for its outcome."""
        here = partial(self._run_here, batch)
        is_packed = isinstance(batch.agent, bytes)
        if not isinstance(batch.agent, bytes) and batch.agent.runs_user_code:
            return here
        if self._cluster is not None:
            return self._cluster.submit(_run_elsewhere, batch, pure=False).result
        if self.count == 1:
            return here
        if is_packed and self._spent_here >= _PROCESS_START:
            return self._process_pool().submit(_run_elsewhere, batch).result
        if is_packed or batch.template.settings.runs_user_code:
            return here  # Threads would share the user's objects and random generators.
        return self._threads.submit(batch.run).result

    def run(self, batches: Iterable[Batch]) -> Iterator[Outcome]:
        """The batches' outcomes in order. Few are under way at a time, which bounds the memory."""
        waiting: deque[Callable[[], Outcome]] = deque()
        for batch in batches:
            waiting.append(self._submit(batch))
            if len(waiting) > 2 * self.count:
                yield waiting.popleft()()
        while waiting:
            yield waiting.popleft()()
