import math

import pytest
import wordfreq

from ga_mt.information.uniformity import measure, unigram_surprisals
from ga_mt.languages import Language


def test_every_measure_against_a_sum_done_by_hand():
    assert measure([1, 3, 8], [2, 2, 4], corpus_mean=5, exponent=2) == pytest.approx(
        {
            "lv": (4 + 25) / 2,
            "cv": math.sqrt((9 + 1 + 16) / 3) / 4,
            "gv": (16 + 4 + 9) / 3,
            "gini": 2 * (2 + 7 + 5) / (2 * 9 * 4),
            "sl": (1 + 9 + 64) / 3,
            "slor": (74 - 24) / 3,
        }
    )


def test_what_is_undefined_is_none():
    undefined = {name for name, value in measure([4.0]).items() if value is None}
    assert undefined == {"lv", "gv", "slor"}
    assert set(measure([]).values()) == {None}


def test_unigram_surprisals_follow_wordfreq():
    words = ["Die", "Straße,", "1984"]
    expected = [-math.log2(wordfreq.word_frequency(word, "de")) for word in words]
    assert unigram_surprisals(words, Language.parse("de")) == pytest.approx(expected, abs=0.02)
    assert unigram_surprisals(words, Language.parse("liv")) is None
