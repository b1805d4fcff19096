"""COMET checkpoints, loaded whole or not at all, and scored without the library's `predict()`.

`RegressionComet` is for the models that encode each text apart, and `JointComet` for the others.
"""

import logging
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch
from torch import Tensor
from torch.nn.functional import linear

from ga_mt.errors import ModelError
from ga_mt.metrics.base import Metric, Sample, SampleMetric, Scored, Traits
from ga_mt.metrics.embedding import Comparison, EncoderMetric, Encodings
from ga_mt.model_loader import ModelLoader
from ga_mt.models.cache import load_once
from ga_mt.models.compute import Compute
from ga_mt.models.hub import comet_options, explaining_failures, find_comet, find_comet_encoder
from ga_mt.models.loading import Pretrained, refuse_missing_weights
from ga_mt.segment import ScoringContext

_JOINT = ("UnifiedMetric", "XCOMETMetric")
_FIELDS = {"translation": "mt", "source": "src", "reference": "ref"}
_REGRESSION = ("RegressionMetric", "ReferencelessRegression")


def _compare(vectors: Tensor, other: Tensor) -> Tensor:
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

    def bind(self, source: Tensor, others: Tensor) -> Callable[[Tensor], Tensor]:
        """`others` are the references, or the source if there is none. The function gives a
        matrix of scores, with a row for each text and a column for each of the others."""
        terms = linear(others, self._other, self._bias)

        def pairwise(texts: Tensor) -> Any:
            own = torch.cat([texts, _compare(texts, source)], 1) if self._has_reference else texts
            hidden = (linear(own, self._text)[:, None] + terms).flatten(0, 1)
            hidden.addmm_(_compare(texts[:, None], others[None]).flatten(0, 1), self._pair.T)
            return self._rest(hidden).view(len(texts), len(others))

        return pairwise


class RegressionComet(EncoderMetric):
    """A model that encodes each text apart, such as COMET-22 or the reference-free QE-20."""

    def __init__(self, model: Any, name: str, loader: ModelLoader, traits: Traits) -> None:
        needs_references, own = model.requires_references(), model.encoder
        self._comet, self._head = model, SplitHead(model.estimator, has_reference=needs_references)
        files, _ = find_comet(name)
        self._model = Pretrained(files, own.model, own.tokenizer, own.max_positions - 2)
        self._compute, self._aggregate = loader.compute, loader.settings.aggregate_references
        self.traits = traits.of(files, needs_source=True, needs_references=needs_references)

    def _read(self, ids: Tensor, mask: Tensor) -> Any:
        return self._comet.compute_sentence_embedding(ids, mask)

    def _comparison(self, context: ScoringContext, known: Encodings) -> Comparison:
        source = known[context.source][None]
        others, shares = source, source.new_ones(1)
        if self.traits.needs_references:
            others = torch.stack([known[text] for text in context.references])
            shares = source.new_tensor(context.shares)
            if self._aggregate and context.weights:
                others, shares = (shares @ others)[None], source.new_ones(1)
        pairwise = self._head.bind(source, others)

        def compare(vectors: list[Tensor]) -> Tensor:
            def run(batch: list[int]) -> Any:
                return pairwise(torch.stack([vectors[at] for at in batch])) @ shares

            # A pair takes the head about as much memory as a token takes the encoder.
            return torch.stack(self._compute.in_batches([len(others)] * len(vectors), run))

        return compare


class JointComet(SampleMetric):
    """A model that encodes texts together: CometKiwi, UniTE or XCOMET.

    Nothing can be reused, so each pair of a text and a reference costs up to three passes.
    """

    def __init__(self, model: Any, compute: Compute, traits: Traits) -> None:
        self._model, self._compute = model, compute
        self.traits = traits

    def score_samples(self, samples: list[Sample]) -> list[Scored]:
        model, encoder = self._model, self._model.encoder
        texts = list(dict.fromkeys(text for sample in samples for text in sample.values()))
        rows = encoder.tokenizer(texts, add_special_tokens=False, verbose=False).input_ids
        size = {text: len(row) for text, row in zip(texts, rows, strict=True)}
        # A sample's longest input has all its texts, with a start, an end and their separators.
        marks = 2 + (len(samples[0]) - 1) * encoder.size_separator
        lengths = [marks + sum(size[text] for text in sample.values()) for sample in samples]

        def run(batch: list[int]) -> Iterator[Scored]:
            named = [{_FIELDS[key]: text for key, text in samples[at].items()} for at in batch]
            passes = model.prepare_sample(named, stage="predict")
            found = model.predict_step(model.transfer_batch_to_device(passes, model.device, 0))
            cuts = (lengths[at] > encoder.max_positions for at in batch)
            return zip(found.scores.tolist(), cuts, strict=True)

        return self._compute.in_batches(lengths, run, encoder.model)


