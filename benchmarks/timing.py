"""Clocks for the benchmarks."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

ROUNDS = 5


def rates(jobs: dict[str, Callable[[], float]], rounds: int = ROUNDS) -> dict[str, float]:
    """Work per second of each job, which returns how much it did.

    The jobs take turns, so that a machine whose speed drifts treats them alike. The first round
    warms up, and the median of the others counts.
    """
    seen: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            began = time.perf_counter()
            seen[name].append(job() / (time.perf_counter() - began))
    return {name: statistics.median(values[1:]) for name, values in seen.items()}


def command(*arguments: Any) -> tuple[float, float]:
    """Seconds from start to exit of a drivesim command, and its peak memory in GB (Linux)."""
    began = time.perf_counter()
    line = [sys.executable, "-m", "drivesim", *map(str, arguments)]
    process = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    assert process.stderr is not None
    complaint = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(complaint.decode())
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e9


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(row), "|", flush=True)
    print()


def print_ratios(found: dict[str, float], pairs: list[tuple[str, str]], unit: str) -> None:
    """Print each pair's two rates, and the first over the second."""
    rows = []
    for ours, peer in pairs:
        ratio = found[ours] / found[peer]
        shown = f"{ratio:,.0f}×" if ratio >= 100 else f"{ratio:.3g}×"
        rows.append([ours, f"{found[ours]:,.0f}", peer, f"{found[peer]:,.0f}", shown])
    print_table(["Interface", unit, "Beside", unit, "Ratio"], rows)
