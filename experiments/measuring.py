"""Time and memory of functions and of whole processes."""

import compileall
import contextlib
import io
import os
import subprocess
import sys
import tarfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil

RELEASE = "43ffe26"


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


def last_release(work: Path) -> Path:
    """A folder with the last release's package, taken from this repository's history."""
    archive = subprocess.check_output(
        ["git", "archive", RELEASE, "ga_mt"], cwd=Path(__file__).parents[1]
    )
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(work / RELEASE, filter="data")
    compileall.compile_dir(work / RELEASE, quiet=1)
    return (work / RELEASE).absolute()


def run_module(
    module: str, *arguments: object, log: Path | None = None, package: Path | None = None
) -> Cost:
    """Run `python -m module` from start to exit, with the ga-mt in `package` if that is given.
    Memory is that process's own, sampled."""
    command = [sys.executable, *(["-P"] if package else []), "-m", module, *map(str, arguments)]
    paths = {"PYTHONPATH": f"{package}{os.pathsep}{Path.cwd()}"} if package else {}
    start, peak = time.perf_counter(), 0
    with log.open("w") if log else contextlib.nullcontext() as printed:
        process = psutil.Popen(command, stdout=printed, env=os.environ | paths)
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"{module} failed with status {process.returncode}")
    return Cost(time.perf_counter() - start, peak / 1e6)
