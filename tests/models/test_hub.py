import errno
import shutil

import huggingface_hub
import pytest
import requests
import safetensors.torch
import transformers
from huggingface_hub import errors

from ga_mt import GaMtError, ModelError
from ga_mt.models.hub import find_transformer
from ga_mt.models.loading import load_pretrained


def http(kind, status):
    response = requests.Response()
    response.status_code = status
    return kind("refused", response=response)


def wrapped(cause):
    error = errors.LocalEntryNotFoundError("cannot find the snapshot")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), "disk is full"),
        (http(errors.GatedRepoError, 403), "is gated: accept its licence"),
        (http(errors.RepositoryNotFoundError, 401), "no such model"),
        (wrapped(http(errors.HfHubHTTPError, 403)), "refuses access.*403"),
        (wrapped(requests.ConnectionError()), "offline"),
    ],
)
def test_each_cause_has_its_own_message(monkeypatch, error, message):
    def fail(*arguments, **options):
        raise error

    monkeypatch.setattr(huggingface_hub, "snapshot_download", fail)
    with pytest.raises(GaMtError, match=f"model some/model.*{message}"):
        find_transformer("some/model")


def test_a_folders_revision_follows_its_content_not_its_place(tiny, tmp_path):
    copy = shutil.copytree(tiny("bert"), tmp_path / "copy")
    original = find_transformer(tiny("bert")).revision
    assert find_transformer(str(copy)).revision == original
    with (copy / "model.safetensors").open("ab") as file:
        file.write(b"\0")
    assert find_transformer(str(copy)).revision != original


def test_missing_weights_and_corrupt_files_are_errors(tiny, tmp_path):
    weights = shutil.copytree(tiny("bert"), tmp_path / "copy") / "model.safetensors"
    tensors = safetensors.torch.load(weights.read_bytes())
    del tensors["encoder.layer.0.output.dense.weight"]
    safetensors.torch.save_file(tensors, weights, {"format": "pt"})
    with pytest.raises(ModelError, match="weights are missing"):
        load_pretrained(str(weights.parent), transformers.AutoModel)
    weights.write_bytes(b"not weights")
    with pytest.raises(ModelError, match="corrupt"):
        load_pretrained(str(weights.parent), transformers.AutoModel)
