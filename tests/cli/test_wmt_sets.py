"""A balanced set goes out in WMT's layout, and its scores come back."""

import json
import random
from collections import Counter
from pathlib import Path

import pytest
import sacrebleu

import ga_mt
from ga_mt.formats.aces import COLUMNS, read_aces
from ga_mt.formats.wmt_challenge import write_wmt_set

HEADER = "doc_id segment_id source_lang target_lang set_id system_id domain_name method overall"
EXPORT = ["export", "set.tsv", "--as", "wmt", "-o", "sent"]


@pytest.fixture
def attacked(cli, example):
    inputs = ["-s", example.source, "-r", example.reference, "--candidates", *example.systems]
    metrics = ["--target", "bleu", "--held-out", "chrf", "--budget", 300]
    assert cli("attack", *inputs, "-l", "en-de", *metrics, "-o", "set.tsv").status == 0


def sent(part):
    return Path(f"sent/sent.en-de.{part}.txt").read_text("utf-8").split("\n")[:-1]


def scored(metric):
    """Return the lines that the organisers would, with one of another set among them."""
    rows = [HEADER.split(), ["d", 1, "en", "de", "challenge_other", "hyp-1", "news", "NaN", "NaN"]]
    for system in ("hyp-2", "hyp-1"):
        for at, (meta, text) in enumerate(zip(sent("meta"), sent(system), strict=True)):
            domain, document = meta.split("\t")
            place = [document, at + 1, "en", "de", "challenge_sent", system, domain]
            rows.append([*place, "NaN", metric(at, text)])
    return ["\t".join(map(str, row)) for row in rows]


def pair(source, good, bad, reference=""):
    return dict(zip(COLUMNS, (source, good, bad, reference, "omission"), strict=True))


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


def test_a_balanced_set_has_random_errors_and_names_the_kinds_that_fall_short(cli, attacked):
    drawn = [row for row in ga_mt.export("set.tsv", "pairs") if row["random"]]
    offered = Counter(row["kind"] for row in drawn)
    outcome = cli("export", "set.tsv", "--as", "pairs", "--per-kind", 3, "-o", "even.tsv")
    rows = read_aces("even.tsv")
    assert max(offered.values()) > 3 and {row["random"] for row in rows} == {"1"}
    assert Counter(row["kind"] for row in rows) == {k: min(3, n) for k, n in offered.items()}
    for kind in ("number", "name", "negation", "omission", "foreign", "repetition"):
        assert (f" {kind} {offered[kind]}" in outcome.err) == (offered[kind] < 3)
    fewer, more = (list(ga_mt.export("set.tsv", "pairs", per_kind=n)) for n in (2, 3))
    assert all(row in more for row in fewer)
    assert [row[COLUMNS[2]] for row in more] == [row[COLUMNS[2]] for row in rows]


def test_returned_scores_give_what_the_metric_gives_on_the_pairs(cli, attacked, write):
    assert cli(*EXPORT).status == 0
    references = sent("ref")
    lines = scored(lambda at, text: sacrebleu.sentence_chrf(text, [references[at]]).score)
    command = ["challenge", "sent", "--scores", write("theirs.tsv", *lines)]
    found = json.loads(cli(*command, "--json").out)["theirs"]
    rows = list(ga_mt.export("set.tsv", "pairs"))
    assert found == ga_mt.challenge(rows, "en-de", ["chrf"]).accuracy["chrf"]
    for group, mark in (("random", 1), ("chosen", 0)):
        right = [row["chrf-good"] > row["chrf-bad"] for row in rows if row["random"] == mark]
        assert found[f"{group}: all"]["pairs"] == len(right)
        assert found[f"{group}: all"]["accuracy"] == pytest.approx(sum(right) / len(right))
        assert f"{group}: all" in cli(*command).out


@pytest.mark.parametrize("seed", range(5))
def test_the_sent_files_do_not_depend_on_which_text_is_good(tmp_path, seed):
    generator = random.Random(seed)
    texts = {s: [f"{s}\n{n}\u2028" for n in range(generator.randint(2, 6))] for s in "abcde"}
    for folder in ("x/set", "y/set"):
        for own in texts.values():
            generator.shuffle(own)
        rows = [pair(s, own[0], bad) for s, own in texts.items() for bad in own[1:]]
        write_wmt_set(tmp_path / folder, rows, "en-de", False)
        assert len(ga_mt.challenge(tmp_path / folder, metrics=[length]).rows) == len(rows)
    files = contents(tmp_path / "x/set")
    assert files == contents(tmp_path / "y/set")
    parts = ("en-de.src", "en-de.hyp-1", "en-de.hyp-2", "en-de.meta", "readme")
    assert files.keys() == {f"set.{part}.txt" for part in parts}


