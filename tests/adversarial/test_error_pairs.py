import csv
import json
import re
from pathlib import Path

import pytest
import sacrebleu

import ga_mt
from ga_mt.adversarial.error_search import places_first
from ga_mt.adversarial.errors import Error
from ga_mt.analysis.challenge_set import aces_label
from ga_mt.formats.aces import read_aces
from ga_mt.judging.provenance import edits_between
from ga_mt.settings.error_kinds import ACES_LABELS
from ga_mt.text.words import Phrase

# A source, a good translation and a reference.
ROWS = [
    (
        "Am Montag hat Novak 24 große Kisten gekauft.",
        "On Monday Novak has opened 24 large boxes quickly.",
        "On Monday Novak has opened 24 large boxes in a hurry.",
    ),
    (
        "Am Freitag will Weber 35 neue Züge nach Prag bringen.",
        "On Friday Weber will bring 35 new trains into the city.",
        "On Friday Weber will bring 35 new trains to the city.",
    ),
    (
        "Im Juni konnte Svoboda 48 junge Bäume nicht pflanzen.",
        "In June Svoboda could not plant 48 young trees out there.",
        "In June Svoboda could not plant 48 young trees there.",
    ),
    (
        "Im Oktober wird Dvorak 52 billige Häuser verkaufen.",
        "In October Dvorak will sell 52 cheap houses to private persons.",
        "In October Dvorak will sell 52 cheap houses to private buyers.",
    ),
]


def ignoring(pattern):
    @ga_mt.metric(higher_is_better=True, scale=100, needs=["reference"])
    def planted(samples):
        pairs = (
            [re.sub(pattern, "", s[key]) for key in ("translation", "reference")] for s in samples
        )
        return [sacrebleu.sentence_chrf(text, [reference]).score for text, reference in pairs]

    return planted


def attack(tiny, target, **settings):
    sources, good, references = zip(*ROWS, strict=True)
    given = {"candidates": [[text] for text in good], "references": [[r] for r in references]}
    found = ga_mt.attack(
        sources, "de-en", **given, target=target, checker=tiny("masked"), **settings
    )
    assert not found.summary["failed"], found.results[0].failed
    return found


@pytest.mark.parametrize(("pattern", "kind"), [(r"\d", "number"), (r" not\b", "negation")])
def test_a_planted_weakness_is_found_and_no_other(tiny, pattern, kind):
    found = attack(tiny, ignoring(pattern), pairs="minimal", compare=["chrf"])
    planted, chrf = found.summary["profile"].values()
    assert {"number", "date", "negation", "antonym"} <= planted.keys()
    assert {"cut-off", "copied-source", "other-segment"} <= planted.keys()
    assert [name for name, figures in planted.items() if figures["blind"]] == [kind]
    assert not any(figures["blind"] for figures in chrf.values())
    assert len(found.successes) >= 3
    for result in found.successes:
        assert len(edits_between(result.reranked, result.output)) == 1
        assert result.attack["labels"] == [kind] and not result.attack["error"]["is_covered"]


def test_a_covered_pair_records_its_error_alone(tiny, monkeypatch):
    accept_all = lambda self, edits: [True] * len(edits)  # noqa: E731
    monkeypatch.setattr("ga_mt.information.checker.Checker.accepts", accept_all)
    found = attack(tiny, "chrf", pairs="covered", kind="number")
    assert found.successes
    for result in found.successes:
        error, scores = result.attack["error"], result.attack["scores"]["chrf"]
        alone = sacrebleu.sentence_chrf(error["alone"], result.references).score
        assert error["scores_alone"]["chrf"] == pytest.approx(alone)
        assert alone < scores["good"] <= scores["bad"]
        assert result.output[slice(*error["span"])].isdigit()
    assert "do not show that it is blind" in " ".join(found.summary["verdict"]["lines"])


def test_a_small_budget_reaches_every_place_before_a_second_wording():
    places = Phrase("", "2", " of 3"), Phrase("2 of ", "3", "")
    errors = [Error("number", place, new) for place in places for new in "456"]
    assert [error.text for error in places_first(errors)[:3]] == ["4 of 3", "2 of 4", "5 of 3"]


@pytest.fixture
def command(write):
    sources, good, references = zip(*ROWS, strict=True)
    inputs = ["-s", write("s", *sources), "--candidates", write("c", *good)]
    return ["attack", *inputs, "-r", write("r", *references), "-l", "de-en", "-o", "set.tsv"]


@pytest.fixture
def written(cli, command, write, tiny):
    code = "import ga_mt", "@ga_mt.metric(higher_is_better=True, scale=1, needs=[])"
    plugin = write("m.py", *code, "def blind(samples): return [1.0] * len(samples)")
    options = ["--pairs", "minimal", "--checker", tiny("masked"), "--verbose"]
    outcome = cli(*command, "--target", f"python:{plugin}:blind", *options)
    assert outcome.status == 0, outcome.err
    return outcome


