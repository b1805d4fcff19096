import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sacrebleu

import ga_mt


def test_systems_are_combined_into_better_text(cli, example, records):
    outcome = cli(*example.command, "-r", example.reference, "-o", "out.de")
    assert (outcome.status, outcome.out) == (0, "")
    lines = Path("out.de").read_text("utf-8").splitlines()
    assert lines[0] == "Der Nachtzug nach Wien fährt eine Stunde später als üblich ab."
    assert lines[0] not in example.candidates[0]
    rows = records("out.de.run")
    assert [(row["index"], row["output"]) for row in rows] == list(enumerate(lines))
    assert all(row["fitness"] >= row["reranked_fitness"] for row in rows)
    summary = json.loads(Path("out.de.run/summary.json").read_text("utf-8"))
    bleu = sacrebleu.corpus_bleu(lines, [[row[0] for row in example.references]]).score
    assert summary["references"]["bleu"]["output"] == pytest.approx(bleu)
    assert bleu > summary["references"]["bleu"]["reranked"]
    first, *_, step, signature = closing = outcome.err.splitlines()
    assert first.startswith(
        f"Combined 3 systems on 5 segments; the search edited {summary['changed']}"
    )
    assert step.startswith("Next: ") and signature == f"signature: {summary['signature']}"
    assert sum(-(-len(line) // 80) for line in closing) <= 8


def test_no_generations_is_sacrebleus_mbr(cli, example):
    def utility(text, pool):
        return np.mean([sacrebleu.sentence_chrf(text, [other]).score for other in pool])

    expected = [max(pool, key=lambda text: utility(text, pool)) for pool in example.candidates]
    outcome = cli(*example.command, "--fitness", "chrf=1", "--generations", 0)
    assert outcome.out.splitlines() == expected


def test_n_lines_per_source_and_the_api_give_the_same_text(cli, example, write):
    flat = write("flat.de", *(text for row in example.candidates for text in row))
    command = ["translate", "-s", example.source, "-l", "en-de", "--preset", "consensus"]
    from_api = ga_mt.translate(
        example.sources,
        "en-de",
        candidates=example.candidates,
        settings=ga_mt.load_settings("consensus"),
    )
    assert cli(*command, "--candidates", flat, "-n", 3).out.splitlines() == from_api.outputs
    assert cli(*example.command).out.splitlines() == from_api.outputs


def test_given_pseudo_references_replace_the_candidates(cli, example):
    outcome = cli(*example.command, "--pseudo-references", example.systems[1])
    assert outcome.out == example.systems[1].read_text("utf-8")


def test_a_dictionary_word_can_win(cli, write):
    outcome = cli(
        *["translate", "-l", "en-de", "--preset", "consensus", "-s", write("s", "The cat sleeps.")],
        *["--candidates", write("c", "Die Maus schläft."), "--patience", 20],
        *["--pseudo-references", write("p", "Die Katze schläft.")],
        *["--dictionary", write("d.tsv", "cat\tKatze", "dog\tHund")],
    )
    assert outcome.out == "Die Katze schläft.\n"


def test_blank_sources_and_candidates(cli, write):
    command = (
        *["translate", "-l", "en-de", "--preset", "consensus"],
        *["-s", write("s", "Good night.", " ", "Lost.", "Yes."), "--candidates"],
        *[write("a", "", "Rauschen", "", "Ja."), write("b", "Gute Nacht.", "", " ", "Ja.")],
    )
    outcome = cli(*command)
    assert (outcome.status, outcome.out) == (0, "Gute Nacht.\n\n\nJa.\n")
    assert "1 routine notice" in outcome.err and "segment 1:" not in outcome.err
    assert "segment 1: dropped 1 blank candidate(s) (a)" in cli(*command, "--verbose").err
    assert "segment 3: every candidate is blank" in outcome.err


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (["--candidates", "short"], "short has 2 lines"),
        (["-r", "nowhere"], "nowhere: No such file"),
        (["--fitness", "chrff=1"], "unknown metric 'chrff'; did you mean chrf"),
        (["--fitness", "chrf=high"], "setting fitness"),
        (["--population", "many"], "setting population cannot be 'many'"),
        (["--colour"], "there is no flag --colour"),
        (["--held-out", "CHRF"], "both in the fitness and held out"),
        (
            ["--fitness", "fluency", "--held-out", "fluency:HuggingFaceTB/SmolLM2-135M"],
            "both in the",
        ),
        (["--model", "./no/such/folder"], "model ./no/such/folder: no such folder"),
        (["-r", "short", "--model", "./no/such/folder"], "short has 2 lines"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(cli, example, write, extra, message):
    write("short", "a", "b")
    assert message in cli(*example.command, "-o", "out", *extra).refusal()
    assert [path.name for path in Path().iterdir()] == ["short"]


def test_an_input_is_never_overwritten(cli, example, write):
    references = write("ref", *"abcde")
    command = *example.command, "-r", references, "-o", "ref"
    assert "overwrite an input" in cli(*command).refusal()
    assert "overwrite an input" in cli(*command, "--overwrite").refusal()


def test_a_model_and_files_together_with_every_stage(cli, example, tiny, records):
    held_out = f"bertscore:{tiny('bert')}"
    outcome = cli(
        *example.command,
        *[
            "--model",
            tiny("marian"),
            "-n",
            3,
            "--beam-size",
            1,
            "--lm",
            tiny("gpt2"),
            "-o",
            "out",
            "--verbose",
        ],
        *["--fitness", f"chrf=0.8,logprob=0.01,embedding-source:{tiny('xlmr')}=0.1"],
        *["--held-out", held_out, "-r", example.reference, "--dtype", "float32"],
    )
    assert outcome.status == 0
    rows = records("out.run")
    for stage in ("first", "reranked", "output"):
        texts = [row[stage] for row in rows]
        scores = ga_mt.score(texts, "en-de", [held_out], references=example.references)[held_out]
        judged = [row["held_out"][held_out][stage] for row in rows]
        assert judged == pytest.approx(scores.segments, abs=1e-5)
    assert any(row["neural_evaluations"] < row["evaluations"] for row in rows)
    mean = np.mean([bits for row in rows for bits in row["uniformity"]["source"]["bits"]])
    for row in rows:
        assert len(row["held_out"][held_out]["by_generation"]) == len(row["fitness_by_generation"])
        assert 0 < row["neural_evaluations"] <= row["evaluations"]
        source, output, gap = (row["uniformity"][key] for key in ("source", "output", "difference"))
        assert output["words"] == row["output"].split()
        assert source["measures"]["gv"] == pytest.approx(np.mean((source["bits"] - mean) ** 2))
        assert gap == {k: output["measures"][k] - value for k, value in source["measures"].items()}
    summary = json.loads(Path("out.run/summary.json").read_text("utf-8"))
    cv = [[row["uniformity"][s]["measures"]["cv"] for row in rows] for s in ("source", "output")]
    assert summary["uniformity"]["cv"]["correlation"] == pytest.approx(np.corrcoef(cv)[0, 1])
    tally = summary["held_out"][held_out]
    assert f"{tally['better']} / {tally['worse']} / {tally['same']}" in outcome.err
    assert tally["better"] + tally["worse"] + tally["same"] == len(rows)


def test_references_and_held_out_metrics_never_steer(cli, example):
    command = [*example.command, "--fitness", "chrf=1"]
    judged = cli(*command, "--held-out", "bleu", "-r", example.systems[0])
    assert judged.out == cli(*command).out


def test_a_result_depends_on_neither_neighbours_nor_the_hash_seed(example):
    command = [sys.executable, "-m", "ga_mt", *example.command, "--operators", "paper"]
    command += ["--population", "30", "--generations", "5"]
    outputs = {
        subprocess.check_output(command, env={**os.environ, "PYTHONHASHSEED": seed})
        for seed in ("1", "2")
    }
    settings = ga_mt.load_settings("consensus", operators="paper", population=30, generations=5)
    backwards = ga_mt.translate(
        example.sources[::-1], "en-de", candidates=example.candidates[::-1], settings=settings
    )
    assert [output.decode().splitlines() for output in outputs] == [backwards.outputs[::-1]]


@pytest.mark.parametrize("arguments", [["--help"], ["translate", "--help"], None])
def test_help_and_consensus_load_no_heavy_library(example, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "ga_mt", *(arguments or example.command)]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "ga_mt.cli.main" in imported
    assert not imported & {"torch", "ray", "comet", "transformers"}


def test_a_reference_among_the_candidates_gets_a_warning(cli, example):
    judged = *example.command, "-r", example.reference
    assert "reference too" not in cli(*judged).err
    assert (
        "reference.de: it is a reference too" in cli(*judged, "--candidates", example.reference).err
    )
