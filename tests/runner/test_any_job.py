"""Every job gets Ray, resume and shards from the one runner."""

import json
import signal
from pathlib import Path

import pytest

from ga_mt import Settings
from ga_mt.languages import LanguagePair
from ga_mt.runner.manifest import Shard
from ga_mt.runner.run import RunOptions, run_job
from ga_mt.segment import Segment
from tests.runner import toy_job
from tests.runner.conftest import assert_same_but_for_last_bits


def test_a_toy_job_runs_on_ray_and_resumes_after_a_kill(launch, records):
    Path("hold").touch()
    running = launch(toy_job.__file__, "local")
    running.wait_for_records("toy.run", 3)
    running.process.send_signal(signal.SIGKILL)
    assert running.finish() == -9
    assert json.loads(Path("toy.run/run.json").read_text())["first_pass"] == 36

    for path in [Path("hold"), *Path().glob("counted.*")]:
        path.unlink()
    running = launch(toy_job.__file__, "local")
    assert running.finish() == 0, running.err
    assert [record["share"] for record in records("toy.run")] == [at / 36 for at in range(9)]
    assert not list(Path().glob("counted.*"))


def test_a_shards_first_pass_sees_the_whole_set(cli):
    job = toy_job.ShareOfLetters(languages=LanguagePair.parse("en-de"), settings=Settings())
    segments = [Segment(at, "x" * at) for at in range(9)]
    with run_job(job, segments, RunOptions(shard=Shard(2, 4))) as folder:
        assert [record["share"] for record in folder.records()] == [1 / 36, 5 / 36]


@pytest.fixture
def commands(example, tiny, write):
    inputs = ["-s", example.source, "-l", "en-de"]
    model, systems = ["--model", tiny("marian")], ["--candidates", *example.systems]
    judged = [*inputs, *systems, "-r", example.reference]
    return {
        "sample": ["sample", *inputs, *model, "-n", 3, "--beam-size", 1],
        "entropy": ["entropy", *inputs, *model, "-t", example.reference, "--entropy-samples", 4],
        "surprisal": ["surprisal", write("long", *example.sources * 30), "--lm", tiny("gpt2")],
        "attack": ["attack", *judged, "--target", "bleu", "--held-out", "chrf"],
        "tune": [
            *("tune", *judged, "--preset", "consensus", "--trials", 3),
            *("--fitness", f"chrf=1,embedding:{tiny('bert')}=1"),
        ],
    }


@pytest.mark.parametrize("name", ["sample", "entropy", "surprisal", "attack"])
def test_merged_shards_are_the_whole_run(cli, commands, name):
    assert cli(*commands[name], "-o", "whole").status == 0
    for number in range(6):  # More than there are segments.
        assert cli(*commands[name], "--shard", f"{number}/6", "-o", f"part{number}").status == 0
    assert cli("merge", *(f"part{number}" for number in range(6)), "-o", "merged").status == 0
    for file in ("{}", "{}.run/summary.json"):
        assert Path(file.format("merged")).read_bytes() == Path(file.format("whole")).read_bytes()
    assert Path("whole").read_bytes().count(b"\n") > 2


@pytest.mark.parametrize("name", ["sample", "entropy", "surprisal"])
def test_a_stopped_run_resumes(cli, commands, name):
    cli(*commands[name], "-o", "out")
    whole, path = Path("out").read_bytes(), Path("out.run/segments.jsonl")
    path.write_bytes(b"".join(path.read_bytes().splitlines(True)[:3])[:-9])
    assert "already holds 2 of" in cli(*commands[name], "-o", "out").err
    assert Path("out").read_bytes() == whole


@pytest.mark.parametrize("name", ["sample", "entropy", "surprisal", "tune"])
def test_ray_gives_the_same_output(cli, commands, launch, name):
    assert cli(*commands[name], "-o", "here").status == 0
    running = launch(*commands[name], "--ray", "local", "-o", "there")
    assert running.finish() == 0, running.err
    assert "placement on" in running.err
    assert_same_but_for_last_bits("there", "here")


def test_a_folder_that_nobody_asked_for_never_causes_a_refusal(cli, commands, example):
    for extra in ([], ["-n", 2]):
        assert cli(*commands["sample"], *extra, "-o", "out").status == 0
    assert Path("out").read_bytes().count(b"\n") == 10
    assert cli(*example.command, "-o", "out").status == 0
    translated = Path("out.run/segments.jsonl").read_bytes()
    assert "cannot be resumed" in cli(*commands["sample"], "-o", "out").err
    assert Path("out.run/segments.jsonl").read_bytes() == translated


def test_a_folder_that_was_asked_for_refuses_another_run(cli, commands):
    command = [*commands["surprisal"], "--run-dir", "kept"]
    cli(*command)
    assert "option exponent was 1.25, now 2" in cli(*command, "--exponent", 2).refusal()


def test_warnings_from_actors_reach_the_user_once(job, launch, tiny):
    command = job("talkative", f"uniformity:{tiny('gpt2')}=0.01")
    running = launch(*command, "--generations", 0, "--ray", "local")
    assert running.finish() == 0, running.err
    for warning in ("uniformity has no norms", "logged by a plug-in", "UserWarning: warned by a"):
        assert running.err.count(warning) == 1


def test_a_function_from_a_script_works_on_ray(launch, write, example):
    script = write(
        "mine.py",
        "import json, sys, ga_mt",
        "@ga_mt.metric(higher_is_better=False, scale=100, needs=[])",
        "def length(samples): return [len(s['translation']) for s in samples]",
        "settings = ga_mt.Settings(fitness=length, floor=None, generations=0, ray='local')",
        f"run = ga_mt.translate({example.sources}, 'en-de', candidates={example.candidates},",
        "    settings=settings)",
        "json.dump(run.outputs, open('outputs', 'w'))",
    )
    running = launch(script)
    assert running.finish() == 0, running.err
    shortest = [min(texts, key=len) for texts in example.candidates]
    assert json.loads(Path("outputs").read_text()) == shortest
