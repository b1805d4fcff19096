"""No command replaces what ga-mt did not write, and an output's ending is its format."""

import bz2
import gzip
import json
import lzma
from pathlib import Path

import pytest

import ga_mt

PLUGIN = """import os, ga_mt
@ga_mt.metric(higher_is_better=True, scale=1, needs=["source"])
def moody(samples):
    open("called", "w").close()
    if os.path.exists("broken") and samples[0]["source"] == open("broken").read():
        raise ValueError("not today")
    if os.path.exists("meddle"):
        open("out", "w").write("mine")
    return [len(sample["translation"]) for sample in samples]"""
COMMANDS = ["translate", "attack", "sample", "entropy", "surprisal", "merge", "tune", "score"]
COMMANDS += ["table", "report", "export"]


@pytest.fixture
def command_for(cli, example, tiny):
    def build(name):
        source = ["-s", example.source, "-l", "en-de"]
        judged = [*example.command[1:-2], "-r", example.reference]
        for shard in (1, 2) if name == "merge" else ():
            cli(*example.command, "--shard", f"{shard}/2", "-o", f"p{shard}")
        if name in ("report", "export"):
            cli(*example.command, "-o", "done")
        scored = ["-t", example.systems[0], "-r", example.reference, *source, "-m=ter"]
        flags = {
            "translate": lambda: example.command[1:],
            "attack": lambda: [*judged, "--target", "bleu", "--held-out", "chrf"],
            "sample": lambda: [*source, "--model", tiny("t5"), "-n", 2],
            "entropy": lambda: [*source, "--model", tiny("t5"), "--entropy-samples", 2],
            "surprisal": lambda: [example.source, "--lm", tiny("gpt2")],
            "merge": lambda: ["p1", "p2"],
            "tune": lambda: [*judged, "--preset", "consensus", "--trials", 2],
            "score": lambda: scored,
            "table": lambda: scored,
            "report": lambda: ["done"],
            "export": lambda: ["done", "--as", "completions"],
        }
        return [name, *flags[name](), "-o", "out"]

    return build


def all_files():
    return {path: path.read_bytes() for path in Path().glob("out*/*")} | {
        path: path.read_bytes() for path in Path().glob("out*") if path.is_file()
    }


@pytest.mark.parametrize("name", COMMANDS)
def test_only_overwrite_replaces_a_foreign_or_edited_output(cli, command_for, name):
    command, output = command_for(name), Path("out")
    output.write_text("my paper")
    before = set(Path().iterdir())
    assert "--overwrite" in cli(*command).refusal()
    assert output.read_text() == "my paper" and set(Path().iterdir()) == before
    assert "not xlsx" in cli(*command[:-1], "out.xlsx").refusal()
    output.write_text("")
    for _ in range(2):
        outcome = cli(*command)
        assert outcome.status == 0 and "is kept" not in outcome.err
    written = output.read_bytes()
    output.write_bytes(written + b"my note\n")
    before = all_files()
    assert "out was edited" in cli(*command).refusal(after_warnings=True)
    assert all_files() == before
    assert cli(*command, "--overwrite").status == 0
    assert output.read_bytes() == written


@pytest.mark.parametrize("is_edited", [True, False])
def test_a_failed_segment_waits_for_its_retry(cli, example, write, is_edited):
    command = *example.command, "--fitness", f"python:{write('m.py', PLUGIN)}:moody", "-o", "out"
    Path("broken").write_text(example.sources[1])
    assert cli(*command).status == 1
    Path("broken").unlink()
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


def test_another_run_folder_is_no_way_round(cli, command_for):
    command = command_for("translate")
    cli(*command)
    assert cli(*command, "--run-dir", "second", "--generations", 0).status == 0
    Path("out").write_text("mine")
    assert "out was edited" in cli(*command, "--run-dir", "third").refusal()


def test_a_second_output_and_a_replaceable_folder(cli, command_for):
    command = *command_for("sample"), "--logprobs", "scores"
    cli(*command)
    assert cli(*command, "--seed", 1, "--format", "jsonl").status == 0
    Path("scores").write_text("mine")
    assert "scores was edited" in cli(*command, "--seed", 2).refusal()


@pytest.mark.parametrize(("ending", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_an_ending_compresses(cli, example, ending, module):
    for _ in range(2):
        assert cli(*example.command, "-o", f"out.de.{ending}").status == 0
    packed = Path(f"out.de.{ending}").read_bytes()
    assert module.decompress(packed).decode() == cli(*example.command).out


def test_an_ending_chooses_among_a_commands_formats(cli, command_for):
    for name in ("score", "table", "sample"):
        ending = "jsonl" if name == "sample" else "json"
        assert cli(*command_for(name)[:-1], f"{name}.{ending}.gz").status == 0
        lines = gzip.decompress(Path(f"{name}.{ending}.gz").read_bytes()).splitlines()
        assert isinstance(json.loads(lines[0]), dict)
    cli(*command_for("score")[:-1], "scores.TEX")
    assert "tabular" in Path("scores.TEX").read_text()


@pytest.mark.parametrize(
    ("name", "flags", "cause"),
    [
        ("translate", ["-o", "a.jsonl"], "plain, not jsonl"),
        ("merge", ["-o", "a.xml"], "plain, not xml"),
        ("table", ["-o", "a.tex", "--format", "json"], "json, not latex"),
        ("export", ["-o", "a.csv.gz"], "jsonl, not csv"),
        ("attack", ["-o", "a.xlsx"], "tsv, not xlsx"),
        ("report", ["-o", "a.pdf"], "html, not pdf"),
        ("surprisal", ["--summary", "a.csv"], "json, not csv"),
    ],
)
def test_another_formats_ending_is_refused(cli, command_for, name, flags, cause):
    assert cause in cli(*command_for(name), *flags).refusal()
    assert not list(Path().glob("a.*"))


def test_python_keeps_a_page_of_the_users(cli, example):
    cli(*example.command, "-o", "done")
    for page in (Path("page.html"), Path("done.run/report.html")):
        page.write_text("<!doctype html>mine")
    with pytest.raises(ga_mt.InputError, match="overwrite"):
        ga_mt.report("done", "page.html")
    assert ga_mt.report("done") == Path("done.run/report.new.html")
    assert page.read_text() == Path("page.html").read_text() == "<!doctype html>mine"
    assert "mine" not in ga_mt.report("done", "page.html", overwrite=True).read_text()[:20]


@pytest.mark.parametrize("name", ["run.json", "summary.json", "layout.json"])
def test_a_folder_of_the_users_is_no_run_folder(cli, example, name):
    Path(name).write_text('{"mine": 1}')
    cli(*example.command, "--run-dir", ".").refusal()
    assert Path(name).read_text() == '{"mine": 1}'


def test_the_sheet_in_the_run_folder_is_kept_too(cli, command_for):
    sheets = Path("out.sheet.csv"), Path("out.run/out.sheet.csv")
    for sheet in sheets:
        cli(*command_for("attack"))
        sheet.write_text("mine")
    assert "out.run/out.sheet.new.csv" in cli(*command_for("attack"), "--overwrite").err
    assert [sheet.read_text() for sheet in sheets] == ["mine", "mine"]


@pytest.mark.parametrize(("flags", "folder"), [([], "out.run"), (["--run-dir", "kept"], "kept")])
@pytest.mark.parametrize("name", ["translate", "attack"])
def test_checksums_lie_in_the_run_folder(cli, command_for, name, flags, folder):
    assert [cli(*command_for(name), *flags).status for _ in range(2)] == [0, 0]
    assert {path.parent.name for path in Path().rglob("*.sha256")} == {folder}
