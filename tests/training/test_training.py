import functools
import gzip
import shutil
from pathlib import Path

import filelock
import pytest
import torch
import transformers
from safetensors.torch import load_file

import ga_mt
from ga_mt.training import fine_tuning
from ga_mt.training.objective import PredictiveModel
from ga_mt.training.pairs import read_pairs


@pytest.fixture
def data(tmp_path, example):
    folder = tmp_path / "data"
    folder.mkdir()
    for code, path in (("en", example.source), ("de", example.reference)):
        (folder / f"train.{code}.gz").write_bytes(gzip.compress(path.read_bytes()))
        (folder / f"val.{code}").write_bytes(path.read_bytes())
    return folder


@pytest.fixture
def train(cli, tiny, data):
    def run(out, *options, model="t5"):
        inputs = ["--model", tiny(model), "--data", data, "-l", "en-de", "--out", out]
        sizes = ["--steps", 6, "--batch-size", 2, "--save-every", 2, "--device", "cpu"]
        return cli("train", *inputs, *sizes, *options)

    return run


@pytest.fixture
def steps(monkeypatch):
    """Counts the training steps, and presses Ctrl-C in the one that `stop_at` names."""
    forward = PredictiveModel.forward

    @functools.wraps(forward)
    def counted(self, **batch):
        counted.taken += self.training
        if self.training and counted.taken == counted.stop_at:
            raise KeyboardInterrupt
        return forward(self, **batch)

    counted.taken, counted.stop_at = 0, None
    monkeypatch.setattr(PredictiveModel, "forward", counted)
    return counted


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


def assert_same_weights(first, second):
    for name in ("model.safetensors", fine_tuning.MATRICES):
        assert Path(first, name).read_bytes() == Path(second, name).read_bytes()


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("family", ["t5", "marian", "nllb"])
def test_translate_reads_the_trained_folder(train, cli, tiny, example, tmp_path, family, device):
    assert train("model", "--device", device, "--span", 2, model=family).status == 0
    before, after = (load_file(f"{f}/model.safetensors") for f in (tiny(family), "model"))
    assert before.keys() == after.keys()
    assert any((before[name] != after[name]).any() for name in before)
    assert load_file(tmp_path / "model" / fine_tuning.MATRICES)["matrices"].any()
    options = ["-l", "en-de", "--model", "model", "--preset", "consensus", "-n", 3, "-o", "out"]
    assert cli("translate", "-s", example.source, *options).status == 0
    assert (tmp_path / "out").read_text("utf-8").count("\n") == len(example.sources)


def test_the_function_trains_as_the_command_does_but_quietly(train, tiny, data, capsys):
    outcome = train("command")
    assert outcome.out == ""
    assert "step 4: validation loss" in outcome.err
    options = {"steps": 6, "batch_size": 2, "save_every": 2, "device": "cpu"}
    folder = ga_mt.train(data, "en-de", model=tiny("t5"), out="function", **options)
    assert_same_weights(folder, "command")
    out, err = capsys.readouterr()
    assert out == "" and "6/6" not in err


# An epoch has three steps, so these stop before any checkpoint, inside an epoch and at its end.
@pytest.mark.parametrize(("stop_at", "saved"), [(1, 0), (2, 1), (4, 3), (6, 5)])
def test_a_stopped_run_ends_as_an_unbroken_one(train, steps, stop_at, saved):
    assert train("whole", "--save-every", 1).status == 0
    steps.taken, steps.stop_at = 0, stop_at
    assert train("broken", "--save-every", 1).status == 130
    torn = Path(f"broken/checkpoints/checkpoint-{saved + 1}")
    torn.mkdir()
    (torn / "trainer_state.json").write_text('{"global_')
    resumed = train("broken", "--save-every", 1)
    assert resumed.status == 0
    assert "already trained" in train("broken", "--save-every", 1).err
    assert steps.taken == stop_at + 6 - saved
    assert_same_weights("broken", "whole")


@pytest.mark.parametrize("count", [5, 6])
def test_a_run_stopped_while_it_saves_its_model_ends_the_same(train, monkeypatch, count):
    def stop(*arguments):
        Path("broken/model.safetensors").write_bytes(b"half")
        raise KeyboardInterrupt

    assert train("whole", "--steps", count).status == 0
    with monkeypatch.context() as patch:
        patch.setattr(transformers.PreTrainedModel, "save_pretrained", stop)
        assert train("broken", "--steps", count).status == 130
    assert train("broken", "--steps", count).status == 0
    assert_same_weights("broken", "whole")


