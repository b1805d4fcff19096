"""Run folders that release 43ffe26 wrote, from the texts beside them. In `keys` and `attack`, the
commands and the extra fields held keys, and one command quoted its key when it failed."""

import json
import shutil
from pathlib import Path

import pytest

import ga_mt
from tests.released.test_format1 import TRANSLATE
from tests.released.test_format2 import cut_short

KEY = "swordfish"


@pytest.fixture(autouse=True)
def copies(cli, tmp_path):
    shutil.copytree(Path(__file__).with_name("format3"), tmp_path, dirs_exist_ok=True)


def reported(cli, folder):
    page = cli("report", folder, "-o", "-").out
    assert KEY not in page
    return json.loads(page.partition('application/json">')[2].partition("</script>")[0])


@pytest.mark.parametrize("folder", ["translate", "keys", "attack"])
def test_a_report_shows_every_segment(cli, records, folder):
    shown = {row["number"] - 1: "".join(row["after"]) for row in reported(cli, folder)["rows"]}
    assert shown == {record["index"]: record["output"] for record in records(folder)}


def test_two_commands_keep_their_own_scores(cli):
    before, after = json.loads(Path("keys/summary.json").read_bytes()), reported(cli, "keys")
    [(name, scores)], [old] = after["summary"]["held_out"].items(), before["held_out"].values()
    assert scores["output"] == pytest.approx(old["output"])
    assert name.startswith("judge.py") and name not in after["weights"]
    assert set(after["metrics"]) >= {name, *after["weights"]}


@pytest.mark.parametrize(("folder", "kept"), [("translate", [0, 1, 2]), ("keys", [0, 2])])
def test_an_export_has_each_finished_output(cli, records, folder, kept):
    outcome = cli("export", folder, "--as", "nbest")
    best = [json.loads(line)["candidates"][0]["text"] for line in outcome.out.splitlines()]
    assert best == [records(folder)[at]["output"] for at in kept]
    assert KEY not in outcome.out + outcome.err


@pytest.mark.parametrize("output", ["translate.de", "keys.de", "attack.tsv"])
def test_a_merged_folder_holds_no_key(cli, output):
    outcome = cli("merge", Path(output).stem, "--run-dir", "new")
    expected = Path(output).read_text("utf-8")
    assert outcome.out == expected.replace(f"command:python judge.py --key {KEY}1", "judge.py")
    assert KEY not in outcome.err + "".join(p.read_text("utf-8") for p in Path("new").iterdir())
    assert len(reported(cli, "new")["rows"]) == 3


def test_an_attacks_pairs_name_the_script():
    assert KEY not in repr(ga_mt.merge(["attack"]).results)
    assert ga_mt.merge(["attack"]).summary["target"] == "judge.py"


def test_a_finished_run_gives_its_output_again(cli):
    for _ in range(2):
        outcome = cli(*TRANSLATE, "--run-dir", "translate")
        assert outcome.out == Path("translate.de").read_text("utf-8")
    assert "setting seed was 0" in cli(*TRANSLATE, "--seed", 1, "--run-dir", "translate").refusal()


def test_an_unfinished_run_is_refused_untouched(cli):
    before = cut_short("translate"), Path("translate/run.json").read_bytes()
    assert "release 0.3.0 began it" in cli(*TRANSLATE, "--run-dir", "translate").refusal()
    assert before == tuple(
        Path("translate", n).read_bytes() for n in ("segments.jsonl", "run.json")
    )
