import functools
import gzip

import pytest
import torch
from safetensors.torch import load_file

from experiments.cpc import training
from experiments.cpc.__main__ import main
from experiments.cpc.objective import PredictiveModel


@pytest.fixture
def data(tmp_path, example):
    folder = tmp_path / "data"
    folder.mkdir()
    for code, path in (("en", example.source), ("de", example.reference)):
        (folder / f"train.{code}.gz").write_bytes(gzip.compress(path.read_bytes()))
        (folder / f"val.{code}").write_bytes(path.read_bytes())
    return folder


@pytest.fixture
def train(tiny, data, tmp_path):
    def run(out, *options, model="t5"):
        inputs = ["--model", tiny(model), "--data", data, "-l", "en-de", "--out", tmp_path / out]
        sizes = ["--steps", 6, "--batch-size", 2, "--save-every", 2, "--device", "cpu"]
        return main([str(argument) for argument in (*inputs, *sizes, *options)])

    return run


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("family", ["t5", "marian", "nllb"])
def test_translate_reads_the_trained_folder(train, cli, tiny, example, tmp_path, family, device):
    assert train("model", "--device", device, "--span", 2, model=family) == 0
    before, after = (load_file(f"{f}/model.safetensors") for f in (tiny(family), "model"))
    assert before.keys() == after.keys()
    assert any((before[name] != after[name]).any() for name in before)
    assert load_file(tmp_path / "model" / training.MATRICES)["matrices"].any()
    options = ["-l", "en-de", "--model", "model", "--preset", "consensus", "-n", 3, "-o", "out"]
    assert cli("translate", "-s", example.source, *options).status == 0
    assert (tmp_path / "out").read_text("utf-8").count("\n") == len(example.sources)


def test_a_stopped_run_ends_as_an_unbroken_one(train, tmp_path, monkeypatch):
    assert train("whole") == 0
    forward, steps = PredictiveModel.forward, []

    @functools.wraps(forward)
    def stop_at_the_fifth(self, **batch):
        steps.extend([1] * self.training)
        if self.training and len(steps) == 5:
            raise KeyboardInterrupt
        return forward(self, **batch)

    monkeypatch.setattr(PredictiveModel, "forward", stop_at_the_fifth)
    assert train("broken") == 130
    (tmp_path / "broken/checkpoints/checkpoint-6").mkdir()
    assert train("broken") == train("broken") == 0
    assert len(steps) == 5 + 2
    for name in ("model.safetensors", training.MATRICES):
        whole, broken = (load_file(tmp_path / run / name) for run in ("whole", "broken"))
        torch.testing.assert_close(broken, whole, atol=0, rtol=0)


def test_bad_data_is_refused_before_the_model_loads(train, data, capsys, monkeypatch):
    monkeypatch.delattr(training, "load_pretrained")
    (data / "val.de").write_text("Ja\nNein\n")
    assert train("out") == 2
    assert f"val.de has 2 lines, but {data}/val.en has 5; line 3" in capsys.readouterr().err
    (data / "train.de.gz").unlink()
    assert train("out") == 2
    assert "train.de: no such file, with or without .gz" in capsys.readouterr().err


def test_other_settings_folders_and_models_are_refused(train, capsys):
    assert train("out", "--weight", 0) == 0
    for out, options, model, message in [
        ("out", [], "t5", "other values for weight"),
        ("data", [], "t5", "already holds something else"),
        ("new", ["--layer", 3], "t5", "the decoder has 2 layers"),
        ("new", [], "chat", "not an encoder-decoder"),
    ]:
        assert train(out, *options, model=model) == 2
        assert message in capsys.readouterr().err
