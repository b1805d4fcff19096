"""No command replaces an output that was edited by hand, unless it is told to."""

import shutil
from pathlib import Path

import pytest

PLUGIN = """import os, ga_mt
@ga_mt.metric(higher_is_better=True, scale=1, needs=["source"])
def moody(samples):
    open("called", "w").close()
    if os.path.exists("broken") and samples[0]["source"] == open("broken").read():
        raise ValueError("not today")
    if os.path.exists("meddle"):
        open("out", "w").write("mine")
    return [len(sample["translation"]) for sample in samples]"""
WITH_RUN_FOLDER = ["translate", "attack", "sample", "entropy", "surprisal", "merge"]


@pytest.fixture
def command_for(cli, example, tiny):
    def build(name):
        source = ["-s", example.source, "-l", "en-de"]
        judged = [*example.command[1:-2], "-r", example.reference]
        for shard in (1, 2) if name == "merge" else ():
            cli(*example.command, "--shard", f"{shard}/2", "-o", f"p{shard}")
        flags = {
            "translate": lambda: example.command[1:],
            "attack": lambda: [*judged, "--target", "bleu", "--held-out", "chrf"],
            "sample": lambda: [*source, "--model", tiny("t5"), "-n", 2],
            "entropy": lambda: [*source, "--model", tiny("t5"), "--entropy-samples", 2],
            "surprisal": lambda: [example.source, "--lm", tiny("gpt2")],
            "merge": lambda: ["p1", "p2"],
            "tune": lambda: [*judged, "--preset", "consensus", "--trials", 2],
            "score": lambda: ["-t", example.systems[0], "-r", example.reference, *source, "-m=ter"],
        }
        return [name, *flags[name](), "-o", "out"]

    return build


def forget_checksums():
    """Release 0.2.0 kept none beside its outputs."""
    for path in Path().glob(".*.sha256"):
        path.unlink()


def all_files():
    return {path: path.read_bytes() for path in Path().glob("out*/*")} | {
        path: path.read_bytes() for path in Path().glob("out*") if path.is_file()
    }


@pytest.mark.parametrize(
    ("name", "has_checksums"),
    [(name, True) for name in (*WITH_RUN_FOLDER, "tune", "score")]
    + [(name, False) for name in WITH_RUN_FOLDER],
)
def test_only_overwrite_replaces_an_edited_output(cli, command_for, name, has_checksums):
    command, output = command_for(name), Path("out")
    for _ in range(2):
        outcome = cli(*command)
        assert outcome.status == 0 and "is kept" not in outcome.err
        if not has_checksums:
            forget_checksums()
    written = output.read_bytes()
    output.write_bytes(written + b"my note\n")
    before = all_files()
    assert "out was edited" in cli(*command).refusal(after_warnings=True)
    assert all_files() == before
    assert cli(*command, "--overwrite").status == 0
    assert output.read_bytes() == written


@pytest.mark.parametrize("has_checksums", [True, False])
@pytest.mark.parametrize("is_edited", [True, False])
def test_a_failed_segment_waits_for_its_retry(cli, example, write, has_checksums, is_edited):
    command = *example.command, "--fitness", f"python:{write('m.py', PLUGIN)}:moody", "-o", "out"
    Path("broken").write_text(example.sources[1])
    assert cli(*command).status == 1
    Path("broken").unlink()
    if not has_checksums:
        forget_checksums()
    if is_edited:
        Path("out").write_text("mine")
        Path("called").unlink()
        assert "out was edited" in cli(*command).refusal()
        assert not Path("called").exists()
        assert Path("out").rename("mine").read_text() == "mine"
    outcome = cli(*command)
    assert outcome.status == 0 and "already holds 4 of 5" in outcome.err
    assert Path("out").read_text("utf-8") == cli(*command[:-2]).out


def test_an_edit_during_the_run_is_kept(cli, example, write):
    Path("meddle").touch()
    outcome = cli(*example.command, "--held-out", f"python:{write('m.py', PLUGIN)}:moody", "-o=out")
    assert outcome.status == 1 and "the output is in out.new" in outcome.err
    assert Path("out").read_text() == "mine"
    assert Path("out.new").read_text("utf-8") == cli(*example.command).out


@pytest.mark.parametrize(("addition", "status"), [("", 0), ("my note\n", 1)])
def test_an_unfinished_folder_cannot_vouch_until_it_ends(cli, command_for, addition, status):
    command, records = command_for("translate"), Path("out.run/segments.jsonl")
    cli(*command)
    forget_checksums()
    records.write_bytes(records.read_bytes()[:-50])
    Path("out").write_text(text := Path("out").read_text("utf-8") + addition, "utf-8")
    assert cli(*command).status == status
    assert Path("out").read_text("utf-8") == text


@pytest.mark.parametrize("has_checksums", [True, False])
def test_another_run_folder_is_no_way_round(cli, command_for, has_checksums):
    command = command_for("translate")
    cli(*command)
    assert cli(*command, "--run-dir", "second", "--generations", 0).status == 0
    if not has_checksums:
        forget_checksums()
    Path("out").write_text("mine")
    assert "out was edited" in cli(*command, "--run-dir", "third").refusal()


def test_a_second_output_and_a_replaceable_folder(cli, command_for):
    command = *command_for("sample"), "--logprobs", "scores"
    cli(*command)
    forget_checksums()
    assert cli(*command, "--seed", 1, "--format", "jsonl").status == 0
    Path("scores").write_text("mine")
    assert "scores was edited" in cli(*command, "--seed", 2).refusal()


def test_a_file_that_no_run_wrote_is_replaced_as_asked(cli, command_for, example):
    shutil.copy(example.reference, "out")
    assert cli(*command_for("translate")).status == 0
    assert Path("out").read_text("utf-8") == cli(*example.command).out


def test_the_sheet_in_the_run_folder_is_kept_too(cli, command_for):
    sheets = Path("out.sheet.csv"), Path("out.run/out.sheet.csv")
    for sheet in sheets:
        cli(*command_for("attack"))
        sheet.write_text("mine")
    assert "out.run/out.sheet.new.csv" in cli(*command_for("attack"), "--overwrite").err
    assert [sheet.read_text() for sheet in sheets] == ["mine", "mine"]
