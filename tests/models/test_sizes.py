"""What a run says before it downloads a model, against a hub that only describes its files."""

import json
import shutil
from types import SimpleNamespace

import huggingface_hub
import psutil
import pytest
import torch

from ga_mt import ModelError
from ga_mt.models import sizes

GB = 10**9
METRICX = "google/metricx-24-hybrid-xl-v2p6-bfloat16"
ONLY_TRUST = ["--preset", "qe", "--checker", "none", "--held-out", "none", "--lm", "none"]


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Every model has 8 GB of weights in bfloat16. It returns the downloads that were begun."""
    files = {"config.json": 1, "model-1.safetensors": 5 * GB, "model-2.safetensors": 3 * GB}
    files |= {"pytorch_model.bin": 8 * GB, "onnx/model.safetensors": GB}
    (config := tmp_path / "config.json").write_text(json.dumps({"torch_dtype": "bfloat16"}))
    begun, siblings = [], [SimpleNamespace(rfilename=file) for file in files]

    def download(name, **_):
        begun.append(name)
        raise ModelError("no such model")

    fakes = {
        "model_info": lambda name, **_: SimpleNamespace(siblings=siblings),
        "get_hf_file_metadata": lambda url: SimpleNamespace(size=files[url.split("/main/")[1]]),
        "hf_hub_download": lambda name, file: config,
        "snapshot_download": download,
    }
    for name, fake in fakes.items():
        monkeypatch.setattr(huggingface_hub, name, fake)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=99 * GB))
    sizes._on_hub.cache_clear()  # An earlier test may have asked the real hub.
    yield begun
    sizes._on_hub.cache_clear()


def test_models_that_the_memory_cannot_hold_are_not_downloaded(cli, example, hub, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=16 * GB))
    monkeypatch.setattr(psutil, "swap_memory", lambda: SimpleNamespace(total=0))
    line = cli(*example.command, *ONLY_TRUST, "--device", "cpu").refusal()
    assert f"{METRICX} 17.6 GB, on a machine of" in line and "--dtype bfloat16" in line
    assert not hub


@pytest.mark.parametrize(("gpus", "memory", "fits"), [(1, 16, True), (1, 8, False), (2, 8, False)])
def test_the_qe_presets_metric_fits_a_gpu_of_16_gb(
    cli, example, hub, monkeypatch, gpus, memory, fits
):
    card = SimpleNamespace(total_memory=memory * GB)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: card)
    said = cli(*example.command, *ONLY_TRUST).err
    assert (hub, "8.8 GB, on" in said) == ([METRICX] * fits, not fits)
    assert (f"to download: {METRICX} 8.0 GB" in said) == fits


def test_models_that_the_disk_cannot_hold_are_not_downloaded(cli, hub, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=7 * GB))
    line = cli("fetch", "-l", "en-de", *ONLY_TRUST).refusal(1)
    assert f"{METRICX} 8.0 GB, in the 7.0 GB that are free" in line and not hub


@pytest.mark.parametrize(
    ("flag", "value", "purpose"),
    [
        ("--checker", "./gone", "checks each edit"),
        ("--lm", "./gone", "measures surprisal"),
        ("--held-out", "bertscore:./gone", "held-out metric"),
        ("--trust", "metricx-qe:./gone", "weighs the votes"),
        ("--veto", "embedding-source:./gone", "veto"),
    ],
)
def test_a_missing_model_says_its_purpose_and_a_remedy_that_works(
    cli, example, write, flag, value, purpose
):
    config = write("own.toml", f'{flag[2:].replace("-", "_")} = "{value}"')
    line = cli(*example.command, "--config", config).refusal()
    assert "./gone: no such folder" in line and purpose in line and f"{flag} none" in line
    assert cli(*example.command, "--config", config, flag, "none").status == 0


@pytest.mark.hub
def test_the_hubs_size_is_that_of_the_downloaded_files():
    from ga_mt.models.hub import find_transformer
    from tests.cli.test_presets import unless_refused

    name = "google-t5/t5-small"
    folder = unless_refused(lambda: find_transformer(name)).folder
    assert sizes._on_hub(name) == sizes.size_of(name)
    assert sizes.size_of(name).stored == (folder / "model.safetensors").stat().st_size
