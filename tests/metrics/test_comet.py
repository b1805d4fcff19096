import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from ga_mt import ModelError
from ga_mt.segment import Segment

CHECKPOINTS = {
    "softmax": {},
    "sparsemax": {"layer_transformation": "sparsemax", "layer_norm": False},
    "sparsemax_patch": {
        "layer_transformation": "sparsemax",
        "written_as": {"layer_transformation": "sparsemax_patch"},
    },
    "one layer, max": {"layer": 2, "pool": "max", "final_activation": "Sigmoid"},
    "cls": {"pool": "cls"},
    "default pool": {"pool": "default"},
    "bert": {"encoder": "bert", "encoder_model": "BERT"},
    "reference-free": {"kind": "ReferencelessRegression"},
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
        assert metric.bind(Segment.pooled(source, pool))(texts) == pytest.approx(expected, abs=1e-5)


def test_a_checkpoint_says_whether_it_needs_references(tiny_comet, load):
    assert load(f"comet:{tiny_comet()}/checkpoints/model.ckpt").traits.needs_references
    assert not load(f"comet:{tiny_comet('ReferencelessRegression')}").traits.needs_references


def test_each_text_is_encoded_once(tiny_comet, load, example):
    metric = load(f"comet:{tiny_comet()}")
    rows = []
    metric._encoder._network.register_forward_hook(lambda _, __, out: rows.append(len(out[0])))
    pool = example.candidates[0]
    scorer = metric.bind(Segment.pooled(example.sources[0], pool * 2))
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
