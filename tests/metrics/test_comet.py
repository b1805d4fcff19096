import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from ga_mt import ModelError
from ga_mt.segment import ScoringContext

CHECKPOINTS = {
    "softmax": {},
    "sparsemax": {"layer_transformation": "sparsemax"},
    "no layer norm": {"layer_norm": False},
    "sparsemax_patch": {
        "layer_transformation": "sparsemax",
        "written_as": {"layer_transformation": "sparsemax_patch"},
    },
    "one layer, max": {"layer": 2, "pool": "max", "final_activation": "Sigmoid"},
    "cls": {"pool": "cls"},
    "default pool": {"pool": "default"},
    "bert": {"encoder": "bert", "encoder_model": "BERT"},
    "reference-free": {"kind": "ReferencelessRegression"},
    "CometKiwi": {"kind": "UnifiedMetric", "input_segments": ["mt", "src"]},
    "UniTE": {"kind": "UnifiedMetric", "layer_transformation": "softmax"},
    "UniTE, patched": {
        "kind": "UnifiedMetric",
        "written_as": {"layer_transformation": "sparsemax_patch"},
    },
    "unified, one layer": {
        "kind": "UnifiedMetric",
        "input_segments": ["mt", "ref"],
        "sent_layer": 2,
    },
    "XCOMET": {"kind": "XCOMETMetric"},
}


def predicted(folder, source, texts, references):
    """COMET's own scores, averaged over the references."""
    import comet

    model = comet.load_from_checkpoint(f"{folder}/checkpoints/model.ckpt")
    extras = [{"ref": reference} for reference in references] or [{}]
    samples = [{"src": source, "mt": text, **extra} for text in texts for extra in extras]
    scores = model.predict(samples, batch_size=4, gpus=0, progress_bar=False).scores
    return np.reshape(scores, (len(texts), -1)).mean(axis=1)


@pytest.mark.parametrize("checkpoint", CHECKPOINTS)
def test_scores_equal_predict_whatever_the_batch(tiny_comet, load, example, checkpoint):
    folder = tiny_comet(**CHECKPOINTS[checkpoint])
    source, (a, b, c) = example.sources[0], example.candidates[0]
    pool, texts = [a, b, a, c], [b, "Zug", *example.candidates[1]]
    expected = None
    for batch_tokens in (1, 150, 10_000):
        metric = load(f"comet:{folder}", batch_tokens=batch_tokens)
        if expected is None:
            references = pool if metric.traits.needs_references else []
            expected = predicted(folder, source, texts, references)
            assert np.ptp(expected) > 1e-3
        assert metric.bind(ScoringContext.pseudo(source, pool))(texts) == pytest.approx(
            expected, abs=1e-5
        )


@pytest.mark.parametrize("checkpoint", ["UniTE", "XCOMET"])
def test_a_unified_model_can_be_asked_to_ignore_references(tiny_comet, load, example, checkpoint):
    folder, source, texts = tiny_comet(**CHECKPOINTS[checkpoint]), "Zug", example.candidates[0]
    scores = load(f"comet-qe:{folder}").bind(ScoringContext.pseudo(source, texts))(texts)
    assert scores == pytest.approx(predicted(folder, source, texts, []), abs=1e-5)


def test_a_regression_model_cannot_ignore_references(tiny_comet, load):
    with pytest.raises(ModelError, match="cannot score without a reference"):
        load(f"comet-qe:{tiny_comet()}")


def test_the_patch_changes_the_scores(tiny_comet, load, example):
    plain, patched = (
        load(f"comet:{tiny_comet(**CHECKPOINTS[name])}").bind(ScoringContext("a", ("b",)))(["Zug"])
        for name in ("sparsemax", "sparsemax_patch")
    )
    assert abs(plain - patched) > 1e-4


def test_aggregation_scores_against_the_mean_embedding(tiny_comet, load, example):
    comet = pytest.importorskip("comet")
    model = comet.load_from_checkpoint(f"{tiny_comet()}/checkpoints/model.ckpt").eval()
    source, (a, b, c) = example.sources[0], example.candidates[0]
    rows = model.get_sentence_embedding(**model.encoder.prepare_sample([source, c, a, a, b]))
    expected = model.estimate(rows[:1], rows[1:2], rows[2:].mean(0, keepdim=True)).score.item()
    metric = load(f"comet:{tiny_comet()}", aggregate_references=True)
    assert metric.bind(ScoringContext.pseudo(source, [a, a, b]))([c]) == pytest.approx(
        expected, abs=1e-5
    )


@pytest.mark.parametrize(
    ("device", "dtype"),
    [
        *[("cpu", dtype) for dtype in ("float16", "bfloat16", "int8")],
        *[
            pytest.param("cuda", d, marks=pytest.mark.gpu)
            for d in ("float32", "float16", "bfloat16")
        ],
    ],
)
@pytest.mark.parametrize("checkpoint", ["softmax", "unified, one layer", "XCOMET"])
def test_other_precisions_keep_the_head_in_fp32(
    tiny_comet, load, example, checkpoint, device, dtype
):
    name = f"comet:{tiny_comet(**CHECKPOINTS[checkpoint])}"
    segment, texts = ScoringContext(example.sources[0], ("Der Zug",)), example.candidates[0]
    exact = load(name, device="cpu").bind(segment)(texts)
    scores = load(name, device=device, dtype=dtype).bind(segment)(texts)
    assert scores == pytest.approx(exact, abs=1e-4 if dtype == "float32" else 0.25)
    assert (scores != scores.astype(np.float16)).all()
    assert dtype == "float32" or (scores != exact).any()


def test_a_checkpoint_says_whether_it_needs_references(tiny_comet, load):
    assert load(f"comet:{tiny_comet()}/checkpoints/model.ckpt").traits.needs_references
    assert not load(f"comet:{tiny_comet('ReferencelessRegression')}").traits.needs_references


def test_each_text_is_encoded_once(tiny_comet, load, example):
    metric = load(f"comet:{tiny_comet()}")
    rows = []
    metric._model.network.register_forward_hook(lambda _, __, out: rows.append(len(out[0])))
    pool = example.candidates[0]
    scorer = metric.bind(ScoringContext.pseudo(example.sources[0], pool * 2))
    scorer([*pool, "neu", "neu"])
    scorer(["anders"])
    assert sum(rows) == 1 + len(pool) + 2


def test_missing_weights_are_an_error(tiny_comet, load, tmp_path):
    path = Path(shutil.copytree(tiny_comet(), tmp_path / "m")) / "checkpoints" / "model.ckpt"
    checkpoint = torch.load(path)
    del checkpoint["state_dict"]["estimator.ff.0.weight"]
    torch.save(checkpoint, path)
    with pytest.raises(ModelError, match=r"weights are missing.*estimator\.ff\.0\.weight"):
        load(f"comet:{tmp_path / 'm'}")


def test_a_cut_checkpoint_is_called_corrupt(tiny_comet, load, tmp_path):
    path = Path(shutil.copytree(tiny_comet(), tmp_path / "m")) / "checkpoints" / "model.ckpt"
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(ModelError, match="corrupt"):
        load(f"comet:{tmp_path / 'm'}")
