import json
import math
import re
from pathlib import Path

import pytest

import ga_mt
from ga_mt import Candidate, InputError
from ga_mt.candidates.trust import Trust, Weigher
from ga_mt.languages import LanguagePair

GOOD, POOR = "Die Brücke ist heute gesperrt.", "Der Steg hat heute zugemacht."
SOURCE = "The bridge is closed today."


def translate(rows, references=None, **options):
    settings = ga_mt.load_settings("consensus", **options)
    sources = [f"{SOURCE} {'x' * at}" for at in range(len(rows))]
    return ga_mt.translate(
        sources, "en-de", candidates=rows, references=references, settings=settings
    )


def systems(good, poor):
    return [
        Candidate(POOR, "a", quality=poor),
        Candidate(POOR, "b", quality=poor),
        Candidate(GOOD, "c", quality=good),
    ]


def test_the_weights_by_hand():
    learnt = {"deviation": 0.1, "means": {"a": 0.05, "b": -0.05}, "range": [0, 1]}
    learnt["standings"] = {"a": {"score": 0.5}, "b": {"score": -0.5}}
    candidates = [ga_mt.Candidate(name, name) for name in "ab"]
    weigher = Weigher(Trust(()), LanguagePair.parse("en-de"), ga_mt.Settings(), learnt)
    [(a, b)], _ = weigher.weigh(candidates, [[[0.5], [0.7]]])
    assert a / b == pytest.approx(math.exp(2 * (0.5 + 0.2) / 0.1) / math.exp(2 * (0.7 - 0.2) / 0.1))


def test_a_trusted_system_beats_a_majority_even_where_its_own_score_is_a_little_lower():
    rows = [systems(0.9, 0.5)] * 3 + [systems(0.6, 0.65)]
    plain, trusting = translate(rows), translate(rows, trust="given")
    assert (plain.outputs, trusting.outputs) == ([POOR] * 4, [GOOD] * 4)
    assert trusting.summary["trust_shares"]["c"] == 1
    advice = [
        any("equal vote" in line for line in r.summary["verdict"]["lines"])
        for r in (plain, trusting)
    ]
    assert advice == [True, False]
    assert translate(rows, trust="given", trust_system_factor=0).outputs[-1] == POOR
    assert translate(rows, trust="given:lower").outputs == [POOR] * 4
    assert translate(rows, trust="given", system_weights="c=0").outputs == [POOR] * 4


@pytest.mark.parametrize(("reference", "is_advised"), [(GOOD, True), (POOR, False)])
def test_references_that_show_no_better_system_spare_the_advice(reference, is_advised):
    found = translate([systems(0.9, 0.5)] * 4, references=[[reference]] * 4)
    assert any("equal vote" in line for line in found.summary["verdict"]["lines"]) == is_advised


