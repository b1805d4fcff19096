import shutil

import numpy as np
import pytest
import transformers

import ga_mt
from tests.cli.test_presets import unless_refused


def judged(example, held_out, sources=None, candidates=None, **options):
    settings = ga_mt.load_settings("consensus", held_out=held_out, evidence=False)
    return ga_mt.translate(
        sources or [*example.sources, "Yes."],
        "en-de",
        candidates=candidates or [*example.candidates, ["Ja.", "Ja."]],
        settings=settings,
        **options,
    )


def test_against_the_voters_a_model_scores_only_edited_segments(example, tiny):
    name = f"bertscore:{tiny('bert')}"
    run = judged(example, [name, "chrf++"])
    edited = [row for row in run.results if row.output != row.reranked]
    assert 0 < len(edited) < len(run.results)
    assert [row for row in run.results if name in row.held_out] == edited
    assert all("chrf++" in row.held_out for row in run.results)

    scores, test = run.summary["held_out"][name], run.summary["verdict"]["metrics"][name]
    before, after = ([r.held_out[name][v] for r in edited] for v in ("reranked", "output"))
    assert scores["output"] == pytest.approx(np.mean(after))
    assert scores["not_scored"] == len(run.results) - len(edited)
    assert scores["better"] + scores["worse"] + scores["same"] == len(run.results)
    assert test["gain"] == pytest.approx((sum(after) - sum(before)) / len(run.results))
    assert test["against_first"] is None


def test_references_or_a_metric_that_needs_none_judge_every_segment(example, tiny):
    references = [*example.references, ["Ja."]]
    for name, given in (("bertscore:{}", references), ("embedding-source:{}", None)):
        run = judged(example, [name := name.format(tiny("bert"))], references=given)
        assert all(name in row.held_out for row in run.results)
        assert sum(run.summary["verdict"]["metrics"][name]["against_first"].values()) == len(
            references
        )


def test_with_no_edit_bertscore_is_not_loaded(example, tiny, monkeypatch):
    name = f"bertscore:{tiny('bert')}"
    ga_mt.free_models()
    monkeypatch.setattr(transformers.BertModel, "__init__", None)
    assert judged(example, [name], ["Yes."], [["Ja.", "Ja."]]).outputs == ["Ja."]


def test_a_judge_with_damaged_weights_stops_the_run(example, tiny, tmp_path):
    folder = shutil.copytree(tiny("bert"), tmp_path / "damaged")
    (folder / "model.safetensors").write_bytes(b"no weights")
    with pytest.raises(ga_mt.ModelError, match="corrupt"):
        judged(example, [f"bertscore:{folder}"])


@pytest.mark.hub
def test_rounding_the_default_language_model_hardly_moves_cv(example):
    def cv(**options):
        settings = ga_mt.load_settings("light", held_out=(), device="cpu", **options)
        run = ga_mt.translate(
            example.sources, "en-de", candidates=example.candidates, settings=settings
        )
        return [
            r.uniformity[s]["measures"]["cv"] for r in run.results for s in ("source", "output")
        ]

    assert unless_refused(cv) == pytest.approx(cv(dtype="float32"), abs=0.06)


def test_a_segment_whose_reference_is_blank_counts_for_no_metric(example):
    run = judged(example, ["chrf++"], references=[*example.references, [""]])
    scores = run.summary["held_out"]["chrf++"]
    assert scores["better"] + scores["worse"] + scores["same"] == len(example.references)
    assert not scores["not_scored"]
