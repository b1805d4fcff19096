import math

import pytest

from ga_mt.errors import InputError

ORDER = [10, 2, 0, 1, 9, 3, 8, 4, 7, 5, 6]


def log(ids):
    yield "2024-01-01 | INFO | fairseq_cli.generate | loading model"
    for n in ids:
        yield from [f"S-{n}\tRo@@ om {n}", f"T-{n}\tRaum {n}", f"H-{n}\t-0.5\tZim@@ mer {n} ."]
        yield from [f"D-{n}\t-0.5\tZimmer {n}.", f"P-{n}\t-0.5 -0.5 -0.5 -0.5 -0.5"]
    yield "Generate test with beam=5: BLEU4 = 20.0"


def test_the_output_runs_in_the_order_of_the_ids(translate, write, records):
    outcome = translate("-s", write("log", *log(ORDER)), "--run-dir", "run")
    assert outcome.out.splitlines() == [f"Zimmer {n}." for n in range(11)]
    assert "using the candidates in" in outcome.err
    assert "using the references in" in outcome.err
    assert [records("run")[2][key] for key in ("source", "references")] == ["Room 2", ["Raum 2"]]


def test_a_missing_id_is_named(translate, write):
    assert "id 7 is missing" in translate("-s", write("log", *log(set(ORDER) - {7}))).refusal()


@pytest.mark.parametrize(
    ("lines", "bits"),
    [
        (["H-0\t-0.5\tGute Nacht", "P-0\t-1 -0.25 -0.25 -0.5"], -2),
        (["H-0\t-0.5\t▁Gu te ▁Nacht"], -2),
        (["H-0\t-0.5\tGute Nacht"], None),
        (["D-0\t-0.5\tGute Nacht"], None),
    ],
)
def test_a_score_is_converted_only_where_the_tokens_can_be_counted(read, write, lines, bits):
    [candidate] = read(write("s", "Good night"), write("log", *lines)).segments[0].candidates
    assert candidate.text == "Gute Nacht"
    assert candidate.logprob == (bits and pytest.approx(math.log(2**bits)))


def test_two_runs_in_one_file_are_refused(read, write):
    with pytest.raises(InputError, match="line 7: a second S line"):
        read(write("log", *log([0, 0])))
