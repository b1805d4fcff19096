"""The command, and the contents that it hands to the page."""

import json
import re
from pathlib import Path

import pytest

from ga_mt.analysis.report import render_page, report_contents
from ga_mt.analysis.report.rows import ranked_rows, steps
from ga_mt.analysis.verdict import parts_at
from ga_mt.judging.provenance import Edit, Origins
from ga_mt.metrics.base import Traits
from ga_mt.runner.run_folder import RunFolder
from ga_mt.segment import Result

SCALES = {"chrf": Traits("", scale=100), "ter": Traits("", higher_is_better=False, scale=100)}


@pytest.fixture
def run(cli, example):
    assert cli(*example.command, "-o", "out.de").status == 0
    return Path("out.de.run")


def scored(index, metric, before, after, **fields):
    held_out = {metric: {"reranked": before, "output": after, "by_generation": [before, after]}}
    return Result(index, "source", "new", reranked="old", held_out=held_out, **fields)


def test_the_folder_and_the_output_name_the_same_run(cli, run):
    assert cli("report", run).status == 0
    assert cli("report", "out.de", "-o", "page.html").status == 0
    page = (run / "report.html").read_text("utf-8")
    assert page == Path("page.html").read_text("utf-8") == cli("report", run, "-o", "-").out
    assert "default-src 'none'" in page
    assert str(Path.cwd()) not in page


def test_a_folder_that_is_no_run_is_refused(cli):
    assert "is not a run folder" in cli("report", ".").refusal()


def test_an_unfinished_run_is_reported_as_far_as_it_goes(cli, run):
    (run / "summary.json").unlink()
    first, second, third, *rest = (run / "segments.jsonl").read_bytes().splitlines(keepends=True)
    (run / "segments.jsonl").write_bytes(third + first + second[:40])
    before = {path: path.read_bytes() for path in run.iterdir()}
    done = f"2 of {3 + len(rest)} segments are done"
    assert done in cli("report", run).err and done in Path("report.html").read_text("utf-8")
    assert {path: path.read_bytes() for path in run.iterdir()} == before
    (run / "segments.jsonl").write_bytes(b"")
    assert "not finished any segment" in cli("report", run).refusal()


def test_a_damaged_summary_is_refused(cli, run):
    (run / "summary.json").write_text("{")
    assert "summary.json is damaged" in cli("report", run).refusal()


@pytest.mark.parametrize("page", ["out.de", "out.de.run/segments.jsonl"])
@pytest.mark.parametrize("name", ["out.de", "out.de.run"])
def test_the_page_never_replaces_the_run(cli, run, name, page):
    assert "would overwrite a" in cli("report", name, "-o", page, "--overwrite").refusal()


@pytest.mark.parametrize(("metric", "order"), [("chrf", [2, 3, 1]), ("ter", [1, 3, 2])])
def test_the_worst_regression_comes_first_in_the_metrics_direction(metric, order):
    results = [scored(index, metric, 50, after) for index, after in enumerate([60, 30, 45])]
    rows = ranked_rows(results, SCALES, metric)
    assert [row["number"] for row in rows] == order
    assert "worse" in rows[0]["tags"] and "better" in rows[-1]["tags"]


def test_successful_attacks_come_first_by_their_fall():
    outcomes = [(False, 10), (True, 45), (True, 30)]
    results = [
        scored(index, "chrf", 50, after, attack={"success": success})
        for index, (success, after) in enumerate(outcomes)
    ]
    assert [row["number"] for row in ranked_rows(results, SCALES, "chrf")] == [3, 2, 1]


def test_edits_are_cut_by_code_point():
    edit = {"start": 3, "end": 7, "old": " dog", "new": " cat", "origins": [], "effects": {}}
    result = Result(0, "source", "😀 a cat.", reranked="😀 a dog.", edits=[edit | {"group": 0}])
    [row] = ranked_rows([result], SCALES, None)
    assert (row["before"], row["after"]) == (["😀 a", " dog", "."], ["😀 a", " cat", "."])


def test_a_curve_keeps_its_ends_and_changes():
    assert steps([1, 1, 2, 2, 2, 2]) == [(0, 1), (2, 2), (5, 2)]


