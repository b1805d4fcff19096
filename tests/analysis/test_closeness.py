import numpy as np
import pytest
from scipy import stats

from ga_mt.analysis.closeness import gaps, machines_against_people
from ga_mt.information.uniformity import MEASURES

FIGURES = ("correlation", "gap", "standardised_gap")


def rows(values):
    return [dict.fromkeys(MEASURES) | {"cv": value} for value in values]


def run(source, machines, people, size=None):
    documents = [range(at, at + size) for at in range(0, len(source), size)] if size else ()
    sides = [list(map(rows, side)) for side in (machines, people)]
    return machines_against_people(rows(source), *sides, documents)["measures"]["cv"]


def test_gaps_by_hand():
    assert gaps([1, 3, None], [30, 10, 5]) == {"correlation": -1, "gap": 18, "standardised_gap": 2}
    assert gaps([1, 2, 6], [13, 16, 28])["standardised_gap"] == pytest.approx(0)
    assert gaps([1, 2, 3], [0.1] * 3)["standardised_gap"] is None
    assert gaps([None], [1]) == {"correlation": None, "gap": None, "standardised_gap": None}


def test_figures_are_scipys():
    random = np.random.default_rng(0)
    source = random.normal(size=40)
    a, b, human = (3 + 2 * source + random.normal(0, noise, 40) for noise in (1, 2, 5))
    found = run(source, [a, b], [human], size=5)
    r = [stats.pearsonr(source, text).statistic for text in (a, b, human)]
    assert found["correlation"]["difference"] == pytest.approx(np.mean(r[:2]) - r[2])
    gap = np.abs(stats.zscore(human) - stats.zscore(source)).mean()
    assert found["standardised_gap"]["people"] == pytest.approx(gap)
    # For a mean over documents of one size, the jackknife is the t-test on their means.
    gains = (abs(a - source) + abs(b - source)) / 2 - abs(human - source)
    expected = stats.ttest_1samp(gains.reshape(8, 5).mean(axis=1), 0)
    assert found["gap"]["p"] == pytest.approx(expected.pvalue)
    assert found["gap"]["interval"] == pytest.approx(tuple(expected.confidence_interval()))


def test_a_true_null_is_rarely_rejected_and_a_real_difference_is_found():
    random = np.random.default_rng(0)

    def rejected(trials, human_noise):
        found = []
        for _ in range(trials):
            source = random.normal(size=80)
            # Each translator is steadier in some documents than in others.
            spread = random.lognormal(0, 0.4, (2, 8)).repeat(10, axis=1) * [[1], [human_noise]]
            machine, human = source + random.normal(0, spread)
            tests = run(source, [machine], [human], size=10)
            found.append([tests[figure]["p"] < 0.05 for figure in FIGURES])
        return np.mean(found, axis=0)

    assert all(0.01 <= share <= 0.09 for share in rejected(300, 1))
    assert all(share > 0.7 for share in rejected(30, 4))


def test_what_cannot_be_tested():
    source, text = np.random.default_rng(0).normal(size=(2, 120))
    assert run(source[:9], [text[:9]], [text[:9]]) is None
    alike = run(source, [text] * 3, [[None, *text[1:]]])
    assert (alike["n"], alike["groups"]) == (119, 50)
    assert [alike[figure]["p"] for figure in FIGURES] == pytest.approx([1, 1, 1], abs=1e-4)
    constant = run(source, [np.ones(120)], [text])
    assert constant["correlation"] is constant["standardised_gap"] is None
