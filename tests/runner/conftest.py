import contextlib
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

HERE = Path(__file__).parent
SEGMENTS = 15


def wait_until(condition, seconds=420):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def assert_same_but_for_last_bits(path, other):
    """On AMD processors, the last bit of a very small matrix product depends on the threads."""
    ours, theirs = (re.split(r"(-?\d+\.\d+(?:e-\d+)?)", Path(p).read_text()) for p in (path, other))
    assert ours[::2] == theirs[::2]
    expected = pytest.approx(list(map(float, theirs[1::2])), rel=1e-5, abs=1e-5)
    assert list(map(float, ours[1::2])) == expected


def is_running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture
def job(cli, example, write):
    """A command for 15 numbered segments, with a plug-in from troubled_metrics in its fitness."""
    rows = [example.candidates[at % 5] for at in range(SEGMENTS)]
    source = write("source", *(f"{at + 1} {example.sources[at % 5]}" for at in range(SEGMENTS)))
    systems = [write(f"system{n}", *(row[n] for row in rows)) for n in range(3)]

    def command(metric="steady", *more_fitness):
        terms = ["chrf=1", f"python:{HERE / 'troubled_metrics.py'}:{metric}=1", *more_fitness]
        inputs = ["-s", source, "-l", "en-de", "--candidates", *systems]
        return ["translate", *inputs, "--preset", "consensus", "--fitness", ",".join(terms)]

    return command


@pytest.fixture(scope="session")
def watched(tmp_path_factory):
    """An environment in which Python logs every address it uses, and can reach only loopback."""
    log = tmp_path_factory.mktemp("watchdog") / "addresses"
    log.touch()
    path = os.pathsep.join([str(HERE / "cluster" / "watchdog"), str(HERE.parents[1])])
    return {"PYTHONPATH": path, "WATCHDOG_LOG": str(log)}


class Running:
    def __init__(self, arguments, environment):
        self._log = Path(f"stderr.{time.monotonic_ns()}").absolute()
        with self._log.open("w") as log:
            program = [] if str(arguments[0]).endswith(".py") else ["-m", "ga_mt"]
            command = [sys.executable, *program, *map(str, arguments)]
            self.process = psutil.Popen(
                command, stderr=log, stdout=subprocess.DEVNULL, env=os.environ | environment
            )

    @property
    def err(self):
        return self._log.read_text()

    def wait_for_records(self, folder, count):
        path = Path(folder, "segments.jsonl")

        def enough():
            assert self.process.poll() is None, self.err
            return path.exists() and path.read_bytes().count(b"\n") >= count

        wait_until(enough)

    def finish(self):
        return self.process.wait(180)


@pytest.fixture
def launch(cli, watched):
    """Start a command, or a script, as a process of its own."""
    started = []

    def start(*arguments, **environment):
        # A suite that runs in the background ignores Ctrl-C, which the child must not inherit.
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)
        started.append(Running(arguments, watched | environment))
        signal.signal(signal.SIGINT, previous)
        return started[-1]

    yield start
    for running in started:
        if running.process.poll() is None:
            running.process.terminate()
            running.process.wait(60)
