"""The page as headless Chromium builds it."""

import dataclasses
import json
import os
import shutil
import subprocess
from pathlib import Path

import lxml.html
import pytest
import sacrebleu

from ga_mt.analysis.summary import finish_translation
from ga_mt.runner.manifest import digest
from ga_mt.runner.run_folder import RunFolder

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP = "<!-- <script>document.title = 'ran'</script> <img src=x> &amp; </script>"
HEBREW = "הרכבת לווינה יוצאת באיחור של שעה."

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")


@pytest.fixture
def browse(cli, tmp_path):
    """`browse(run, fragment)` is the report's document after its script has run."""

    def open_report(run, fragment=""):
        assert cli("report", run, "-o", "page.html").status == 0
        command = [
            CHROMIUM,
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--enable-logging=stderr",
            f"--user-data-dir={tmp_path / 'browser'}",
            *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
            "--dump-dom",
            f"{(tmp_path / 'page.html').as_uri()}#{fragment}",
        ]
        done = subprocess.run(command, capture_output=True, check=True, timeout=120)
        # Script errors and breaches of the content policy both reach the console.
        assert b"CONSOLE" not in done.stderr
        return lxml.html.fromstring(done.stdout.decode())

    return open_report


@pytest.fixture
def run(cli, example):
    judged = ["-r", example.reference, "--held-out", "ter"]
    assert cli(*example.command, *judged, "-o", "out.de").status == 0
    return Path("out.de.run")


def numbers(page):
    return [int(number) for number in page.xpath("//article/@data-segment")]


def text_of(page, identifier):
    return page.get_element_by_id(identifier).text_content()


def line(page, number, label):
    path = f"//article[@data-segment={number}]//dt[.='{label}']/following-sibling::dd[1]"
    return page.xpath(path)[0]


def test_a_translation_shows_its_verdict_curves_and_edits(browse, run, records):
    page = browse(run)
    assert "ter" in text_of(page, "verdict").lower()
    assert page.xpath("//*[@id='curves']//g[@class='held']/path")
    assert len(page.xpath("//article//g[@class='fitness']/path")) == len(records(run))
    assert "--lm" in text_of(page, "hints")
    changed = [record for record in records(run) if record["edits"]]
    assert changed
    for record in changed:
        number = record["index"] + 1
        assert line(page, number, "Reranked").text_content() == record["reranked"]
        output = line(page, number, "Output")
        assert output.text_content() == record["output"]
        added = [edit["new"].strip() for edit in record["edits"] if edit["new"].strip()]
        assert output.xpath("ins/text()") == added
        [table] = page.xpath(f"//article[@data-segment={number}]//table")
        origins = [origin for edit in record["edits"] for origin in edit["origins"]]
        assert table.xpath(".//*[@class='origin']/bdi/text()") == origins


def test_markup_and_right_to_left_text_stay_text(browse, cli, write):
    source, candidates = write("source", MARKUP, "The train is late."), write("c", MARKUP, HEBREW)
    inputs = ["-s", source, "-l", "en-he", "--candidates", candidates]
    assert cli("translate", *inputs, "--preset", "consensus", "-o", "<b>out").status == 0
    page = browse("<b>out")
    assert line(page, 1, "Source").text == line(page, 1, "Output").text == MARKUP
    assert page.findtext(".//title") == "<b>out · ga-mt report"
    assert len(page.xpath("//script")) == 2
    assert not page.xpath("//*[@src or @href] | //h1//b")
    assert (line(page, 2, "Output").text, line(page, 2, "Output").get("dir")) == (HEBREW, "auto")
    assert "--held-out" in text_of(page, "hints")


