import math

import numpy as np
import pytest
import scipy.stats

from ga_mt.analysis.comparison import correlation, threshold_curves
from ga_mt.information.documents import lexical_tokens, mtld, rhythm, type_token_ratio
from ga_mt.information.entropy import estimate_bands


def test_lexical_diversity_by_hand():
    tokens = lexical_tokens(["A b, a c", "d e a 7!"])
    assert (tokens, type_token_ratio(tokens)) == (list("abacdea"), 5 / 7)
    # Forwards, "a b a" is one factor and the rest has no repeat. Backwards, all seven are one.
    assert mtld(tokens) == pytest.approx(7)
    assert mtld(list("abcda")) == pytest.approx(5 / (0.2 / 0.28))
    assert mtld(list("abc")) is None


def test_a_rhythm_is_found_and_noise_has_none():
    noise = np.random.default_rng(0).normal(8, 1, 240)
    found = rhythm((noise + 2 * np.sin(np.arange(240) * 2 * np.pi / 12)).tolist())
    assert (found["period"], found["p"] < 0.001) == (12, True)
    assert found["autocorrelation"][11] > 0.5 > -0.5 > found["autocorrelation"][5]
    assert rhythm(noise.tolist())["p"] > 0.05
    assert rhythm([1, 2, 3]) is None


def test_entropy_by_hand():
    bands = estimate_bands([(-bits * math.log(2), 2) for bits in (2, 4, 6)])
    assert (bands["total"].entropy, bands["total"].deviation) == pytest.approx((4, 2))
    assert bands["per_token"].entropy == pytest.approx(2)
    assert [bands["total"].place(bits)["falls"] for bits in (1, 5, 7)] == [
        "below",
        "within",
        "above",
    ]


def test_a_correlation_and_its_interval_equal_scipys():
    first, second = np.random.default_rng(0).normal(size=(2, 30)).cumsum(axis=0)
    ours, theirs = correlation(first, second), scipy.stats.pearsonr(first, second)
    assert [ours["r"], *ours["interval"]] == pytest.approx(
        [theirs[0], *theirs.confidence_interval()]
    )


def test_thresholds_keep_the_better_segments():
    points = threshold_curves({"mt": [{"lv": lv} for lv in (9, 5, 1)]}, [0.1, 0.5, 0.9])
    assert {p["segments"]: p["lv"]["mt"] for p in points} == {3: 5, 2: 3, 1: 1}
