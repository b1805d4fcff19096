import csv
import json

import pytest


def test_the_official_wmt22_scores_are_reproduced(cli, data):
    folder = data / "wmt22-en-de"
    with (folder / "official-scores.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    official = {(row["system"], row["metric"]): float(row["score"]) for row in rows}
    ours = {}
    for system in sorted({system for system, _ in official}):
        for suffix, letters in [("all", "AB"), ("A", "A"), ("B", "B")]:
            outcome = cli(
                *["score", "-t", folder / "systems" / f"{system}.de", "-l", "en-de", "--json"],
                *["-m", "bleu", "chrf", "-r", *(folder / f"ref{letter}.de" for letter in letters)],
            )
            for name, scored in json.loads(outcome.out).items():
                ours[system, f"{name}-{suffix}"] = scored["score"]
    assert len(official) == 54
    assert ours == pytest.approx(official, abs=1e-9)


def test_json_is_keyed_by_the_metric_as_typed(cli, example, tiny_comet):
    name = f"comet:{tiny_comet('ReferencelessRegression')}"
    command = ["score", "-t", example.reference, "-l", "en-de", "-s", example.source]
    scores = json.loads(cli(*command, "-r", example.reference, "-m", "chrF", name, "--json").out)
    assert list(scores) == ["chrF", name]
    assert scores["chrF"]["segments"] == [100] * 5
    assert scores[name]["score"] == pytest.approx(sum(scores[name]["segments"]) / 5)
    assert f"{scores[name]['score']:.4f}" in cli(*command, "-m", name).out


def test_a_metric_without_its_inputs_is_refused(cli, example, tiny_comet):
    command = ["score", "-t", example.reference, "-l", "en-de", "-m"]
    assert "needs a reference" in cli(*command, "bleu").refusal()
    assert "needs the source" in cli(*command, "embedding-source").refusal()
    name = f"comet:{tiny_comet()}"
    assert "needs a reference" in cli(*command, name, "-s", example.source).refusal()