def test_two_thousand_segments_are_searched_filtered_and_shown_by_the_page(browse, run):
    folder = RunFolder.read(run)
    model = next(folder.results())
    profile = {"words": ["one", "two"], "bits": [2.0, 9.5]}

    def segment(index):
        # TER rises, so gets worse, in the odd segments: the later, the more.
        after = 50 + (index / 100 if index % 2 else -1)
        return dataclasses.replace(
            model,
            index=index,
            source="Needle" if index % 100 < 2 else "hay",
            reranked="old",
            output="new",
            edits=[],
            fitness_by_generation=[0.1, 0.2, 0.3],
            held_out={"ter": {"reranked": 50, "output": after, "by_generation": [50, 40, after]}},
            uniformity={"source": profile, "output": profile},
        )

    sources = digest(segment(index).source for index in range(2000))
    folder.add_to_manifest(
        segments=2000, ranges=[[0, 2000, 1]], inputs={"source": sources, "references": ""}
    )
    folder.rewrite(segment(index).record() for index in range(2000))
    page = browse(run, "page=2")
    assert numbers(page) == list(range(1950, 1900, -2))
    assert text_of(page, "count") == "26–50 of 2,000"
    assert len(page.xpath("//article//text[.='part after generation 1']")) == 25
    assert page.xpath("//article[1]//*[@class='word']/@title") == ["2.0 bits", "9.5 bits"] * 2
    assert numbers(browse(run, "q=nEEdle&show=worse&sort=input")) == list(range(2, 2000, 100))


def test_an_attack_is_filtered_by_success_and_kind(browse, cli, example, records):
    inputs = ["-s", example.source, "-l", "en-de", "-r", example.reference]
    metrics = ["--target", "bleu", "--held-out", "chrf"]
    outcome = cli("attack", *inputs, "--candidates", *example.systems, *metrics, "-o", "set.tsv")
    assert outcome.status == 0
    successes = [record for record in records("set.tsv.run") if record["attack"].get("success")]
    kind = next(label for record in successes for label in record["attack"]["labels"])
    expected = {row["index"] + 1: row for row in successes if kind in row["attack"]["labels"]}
    page = browse("set.tsv", f"show=success&kind={kind}")
    assert sorted(numbers(page)) == sorted(expected)
    assert kind in text_of(page, "figures")
    for number, record in expected.items():
        assert line(page, number, "Original").text_content() == record["reranked"]
        assert line(page, number, "Attack").text_content() == record["output"]


def test_references_alone_rank_and_filter_and_few_segments_get_no_p(browse, cli, example, records):
    assert cli(*example.command, "-r", example.reference, "-o", "out.de").status == 0
    chrf = sacrebleu.CHRF().sentence_score
    gains = {
        r["index"] + 1: chrf(r["output"], r["references"]).score
        - chrf(r["reranked"], r["references"]).score
        for r in records("out.de.run")
    }
    page = browse("out.de", "show=better")
    assert numbers(page) == sorted((n for n in gains if gains[n] > 0), key=gains.get) != []
    assert page.xpath("//*[@id='figures']//tr[td]/td[last()]/text()")[:4] == ["–"] * 4
    assert line(page, 1, "Reranked from").text_content() == "c"


def test_a_rejected_edit_is_undone_on_the_page(browse, run, records):
    page = browse(run, "rejected=1.1")
    assert line(page, 1, "Output").text_content() == records(run)[0]["reranked"]
    assert page.xpath("//button[@aria-pressed='true']/@data-edit") == ["1.1"]
    assert text_of(page, "download") == "Download without 1 rejected"


def edit(start, old, new, group, **more):
    spans = {"start": start, "end": start + len(new), "old": old, "new": new}
    return spans | {"group": group, "origins": ["a"], "effects": {}, **more}


def generations(*rows):
    return [dict(zip(("best", "mean", "diversity"), row, strict=True)) for row in rows]


def front(metrics):
    points = [("Der Zug fuhr ab", 60, 30, 20), (MARKUP, 70, 10, 40), ("Die Bahn", 50, 40, 25)]
    return [
        {"text": text, "fitness": 0.9 - at / 10, "scores": dict(zip(metrics, scores, strict=False))}
        for at, (text, *scores) in enumerate(points)
    ]


@pytest.fixture
def evolved(run):
    """A run whose first three segments have fronts of three, two and one metrics."""
    texts = {"reranked": "Ein Bus ging ab", "output": "Der Zug fuhr ab"}
    own = [
        {
            "edits": [
                edit(0, "Ein", "Der", 0, operator="rewording"),
                edit(3, " Bus", " Zug", 0, operator="rewording"),
                edit(7, " ging", " fuhr", 1, operator=MARKUP),
            ],
            "generations": generations((0.5, 0.25, 1), (0.75, None, 0.5), (1, 0.5, 0)),
            "front": front(["chrf", "bleu", "ter"]),
        },
        {"generations": generations((0.5, None, 0.5)), "front": front(["chrf", "ter"])},
        {"edits": [edit(0, "Ein Bus ging", "Der Zug fuhr", 0)], "front": front(["chrf"])[:1]},
        {},
        {},
    ]
    blank = {"edits": [], "generations": [], "front": []}
    folder = RunFolder.read(run)
    pairs = zip(list(folder.records()), own, strict=True)
    folder.rewrite(record | texts | blank | fields for record, fields in pairs)
    finish_translation(folder)
    return run


