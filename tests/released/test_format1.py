"""Run folders that release 71be241 wrote, from the texts beside them."""

import json
import shutil
from pathlib import Path

import pytest

import ga_mt

FIXTURES = Path(__file__).with_name("format1")
SYSTEMS = [f"systems/{name}.de" for name in "abc"]
INPUTS = ["-s", "source.en", "-l", "en-de", "--candidates", *SYSTEMS, "-r", "reference.de"]
TRANSLATE = ["translate", *INPUTS, "--preset", "consensus", "--held-out", "chrf++"]


@pytest.fixture(autouse=True)
def copies(cli, tmp_path):
    shutil.copytree(FIXTURES, tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize("folder", ["translate", "attack", "shard1"])
def test_a_report_shows_every_segment(cli, records, folder):
    page = cli("report", folder, "-o", "-").out
    contents = json.loads(page.partition('application/json">')[2].partition("</script>")[0])
    shown = {row["number"] - 1: "".join(row["after"]) for row in contents["rows"]}
    assert shown == {record["index"]: record["output"] for record in records(folder)}


def test_shards_merge(cli):
    assert cli("merge", "shard1", "shard2").out == Path("translate.de").read_text("utf-8")
    assert ga_mt.merge(["shard2", "shard1"]).outputs == ga_mt.merge(["translate"]).outputs


def test_an_attack_gives_its_set_again(cli):
    assert cli("merge", "attack").out == Path("attack.tsv").read_text("utf-8")
    again = cli("attack", *INPUTS, "--target", "bleu", "--held-out", "chrf", "--run-dir", "attack")
    assert again.out == Path("attack.tsv").read_text("utf-8")


def test_an_unfinished_run_resumes(cli):
    outcome = cli(*TRANSLATE, "--run-dir", "unfinished")
    assert "already holds 4 of 5" in outcome.err
    assert outcome.out == Path("translate.de").read_text("utf-8")
