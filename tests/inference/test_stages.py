import numpy as np
import pytest

import ga_mt
from ga_mt.inference.requests import ModelServer, Request
from ga_mt.inference.stages import METRIC, group_into_stages
from ga_mt.jobs.translate import TranslationJob
from ga_mt.languages import LanguagePair
from ga_mt.segment import ScoringContext


def server_for(*names):
    settings = ga_mt.Settings(fitness=dict.fromkeys(names, 1), merge_requests=True)
    job = TranslationJob.from_settings(LanguagePair.parse("en-de"), settings, has_candidates=True)
    return ModelServer(group_into_stages(job.models, job.metrics), job.languages, settings, 8)


def test_merged_requests_get_their_own_scores(tiny, tiny_comet, example):
    names = [f"comet:{tiny_comet()}", f"comet:{tiny_comet('UnifiedMetric')}"]
    names += [f"embedding:{tiny('xlmr')}", f"bertscore:{tiny('bert')}", f"fluency:{tiny('gpt2')}"]
    server = server_for(*names)
    requests = [
        Request(
            METRIC + name, "score", ((ScoringContext.pseudo(source, pool), ("Zug", *pool[:at])),)
        )
        for at, (source, pool) in enumerate(zip(example.sources, example.candidates, strict=True))
        for name in names
    ]
    for request, merged in zip(requests, server.answer(requests), strict=True):
        [alone] = server.answer([request])
        assert np.array(merged) == pytest.approx(np.array(alone), abs=1e-5)


def test_a_metric_may_have_the_name_of_a_models_role(tiny, example):
    @ga_mt.metric(higher_is_better=True, scale=1, needs=[])
    def surprisal(samples):
        return [0.5] * len(samples)

    settings = ga_mt.Settings(held_out=[surprisal], lm=tiny("gpt2"))
    job = TranslationJob.from_settings(LanguagePair.parse("en-de"), settings, has_candidates=True)
    stages = group_into_stages(job.models, job.metrics)
    assert [stage.name for stage in stages] == ["surprisal", "surprisal-metric"]
    run = ga_mt.translate(
        example.sources, "en-de", candidates=example.candidates, settings=settings
    )
    assert all(r.held_out["surprisal"]["output"] == 0.5 and r.uniformity for r in run.results)


@pytest.mark.parametrize("kind", ["RegressionMetric", "UnifiedMetric"])
def test_text_past_the_token_limit_is_named_and_not_edited(tiny_comet, example, caplog, kind):
    head = "Übergrößenträgerüberprüfungsämter " * 12
    pool = [head + text for text in example.candidates[0]]
    fitness = {"chrf": 1, f"comet:{tiny_comet(kind)}": 0.01}
    settings = ga_mt.load_settings("consensus", fitness=fitness, guards=False)
    run = ga_mt.translate(["Night train"], "en-de", candidates=[pool], settings=settings)
    assert run.outputs[0] in pool
    assert "segment 1: a text is past the token limit" in caplog.text
