import shutil
import sys

import huggingface_hub
import pytest
import torch

import ga_mt
from metrics import serving, unbabel_comet
from tests.metrics.test_comet import CHECKPOINTS, predicted


def test_scores_through_the_process_equal_predict(plugin, tiny_comet, example):
    folder, source, texts = tiny_comet(), example.sources[0], example.candidates[0]
    name = plugin("unbabel_comet", "--model", folder)
    found = ga_mt.score(texts, "en-de", [name], sources=[source] * 3, references=[["Zug"]] * 3)
    expected = predicted(folder, source, texts, ["Zug"])
    assert list(found["unbabel_comet.py"].segments) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("checkpoint", "flags", "needs"),
    [
        ("sparsemax_patch", [], ["source", "reference"]),
        ("reference-free", ["--qe"], ["source"]),
        ("CometKiwi", [], ["source"]),
        ("unified, one layer", [], ["reference"]),
        ("XCOMET", [], ["source", "reference"]),
        ("UniTE", ["--qe"], ["source"]),
    ],
)
def test_each_class_equals_predict(tiny_comet, checkpoint, flags, needs):
    folder, texts = tiny_comet(**CHECKPOINTS[checkpoint]), ["Der Zug", "lang " * 300, "Ja."]
    scorer = unbabel_comet.Comet(unbabel_comet.parse(["--model", folder, *flags]))
    assert scorer.declaration["needs"] == needs
    given = {need: {"source": "Train", "reference": "Zug"}[need] for need in needs}
    found = serving.answer(scorer, [{"translation": text, **given} for text in texts], 64)
    expected = predicted(folder, "Train", texts, ["Zug"] * ("reference" in needs))
    assert found["scores"] == pytest.approx(expected, abs=1e-5)
    assert found["truncated"] == [False, True, False]


def test_what_would_give_wrong_scores_is_refused(tiny_comet, tmp_path):
    with pytest.raises(ValueError, match="cannot score without a reference"):
        unbabel_comet.Comet(unbabel_comet.parse(["--model", tiny_comet(), "--qe"]))
    path = shutil.copytree(tiny_comet(), tmp_path / "m") / "checkpoints" / "model.ckpt"
    checkpoint = torch.load(path)
    del checkpoint["state_dict"]["estimator.ff.0.weight"]
    torch.save(checkpoint, path)
    with pytest.raises(ValueError, match="lacks 1 of its weights, such as estimator"):
        unbabel_comet.Comet(unbabel_comet.parse(["--model", str(path)]))


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (["--preset", "paper"], '--model Unbabel/wmt20-comet-da"'),
        (["--preset", "light", "--trust", "comet-qe"], '--model Unbabel/wmt22-cometkiwi-da --qe"'),
    ],
)
def test_without_the_package_one_message_names_the_plugin(cli, example, monkeypatch, flags, advice):
    asked = []
    monkeypatch.setitem(sys.modules, "comet", None)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda name, **_: asked.append(name))
    assert cli(*example.command, *flags).refusal().endswith(f"metrics/unbabel_comet.py {advice}")
    assert not asked