def test_a_changed_resume_is_refused_with_the_change_named(train, steps, data, tiny):
    shutil.copytree(tiny("t5"), "start")
    steps.stop_at = 4
    assert train("out", "--model", "start").status == 130
    before = contents("out")
    refusal = train("out", "--model", "start", "--weight", 1, "--offsets", 3).refusal()
    assert "weight was 0.1, now 1.0; offsets was [1, 2, 4], now [3]" in refusal
    for path, change in [
        (data / "val.de", "validation data"),
        (data / "train.de", "training data"),
    ]:
        path.write_text("Ja\n" * 5)
        assert f"the {change} changed" in train("out", "--model", "start").refusal()
    with Path("start/config.json").open("a") as file:
        file.write("\n")
    assert "the starting model changed" in train("out", "--model", "start").refusal()
    assert contents("out") == before


def test_a_finished_model_is_never_trained_over(train):
    assert train("out", "--weight", 0).status == 0
    Path("out", fine_tuning.MATRICES).unlink()
    before = contents("out")
    assert "weight was 0.0, now 0.1" in train("out").refusal()
    assert "already trained" in train("out", "--weight", 0).err
    assert contents("out") == before


@pytest.mark.parametrize("name", ["out", "out/notes.txt", "out/recipe.json", "out/checkpoints/a"])
@pytest.mark.parametrize("text", ["soup", '{"model": "mine"}'])
def test_a_folder_of_the_users_is_left_alone(train, name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    before = sorted(Path().rglob("*"))
    assert "already holds something else" in train("out").refusal()
    assert (sorted(Path().rglob("*")), Path(name).read_text()) == (before, text)


def test_two_trainings_do_not_share_a_folder(train):
    Path("out").mkdir()
    with filelock.FileLock("out/.training.lock"):
        assert "another training is using" in train("out").refusal()


def test_a_failed_try_gives_one_message_and_way_to_other_options(train, monkeypatch):
    diverged = train("out", "--learning-rate", 1e30, "--save-every", 50)
    assert diverged.status == 1 and "try a lower --learning-rate" in diverged.err
    assert not Path("out/model.safetensors").exists()

    def run_out(*arguments, **options):
        raise torch.OutOfMemoryError

    with monkeypatch.context() as patch:
        patch.setattr(PredictiveModel, "run", run_out)
        assert "try a smaller --batch-size" in train("out", "--batch-size", 5).err
    assert train("out").status == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--steps", 0], "setting steps cannot be '0'"),
        (["--weight", "nan"], "setting weight cannot be 'nan'"),
        (["--offsets", 1, 0], "setting offsets cannot be '0'"),
        (["--seed", 2**32], "setting seed cannot be"),
        (["--device", "tpu"], "setting device cannot be 'tpu'"),
        (["--prompt", "Translate:"], "must contain {source}"),
        (["--layer", 3], "the decoder has 2 layers"),
        (["--model", "no/such/model"], "no such folder"),
        (["--out", ""], "out must name a folder"),
        (["-l", "en-fr"], "train.fr: no such file, with or without .gz"),
    ],
)
def test_bad_options_are_refused_before_the_model_loads(train, monkeypatch, options, message):
    monkeypatch.delattr(fine_tuning, "load_pretrained")
    assert message in train("out", *options).refusal()
    assert not Path("out").exists()


def test_bad_data_and_models_are_refused_before_the_model_loads(train, data, monkeypatch):
    monkeypatch.delattr(fine_tuning, "load_pretrained")
    assert "not an encoder-decoder" in train("out", model="chat").refusal()
    (data / "val.de").write_text("Ja\nNein\n")
    assert f"val.de has 2 lines, but {data}/val.en has 5; line 3" in train("out").refusal()


@pytest.mark.parametrize(
    ("options", "message"), [({}, "steps is required"), ({"steps": 1, "lr": 1}, "unknown setting")]
)
def test_the_function_names_a_missing_or_unknown_option(data, options, message):
    with pytest.raises(ga_mt.InputError, match=message):
        ga_mt.train(data, "en-de", model="model", out=data / "out", **options)


def test_files_as_an_editor_saves_them_give_the_same_pairs(tmp_path):
    (tmp_path / "train.en").write_bytes("Yes\r\n\r\nNo\r\n\r\n \r\n".encode("utf-16"))
    (tmp_path / "train.de").write_bytes("Ja \nAch\nNö".encode("utf-8-sig"))
    assert read_pairs(tmp_path, "train", ["en", "de"]) == [("Yes", "Ja"), ("No", "Nö")]
