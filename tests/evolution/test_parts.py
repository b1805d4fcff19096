import pytest
from hypothesis import given
from hypothesis import strategies as st

import ga_mt
from ga_mt.evolution.parts import Parts
from ga_mt.languages import LanguagePair

PAIR = LanguagePair.parse("en-de")
paragraphs = st.lists(
    st.sampled_from([" Haus", " und", " Ende.", "\nNeu", "茶"]), min_size=1, max_size=300
)


@given(paragraphs.map("".join), paragraphs.map("".join))
def test_cutting_loses_nothing(pivot, other):
    parts = Parts(pivot, "One. Two.", PAIR)
    assert parts.join(parts.texts) == pivot
    assert parts.of(pivot) == parts.texts
    assert "".join("".join(parts.of(other)).split()) == "".join(other.split())
    assert len(parts.sources) == len(parts.texts)


@pytest.fixture
def document(example):
    columns = zip(*example.candidates, strict=True)
    return " ".join(example.sources * 3), [" ".join(column * 3) for column in columns]


def test_parts_line_up_across_source_and_candidates(document):
    source, (pivot, other, _) = document
    parts = Parts(pivot, source, PAIR)
    assert len(parts.texts) > 3
    for texts in zip(parts.texts, parts.sources, parts.of(other), strict=True):
        assert len({text.count(".") for text in texts}) == 1


def translate(document, **options):
    settings = ga_mt.load_settings("consensus", **options)
    return ga_mt.translate([document[0]], "en-de", candidates=[document[1]], settings=settings)


def test_a_long_text_gains_all_along_its_length(document):
    [result] = translate(document).results
    assert result.fitness > result.reranked_fitness
    assert (
        result.output.count("Der Nachtzug nach Wien fährt eine Stunde später als üblich ab.") == 3
    )


@pytest.mark.parametrize("budget", [5, 20, 60])
def test_the_budget_is_for_the_whole_segment(document, budget):
    assert translate(document, budget=budget).results[0].evaluations <= budget


def test_a_metric_with_a_token_limit_sees_the_tail_in_parts(document, tiny_comet):
    [result] = translate(document, fitness={"chrf": 1, f"comet:{tiny_comet()}": 0.001}).results
    assert result.output[-200:] != result.reranked[-200:]
    assert "past the token limit" in result.warnings[0]
