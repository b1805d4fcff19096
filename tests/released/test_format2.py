"""Run folders that release 4078d88 wrote, from the texts beside them."""

import shutil
from pathlib import Path

import pytest

from tests.released.test_format1 import INPUTS, TRANSLATE

PAPER = ["translate", *INPUTS, "--preset", "consensus", "--operators", "paper"]
PAPER += ["--population", "20", "--generations", "3"]
ATTACK = ["attack", *INPUTS, "--target", "bleu", "--held-out", "chrf"]


@pytest.fixture(autouse=True)
def copies(cli, tmp_path):
    shutil.copytree(Path(__file__).with_name("format2"), tmp_path, dirs_exist_ok=True)


def cut_short(folder):
    path = Path(folder, "segments.jsonl")
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:2]))
    Path(folder, "summary.json").unlink()
    return path.read_bytes()


@pytest.mark.parametrize("output", ["translate.de", "paper.de", "attack.tsv"])
def test_a_finished_run_opens_and_gives_its_output_again(cli, output):
    assert cli("report", folder := Path(output).stem).status == 0
    assert cli("merge", folder).out == Path(output).read_text("utf-8")


@pytest.mark.parametrize(
    ("command", "folder"), [(TRANSLATE, "translate"), (PAPER, "paper"), (ATTACK, "attack")]
)
def test_an_unfinished_run_is_refused_untouched(cli, command, folder):
    before = cut_short(folder)
    assert "release 0.2.0 began it" in cli(*command, "--run-dir", folder).refusal()
    assert Path(folder, "segments.jsonl").read_bytes() == before


def test_a_new_operator_is_a_change(cli):
    refusal = cli(*PAPER, "--selection", "nsga2", "--run-dir", "paper").refusal()
    assert 'setting selection was "tournament"' in refusal
