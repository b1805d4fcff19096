import pytest

import ga_mt


@pytest.fixture
def document(example):
    columns = zip(*example.candidates, strict=True)
    return " ".join(example.sources * 3), [" ".join(column * 3) for column in columns]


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
    fitness = {"chrf": 1, f"comet:{tiny_comet()}": 0.001}
    [result] = translate(document, fitness=fitness, evidence=False).results
    assert result.output[-200:] != result.reranked[-200:]
    assert "past the token limit" in result.warnings[0]