@ga_mt.metric(higher_is_better=True, scale=1, needs=[])
def length(samples):
    return [len(sample["translation"]) for sample in samples]


def test_only_our_own_files_are_replaced(cli, attacked):
    assert cli(*EXPORT).status == 0
    Path("sent/sent.readme.txt").write_text("Team name: ours")
    assert cli(*EXPORT, "--per-kind", 1).status == 0
    Path("sent/sent.en-de.ref.txt").write_text("mine")
    before = contents("sent"), contents("sent.key")
    assert "ref.txt was edited" in cli(*EXPORT).refusal()
    assert (contents("sent"), contents("sent.key")) == before
    write_wmt_set("sent", [pair("s", "a", "b")], "en-de", True)
    assert Path("sent/sent.readme.txt").read_text() == "Team name: ours"
    refusal = cli("challenge", "sent", "-m", "chrf").refusal()
    assert "needs a reference" in refusal and "-r" not in refusal


def test_bad_exports(cli, attacked):
    assert "needs -o FOLDER" in cli(*EXPORT[:-2]).refusal()
    assert "needs -o FOLDER" in cli(*EXPORT[:-1], "set.tsv.run").refusal()
    assert "not en-cs" in cli(*EXPORT, "-l", "en-cs").refusal()
    assert "above 0" in cli(*EXPORT, "--per-kind", 0).refusal()
    assert cli(*EXPORT, "-l", "en-de_DE").status == 0 and "sent.en-de_DE.src.txt" in contents(
        "sent"
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda lines: lines[:-1], "m.tsv: no score for hyp-1, segment 1 of set sent in en-de"),
        (lambda lines: [*lines, lines[-1] + "1"], "line 5: an earlier line"),
        (lambda lines: [*lines[:-1], lines[-1][:-1] + "NaN"], "line 4: the score is 'NaN'"),
        (lambda lines: [*lines[:-1], "x" + lines[-1]], "line 4: the set has no such text"),
    ],
)
def test_scores_that_do_not_fit_are_refused(cli, write, change, message):
    write_wmt_set("sent", [pair("s", "a", "b")], "en-de", False)
    lines = change(scored(lambda at, text: 1))
    assert message in cli("challenge", "sent", "--scores", write("m.tsv", *lines)).refusal()


def test_an_edited_folder_is_refused(cli, write):
    write_wmt_set("sent", [pair("s", "a", "b", "r")], "en-de", False)
    for part in ("src", "hyp-2"):
        write(f"sent/sent.en-de.{part}.txt", *sent(part), "", " ")
    assert cli("challenge", "sent", "-m", "chrf").status == 0
    write("sent/sent.en-de.hyp-1.txt", "c")
    assert "pair 1: not in sent" in cli("challenge", "sent", "-m", "chrf").refusal()
    write("sent/sent.en-de.hyp-1.txt", "a", "b")
    assert "hyp-1.txt has 2 lines, but sent." in cli("challenge", "sent", "-m", "chrf").refusal()


def test_a_set_needs_no_column_of_references(write):
    header = "source\tgood-translation\tincorrect-translation\tphenomena"
    found = ga_mt.challenge(write("set.tsv", header, "s\tlong\tcut\tomission"), "en-de", [length])
    assert found.accuracy["length"]["omission"] == {"pairs": 1, "accuracy": 1, "tau": 1}


def test_a_set_of_wmt25_is_read_and_our_chrf_agrees_with_the_returned_one(cli, data):
    folder = data / "formats/wmt25-challenge-set"
    files = sorted(folder.glob("returned/*.tsv"))
    found = ga_mt.challenge(folder, metrics=["chrf"], scores=files)
    assert list(found.means) == ["COMETKiwi22", "MetricX-25", "chrF", "chrf"]
    assert len(found.rows) == 6 * 32 and found.rows[0]["COMETKiwi22"] == 0.379
    assert max(abs(row["chrf"] - row["chrF"]) for row in found.rows) <= 5e-5
    assert "hyp-6" in cli("challenge", folder, "--scores", *files).out