@contextmanager
def _quiet() -> Iterator[None]:
    """COMET configures the root logger when imported, and Lightning talks while it loads."""
    root = logging.getLogger()
    handlers, level, disabled = list(root.handlers), root.level, root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        root.handlers[:] = handlers
        root.setLevel(level)
        logging.disable(disabled)


@_quiet()
def _read_checkpoint(name: str, replacements: Mapping[str, str]) -> Any:
    """COMET's own loader would ask the hub for the encoder's files, so it is given folders."""
    from comet.encoders import minilm
    from comet.models import str2model

    options, (_, path) = comet_options(name), find_comet(name)
    overrides: dict[str, Any] = {"load_pretrained_weights": False, "local_files_only": False}
    if options.get("layer_transformation") == "sparsemax_patch":
        overrides["layer_transformation"] = "softmax"  # These models were trained with it.
    tokenizer = minilm.XLMRobertaTokenizerFast
    if encoder_files := find_comet_encoder(name, replacements):
        overrides["pretrained_model"] = str(encoder_files[0])
        # This encoder's tokeniser is named in COMET's code, where no option reaches it.
        load = tokenizer.from_pretrained
        tokenizer = SimpleNamespace(from_pretrained=lambda *_, **__: load(encoder_files[1]))
    with mock.patch.object(minilm, "XLMRobertaTokenizerFast", tokenizer), explaining_failures(name):
        stored = torch.load(path, map_location="cpu", weights_only=True, mmap=True)["state_dict"]
        model = str2model[options["class_identifier"]].load_from_checkpoint(
            path, map_location="cpu", strict=False, **overrides
        )
    refuse_missing_weights(name, [key for key, _ in model.named_parameters() if key not in stored])
    return model.eval().requires_grad_(False)


def _load_placed(name: str, compute: Compute, replacements: Mapping[str, str]) -> Any:
    model = _read_checkpoint(name, replacements)
    if (kind := type(model).__name__) not in (*_JOINT, *_REGRESSION):
        raise ModelError(f"model {name}: COMET's {kind} class is not supported")

    def in_full_precision(encoder: Any, inputs: Any, output: dict[str, Any]) -> None:
        """The head stays in fp32 whatever the encoder runs in, since half precision makes ties."""
        layers = [layer.float() for layer in output["all_layers"]]
        compute.require_finite(layers[-1].sum(), "a metric's encoder")
        output.update(all_layers=layers, sentemb=layers[-1][:, 0])

    compute.place(model.encoder.model)
    model.encoder.register_forward_hook(in_full_precision)
    if decode := getattr(model, "decode", None):
        # It reads error spans token by token, which would be a transfer from the GPU for each.
        model.decode = lambda probs, ids, offsets: decode(probs.cpu(), ids.cpu(), offsets)
    return model.to(compute.device)


def load_comet(name: str, loader: ModelLoader, traits: Traits) -> Metric:
    compute, (files, _) = loader.compute, find_comet(name)
    key = "comet", files, compute.key
    model = load_once(key, lambda: _load_placed(name, compute, loader.settings.replace_model))
    as_qe = traits.signature == "comet-qe"
    if as_qe and model.requires_references():
        raise ModelError(f"model {name} cannot score without a reference; use comet:{name}")
    if type(model).__name__ in _REGRESSION:
        return RegressionComet(model, name, loader, traits)
    inputs = model.hparams.input_segments
    needs = {"needs_source": "src" in inputs, "needs_references": "ref" in inputs and not as_qe}
    return JointComet(model, compute, traits.of(files, **needs))