@pytest.mark.parametrize(
    ("curve", "metric", "generation"),
    [([1, 3, 3, 2], "chrf", 2), ([1, 3, 3, 2], "ter", 0), ([2, 1, 3], "chrf", None)],
)
def test_curves_part_after_the_best_held_out_score(curve, metric, generation):
    assert parts_at(range(len(curve)), curve, SCALES[metric]) == generation


def test_embedded_contents_are_strict_json_without_markup():
    text = "</script><!-- $style \udcff"
    page = render_page({"text": text, "score": float("nan")})
    embedded = re.search(r'type="application/json">([^<]*)</script>', page)[1]
    assert json.loads(embedded) == {"text": text, "score": None}


@pytest.mark.parametrize("suffix", ["txt", "jsonl"])
def test_the_download_is_the_output_file_with_or_without_each_edit(cli, example, write, suffix):
    rows = [
        {"source": source, "candidates": [text.replace("üblich", 'üb"lich"') for text in texts]}
        for source, texts in zip(example.sources, example.candidates, strict=True)
    ]
    command = ["translate", "-s", write("in.jsonl", *map(json.dumps, rows)), "-l", "en-de"]
    command += ["--preset", "consensus", *["--plain-output"] * (suffix == "txt")]
    assert cli(*command, "-o", "out").status == 0
    file = report_contents(RunFolder.read(Path("out.run")), "out")["file"]

    def download(side):
        edits = [edit[side] for edit in file["edits"]]
        return "".join(
            fixed + edit for fixed, edit in zip(file["fixed"], [*edits, ""], strict=True)
        )

    assert download(2) == Path("out").read_text("utf-8")
    assert download(1) == cli(*command, "--generations", 0).out != download(2)


def test_an_edit_is_credited_only_to_systems_that_have_all_of_it():
    output = "Er kommt heute matt an"
    texts = {
        "all": "Sie kommt heute matt an",
        "verb": "Er kommt heute sehr müde ein",
        "particle": "Er trifft heute sehr matt an",
    }
    verb, particle = Edit(2, 8, " trifft", " kommt", 0), Edit(19, 22, " ein", " an", 0)
    edits = [verb, Edit(14, 19, " sehr müde", " matt", 1), particle]
    origins = Origins(output, texts.items(), [], "operator")
    assert [origins.of(edit, edits) for edit in edits] == [["all"]] * 3
    assert origins.of(verb) == ["all", "verb"]


def method(path):
    return report_contents(RunFolder.read(Path(path)), "")["method"]


def test_the_method_says_only_what_the_run_did(cli, example, write, tiny):
    table = [
        f"{n}\t{s}\t{x + n % 2}"
        for n in range(1, 6)
        for s, x in zip("abc", (10, 90, 50), strict=True)
    ]
    judged = ["--ratings", write("ratings.tsv", *table), "--held-out", "ter", "--population", 7]
    assert cli(*example.command, *judged, "-o", "judged").status == 0
    text = method("judged.run")
    assert text.startswith("We translated 5 segments (en-de) with ga-mt ")
    assert "The candidates were the outputs of a, b, c." in text
    assert "The system judge, ratings, scored 5 segments" in text
    assert "a fitness of 0.5 chrf + 0.5 bleu. Its metrics read the candidates" in text
    assert "population of 7 " in text and "by ter (with pseudo-references)." in text
    plain = ["--preset", "consensus", "--model", tiny("t5"), "-n", 2, "--generations", 0]
    assert cli("translate", "-s", example.source, "-l", "en-de", *plain, "-o", "own").status == 0
    text = method("own.run").partition("The signature")[0]
    assert f"were 2 a segment from {tiny('t5')}, by beam+epsilon" in text
    assert not re.search(
        "genetic|judge|trust|evaluated|document|attack", text.replace(str(tiny("t5")), "")
    )


@pytest.mark.parametrize("release", [1, 2, 3])
def test_an_earlier_releases_method(release):
    released = Path(__file__).parents[1] / "released" / f"format{release}"
    assert "We evaluated by chrf++ (with references)" in method(released / "translate")
    assert method(released / "attack").startswith("We attacked ")
