import contextlib
import ipaddress
import re
import signal
import socket
from pathlib import Path

import psutil
import pytest

from tests.runner.conftest import assert_same_but_for_last_bits, is_running, wait_until


def test_any_number_of_workers_gives_the_same_bytes(cli, job, launch, tiny, tiny_comet):
    command = job("steady", f"comet:{tiny_comet()}=0.1")
    command += ["--model", tiny("t5"), "-n", 2, "--beam-size", 1, "--lm", tiny("gpt2")]
    command += ["--trust", f"comet:{tiny_comet('ReferencelessRegression')}"]
    command += ["--verbose"]
    assert cli(*command, "-o", "here").status == 0
    for workers in (1, 3):
        running = launch(*command, "--ray", "local", "--workers", workers, "-o", f"ray{workers}")
        assert running.finish() == 0, running.err
        assert {"loading", "search", "total"} < set(
            re.findall(r"(?m)^(\S+) +\d+\.\d$", running.err)
        )
        assert "placement on" in running.err
        assert Path(f"ray{workers}").read_bytes() == Path("here").read_bytes()
        assert_same_but_for_last_bits(f"ray{workers}.run/segments.jsonl", "here.run/segments.jsonl")


def is_loopback(address):
    parsed = ipaddress.ip_address(address.ip)
    return (getattr(parsed, "ipv4_mapped", None) or parsed).is_loopback


@pytest.mark.parametrize("stop", [None, signal.SIGTERM, signal.SIGKILL])
def test_it_stays_on_loopback_and_leaves_no_process(cli, job, launch, watched, stop):
    Path("hold").touch()
    running = launch(*job(), "--ray", "local", "--in-flight", 1, "-o", "out")
    running.wait_for_records("out.run", 3)
    family = running.process.children(recursive=True)
    [server] = [process for process in family if process.name() == "gcs_server"]
    environment = server.environ()
    assert environment["RAY_AUTH_MODE"] == "token"
    addresses = []
    for process in [running.process, *family]:
        with contextlib.suppress(psutil.NoSuchProcess):
            addresses += [
                end for c in process.net_connections() for end in (c.laddr, c.raddr) if end
            ]
    assert len(addresses) > 10
    assert all(map(is_loopback, addresses))
    if stop:
        running.process.send_signal(stop)
        assert running.finish() == (143 if stop == signal.SIGTERM else -9)
    Path("hold").unlink()
    assert stop or running.finish() == 0
    wait_until(lambda: not any(map(is_running, family)), 60)
    assert set(Path(watched["WATCHDOG_LOG"]).read_text().split()) <= {
        "127.0.0.1",
        "::1",
        "localhost",
    }
    assert not Path(environment["RAY_TMPDIR"]).exists()
    assert cli(*job(), "-o", "out").status == 0
    assert Path("out").read_text("utf-8") == cli(*job()).out


@pytest.mark.parametrize("name", ["raylet", "gcs_server"])
def test_a_ray_that_dies_is_one_line(cli, job, launch, name):
    Path("hold").touch()
    running = launch(*job(), "--ray", "local", "--in-flight", 1, "-o", "out")
    running.wait_for_records("out.run", 3)
    family = running.process.children(recursive=True)
    next(process for process in family if process.name() == name).kill()
    assert running.finish() == 1
    *steps, last = running.err.splitlines()
    assert "Traceback" not in "".join(steps) and last.startswith("ga-mt: error: Ray died"), (
        running.err
    )
    wait_until(lambda: not any(map(is_running, family)), 60)
    Path("hold").unlink()
    assert cli(*job(), "-o", "out").status == 0


def test_an_address_where_nothing_listens_fails_at_once(cli, job):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert "no Ray cluster answers" in cli(*job(), "--ray", address).refusal(status=1)
    assert "write local, off" in cli(*job(), "--ray", "locl").refusal()
    assert "no stage is called 'x'" in cli(*job(), "--replicas", "x=2").refusal()


OPERATORS = """
import asyncio
import ga_mt

@ga_mt.mutation
async def shorten(text, context):
    await asyncio.sleep(0)
    words = text.split()
    options = [" ".join(words[:at] + words[at + 1 :]) or text for at in range(len(words))]
    options = context.random.sample(options, min(2, len(options)))
    scores = await context.models.score("python:mine.py:length", options)
    return options[scores.index(min(scores))]

@ga_mt.crossover
def halves(first, second):
    return first[: len(first) // 2] + second[len(second) // 2 :]

@ga_mt.metric(higher_is_better=False, scale=100, needs=[])
def length(samples):
    return [len(sample["translation"]) for sample in samples]
"""


def test_a_users_operators_give_the_same_bytes_on_ray(cli, example, launch, records):
    Path("mine.py").write_text(OPERATORS)
    command = [*example.command, "--fitness", "chrf=0.1,python:mine.py:length=1", "--floor", "none"]
    command += ["--mutations", "rewording,python:mine.py:shorten", "--selection", "nsga2"]
    command += ["--crossover", "python:mine.py:halves", "--population", 6, "--generations", 3]
    assert cli(*command, "-o", "here").status == 0
    running = launch(*command, "--ray", "local", "--workers", 2, "-o", "ray")
    assert running.finish() == 0, running.err
    assert records("ray.run") == records("here.run")
    assert '"shorten"' in Path("ray.run/segments.jsonl").read_text("utf-8")
