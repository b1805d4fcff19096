"""An experiment's parts share one `results.md`, and each rewrites only its own section."""

import re
import runpy
import sys
from pathlib import Path

import pytest

from experiments import reporting
from experiments.reporting import parser_for, run_parts, write_results

ROOT = Path(__file__).parents[1] / "experiments"
FIRST = "# Is it so?\n\n## speed_up\n\nOld 1.\n\n### A table\n\n`old`, on another machine.\n\n"
LAST = "## size\n\nOld 3.\n"


@pytest.fixture
def page(tmp_path):
    path = tmp_path / "study" / "results.md"
    path.parent.mkdir()
    path.write_text(f"{FIRST}## speed\n\nOld 2.\n\n### Old heading\n\nOld 2b.\n\n{LAST}")
    return path


def test_a_part_rewrites_only_its_section(page):
    write_results(str(page.with_name("speed.py")), "A title.\n\nA method.\n", "New 2.")
    text = page.read_text()
    assert text.startswith(FIRST) and text.endswith(LAST)
    assert re.fullmatch(
        r"## speed\n\n\*\*A title.\*\*\n\nA method.\n\nNew 2.\n\n"
        r"`python -m experiments.study --data DATA --only speed`, on \d+ cores of .*\n\n",
        text.removeprefix(FIRST).removesuffix(LAST),
    )


def test_figures_from_a_gpu_keep_those_from_the_cpu(page):
    before = page.read_text()
    write_results(str(page.with_name("speed.py")), "A title.\n\nA method.", "New.", gpu="H100")
    assert page.read_text().startswith(f"{before}\n## speed on a GPU\n")
    assert page.read_text().endswith("on one H100.\n")


def test_a_failed_part_does_not_stop_the_rest(monkeypatch):
    commands = []

    def call(command):
        commands.append(command[1:])
        return command[-1] == "first"

    monkeypatch.setattr(reporting.subprocess, "call", call)
    monkeypatch.setattr(sys, "argv", ["study", "--data", "sets"])
    with pytest.raises(SystemExit, match=r"old results: first$"):
        run_parts("study/__main__.py", parser_for(""), ["first", "second"])
    start = ["-m", "experiments.study", "--data", "sets", "--only"]
    assert commands == [[*start, "first"], [*start, "second"]]


def test_every_part_has_a_module_a_section_and_a_row():
    scripts = list(ROOT.glob("*/__main__.py"))
    assert scripts
    for script in scripts:
        parts = runpy.run_path(str(script))["PARTS"]
        results = script.with_name("results.md").read_text("utf-8")
        assert sorted(re.findall(r"^## (\w+)$", results, re.MULTILINE)) == sorted(parts)
        for part in parts:
            assert "\ndef measure(" in script.with_name(f"{part}.py").read_text("utf-8")
            assert f"| `{part}` |" in (ROOT / "README.md").read_text("utf-8")
