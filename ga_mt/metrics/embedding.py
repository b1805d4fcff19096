"""Metrics that encode each text apart, and the simplest of them: the cosine of embeddings."""

import json
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
import transformers
from torch import Tensor
from torch.nn.functional import normalize

from ga_mt.errors import ModelError
from ga_mt.metrics.base import Metric, PreparedTexts, Scored, Traits
from ga_mt.model_loader import ModelLoader
from ga_mt.models.compute import Compute
from ga_mt.models.hub import ModelFiles, find_transformer
from ga_mt.models.loading import Pretrained, load_placed
from ga_mt.segment import ScoringContext

Encodings = dict[str, Any]
Comparison = Callable[[list[Any]], Tensor]
"""Gives the scores of one segment's texts, from their encodings."""


class EncoderMetric(Metric):
    """A segment's source and references are encoded once, however many texts are scored."""

    _model: Pretrained
    _compute: Compute

    @abstractmethod
    def _read(self, ids: Tensor, mask: Tensor) -> Iterable[Any]:
        """Run the network on a batch, and give each text's encoding."""

    @abstractmethod
    def _comparison(self, context: ScoringContext, known: Encodings) -> Comparison: ...

    def prepare(self, context: ScoringContext) -> tuple[Encodings, Comparison]:
        source = [context.source] if self.traits.needs_source else []
        known = self._encode([*source, *context.references * self.traits.needs_references])
        return known, self._comparison(context, known)

    def score(self, batches: Sequence[PreparedTexts]) -> list[Scored]:
        fresh = self._encode([t for (known, _), texts in batches for t in texts if t not in known])
        scores, cuts = [], []
        for (known, compare), texts in batches:
            scores.append(compare([(known if text in known else fresh)[text] for text in texts]))
            rows = self._model.tokenizer([*texts, *known], verbose=False).input_ids
            is_long = [len(row) > self._model.token_limit for row in rows]
            cuts += [own or any(is_long[len(texts) :]) for own in is_long[: len(texts)]]
        return list(zip(torch.cat(scores).tolist(), cuts, strict=True))

    def _encode(self, texts: Sequence[str]) -> Encodings:
        if not (distinct := list(dict.fromkeys(texts))):
            return {}
        tokenizer, compute = self._model.tokenizer, self._compute
        rows = tokenizer(distinct, truncation=True, max_length=self._model.token_limit).input_ids

        def run(batch: list[int]) -> Iterable[Any]:
            return self._read(*compute.pad([rows[at] for at in batch], tokenizer.pad_token_id))

        found = compute.in_batches(list(map(len, rows)), run, self._model.network)
        return dict(zip(distinct, found, strict=True))

    def _last_states(self, ids: Tensor, mask: Tensor) -> Tensor:
        states: Tensor = self._model.network(ids, attention_mask=mask).last_hidden_state.float()
        self._compute.require_finite(states.sum(), "a metric's encoder")
        return states


def _pools_by_mean(files: ModelFiles) -> bool:
    """It does, unless it is a sentence-transformers model that declares the first token."""
    declared = files.folder / "1_Pooling" / "config.json"
    options = json.loads(declared.read_text("utf-8")) if declared.is_file() else {}
    modes = [name for name, on in options.items() if name.startswith("pooling_mode") and on]
    by_mean = modes in ([], ["pooling_mode_mean_tokens"])
    if any(files.folder.glob("*_Dense")) or not (by_mean or modes == ["pooling_mode_cls_token"]):
        raise ModelError(f"model {files.name}: it must pool by mean or CLS, with no dense layer")
    return by_mean


class Embedding(EncoderMetric):
    """The cosine similarity of a text's embedding to that of the references or the source."""

    def __init__(self, name: str, loader: ModelLoader, traits: Traits) -> None:
        self._by_mean, self._compute = _pools_by_mean(find_transformer(name)), loader.compute
        self._model = load_placed(name, transformers.AutoModel, loader.compute)
        self.traits = traits.of(self._model.files)

    def _read(self, ids: Tensor, mask: Tensor) -> Tensor:
        states = self._last_states(ids, mask)
        return normalize((states * mask[..., None]).sum(1) if self._by_mean else states[:, 0])

    def _comparison(self, context: ScoringContext, known: Encodings) -> Comparison:
        if self.traits.needs_source:
            context = ScoringContext("", (context.source,))
        # The mean of dot products is the dot product with the mean.
        others = torch.stack([known[text] for text in context.references])
        mean = others.new_tensor(context.shares) @ others
        return lambda vectors: torch.stack(vectors) @ mean
