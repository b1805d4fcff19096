import json
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_a_stopped_run_goes_on_to_the_same_bytes(cli, job, launch, stop, status):
    cli(*job(), "-o", "whole")
    Path("hold").touch()
    running = launch(*job(), "-o", "out")
    running.wait_for_records("out.run", 3)
    assert "another run is using this folder" in cli(*job(), "-o", "out").refusal()
    running.process.send_signal(stop)
    assert running.finish() == status
    assert "Traceback" not in running.err
    assert not Path("out").exists()
    Path("hold").unlink()
    assert "already holds 3 of 15 segments" in cli(*job(), "-o", "out").err
    for name in ("{}", "{}.run/segments.jsonl", "{}.run/summary.json"):
        assert Path(name.format("out")).read_bytes() == Path(name.format("whole")).read_bytes()


def test_a_full_disk_tears_a_record_and_loses_nothing_else(cli, job):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000))

    expected = cli(*job()).out
    command = [sys.executable, "-m", "ga_mt", *job(), "-o", "out"]
    stopped = subprocess.run(command, preexec_fn=small_disk, capture_output=True, text=True)
    assert stopped.returncode == 1
    assert "cannot write out.run/segments.jsonl" in stopped.stderr.splitlines()[-1]
    kept = Path("out.run/segments.jsonl").read_bytes()
    assert not kept.endswith(b"\n")
    assert not Path("out").exists()
    assert f"holds {len(kept.splitlines()) - 1} of 15" in cli(*job(), "-o", "out").err
    assert Path("out").read_text("utf-8") == expected


def test_damage_in_the_middle_is_named(cli, job):
    cli(*job(), "-o", "out")
    path = Path("out.run/segments.jsonl")
    path.write_bytes(path.read_bytes().replace(b'{"index": 3,', b"???"))
    assert "segments.jsonl, line 4: damaged" in cli(*job(), "-o", "out").refusal()


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (["--seed", 3], "setting seed was 0, now 3"),
        (["--fitness", "chrf=0.9"], 'now {"chrf": 0.9, '),
        (["--candidates", "source"], "the candidates input changed"),
        (["-r", "source"], "the references input changed"),
        (["--wordlist", "words"], "the wordlist input changed"),
        (["-l", "en-fr"], "languages was en-de, now en-fr"),
        (["--shard", "1/2"], "shard was 1/1, now 1/2"),
    ],
)
def test_a_changed_run_is_refused_by_name(cli, job, write, extra, message):
    write("words", "Zug")
    cli(*job(), "-o", "out")
    before = Path("out.run/segments.jsonl").read_bytes()
    assert message in cli(*job(), "-o", "out", *extra).refusal(after_warnings=True)
    assert Path("out.run/segments.jsonl").read_bytes() == before
    assert cli(*job(), "-o", "out", *extra, "--overwrite").status == 0


def test_a_changed_model_is_refused(cli, example, tiny):
    config = Path(shutil.copytree(tiny("gpt2"), "lm"), "config.json")
    command = [*example.command, "--lm", "lm", "-o", "out"]
    cli(*command)
    config.write_text(config.read_text() + "\n")
    assert "model lm was at revision" in cli(*command).refusal()


def test_a_newer_format_is_refused(cli, job):
    cli(*job(), "-o", "out")
    path = Path("out.run/run.json")
    path.write_text(json.dumps({**json.loads(path.read_text()), "format_version": 99}))
    assert "needs a newer ga-mt" in cli(*job(), "-o", "out").refusal()


@pytest.mark.parametrize("merging", ["--merge-requests", "--no-merge-requests"])
def test_a_failing_segment_keeps_its_best_candidate_until_it_is_mended(
    cli, job, example, records, merging
):
    command = [*job("raises_on_second"), "-o", "out", merging]
    outcome = cli(*command)
    assert outcome.status == 1
    assert "1 of 15 segments failed" in outcome.err.splitlines()[-1]
    assert [row["index"] for row in records("out.run") if row["failed"]] == [1]
    assert "cannot score this" in records("out.run")[1]["failed"]
    expected = cli(*job()).out.splitlines()
    reranked = cli(*example.command, "--generations", 0).out.splitlines()[1]
    assert Path("out").read_text("utf-8").splitlines() == [expected[0], reranked, *expected[2:]]
    Path("mended").touch()
    outcome = cli(*command)
    assert (outcome.status, "holds 14 of 15" in outcome.err) == (0, True)
    assert [row["output"] for row in records("out.run")] == expected


def test_a_failing_judge_does_not_cost_the_translation(cli, job, records):
    judge = job("raises_on_second")[-1].split(",")[1].removesuffix("=1")
    assert cli(*job(), "--held-out", judge, "-o", "out").status == 1
    assert Path("out").read_text("utf-8") == cli(*job()).out
    assert [bool(row["held_out"]) for row in records("out.run")[:3]] == [True, False, True]
