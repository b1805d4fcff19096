"""The output beside the best input system, and tables of systems."""

import json
from pathlib import Path

import pytest
import sacrebleu

import ga_mt


def lines(path):
    return Path(path).read_text("utf-8").splitlines()


@pytest.mark.parametrize("metric", ["bleu", "chrf"])
def test_the_best_system_is_sacrebleus(cli, example, write, metric):
    references = lines(example.reference)
    strong = write("strong.de", *(line.replace("e ", "é ", 1) for line in references))
    judged = ["--candidates", strong, "-r", example.reference, "--system-weights", "strong=0"]
    outcome = cli(*example.command, *judged, "-o", "out", "--verbose")
    score = getattr(sacrebleu, f"corpus_{metric}")
    theirs, ours = (score(lines(path), [references]).score for path in (strong, "out"))
    best = json.loads(Path("out.run/summary.json").read_bytes())["best_system"][metric]
    assert best["system"] == "strong"
    assert (best["score"], best["gain"]) == pytest.approx((theirs, ours - theirs))
    [row] = [line.split() for line in outcome.err.splitlines() if line.startswith("strong ")]
    assert f"{theirs:.2f}" in row
    assert f"{ours - theirs:+.3g} over the best single system, strong" in outcome.err


@pytest.fixture
def score(cli, example):
    return lambda *arguments: cli("score", "-l", "en-de", "-m", "chrf", "ter", *arguments)


def test_files_and_run_folders_are_compared_with_the_first(cli, score, example):
    assert cli(*example.command, "-r", example.reference, "-o", "out").status == 0
    table = json.loads(score("-t", example.systems[0], "out.run", "--json").out)
    first, second = (row["chrf"] for row in table.values())
    expected = sacrebleu.corpus_chrf(lines("out"), [lines(example.reference)]).score
    assert second["score"] == pytest.approx(expected)
    assert second["difference"] == pytest.approx(expected - first["score"])
    assert first["difference"] is second["p"] is None


@pytest.mark.parametrize(("format", "shown"), [("markdown", r"a\_\|\&"), ("latex", r"a\_|\&")])
def test_a_name_stays_text(score, example, format, shown):
    Path("a_|&").write_bytes(example.systems[0].read_bytes())
    files = ["-t", "a_|&", example.systems[1], "-r", example.reference]
    assert shown in score(*files, "--format", format).out


def test_a_file_of_another_length_is_named(score, example, write):
    files = ["-t", example.systems[0], write("short", "eins"), "-r", example.reference]
    assert "short has 1 lines" in score(*files).refusal()


def test_enough_segments_get_an_interval(example):
    a, b, _ = (list(column) * 4 for column in zip(*example.candidates, strict=True))
    table = ga_mt.score_systems(
        {"a": a, "again": a, "b": b}, "en-de", ["bleu"], references=example.references * 4
    )
    assert (table["again"]["bleu"].interval, table["again"]["bleu"].p) == ([0, 0], 1)
    low, high = table["b"]["bleu"].interval
    assert low < table["b"]["bleu"].difference < high


@pytest.mark.parametrize("flag", ["--glossary", "--dictionary", "--wordlist"])
def test_the_signature_follows_a_word_files_content(cli, example, write, flag):
    def signature(*flags):
        return cli(*example.command, *flags).err.rpartition("signature: ")[2]

    def file(name, word):
        return write(name, word if flag == "--wordlist" else f"train\t{word}")

    one, other = signature(flag, file("1.tsv", "Zug")), signature(flag, file("2.tsv", "Bahn"))
    assert len({signature(), one, other}) == 3
    assert one == signature(flag, file("3.tsv", "Zug"))