def test_the_metric_sees_each_distinct_candidate_once_and_no_offspring(example):
    seen = []

    @ga_mt.metric(higher_is_better=False, scale=1, needs=["source"])
    def errors(samples):
        seen.extend(sample["translation"] for sample in samples)
        return [len(sample["translation"]) / 100 for sample in samples]

    rows = [row + row[:1] for row in example.candidates]
    settings = ga_mt.load_settings("consensus", trust=errors, trust_sharpness=100)
    run = ga_mt.translate(example.sources, "en-de", candidates=rows, settings=settings)
    assert sorted(seen) == sorted(text for row in example.candidates for text in row)
    assert run.outputs == [min(row, key=len) for row in rows]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"trust": "chrf"}, "needs references"),
        ({"trust": "fluency", "held_out": "fluency"}, "both trusted and held out"),
        ({"trust": "given"}, "segment 1: --trust given needs a number"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(InputError, match=cause):
        translate([[GOOD, POOR]], **options)


def test_a_checkpoint_that_needs_references_is_refused(tiny_comet):
    with pytest.raises(InputError, match="needs references"):
        translate([[GOOD, POOR]], trust=f"comet:{tiny_comet()}")


def test_scores_come_from_files_by_name_or_from_json(cli, write):
    command = ["translate", "-l", "en-de", "--preset", "consensus"]
    files = [
        "-s",
        write("s", SOURCE),
        "--candidates",
        write("a.de", POOR),
        write("b.de", POOR),
        write("c.de", GOOD),
    ]
    comet_score = write("c.qe", "c.de\tSegment 0\tscore: 0.9", "c.de\tscore: 0.9")
    scores = comet_score, write("a.qe", "0.1"), write("b.qe", "1e-1")
    outcome = cli(*command, *files, "--quality", *scores, "--verbose")
    assert outcome.out == f"{GOOD}\n" and re.search(r"^c .* 100% +100%$", outcome.err, re.M)
    bad = cli(*command, *files, "--quality", comet_score, "a.qe", write("b.qe", "high"))
    assert "b.qe, line 1: 'high' is not a score" in bad.refusal()
    assert "one for each" in cli(*command, *files, "--quality", "a.qe").refusal()
    candidates = [{"text": c.text, "system": c.origin, "quality": c.quality} for c in systems(1, 0)]
    record = json.dumps({"source": SOURCE, "candidates": candidates})
    command += ["--plain-output", "--trust", "given", "-s"]
    assert cli(*command, write("in.jsonl", record)).out == f"{GOOD}\n"
    unscored = write("in.jsonl", record, record.replace('"quality": 1', '"quality": "good"'))
    assert "in.jsonl, line 2: --trust given needs" in cli(*command, unscored).refusal()


def test_shards_and_a_resumed_run_give_the_same_bytes(cli, example, tiny, tiny_comet):
    judge = f"comet:{tiny_comet('ReferencelessRegression')}"
    command = [*example.command, "--trust", judge, "--model", tiny("t5"), "-n", 2, "--beam-size", 1]
    assert cli(*command, "-o", "whole").status == 0
    records = Path("whole.run/segments.jsonl")
    whole = records.read_bytes()
    for shard in ("1/2", "2/2"):
        assert cli(*command, "--shard", shard, "-o", f"part{shard[0]}").status == 0
    assert cli("merge", "part1", "part2", "-o", "merged").status == 0
    records.write_bytes(b"".join(whole.splitlines(keepends=True)[:2]))
    assert "already holds 2 of 5" in cli(*command, "-o", "whole").err
    assert Path("merged.run/segments.jsonl").read_bytes() == records.read_bytes() == whole
    learnt = json.loads(Path("whole.run/run.json").read_bytes())["first_pass"]
    assert set(learnt["means"]) == {"the model", "a", "b", "c"}


def test_tuning_fits_the_constants():
    rows = [systems(0.6, 0.5)] * 8
    settings = ga_mt.load_settings("consensus", trust="given", trust_sharpness=0)
    tuning = ga_mt.tune(
        [f"{SOURCE} {'x' * at}" for at in range(8)],
        "en-de",
        candidates=rows,
        references=[[GOOD]] * 8,
        settings=settings,
        fixed=["system_weights"],
        trials=4,
    )
    assert tuning.settings.trust_sharpness > 0 and 'trust = "given"' in tuning.config()


def three_systems(change, count=12):
    """`change` has the scores of c, b and a to use in place of the usual ones, by segment."""
    usual = [(0.85 + at % 3 / 100, 0.7 - at % 4 / 100, 0.6) for at in range(count)]
    return [
        [Candidate(text, name, quality=q) for text, name, q in zip(texts, "cba", own, strict=True)]
        for at, scores in enumerate(usual)
        for texts, own in [((GOOD, POOR, f"{POOR}."), change(at, *scores))]
    ]


@pytest.mark.parametrize("trust", ["given", "given:lower"])
@pytest.mark.parametrize("outlier", [-999, 999, 85, -1e200])
@pytest.mark.parametrize("place", [0, 2])
def test_one_outlier_changes_nothing_even_in_its_own_segment(outlier, place, trust):
    sign = 1 if trust == "given" else -1

    def change(at, *scores):
        return [outlier if (at, k) == (4, place) else sign * q for k, q in enumerate(scores)]

    found = translate(three_systems(change), trust=trust)
    assert found.outputs == [GOOD] * 12 and found.summary["trust_shares"]["c"] == 1


def test_a_very_low_score_counts_only_in_its_own_segment():
    rows = three_systems(lambda at, c, b, a: (-20 if at == 4 else c, b, a))
    outputs = translate(rows, trust="given").outputs
    assert [at for at, text in enumerate(outputs) if text != GOOD] == [4]


def test_a_system_on_another_scale_is_refused_but_a_bad_one_is_not():
    with pytest.raises(InputError, match=r"system a: .* around 60, are on another scale"):
        translate(three_systems(lambda _, c, b, a: (c, b, 100 * a)), trust="given")
    twins = [[Candidate(GOOD, "a", quality=4.0), Candidate(GOOD, "b", quality=80.0)]] * 5
    with pytest.raises(InputError, match="another scale"):
        translate(twins, trust="given")
    for change, trust in [
        (lambda _, c, b, a: (c, b, a / 100), "given"),
        (lambda _, c, b, a: (100 * c, 100 * b, 0), "given"),
        (lambda _, c, b, a: (1 - c, 8, 24), "given:lower"),
    ]:
        assert translate(three_systems(change), trust=trust).outputs == [GOOD] * 12
