import numpy as np
import pytest

import ga_mt
from ga_mt.inference.requests import ModelServer, ScoreRequest
from ga_mt.inference.stages import group_into_stages
from ga_mt.jobs.translate import TranslationJob
from ga_mt.languages import LanguagePair
from ga_mt.segment import ScoringContext


def servers_for(*names):
    settings = ga_mt.load_settings("consensus", fitness=dict.fromkeys(names, 1))
    job = TranslationJob.from_settings(LanguagePair.parse("en-de"), settings, has_candidates=True)
    stages = group_into_stages(job.models, job.metrics)
    return [ModelServer(stage, job.languages, settings, 8) for stage in stages]


def test_merged_requests_get_their_own_scores(tiny, tiny_comet, example):
    names = [f"comet:{tiny_comet()}", f"comet:{tiny_comet('UnifiedMetric')}"]
    names += [f"embedding:{tiny('xlmr')}", f"bertscore:{tiny('bert')}", f"fluency:{tiny('gpt2')}"]
    for server in servers_for(*names):
        metrics = tuple(server.metrics)
        requests = [
            ScoreRequest(metrics, ScoringContext.pseudo(source, pool), ("Zug", *pool[:at]))
            for at, (source, pool) in enumerate(
                zip(example.sources, example.candidates, strict=True)
            )
        ]
        for request, merged in zip(requests, server.answer(requests), strict=True):
            [alone] = server.answer([request])
            for name in metrics:
                assert np.array(merged[name]) == pytest.approx(np.array(alone[name]), abs=1e-5)


@pytest.mark.parametrize("kind", ["RegressionMetric", "UnifiedMetric"])
def test_text_past_the_token_limit_is_named_and_not_edited(tiny_comet, example, caplog, kind):
    head = "Übergrößenträgerüberprüfungsämter " * 12
    pool = [head + text for text in example.candidates[0]]
    fitness = {"chrf": 1, f"comet:{tiny_comet(kind)}": 0.01}
    settings = ga_mt.load_settings("consensus", fitness=fitness, guards=False)
    run = ga_mt.translate(["Night train"], "en-de", candidates=[pool], settings=settings)
    assert run.outputs[0] in pool
    assert "segment 1: a text is past the token limit" in caplog.text
