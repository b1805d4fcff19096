"""Two nodes on loopback: a head, and a worker node with four faked GPUs."""

import contextlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.evolution.test_llm_operators import FITNESS, GOOD, fusion_command
from tests.mock_server import completion, strict


class Host:
    def __init__(self, environment):
        command = [sys.executable, str(Path(__file__).with_name("host.py"))]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = psutil.Popen(command, env=os.environ | environment, **pipes)
        self.address, self.access = json.loads(self.process.stdout.readline())

    def ask(self, request):
        print(request, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n"

    def actors(self, kind):
        found = []
        for process in self.process.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                found += [process] * "".join(process.cmdline()).startswith(f"ray::{kind}")
        return found


@pytest.fixture(scope="module")
def host(watched):
    host = Host(watched)
    try:
        host.ask("add")
        yield host
    finally:
        host.process.stdin.close()
        host.process.wait(60)
    assert set(Path(watched["WATCHDOG_LOG"]).read_text().split()) <= {
        "127.0.0.1",
        "::1",
        "localhost",
    }


@pytest.fixture
def join(host, launch):
    return lambda *command: launch(*command, "--ray", host.address, "-o", "out", **host.access)


def test_each_replica_gets_a_gpu_of_its_own_and_needs_no_input_file(cli, job, join, write, host):
    command = [*job(), "--wordlist", write("words", "Zug"), "--dictionary", write("d", "old\talt")]
    expected = cli(*command).out
    Path(f"scorer.{os.getpid()}").unlink()
    Path("hold").touch()
    running = join(*command)
    running.wait_for_records("out.run", 0)
    for name in ("source", "system0", "system1", "system2", "words", "d"):
        Path(name).unlink()
    Path("hold").unlink()
    assert running.finish() == 0, running.err
    assert "placement on 2 CPUs and 4 GPUs" in running.err
    assert sorted(path.read_text() for path in Path().glob("scorer.*")) == ["0", "1", "2", "3"]
    assert Path("out").read_text("utf-8") == expected


def test_a_plan_that_cannot_fit_fails_at_once(job, join):
    stage = job()[-1].split(",")[1].removesuffix("=1")
    running = join(*job(), "--replicas", f"{stage}=5", "--gpu-share", f"{stage}=1")
    assert running.finish() == 2
    assert "needs 5 GPUs" in running.err


@pytest.mark.parametrize("victim", ["ModelActor", "SegmentActor", "node"])
def test_work_lost_in_mid_run_is_redone(cli, job, join, host, victim):
    expected = cli(*job()).out
    stage = job()[-1].split(",")[1].removesuffix("=1")
    Path("hold").touch()
    running = join(*job(), "--in-flight", 2, "--no-merge-requests", "--replicas", f"{stage}=2")
    running.wait_for_records("out.run", 2)
    if victim == "node":
        host.ask("kill")
        host.ask("add")
    else:
        assert len(host.actors(victim)) == 2
        for actor in host.actors(victim):
            actor.kill()
    Path("hold").unlink()
    assert running.finish() == 0, running.err
    assert "actor died; replacing it" in running.err
    assert Path("out").read_text("utf-8") == expected


def test_a_segment_that_kills_its_actor_is_marked_and_no_other(job, join, records):
    stage = job("dies_on_second")[-1].split(",")[1].removesuffix("=1")
    running = join(*job("dies_on_second"), "--replicas", f"{stage}=1", "--in-flight", 3)
    assert running.finish() == 1, running.err
    assert [row["index"] for row in records("out.run") if row["failed"]] == [1]
    assert all(row["output"] for row in records("out.run"))


def test_an_attack_gives_the_same_set_as_in_one_process(cli, job, join):
    target = job()[-1].split(",")[1].removesuffix("=1")
    inputs = ["-s", "source", "-r", "system0", "--candidates", "system1", "system2", "-l", "en-de"]
    command = ["attack", *inputs, "--target", target, "--held-out", "chrf"]
    running = join(*command)
    assert running.finish() == 0, running.err
    assert Path("out").read_text("utf-8") == cli(*command).out
    assert Path("out").read_bytes().count(b"\n") > 5


def test_a_served_model_takes_no_gpu_and_gets_the_key(launch, host, server, write):
    command = ["sample", "-s", write("source", "One.", "Two."), "-l", "en-de", "-n", 2, "-o", "out"]
    command += ["--server", server.url, "--model", "m", "--ray", host.address]
    server.answer = strict()
    running = launch(*command, OPENAI_API_KEY="sk-secret", **host.access)
    assert running.finish() == 0, running.err
    assert {headers["Authorization"] for headers in server.headers} == {"Bearer sk-secret"}
    assert Path("out.run/replies.jsonl").read_text().count('"replies"') == 2
    assert running.err.count("top_p is left out") == 1
    assert '"field": "top_p"' in Path("out.run/run.json").read_text()
    assert re.search(r"sampler +1 +- ", running.err)


def test_an_llms_offspring_win_and_its_replies_are_paid_for_once(join, server, write):
    command = [*fusion_command(write), *FITNESS]
    command += ["--llm", "m", "--server", server.url, "--overwrite"]
    server.answer = lambda body: completion(GOOD)
    asked = []
    for _ in range(2):
        running = join(*command)
        assert running.finish() == 0, running.err
        assert Path("out").read_text("utf-8") == f"{GOOD}\n"
        asked.append(len(server.bodies))
    assert asked[0] == asked[1]
