"""Run folders that release 4078d88 wrote, from the texts beside them."""

import json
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


@pytest.mark.parametrize(
    ("command", "output"),
    [(TRANSLATE, "translate.de"), (PAPER, "paper.de"), (ATTACK, "attack.tsv")],
)
def test_a_finished_run_opens_and_gives_its_output_again(cli, command, output):
    folder, expected = Path(output).stem, Path(output).read_text("utf-8")
    assert cli("report", folder).status == 0
    assert cli("merge", folder).out == cli(*command, "--run-dir", folder).out == expected


@pytest.mark.parametrize(("command", "output"), [(PAPER, "paper.de"), (ATTACK, "attack.tsv")])
def test_an_unfinished_run_of_an_unchanged_search_resumes_to_the_same_bytes(cli, command, output):
    cut_short(folder := Path(output).stem)
    assert cli(*command, "--run-dir", folder).out == Path(output).read_text("utf-8")


def test_an_unfinished_run_of_the_earlier_search_is_refused_untouched(cli):
    before = cut_short("translate")
    assert "the search changed" in cli(*TRANSLATE, "--run-dir", "translate").refusal()
    assert Path("translate/segments.jsonl").read_bytes() == before


def test_a_new_operator_is_a_change(cli):
    refusal = cli(*PAPER, "--selection", "nsga2", "--run-dir", "paper").refusal()
    assert 'setting selection was "tournament"' in refusal


def test_an_earlier_minimal_attack_is_refused_only_if_unfinished(cli, tiny):
    command = ["attack", *INPUTS, "--target", "chrf", "--pairs", "minimal", "--run-dir", "pairs"]
    command += ["--checker", tiny("masked")]
    expected, path = cli(*command).out, Path("pairs/run.json")
    manifest = json.loads(path.read_bytes())
    del manifest["search_version"]  # That release recorded none.
    path.write_text(json.dumps(manifest))
    assert cli(*command).out == expected
    before = cut_short("pairs")
    assert "the search changed" in cli(*command).refusal()
    assert Path("pairs/segments.jsonl").read_bytes() == before
