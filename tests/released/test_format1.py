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


@pytest.mark.parametrize("folder", ["unfinished", "translate"])
def test_a_run_under_earlier_defaults_is_refused_untouched(cli, folder):
    assert "release 0.1.0 began it" in cli(*TRANSLATE, "--run-dir", folder).refusal()
    for name in ("run.json", "segments.jsonl"):
        assert Path(folder, name).read_bytes() == (FIXTURES / folder / name).read_bytes()


def test_shards_of_two_releases_do_not_merge(cli):
    assert cli(*TRANSLATE, "--shard", "2/2", "--run-dir", "new").status == 0
    assert "release 0.1.0 began it" in cli("merge", "shard1", "new").refusal()


def test_a_repair_becomes_a_flag(records):
    first, *others = records("translate")
    first |= {"reranked_fitness": -0.5, "fitness_by_generation": [-0.5, 0.6, 0.7]}
    lines = (f"{json.dumps(record)}\n" for record in (first, *others))
    Path("translate/segments.jsonl").write_text("".join(lines))
    results = ga_mt.merge(["translate"]).results
    assert [result.repaired for result in results] == [True, False, False, False, False]
    assert results[0].reranked_fitness == results[0].fitness_by_generation[0] == 0.5
