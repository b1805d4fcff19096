"""Load a COMET checkpoint with its silent failures made loud, and pick the scorer for its class."""

import hashlib
import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch

from ga_mt.errors import ModelError
from ga_mt.metrics.base import Metric
from ga_mt.metrics.comet.joint import JointComet, place_joint
from ga_mt.metrics.comet.regression import RegressionComet
from ga_mt.metrics.encoder import SentenceEncoder
from ga_mt.model_loader import ModelLoader
from ga_mt.models.cache import load_once
from ga_mt.models.compute import Compute
from ga_mt.models.hub import comet_options, explaining_failures, find_comet, find_comet_encoder
from ga_mt.models.loading import refuse_missing_weights

_JOINT = ("UnifiedMetric", "XCOMETMetric")
_REGRESSION = ("RegressionMetric", "ReferencelessRegression")


@contextmanager
def _quiet() -> Iterator[None]:
    """COMET configures the root logger when imported, and Lightning talks while it loads."""
    root = logging.getLogger()
    handlers, level, disabled = list(root.handlers), root.level, root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        root.handlers[:] = handlers
        root.setLevel(level)
        logging.disable(disabled)


def _read_checkpoint(name: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Its weights, mapped instead of read, and its options."""
    _, path = find_comet(name)
    with explaining_failures(name):
        contents = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
        return dict(contents["state_dict"]), dict(contents.get("hyper_parameters", {}))


def _construct(name: str, encoder_files: tuple[Path, Path] | None) -> Any:
    """COMET's own loader would ask the hub for the encoder's files, so it is given folders."""
    from comet.encoders import minilm
    from comet.models import str2model

    options, (_, path) = comet_options(name), find_comet(name)
    overrides: dict[str, Any] = {"load_pretrained_weights": False, "local_files_only": False}
    if options.get("layer_transformation") == "sparsemax_patch":
        overrides["layer_transformation"] = "softmax"  # What these models were trained with.
    tokenizer = minilm.XLMRobertaTokenizerFast
    if encoder_files:
        overrides["pretrained_model"] = str(encoder_files[0])
        # This encoder's tokeniser is named in COMET's code, where no option reaches it.
        load = tokenizer.from_pretrained
        tokenizer = SimpleNamespace(from_pretrained=lambda *_, **__: load(encoder_files[1]))
    with mock.patch.object(minilm, "XLMRobertaTokenizerFast", tokenizer), explaining_failures(name):
        return str2model[options["class_identifier"]].load_from_checkpoint(
            path, map_location="cpu", strict=False, **overrides
        )


def load_checkpoint(name: str, replacements: Mapping[str, str] | None = None) -> Any:
    encoder_files = find_comet_encoder(name, replacements or {})
    stored, _ = _read_checkpoint(name)
    with _quiet():
        model = _construct(name, encoder_files)
    refuse_missing_weights(name, [key for key, _ in model.named_parameters() if key not in stored])
    return model.eval().requires_grad_(False)


def encoder_identity(name: str) -> str:
    """Equal for two checkpoints whose encoders have the same weights and tokeniser."""
    return _hash_encoder(name, find_comet(name)[0].revision)


@cache
def _hash_encoder(name: str, revision: str) -> str:
    weights, options = _read_checkpoint(name)
    digest = hashlib.sha256(
        f"{options.get('encoder_model')} {options.get('pretrained_model')}".encode()
    )
    for key, tensor in sorted(weights.items()):
        if key.startswith("encoder."):
            digest.update(tensor.flatten().view(torch.uint8).numpy())
    return digest.hexdigest()


def _load_placed(name: str, compute: Compute, replacements: Mapping[str, str]) -> Any:
    model = load_checkpoint(name, replacements)
    kind = type(model).__name__
    if kind in _JOINT:
        return place_joint(model, compute)
    if kind not in _REGRESSION:
        raise ModelError(f"model {name}: COMET's {kind} class is not supported")
    # Checkpoints with the same encoder keep one copy of it.
    key = "comet encoder", encoder_identity(name), compute.device, compute.dtype
    model.encoder.model = load_once(key, lambda: compute.place(model.encoder.model))
    return model


def load_comet(name: str, loader: ModelLoader, *, as_qe: bool = False) -> Metric:
    compute, (files, _) = loader.compute, find_comet(name)
    key = "comet", files, compute.device, compute.dtype
    model = load_once(key, lambda: _load_placed(name, compute, loader.settings.replace_model))
    signature = f"{'comet-qe' if as_qe else 'comet'}:{name}@{files.revision[:8]}"
    if as_qe and model.requires_references():
        raise ModelError(f"model {name} cannot score without a reference; use comet:{name}")
    if type(model).__name__ in _JOINT:
        return JointComet(model, compute, signature, as_qe=as_qe)

    own = model.encoder
    encoder = loader.shared(
        ("comet", encoder_identity(name)),
        lambda: SentenceEncoder(own.model, own.tokenizer, own.max_positions - 2, loader.compute),
    )
    aggregate = loader.settings.aggregate_references
    return RegressionComet(model, encoder, loader.compute, signature, aggregate=aggregate)
