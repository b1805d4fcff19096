"""Pick the scorer that fits a COMET checkpoint's class."""

import hashlib
from functools import cache
from pathlib import Path

import torch

from ga_mt.errors import ModelError
from ga_mt.metrics.base import Metric
from ga_mt.metrics.comet.checkpoint import load_checkpoint, read_checkpoint
from ga_mt.metrics.comet.joint import JointComet
from ga_mt.metrics.comet.regression import RegressionComet
from ga_mt.metrics.encoder import SentenceEncoder
from ga_mt.metrics.shelf import ModelLoader
from ga_mt.models.hub import explain_failure, find_comet


def encoder_identity(name: str) -> str:
    """Equal for two checkpoints whose encoders have the same weights and tokeniser."""
    files, path = find_comet(name)
    try:
        return _hash_encoder(path, files.revision)
    except Exception as error:
        raise explain_failure(name, error) from error


@cache
def _hash_encoder(path: Path, revision: str) -> str:
    checkpoint = read_checkpoint(path)
    options = checkpoint.get("hyper_parameters", {})
    digest = hashlib.sha256(
        f"{options.get('encoder_model')} {options.get('pretrained_model')}".encode()
    )
    for key, tensor in sorted(checkpoint["state_dict"].items()):
        if key.startswith("encoder."):
            digest.update(tensor.flatten().view(torch.uint8).numpy())
    return digest.hexdigest()


def load_comet(name: str, loader: ModelLoader, *, as_qe: bool) -> Metric:
    model = load_checkpoint(name)
    kind = type(model).__name__
    family = "comet-qe" if as_qe else "comet"
    signature = f"{family}:{name}@{find_comet(name)[0].revision[:8]}"
    if as_qe and model.requires_references():
        raise ModelError(f"model {name} cannot score without a reference; use comet:{name}")
    if kind in ("UnifiedMetric", "XCOMETMetric"):
        return JointComet(model, loader.compute, signature, as_qe=as_qe)
    if kind not in ("RegressionMetric", "ReferencelessRegression"):
        raise ModelError(f"model {name}: COMET's {kind} class is not supported")
    own = model.encoder
    encoder = loader.shared(
        ("comet", encoder_identity(name)),
        lambda: SentenceEncoder(own.model, own.tokenizer, own.max_positions - 2, loader.compute),
    )
    aggregate = loader.settings.aggregate_references
    return RegressionComet(model, encoder, loader.compute, signature, aggregate=aggregate)
