"""A translation with no model uses several cores."""

import os
import signal
from pathlib import Path

import psutil
import pytest

from ga_mt.runner.executors import _cores
from tests.runner.conftest import wait_until

pytestmark = pytest.mark.skipif(_cores() < 2, reason="forking needs Linux and two cores")


@pytest.fixture
def command(cli, example, write):
    def build(count):
        def numbered(lines):
            return [f"{n} {lines[n % len(lines)]}" for n in range(count)]

        systems = zip("abc", zip(*example.candidates, strict=True), strict=True)
        files = [write(name, *numbered(lines)) for name, lines in systems]
        inputs = ["-s", write("source", *numbered(example.sources)), "--candidates", *files]
        return ["translate", *inputs, "-l", "en-de", "--preset", "consensus", "--no-health-check"]

    return build


def test_forked_processes_give_the_same_bytes(cli, command, monkeypatch):
    forks, fork = [], os.fork
    monkeypatch.setattr(os, "fork", lambda: forks.append(1) or fork())
    assert cli(*command(170), "--workers", 1, "-o", "one").status == 0 and not forks
    assert cli(*command(170), "-o", "many").status == 0 and len(forks) == _cores()
    for name in ("{}", "{}.run/segments.jsonl", "{}.run/summary.json"):
        assert Path(name.format("many")).read_bytes() == Path(name.format("one")).read_bytes()


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_they_end_with_their_parent(command, launch, how):
    running = launch(*command(5000), "-o", "out")
    running.wait_for_records("out.run", 200)
    children = psutil.Process(running.process.pid).children()
    running.process.send_signal(how)
    assert children and running.finish() and "Traceback" not in running.err
    wait_until(lambda: all(not c.is_running() or c.status() == "zombie" for c in children))
