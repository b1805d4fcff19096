import pytest
import transformers
from ga_mt.runner.plan import Plan
from ga_mt.runner.requests import ScoreRequest
from ga_mt.runner.service import Service

import ga_mt
from ga_mt.languages import LanguagePair
from ga_mt.segment import ScoringContext


def plan_for(*names):
    settings = ga_mt.load_settings("consensus", fitness=dict.fromkeys(names, 1))
    return Plan.for_translation(LanguagePair.parse("en-de"), settings, has_candidates=True)


def test_models_with_one_encoder_share_its_passes(tiny_comet, load, example, monkeypatch):
    names = f"comet:{tiny_comet()}", f"comet:{tiny_comet('ReferencelessRegression')}"
    segment, texts = (
        ScoringContext.pseudo(example.sources[0], example.candidates[0]),
        ("Zug", "Bahn"),
    )
    apart = {name: load(name).bind(segment)(texts) for name in names}
    plan = plan_for(*names)
    [spec] = plan.services()
    service, rows, forward = Service(spec, plan, 1), [], transformers.XLMRobertaModel.forward

    def counting(self, input_ids, **options):
        rows.append(len(input_ids))
        return forward(self, input_ids, **options)

    monkeypatch.setattr(transformers.XLMRobertaModel, "forward", counting)
    [reply] = service.serve([ScoreRequest(spec.name, names, segment, texts)])
    assert sum(rows) == 1 + len(segment.references) + len(texts)
    for name in names:
        assert reply[name].scores == pytest.approx(apart[name], abs=1e-5)


def test_models_with_different_encoders_do_not(tiny_comet):
    other = tiny_comet(encoder="bert", encoder_model="BERT")
    assert len(plan_for(f"comet:{tiny_comet()}", f"comet:{other}").services()) == 2


def test_merged_requests_get_their_own_scores(tiny, tiny_comet, example):
    names = [f"comet:{tiny_comet()}", f"comet:{tiny_comet('UnifiedMetric')}"]
    names += [f"embedding:{tiny('xlmr')}", f"bertscore:{tiny('bert')}", f"fluency:{tiny('gpt2')}"]
    plan = plan_for(*names)
    for spec in plan.services():
        service, metrics = Service(spec, plan, 8), tuple(metric.name for metric in spec.metrics)
        requests = [
            ScoreRequest(
                spec.name, metrics, ScoringContext.pseudo(source, pool), ("Zug", *pool[:at])
            )
            for at, (source, pool) in enumerate(
                zip(example.sources, example.candidates, strict=True)
            )
        ]
        for request, merged in zip(requests, service.serve(requests), strict=True):
            [alone] = service.serve([request])
            for name in metrics:
                assert merged[name].scores == pytest.approx(alone[name].scores, abs=1e-5)


@pytest.mark.parametrize("kind", ["RegressionMetric", "UnifiedMetric"])
def test_text_past_the_token_limit_is_named_and_not_edited(tiny_comet, example, caplog, kind):
    head = "Übergrößenträgerüberprüfungsämter " * 12
    pool = [head + text for text in example.candidates[0]]
    fitness = {"chrf": 1, f"comet:{tiny_comet(kind)}": 0.01}
    settings = ga_mt.load_settings("consensus", fitness=fitness, guards=False)
    run = ga_mt.translate(["Night train"], "en-de", candidates=[pool], settings=settings)
    assert run.outputs[0] in pool
    assert "segment 1: a text is past the token limit" in caplog.text
