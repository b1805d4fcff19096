"""What a command tells its user to do next can be done, and does no harm."""

from pathlib import Path

import pytest


def test_a_wrong_ending_gets_the_usual_one(cli, example):
    assert cli(*example.command, "-o", "out.de").status == 0
    assert "end its name in .jsonl" in cli("export", "out.de", "-o", "rows.csv").refusal()


def test_an_attack_with_no_pairs_asks_for_no_readers(cli, example):
    inputs = ["-s", example.source, "-l", "en-de", "--candidates", *example.systems]
    attack = ["--pairs", "minimal", "--kind", "copied-source", "--target", "chrf"]
    closing = cli("attack", *inputs, *attack, "-o", "set.tsv").err
    assert len(Path("set.tsv").read_text("utf-8").splitlines()) == 1
    assert "Next: Try other --pairs" in closing and "readers" not in closing


def test_a_reviewed_set_without_references_gives_no_ranking(cli, write):
    columns = "source\tgood-translation\tincorrect-translation\treference\tphenomena\tconfirmed-by"
    write("set.tsv", columns, "Yes.\tJa.\tNein.\t\tnegation\t1")
    assert "set.tsv has none" in cli("export", "set.tsv", "--as", "ranking").refusal()


@pytest.mark.parametrize(
    ("shared", "advice"),
    [(0, "is the text of the best system, a."), (4, "To test the output against a, give -r")],
)
def test_ratings_alone_do_not_place_the_output(cli, write, shared, advice):
    """On the last `shared` segments, the best system has no text."""
    numbers = range(1, 25)
    files = [
        write("a.de", *(f"Der Zug {n} fährt ab." * (n <= 24 - shared) for n in numbers)),
        write("b.de", *(f"Zug {n} geht jetzt los." for n in numbers)),
        write("c.de", *(f"Die Bahn {n} verlässt uns." for n in numbers)),
    ]
    scores = {"a": 90, "b": 40, "c": 30}
    write("ratings", *(f"{n} {s} {scores[s] + n % 3}" for n in range(1, 13) for s in scores))
    source = write("source.en", *(f"The train {n} is leaving." for n in numbers))
    inputs = ["-s", source, "-l", "en-de", "--candidates", *files, "--ratings", "ratings"]
    inputs += ["--preset", "consensus", "--no-health-check"]
    assert advice in cli("translate", *inputs, "-o", "out.de").err