def test_edits_are_credited_and_counted_by_operator(browse, evolved):
    summary = json.loads((evolved / "summary.json").read_bytes())
    assert summary["edits_by_operator"] == {"rewording": 2, MARKUP: 1}
    page = browse(evolved)
    counts = page.xpath("//*[@id='operators']//td")
    assert [cell.text_content() for cell in counts] == ["rewording", "2", MARKUP, "1"]
    credited = page.xpath("//article[@data-segment=1]//*[@class='operator']")
    assert [cell.text_content() for cell in credited] == ["rewording", MARKUP]
    assert page.xpath("//article[@data-segment=3]//th/text()") == ["Edit", "From"]
    assert len(page.xpath("//script")) == 2 and not page.xpath("//img")


def test_the_population_is_drawn_for_each_segment_and_for_the_run(browse, evolved):
    summary = json.loads((evolved / "summary.json").read_bytes())
    means = generations((0.5, 0.25, 0.75), (0.625, None, 0.5), (0.75, 0.5, 0.25))
    assert summary["generations"] == means
    page = browse(evolved)
    paths = {
        name: page.xpath(f"string(//article[@data-segment=1]//g[@class='{name}']/path/@d)")
        for name in ("best", "mean", "diversity")
    }
    # The plot spans x = 50 to 270, and y = 92 at the bottom to 16 at the top.
    assert paths["diversity"] == "M50 16H50L160 54H160L270 92H270"
    assert paths["best"].endswith("L270 16H270")
    assert paths["mean"].startswith("M50 92H50M270 ")
    assert len(page.xpath("//article//g[@class='best']")) == 2
    assert page.xpath("//*[@id='curves']//g[@class='best']/text")[-1].text == "0.7500"


@pytest.mark.parametrize(
    ("fragment", "axes", "leftmost"),
    [("", ["bleu", "chrf"], "Die Bahn"), ("x=bleu&y=ter", ["ter", "bleu"], MARKUP)],
)
def test_the_front_is_drawn_on_the_chosen_axes(browse, evolved, fragment, axes, leftmost):
    page = browse(evolved, f"sort=input&{fragment}")
    three, two, one = page.xpath("//figure[@class='front']")
    assert three.xpath(".//option[@selected]/text()") == axes
    dots = three.xpath(".//circle")
    assert min(dots, key=lambda dot: float(dot.get("cx"))).text_content() == leftmost
    for figure in (three, two, one):
        [output] = figure.xpath(".//circle[contains(@class, 'output')]")
        assert output.text_content() == figure.findtext(".//p[@dir]") == "Der Zug fuhr ab"
    names = [[p.text_content() for p in figure.find_class("axis")] for figure in (two, one)]
    assert names == [["↑ ter (lower is better)", "chrf →"], ["↑ fitness", "chrf →"]]
    assert "NaN" not in lxml.html.tostring(page.get_element_by_id("rows"), encoding=str)


def test_each_document_shows_its_choices(cli, browse):
    rows = [
        ("The ferry left.", ["Die Fähre fuhr ab."] * 2 + ["Das Boot fuhr ab."]),
        ("The ferry sank.", ["Die Fähre sank."] * 2 + ["Das Boot sank."]),
    ]
    lines = (json.dumps({"source": s, "candidates": own, "doc": "log"}) for s, own in rows)
    Path("in.jsonl").write_text("\n".join(lines))
    command = ["translate", "--preset", "consensus", "-l", "en-de", "-s", "in.jsonl"]
    assert cli(*command, "-o", "out.jsonl").status == 0
    card = browse("out.jsonl.run").get_element_by_id("documents")
    assert card.xpath("details/summary/bdi/text()") == ["log"]
    assert [cell.text_content() for cell in card.xpath(".//td")] == ["Fähre", "Boot", "2", ""]
