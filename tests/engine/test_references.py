import math

import pytest

import ga_mt
from ga_mt import Candidate, load_settings
from ga_mt.engine.references import capped, pseudo_references
from ga_mt.segment import Segment


def test_repeats_become_weights():
    assert Segment.pooled("", "abaa") == Segment("", ("a", "b"), (0.75, 0.25))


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
    pools = [capped(Segment.pooled("", "abcddd"), 2, seed) for seed in range(20)]
    assert {pool.references for pool in pools} == {("d", "a"), ("d", "b"), ("d", "c")}
    assert {pool.weights for pool in pools} == {(0.75, 0.25)}
