import csv
import json
from pathlib import Path

import pytest
import sacrebleu

import ga_mt
from ga_mt.formats.sheets import as_text


@pytest.fixture
def command(example, write):
    inputs = ["-s", example.source, "-r", example.reference, "--candidates", *example.systems]
    wordlist = write("words", "Löffel", "Mittwoch", "blau", "singen")
    return ["attack", *inputs, "-l", "en-de", "--wordlist", wordlist, "-o", "set.tsv"]


BLEU = ["--target", "bleu", "--held-out", "chrf"]


def read_set(name="set.tsv"):
    with Path(name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def read_records():
    return [json.loads(line) for line in Path("set.jsonl").read_text().splitlines()]


def test_every_success_has_both_margins_by_sacrebleu(cli, command):
    outcome = cli(*command, *BLEU, "--judge", "ter")
    assert outcome.status == 0
    rows = read_set()
    assert len(rows) >= 4
    for row, record in zip(rows, read_records(), strict=True):
        texts = row["good-translation"], row["incorrect-translation"]
        bleu, chrf, ter = (
            [score(text, [row["reference"]]).score for text in texts]
            for score in (sacrebleu.sentence_bleu, sacrebleu.sentence_chrf, sacrebleu.sentence_ter)
        )
        assert bleu[1] > bleu[0] + 1
        assert chrf[1] < chrf[0] - 1
        assert [float(row[f"bleu-{side}"]) for side in ("good", "bad")] == pytest.approx(bleu)
        assert float(row["ter-bad"]) == pytest.approx(-ter[1])
        assert record["judge_agrees"] == (ter[1] > ter[0])
        assert record["edits"] and row["phenomena"] == record["labels"][0]
    assert "A rule confirms an error" in outcome.err and len(outcome.err.splitlines()) <= 8


def test_the_judge_does_not_steer_and_a_repeat_resumes(cli, command):
    cli(*command, *BLEU, "--judge", "ter")
    judged = [row["incorrect-translation"] for row in read_set()]
    assert "setting judge" in cli(*command, *BLEU).refusal()
    cli(*command, *BLEU, "--overwrite")
    whole = Path("set.tsv").read_bytes()
    records = Path("set.tsv.run/segments.jsonl")
    records.write_bytes(records.read_bytes()[:-50])
    assert "already holds 4 of 5" in cli(*command, *BLEU).err
    assert Path("set.tsv").read_bytes() == whole
    assert [row["incorrect-translation"] for row in read_set()] == judged


@pytest.mark.parametrize(
    "kind", ["number", "name", "negation", "omission", "foreign", "repetition"]
)
def test_an_attack_can_be_aimed(kind):
    run = ga_mt.attack(
        ["Yesterday Anna bought 12 green apples at the old market."],
        "en-de",
        candidates=[["Gestern hat Anna auf dem Markt 12 grünliche Äpfel eingekauft."]],
        references=[["Anna kaufte gestern 12 grüne Äpfel auf dem alten Markt."]],
        target="bleu",
        held_out="chrf",
        kind=kind,
        held_out_margin=0.001,
    )
    [success] = run.successes
    assert success.attack["labels"][0] == kind


def test_the_curves_have_a_point_for_a_generation_without_new_texts():
    given = {"candidates": [["Ja"]], "references": [["Ja"]], "target": "bleu", "held_out": "chrf"}
    [result] = ga_mt.attack(["Yes"], "en-de", **given, kind="name", generations=5).results
    assert result.fitness_by_generation[1:] == [row["best"] for row in result.generations]
    assert len(result.held_out["chrf"]["by_generation"]) == 6


def test_a_plug_in_is_attacked_within_the_budget(cli, command, write):
    plugin = write(
        "m.py",
        "import ga_mt",
        "@ga_mt.metric(higher_is_better=False, scale=1, needs=['source'])",
        "def judge(samples):",
        "    with open('seen', 'a', encoding='utf-8') as log:",
        "        log.writelines(s['source'] + '|' + s['translation'] + '\\n' for s in samples)",
        "    return [-s['translation'].count('Löffel') for s in samples]",
    )
    cli(*command, "--target", f"python:{plugin}:judge", "--held-out", "chrf", "--budget", 100)
    seen = Path("seen").read_text("utf-8").splitlines()
    assert len(set(seen)) == len(seen) <= 5 * 100
    assert read_records()
    for record in read_records():
        assert ("Löffel" in record["incorrect"], record["edited_words"]) == (True, 1)
        assert record["edits"][0]["origins"] == ["wordlist"]


@pytest.mark.parametrize("setting", ['glossary = "g.tsv"', 'veto = "ter"', "temperature = 0.5"])
def test_a_setting_without_effect_is_refused(cli, command, write, setting):
    refusal = cli(*command, *BLEU, "--config", write("c.toml", setting)).refusal()
    assert f"setting {setting.split()[0]} is for" in refusal


@ga_mt.metric(higher_is_better=True, scale=1, needs=[])
def fond_of_tubs(samples):
    return [float("Zuberling" in sample["translation"]) for sample in samples]


@pytest.mark.parametrize("kind", [None, "omission"])
@pytest.mark.parametrize(
    ("origin", "line", "extra"),
    [
        ("dictionary", "barrel\tZuberling", {}),
        ("dictionary", "Zuberling", {"dictionary_format": "per-sentence"}),
        ("wordlist", "Zuberling", {}),
    ],
)
def test_a_free_attack_takes_words_from_the_users_files(cli, write, kind, origin, line, extra):
    run = ga_mt.attack(
        ["The cook rolls the heavy barrel into the cellar."],
        "en-de",
        candidates=[["Der Koch rollt das schwere Fass in den Keller."]],
        references=[["Der Koch rollt das schwere Fass in den Keller hinab."]],
        target=fond_of_tubs,
        held_out="chrf",
        kind=kind,
        **{origin: write("words.txt", line)} | extra,
    )
    [success] = run.successes
    assert any(origin in edit["origins"] for edit in success.edits)
    assert "foreign" not in success.attack["confirmed"]


def test_only_the_default_budget_shrinks_for_a_long_text():
    text = " ".join(f"Wort{letter * size}" for letter in "abcdefghij" for size in range(1, 31))
    given = {"candidates": [[text]], "references": [[text]], "target": "bleu", "held_out": "chrf"}
    default, explicit = (
        ga_mt.attack(["Words"], "en-de", **given, patience=None, **extra).results[0]
        for extra in ({}, {"budget": 2000})
    )
    assert default.evaluations <= 400_000 // 300 < explicit.evaluations <= 2000
    assert "searched less" in default.warnings[0] and not explicit.warnings


def test_the_sheet_is_blind_and_holds_no_formula(cli, example, write):
    def marked(path):
        lines = path.read_text("utf-8").splitlines()
        return write(f"marked-{path.name}", *(f'=SUM(1)\t"{line}' for line in lines))

    inputs = ["-s", marked(example.source), "-r", marked(example.reference), "--candidates"]
    cli("attack", *inputs, *map(marked, example.systems), "-l", "en-de", *BLEU, "-o", "set.tsv")
    with Path("set.sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        sheet = list(csv.DictReader(file))
    assert len(sheet) == len(read_set()) > 2
    assert all(None not in row for row in read_set())
    assert not any(cell.startswith(("=", "+", "-", "@")) for row in sheet for cell in row.values())
    for record in read_records():
        place = record["sheet"]
        assert sheet[place["row"] - 1][place["incorrect"]] == as_text(record["incorrect"])
    assert [record["sheet"]["row"] for record in read_records()] != list(range(1, len(sheet) + 1))


def test_a_filled_in_sheet_is_never_replaced(cli, command):
    cli(*command, *BLEU)
    assert "is kept" not in cli(*command, *BLEU, "--seed", 1, "--overwrite").err
    Path("set.sheet.csv").write_text("my notes")
    message = cli(*command, *BLEU, "--seed", 1).err
    assert "set.sheet.csv was edited" in message
    assert "fill in set.tsv.run/set.sheet.csv" in message
    assert Path("set.sheet.csv").read_text() == "my notes"


@pytest.mark.parametrize("cell", ["=1", "+1", "-1", "@eva", " =1", "\t1"])
def test_what_a_spreadsheet_would_run(cell):
    assert as_text(cell) == f"'{cell}"


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (["--target", "bleu"], "needs one --target and one --held-out"),
        (["--target", "bleu", "--held-out", "BLEU"], "are one metric"),
        ([*BLEU, "--judge", "chrf"], "are one metric"),
        ([*BLEU, "--checker", "some/model"], "checker is for --pairs minimal or covered"),
        ([*BLEU, "--compare", "ter"], "compare is for --pairs minimal or covered"),
        ([*BLEU, "--pairs", "minimal", "--target-margin", 0.01], "margin is for --pairs free"),
        ([*BLEU, "--dictionary-format", "csv"], "is for a --dictionary"),
        ([*BLEU, "--kind", "tone"], "setting kind"),
        ([*BLEU, "--kind", "negation", "-l", "en-fi"], "no list of negations for Finnish"),
    ],
)
def test_bad_usage(cli, command, extra, message):
    assert message in cli(*command, *extra).refusal()


def test_a_set_is_scored_by_kind_and_a_tie_counts_against_the_metric(cli, write):
    header = "source\tgood-translation\tincorrect-translation\treference\tphenomena"
    rows = ['s\t"a b c\t"a x c\t"a b c\tname', "s\ta x c\ta y c\ta b c\tname", "s\t1\t2\t1\tnumber"]
    command = ["challenge", write("set.tsv", header, *rows), "-l", "en-de", "-m", "chrf", "ter"]
    found = json.loads(cli(*command, "--json", "-o", "scored.tsv").out)
    for name in ("chrf", "ter"):
        accuracies = {kind: entry["accuracy"] for kind, entry in found[name].items()}
        assert accuracies == {"name": 0.5, "number": 1, "all": pytest.approx(2 / 3)}
    assert [float(row["chrf-good"]) for row in read_set("scored.tsv")][::2] == [100, 100]
    assert "67%" in cli(*command).out
    write("set.tsv", header, "s\tonly")
    assert "set.tsv, line 2: 2 fields for 5 columns" in cli(*command).refusal()
