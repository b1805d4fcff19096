import math

import pytest

import ga_mt
from ga_mt import Candidate, load_settings
from ga_mt.candidates.pseudo_references import pseudo_references
from ga_mt.segment import ScoringContext


def test_repeats_become_weights():
    assert ScoringContext.pseudo("", "abaa") == ScoringContext("", ("a", "b"), (0.75, 0.25))


def test_probability_weights_count_each_text_once():
    candidates = [Candidate(t, "", math.log(p)) for t, p in [("a", 0.1), ("a", 0.1), ("b", 0.3)]]
    pool = pseudo_references("x", (), candidates, load_settings(probability_weights=True))
    weights = dict(zip(pool.references, pool.weights, strict=True))
    assert weights == pytest.approx({"a": 0.25, "b": 0.75})


def test_probability_weights_need_probabilities():
    settings = load_settings("consensus", probability_weights=True)
    with pytest.raises(ga_mt.InputError, match="segment 1: probability weights need"):
        ga_mt.translate(["x"], "en-de", candidates=[["a"]], settings=settings)


def test_the_cap_keeps_the_heaviest_and_draws_ties():
    pools = [ScoringContext.pseudo("", "abcddd").heaviest(2, seed) for seed in range(20)]
    assert {pool.references for pool in pools} == {("d", "a"), ("d", "b"), ("d", "c")}
    assert {pool.weights for pool in pools} == {(0.75, 0.25)}


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ("x=2,y=0.5", {"a": 2.5 / 3.5, "b": 1 / 3.5}),
        ("z=0", {"a": 1}),
        ("x=0,y=0,z=0", {"a": 2 / 3, "b": 1 / 3}),
    ],
)
def test_system_weights(weights, expected):
    candidates = [Candidate("a", "x"), Candidate("a", "y"), Candidate("b", "z")]
    pool = pseudo_references("", (), candidates, load_settings(system_weights=weights))
    assert dict(zip(pool.references, pool.weights, strict=True)) == pytest.approx(expected)


def test_a_heavy_system_wins_and_an_absent_one_is_named(cli, example):
    outcome = cli(*example.command, "--system-weights", "c=1000,d=2")
    assert outcome.out == example.systems[2].read_text("utf-8")
    assert "ignored the system weights of d: the systems are a, b, c" in outcome.err


def test_system_weights_need_the_candidates_as_pseudo_references(cli, example):
    flags = "--system-weights", "a=2", "--pseudo-references", example.reference
    assert "system weights need the candidates" in cli(*example.command, *flags).refusal()


@pytest.mark.parametrize(
    ("weights", "message"),
    [("a", "write NAME=VALUE"), ("a=0,b=0,c=0", "at least one system"), ("A=1,A=2", "'A' is")],
)
def test_mistaken_system_weights(cli, example, weights, message):
    assert message in cli(*example.command, "--system-weights", weights).refusal()


def test_files_with_one_stem_are_different_systems(cli, write, tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
    files = [write(name, "Ja") for name in ("a/out.de", "b/out.de", "hyp.1", "hyp.2", "c.de")]
    inputs = "-s", write("in.en", "Yes"), "-l", "en-de", "--candidates", *files
    outcome = cli("translate", *inputs, "--preset", "consensus", "--system-weights", "out=2")
    assert "the systems are a, b, hyp.1, hyp.2, c" in outcome.err
