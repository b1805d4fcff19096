"""Sentence embeddings: their encoder, and the metric of cosine similarity."""

import json
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
import transformers
from torch.nn.functional import normalize

from ga_mt.errors import ModelError
from ga_mt.metrics.base import Metric, PreparedTexts, Scores, Traits, split_by_batch
from ga_mt.model_loader import ModelLoader
from ga_mt.models.compute import Compute
from ga_mt.models.hub import ModelFiles, find_transformer
from ga_mt.models.loading import load_placed
from ga_mt.segment import ScoringContext

Readout = Callable[[Sequence[torch.Tensor], torch.Tensor, torch.Tensor], torch.Tensor]
"""A readout pools all layers' states, given the token ids and the mask, into a vector per text."""
Vectors = dict[str, torch.Tensor]


class SentenceEncoder:
    def __init__(
        self, network: Any, tokenizer: Any, token_limit: int, compute: Compute, readout: Readout
    ) -> None:
        self._network = network
        self._tokenizer = tokenizer
        self._token_limit = token_limit
        self._compute = compute
        self._readout = readout

    def embed(self, batches: Sequence[tuple[Vectors, Sequence[str]]]) -> list[torch.Tensor]:
        """Return the vectors of each batch's texts. A batch starts with those already known."""
        new = [text for known, texts in batches for text in texts if text not in known]
        fresh = self.encode(new)
        return [stacked(ChainMap(known, fresh), texts) for known, texts in batches]

    def overflows(self, texts: Sequence[str], others: Sequence[str]) -> list[bool]:
        return overflows(self._tokenizer, self._token_limit, texts, others)

    def encode(self, texts: Sequence[str]) -> Vectors:
        distinct = list(dict.fromkeys(texts))
        if not distinct:
            return {}
        rows = self._tokenizer(distinct, truncation=True, max_length=self._token_limit).input_ids

        def run(batch: list[int]) -> torch.Tensor:
            ids, mask = self._compute.pad([rows[at] for at in batch], self._tokenizer.pad_token_id)
            output = self._network(input_ids=ids, attention_mask=mask, output_hidden_states=True)
            layers = [layer.float() for layer in output.hidden_states]
            vectors = self._readout(layers, ids, mask)
            self._compute.require_finite(vectors, "a metric's encoder")
            return vectors

        found = self._compute.in_batches(list(map(len, rows)), run, self._network)
        return dict(zip(distinct, found, strict=True))


def stacked(vectors: Mapping[str, torch.Tensor], texts: Sequence[str]) -> torch.Tensor:
    return torch.stack([vectors[text] for text in texts])


def overflows(
    tokenizer: Any, limit: int, texts: Sequence[str], others: Sequence[str]
) -> list[bool]:
    """Whether each text, or any of the context that it is scored with, is past the limit."""

    def too_long(text: str) -> bool:
        return len(tokenizer(text, verbose=False).input_ids) > limit

    if any(map(too_long, others)):
        return [True] * len(texts)
    return [too_long(text) for text in texts]


def _mean(layers: Sequence[torch.Tensor], ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return normalize((layers[-1] * mask[..., None]).sum(dim=1), dim=-1)


def _first(layers: Sequence[torch.Tensor], ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return normalize(layers[-1][:, 0], dim=-1)


def _readout_of(files: ModelFiles) -> Readout:
    """Pool as a sentence-transformers model declares. Any other encoder gets the mean."""
    declared = files.folder / "1_Pooling" / "config.json"
    options = json.loads(declared.read_text("utf-8")) if declared.is_file() else {}
    modes = [name for name, on in options.items() if name.startswith("pooling_mode") and on]
    if not any(files.folder.glob("*_Dense")):
        if modes in ([], ["pooling_mode_mean_tokens"]):
            return _mean
        if modes == ["pooling_mode_cls_token"]:
            return _first
    raise ModelError(f"model {files.name}: only mean or CLS pooling with no dense layer is read")


class Embedding(Metric):
    """The cosine similarity of a text's embedding to that of the references or the source."""

    def __init__(self, name: str, loader: ModelLoader, *, to_source: bool = False) -> None:
        files = find_transformer(name)
        readout = _readout_of(files)
        model = load_placed(name, transformers.AutoModel, loader.compute)
        self._encoder = SentenceEncoder(
            model.network, model.tokenizer, model.token_limit, loader.compute, readout
        )
        self._to_source = to_source
        self.traits = Traits(
            f"embedding{'-source' if to_source else ''}:{files}",
            needs_source=to_source,
            needs_references=not to_source,
        )

    def prepare(self, context: ScoringContext) -> tuple[Vectors, torch.Tensor]:
        if self._to_source:
            known = self._encoder.encode([context.source])
            return known, known[context.source]
        known = self._encoder.encode(context.references)
        references = stacked(known, context.references)
        # The mean of dot products is the dot product with the mean.
        return known, references.new_tensor(context.shares) @ references

    def score(self, batches: Sequence[PreparedTexts]) -> list[Scores]:
        vectors = self._encoder.embed([(bound[0], texts) for bound, texts in batches])
        similarities = [rows @ bound[1] for rows, (bound, _) in zip(vectors, batches, strict=True)]
        return split_by_batch(torch.cat(similarities).cpu().double().numpy(), batches)

    def overflows(self, context: ScoringContext, texts: Sequence[str]) -> list[bool]:
        others = [context.source] if self._to_source else context.references
        return self._encoder.overflows(texts, others)
