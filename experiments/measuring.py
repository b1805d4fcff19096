"""Time and memory of functions and of whole processes."""

import contextlib
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_megabytes: float


def best_time(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def run_module(module: str, *arguments: object, log: Path | None = None) -> Cost:
    """Run `python -m module` from start to exit. Memory is that process's own, sampled."""
    start, peak = time.perf_counter(), 0
    with log.open("w") if log else contextlib.nullcontext() as printed:
        process = psutil.Popen([sys.executable, "-m", module, *map(str, arguments)], stdout=printed)
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"{module} failed with status {process.returncode}")
    return Cost(time.perf_counter() - start, peak / 1e6)
