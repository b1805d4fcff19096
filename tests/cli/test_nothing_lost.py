"""No command destroys an input, reads a damaged run, or needs a folder that it can write."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import ga_mt

PLUGIN = """import atexit, os, ga_mt
atexit.register(print, "at exit")
@ga_mt.metric(higher_is_better=True, scale=1, needs=[])
def length(samples):
    os.write(1, b"from a C library\\n")
    return [len(sample["translation"]) for sample in samples]"""


def process(*arguments, **options):
    command = [sys.executable, "-m", "ga_mt", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def assert_refused(cli, victim, *arguments, even=True):
    before = Path(victim).read_bytes()
    assert "would overwrite" in cli(*arguments, "-o", victim, *["--overwrite"] * even).refusal()
    assert Path(victim).read_bytes() == before


def test_files_that_settings_name_are_inputs_too(cli, write, example):
    code, config = write("m.py", PLUGIN), write("c.toml", "seed = 1")
    assert_refused(cli, code, *example.command, "--held-out", "python:m.py:length")
    assert_refused(cli, code, *example.command, "--fitness", "command:python m.py=1")
    assert_refused(cli, config, *example.command, "--config", config)
    assert_refused(
        cli, write("w.aff", "SET UTF-8"), *example.command, "--wordlist", write("w.dic", "0")
    )
    scoring = "score", "-t", example.reference, "-l", "en-de", "-m", "python:m.py:length"
    assert_refused(cli, code, *scoring)
    Path("model").mkdir()
    assert_refused(cli, write("model/config.json", "{}"), *example.command, "--model", "model")


def test_a_run_keeps_its_files_and_its_source(cli, example):
    source = shutil.copy(example.source, "source.html")
    for shard in (1, 2):
        cli(*example.command, "--shard", f"{shard}/2", "-o", f"p{shard}")
    assert_refused(cli, "p1.run/segments.jsonl", "merge", "p1.run", "p2.run")
    assert_refused(cli, source, "merge", "p1.run", "p2.run", "--run-dir", "whole", even=False)
    cli("merge", "p1.run", "p2.run", "--run-dir", "whole")
    assert_refused(cli, source, "report", "whole", even=False)
    assert_refused(cli, shutil.copy(example.systems[0], "a.de"), "report", "whole", even=False)
    assert_refused(cli, "whole/run.json", "score", "-t", "whole", "-l", "en-de", "-m", "chrf")
    assert (
        "run folder would" in cli(*example.command, "--run-dir", "r", "-o", "r/run.json").refusal()
    )


@pytest.mark.parametrize("victim", ["source.txt", "system.txt"])
def test_not_even_overwrite_replaces_what_a_run_read(cli, write, monkeypatch, victim):
    write("source.txt", "Good morning.", "Thank you.")
    write("system.txt", "Guten Morgen.", "Danke.")
    command = ["translate", "-s", "source.txt", "-l", "en-de", "--candidates", "system.txt"]
    for shard in (1, 2):
        cli(*command, "--preset", "consensus", "--shard", f"{shard}/2", "-o", f"parts/{shard}")
    monkeypatch.chdir("parts")
    assert_refused(cli, f"../{victim}", "merge", "1.run", "2.run")
    assert_refused(cli, f"../{victim}", "report", "1.run")
    assert cli("merge", "1.run", "2.run", "-o", "whole.de").status == 0
    assert_refused(cli, f"../{victim}", "report", "whole.de")
    assert_refused(cli, f"../{victim}", "export", "whole.de", "--as", "completions")


def test_a_source_on_standard_input_is_an_input(example, tmp_path):
    source = Path(shutil.copy(example.source, tmp_path))
    with source.open() as stdin:
        done = process(*example.command, "-s", "-", "-o", source, "--overwrite", stdin=stdin)
    assert (done.returncode, source.read_bytes()) == (2, example.source.read_bytes())


def test_only_translations_reach_standard_output(cli, example, write):
    held_out = f"python:{write('m.py', PLUGIN)}:length"
    done = process(*example.command, "--held-out", held_out, "-o", "/dev/stdout")
    assert done.stdout == cli(*example.command).out
    assert "from a C library" in done.stderr


def test_it_runs_where_nothing_can_be_cached(cli, example, tmp_path):
    """Files stand where the folders would be made, which stops root too."""
    package = tmp_path / "site" / "ga_mt"
    shutil.copytree(Path(ga_mt.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    (package / "metrics" / "__pycache__").touch()
    environment = {"HOME": os.devnull, "PYTHONPATH": str(package.parent)}
    assert process(*example.command, env=environment).stdout == cli(*example.command).out != ""


def without(key):
    return lambda records, other: [{k: v for k, v in r.items() if k != key} for r in records]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda own, other: [own[0] | {"index": 60}, *own[1:]], "line 1: index 60 is not"),
        (lambda own, other: [own[0] | {"index": 1}, *own[1:]], "line 1: it is from another run"),
        (lambda own, other: [own[0] | {"index": "0"}], 'line 1: damaged, as its "index"'),
        (lambda own, other: [*own[:-1], other[-1]], "line 5: it is from another run"),
        (without("fitness"), 'line 1: damaged, as it has no "fitness"'),
    ],
)
def test_a_damaged_record_is_named(cli, example, records, write, damage, cause):
    cli(*example.command, "-o", "a")
    cli(*example.command, "-o", "b", "--seed", 1)
    write("a.run/segments.jsonl", *map(json.dumps, damage(records("a.run"), records("b.run"))))
    assert cause in cli(*example.command, "-o", "a").refusal()
    assert cause in cli("report", "a.run").refusal()


def test_missing_records_and_keys_of_the_manifest_are_named(cli, example, records, write):
    cli(*example.command, "-o", "a")
    write("a.run/segments.jsonl", *map(json.dumps, records("a.run")[1:]))
    assert "lacks 1 of 5 records, first that of segment 1" in cli("report", "a.run").refusal()
    manifest = json.loads(Path("a.run/run.json").read_bytes())
    del manifest["inputs"]
    write("a.run/run.json", json.dumps(manifest))
    assert 'it has no "inputs"' in cli(*example.command, "-o", "a").refusal()


def test_a_full_disk_in_tune_is_one_line(cli, example, monkeypatch):
    from optuna.storages.journal import JournalFileBackend

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(JournalFileBackend, "append_logs", full)
    outcome = cli("tune", *example.command[1:], "-r", example.reference, "-o", "t.toml")
    assert outcome.status == 1
    assert outcome.err.splitlines()[-1].endswith("t.toml.trials: No space left on device")


@pytest.mark.parametrize("reaction", ["raise", "raise ImportError"])
def test_ctrl_c_during_an_import_is_one_line(tmp_path, reaction):
    code = f"import signal\ntry: signal.raise_signal(2)\nexcept KeyboardInterrupt: {reaction}"
    (tmp_path / "pydantic.py").write_text(code)
    done = process("--help", cwd=tmp_path, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL))
    assert (done.returncode, len(done.stderr.splitlines())) == (130, 1)
