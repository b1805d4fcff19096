"""Time and memory of functions and of whole processes."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass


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


def run_module(module: str, *arguments: object) -> Cost:
    """Run `python -m module` from start to exit."""
    # A child starts with its parent's peak, so it is started from a small go-between.
    go_between = (
        "import os, resource, subprocess, sys;"
        "status = subprocess.call(sys.argv[1:], stdout=sys.stderr);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(status)"
    )
    command = [sys.executable, "-c", go_between, sys.executable, "-m", module]
    start = time.perf_counter()
    peak = subprocess.check_output([*command, *map(str, arguments)], env=os.environ)
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(time.perf_counter() - start, int(peak) * unit / 1e6)
