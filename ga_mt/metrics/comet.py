"""COMET checkpoints, loaded whole or not at all, and scored without the library's `predict()`.

`RegressionComet` is for the models that encode each text apart, and `JointComet` for the others.
"""

import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch
from torch.nn.functional import linear

from ga_mt.errors import ModelError
from ga_mt.metrics.base import (
    Metric,
    PreparedTexts,
    Sample,
    SampleMetric,
    Scores,
    Traits,
    split_by_batch,
)
from ga_mt.metrics.embedding import Readout, SentenceEncoder, Vectors
from ga_mt.model_loader import ModelLoader
from ga_mt.models.cache import load_once
from ga_mt.models.compute import Compute
from ga_mt.models.hub import comet_options, explaining_failures, find_comet, find_comet_encoder
from ga_mt.models.loading import refuse_missing_weights
from ga_mt.segment import ScoringContext

_JOINT = ("UnifiedMetric", "XCOMETMetric")
_FIELDS = {"translation": "mt", "source": "src", "reference": "ref"}
_REGRESSION = ("RegressionMetric", "ReferencelessRegression")


def _readout_of(model: Any) -> Readout:
    """Mix layers and pool as the checkpoint does."""
    mix, layer, pool = model.layerwise_attention, model.hparams.layer, model.hparams.pool
    padding = model.encoder.tokenizer.pad_token_id

    def read(layers: Sequence[torch.Tensor], ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        if pool == "default":
            return layers[-1][:, 0]
        states: torch.Tensor = layers[layer] if mix is None else mix(layers, mask)
        if pool == "cls":
            return states[:, 0]
        if pool == "max":
            return states.masked_fill((ids == padding)[..., None], -torch.inf).amax(dim=1)
        total: torch.Tensor = (states * (ids != padding)[..., None]).sum(dim=1)
        return total / mask.sum(dim=1, keepdim=True)

    return read


def _compare(vectors: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
    return torch.cat([vectors * other, (vectors - other).abs()], dim=-1)


class SplitHead:
    """COMET's head, with its first layer cut into blocks by what each block depends on.

    The input is `h, r, h*r, |h-r|, h*s, |h-s|`, or `h, s, h*s, |h-s|` with no reference. Only the
    third and fourth blocks depend on the pair; the others are computed once per text.
    """

    def __init__(self, estimator: Any, *, has_reference: bool) -> None:
        first, self._rest = estimator.ff[0], estimator.ff[1:]
        blocks = first.weight.chunk(6 if has_reference else 4, dim=1)
        self._bias = first.bias
        self._text = torch.cat([blocks[0], *blocks[4:]], dim=1)
        self._other = blocks[1].contiguous()
        self._pair = torch.cat(blocks[2:4], dim=1)
        self._has_reference = has_reference

    def other_terms(self, others: torch.Tensor) -> torch.Tensor:
        """The first layer's part for each reference, or for the source if there is none."""
        return linear(others, self._other, self._bias)

    def pairwise(
        self, texts: torch.Tensor, source: torch.Tensor, others: torch.Tensor, terms: torch.Tensor
    ) -> torch.Tensor:
        """Return a matrix of scores, with a row for each text and a column for each reference."""
        own = torch.cat([texts, _compare(texts, source)], dim=1) if self._has_reference else texts
        hidden = (linear(own, self._text)[:, None] + terms).flatten(0, 1)
        hidden.addmm_(_compare(texts[:, None], others[None]).flatten(0, 1), self._pair.T)
        scores: torch.Tensor = self._rest(hidden).view(len(texts), len(others))
        return scores


@dataclass(frozen=True)
class _Prepared:
    known: Vectors
    source: torch.Tensor
    others: torch.Tensor
    terms: torch.Tensor
    shares: torch.Tensor


class RegressionComet(Metric):
    """A model that encodes each text apart, such as COMET-22 or the reference-free QE-20."""

    def __init__(self, model: Any, compute: Compute, signature: str, *, aggregate: bool) -> None:
        needs_references, own = model.requires_references(), model.encoder
        self._head = SplitHead(model.estimator, has_reference=needs_references)
        self._encoder = SentenceEncoder(
            own.model, own.tokenizer, own.max_positions - 2, compute, _readout_of(model)
        )
        self._compute = compute
        self._aggregate = aggregate
        self.traits = Traits(signature, needs_source=True, needs_references=needs_references)

    def prepare(self, context: ScoringContext) -> _Prepared:
        known = self._encoder.encode(self._beside(context))
        source = known[context.source][None]
        others, shares = source, source.new_ones(1)
        if self.traits.needs_references:
            others = torch.stack([known[text] for text in context.references])
            shares = source.new_tensor(context.shares)
            if self._aggregate and context.weights:
                others, shares = (shares @ others)[None], source.new_ones(1)
        return _Prepared(known, source, others, self._head.other_terms(others), shares)

    def score(self, batches: Sequence[PreparedTexts]) -> list[Scores]:
        vectors = map(torch.stack, self._encoder.embed([(p.known, texts) for p, texts in batches]))
        scores = [self._estimate(p, rows) for (p, _), rows in zip(batches, vectors, strict=True)]
        return split_by_batch(torch.cat(scores).cpu().double().numpy(), batches)

    def _estimate(self, prepared: _Prepared, texts: torch.Tensor) -> torch.Tensor:
        def run(batch: list[int]) -> torch.Tensor:
            pairs = self._head.pairwise(
                texts[batch], prepared.source, prepared.others, prepared.terms
            )
            return pairs @ prepared.shares

        # A pair takes the head about as much memory as a token takes the encoder.
        return torch.stack(self._compute.in_batches([len(prepared.others)] * len(texts), run))

    def _beside(self, context: ScoringContext) -> list[str]:
        return [context.source, *(context.references if self.traits.needs_references else ())]

    def overflows(self, context: ScoringContext, texts: Sequence[str]) -> list[bool]:
        return self._encoder.overflows(texts, self._beside(context))


def _adapt_joint(model: Any, compute: Compute) -> None:
    def in_full_precision(encoder: Any, inputs: Any, output: dict[str, Any]) -> None:
        """The head stays in fp32 whatever the encoder runs in, since half precision makes ties."""
        output["all_layers"] = [layer.float() for layer in output["all_layers"]]
        compute.require_finite(output["all_layers"][-1].sum(), "a metric's encoder")

    model.encoder.register_forward_hook(in_full_precision)
    decode = model.decode
    # It reads error spans token by token, which would be a transfer from the GPU for each.
    model.decode = lambda probs, ids, offsets: decode(probs.cpu(), ids.cpu(), offsets)


class JointComet(SampleMetric):
    """A model that encodes texts together: CometKiwi, UniTE or XCOMET.

    Nothing can be reused, so each pair of a text and a reference costs up to three passes.
    """

    def __init__(self, model: Any, compute: Compute, signature: str, *, as_qe: bool) -> None:
        self._model = model
        self._compute = compute
        inputs = model.hparams.input_segments
        self.traits = Traits(
            signature, needs_source="src" in inputs, needs_references="ref" in inputs and not as_qe
        )

    def _lengths(self, samples: Sequence[Sample]) -> list[int]:
        """Count the tokens in each sample's longest joint input, before truncation."""
        encoder = self._model.encoder
        texts = list(dict.fromkeys(text for sample in samples for text in sample.values()))
        rows = encoder.tokenizer(texts, add_special_tokens=False, verbose=False).input_ids
        size = {text: len(row) for text, row in zip(texts, rows, strict=True)}
        return [
            2 + sum(map(size.__getitem__, s.values())) + (len(s) - 1) * encoder.size_separator
            for s in samples
        ]

    def score_samples(self, samples: list[Sample]) -> list[float]:
        def run(batch: list[int]) -> list[float]:
            named = [{_FIELDS[key]: text for key, text in samples[at].items()} for at in batch]
            passes = self._model.prepare_sample(named, stage="predict")
            moved = [
                {
                    key: value.to(self._compute.device) if hasattr(value, "to") else value
                    for key, value in inputs.items()
                }
                for inputs in passes
            ]
            scores: list[float] = self._model.predict_step(moved).scores.tolist()
            return scores

        return self._compute.in_batches(self._lengths(samples), run, self._model.encoder.model)

    def is_cut(self, sample: Sample) -> bool:
        return bool(self._lengths([sample])[0] > self._model.encoder.max_positions)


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


def _construct(name: str, encoder_files: tuple[Path, Path] | None) -> Any:
    """COMET's own loader would ask the hub for the encoder's files, so it is given folders."""
    from comet.encoders import minilm
    from comet.models import str2model

    options, (_, path) = comet_options(name), find_comet(name)
    overrides: dict[str, Any] = {"load_pretrained_weights": False, "local_files_only": False}
    if options.get("layer_transformation") == "sparsemax_patch":
        overrides["layer_transformation"] = "softmax"  # These models were trained with it.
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
    _, path = find_comet(name)
    with explaining_failures(name):
        stored = torch.load(path, map_location="cpu", weights_only=True, mmap=True)["state_dict"]
    with _quiet():
        model = _construct(name, encoder_files)
    refuse_missing_weights(name, [key for key, _ in model.named_parameters() if key not in stored])
    return model.eval().requires_grad_(False)


def _load_placed(name: str, compute: Compute, replacements: Mapping[str, str]) -> Any:
    model = load_checkpoint(name, replacements)
    kind = type(model).__name__
    if kind not in (*_JOINT, *_REGRESSION):
        raise ModelError(f"model {name}: COMET's {kind} class is not supported")
    model.encoder.model = compute.place(model.encoder.model)
    if kind in _JOINT:
        _adapt_joint(model, compute)
    return model.to(compute.device)


def load_comet(name: str, loader: ModelLoader, *, as_qe: bool = False) -> Metric:
    compute, (files, _) = loader.compute, find_comet(name)
    key = "comet", files, compute.key
    model = load_once(key, lambda: _load_placed(name, compute, loader.settings.replace_model))
    signature = f"{'comet-qe' if as_qe else 'comet'}:{files}"
    if as_qe and model.requires_references():
        raise ModelError(f"model {name} cannot score without a reference; use comet:{name}")
    if type(model).__name__ in _JOINT:
        return JointComet(model, compute, signature, as_qe=as_qe)
    aggregate = loader.settings.aggregate_references
    return RegressionComet(model, compute, signature, aggregate=aggregate)
