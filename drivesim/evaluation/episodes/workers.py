"""Running batches on threads, processes or a Dask cluster, with results in order."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import Any, Self

from threadpoolctl import threadpool_limits

from drivesim.core.errors import DrivesimError, require_extra
from drivesim.core.threads import available_cores
from drivesim.evaluation.episodes.batch import Batch
from drivesim.evaluation.scoring.outcome import Outcome
from drivesim.sim.simulation import check_count

_PROCESS_START = 2.0  # s that a user's agent runs here before processes are worth starting


def _run_elsewhere(batch: Batch) -> Outcome:
    # One BLAS thread, as here: a matrix product's rounding depends on how it is split.
    with threadpool_limits(1):
        return batch.run()


class Workers(ExitStack):
    """Built-in agents release the GIL and share threads. A user's agent gets processes."""

    def __init__(self, count: int | None, scheduler: str | None) -> None:
        super().__init__()
        self.count = available_cores() if count is None else check_count("workers", count, 1, 1024)
        self._scheduler = scheduler
        self._cluster: Any = None
        self._processes: Any = None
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

            self._processes = ProcessPoolExecutor(self.count)
            self.callback(self._processes.shutdown, kill_workers=True)
        return self._processes

    def _run_here(self, batch: Batch) -> Outcome:
        began = time.perf_counter()
        outcome = batch.run()
        self._spent_here += time.perf_counter() - began
        return outcome

    def _submit(self, batch: Batch) -> Callable[[], Outcome]:
        """Start a batch, and return the function that waits for its outcome."""
        packed = isinstance(batch.agent, bytes)
        future: Future[Outcome]
        if not isinstance(batch.agent, bytes) and batch.agent.runs_user_code:
            return partial(self._run_here, batch)
        if self._cluster is not None:
            future = self._cluster.submit(_run_elsewhere, batch, pure=False)
        elif self.count == 1 or (packed and self._spent_here < _PROCESS_START):
            return partial(self._run_here, batch)
        elif packed:
            future = self._process_pool().submit(_run_elsewhere, batch)
        else:
            future = self._threads.submit(batch.run)
        return future.result

    def run(self, batches: Iterable[Batch]) -> Iterator[Outcome]:
        """Only a few batches are under way at a time, which bounds the memory."""
        waiting: deque[Callable[[], Outcome]] = deque()
        for batch in batches:
            waiting.append(self._submit(batch))
            if len(waiting) > 2 * self.count:
                yield waiting.popleft()()
        while waiting:
            yield waiting.popleft()()