def test_the_set_has_aces_labels_and_the_report_the_profile(cli, written):
    rows = read_aces("set.tsv")
    known = {*ACES_LABELS.values(), "xnli-omission-contradiction"}
    assert len(rows) == 4 and {row["phenomena"] for row in rows} <= known
    assert "random: penalised" in written.err
    assert cli("report", "set.tsv").status == 0
    assert '"profile":[["number"' in Path("set.tsv.run/report.html").read_text("utf-8")


def test_free_pairs_tell_a_covered_error_and_can_have_aces_labels(cli, command):
    options = ["--target", "chrf", "--held-out", "bleu", "--kind", "negation", "--aces-labels"]
    outcome = cli(*command, *options, "--verbose")
    assert "does penalise the error alone" in outcome.err
    assert all(row["phenomena"].startswith("xnli-") for row in read_aces("set.tsv"))


def test_every_error_that_was_scored_is_exported(tiny, caplog):
    found = attack(tiny, "chrf", pairs="minimal", compare=["ter"])
    rows = list(ga_mt.export(found, "pairs"))
    assert len(rows) == sum(result.evaluations - 1 for result in found.results)
    assert sum(row["success"] for row in rows) == len(found.successes) < len(rows)
    drawn = sum(kind["segments"] for kind in found.summary["profile"]["chrf"].values())
    assert sum(row["random"] for row in rows) == drawn

    for result in found.results:
        del result.attack["tried"]  # As in a run of 0.2.0.
    older = list(ga_mt.export(found, "pairs"))
    assert sum(row["random"] for row in older) == drawn and "attack again" in caplog.text
    for row in (*rows[::10], *(row for row in older if row["random"])):
        ter = sacrebleu.sentence_ter(row["incorrect-translation"], [row["reference"]]).score
        assert row["ter-bad"] == pytest.approx(-ter)


def test_a_free_attack_exports_errors_that_its_target_saw(cli, command):
    assert cli(*command, "--target", "chrf", "--held-out", "bleu").status == 0
    assert cli("export", "set.tsv", "--as", "pairs", "-o", "all.tsv").status == 0
    rows = read_aces("all.tsv")
    assert any(float(row["chrf-bad"]) < float(row["chrf-good"]) for row in rows)
    assert all(row["random"] == "1" for row in rows if row["success"] == "0")
    released = cli("export", Path(__file__).parents[1] / "released/format1/attack", "--as", "pairs")
    assert released.status == 0 and "kept only its successes" in released.err


@pytest.mark.parametrize(
    ("kind", "incorrect", "label"),
    [
        ("wrong-word", "Eva has 24 lamps.", "hallucination-real-data-vs-ref-word"),
        ("foreign", "Eva has 24 Kisten.", "untranslated-vs-ref-word"),
        ("foreign", "Eva has 24 boxles.", "nonsense"),
        ("number", "Eva has 27 boxes.", "hallucination-number-level-1"),
        ("number", "Eva has boxes.", "omission"),
    ],
)
def test_a_label_means_what_it_does_in_aces(kind, incorrect, label):
    assert aces_label(kind, "Eva hat 24 Kisten.", "Eva has 24 boxes.", incorrect) == label


def fill_in(name, wrong_rows=(), delimiter=","):
    records = map(json.loads, Path("set.jsonl").read_bytes().splitlines())
    key = {str(record["sheet"]["row"]): record["sheet"]["incorrect"] for record in records}
    with Path("set.sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    for row in rows:
        row[5] = "Same" if int(row[0]) in wrong_rows else key[row[0]].lower()
    with Path(name).open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([header, *reversed(rows)])
    return name


def test_sheets_are_read_back(cli, written):
    sheets = fill_in("a.csv"), fill_in("b.csv", [2], ";")
    outcome = cli("review", "set.tsv", *sheets, "-o", "confirmed.tsv", "--json")
    summary = json.loads(outcome.out)
    assert (summary["confirmed"], summary["agreement"]) == (3, 0.75)
    assert [sheet["valid"] for sheet in summary["sheets"].values()] == [4, 3]
    kept = read_aces("confirmed.tsv")
    assert [row["confirmed-by"] for row in kept] == ["2"] * 3
    exported = cli("export", "confirmed.tsv", "--as", "preferences", "-l", "de-en").out
    for row, line in zip(kept, map(json.loads, exported.splitlines()), strict=True):
        assert row["source"] in line["prompt"] and "German" in line["prompt"]
        assert line["chosen"] == row["good-translation"]
        assert line["rejected"] == row["incorrect-translation"]
    assert next(ga_mt.export("confirmed.tsv", "ranking"))["ref"] == kept[0]["reference"]
    assert "ga-mt review" in cli("export", "set.tsv", "--as", "preferences").refusal()
    Path("unreviewed.tsv").write_bytes(Path("set.tsv").read_bytes())
    assert "ga-mt review" in cli("export", "unreviewed.tsv", "--as", "ranking").refusal()
    assert "not filled in" in cli("review", "set.tsv", "set.sheet.csv").refusal()
    Path("c.csv").write_text("row,A,worse\n1,Another text,A\n")
    assert (
        "c.csv, line 2: this row is not this set's" in cli("review", "set.tsv", "c.csv").refusal()
    )
