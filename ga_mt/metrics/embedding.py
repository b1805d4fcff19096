"""Sentence embeddings: an encoder that metrics share, and the metric of cosine similarity."""

import json
from collections import ChainMap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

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


@dataclass(eq=False)
class EncodedContext:
    context: ScoringContext
    vectors: dict[str, torch.Tensor]
    """Maps the source and each reference to a matrix with one row per readout."""

    def stack(self, texts: Sequence[str], readout: int) -> torch.Tensor:
        return torch.stack([self.vectors[text][readout] for text in texts])


class SentenceEncoder:
    """One pass of a text encoder serves all the metrics that read sentence vectors from it.

    Only the last call is remembered, so a score never depends on which segments came before it,
    and memory stays flat.
    """

    def __init__(self, network: Any, tokenizer: Any, token_limit: int, compute: Compute) -> None:
        self._network = network
        self._tokenizer = tokenizer
        self._token_limit = token_limit
        self._compute = compute
        self._readouts: list[Readout] = []
        self._needs_references = False
        self._contexts: WeakValueDictionary[ScoringContext, EncodedContext] = WeakValueDictionary()
        self._last_call: tuple[list[str], dict[str, torch.Tensor]] = ([], {})

    def add_readout(self, readout: Readout, *, needs_references: bool) -> int:
        """Register a metric's way of pooling, and return the row that its vectors will have."""
        self._needs_references |= needs_references
        if readout not in self._readouts:
            self._readouts.append(readout)
        self._contexts.clear()
        self._last_call = ([], {})
        return self._readouts.index(readout)

    def prepare(self, context: ScoringContext) -> EncodedContext:
        encoded = self._contexts.get(context)
        if encoded is None:
            texts = [context.source, *(context.references if self._needs_references else ())]
            encoded = self._contexts[context] = EncodedContext(context, self._encode(texts))
        return encoded

    def embed(self, batches: Sequence[PreparedTexts], readout: int) -> list[torch.Tensor]:
        """Return the vectors of each batch's texts. A batch starts with an `EncodedContext`."""
        new = [text for encoded, texts in batches for text in texts if text not in encoded.vectors]
        if new != self._last_call[0]:
            self._last_call = (new, self._encode(new))
        fresh = self._last_call[1]
        return [
            torch.stack([ChainMap(encoded.vectors, fresh)[text][readout] for text in texts])
            for encoded, texts in batches
        ]

    def overflows(self, texts: Sequence[str], others: Sequence[str]) -> list[bool]:
        return overflows(self._tokenizer, self._token_limit, texts, others)

    def _encode(self, texts: Sequence[str]) -> dict[str, torch.Tensor]:
        distinct = list(dict.fromkeys(texts))
        if not distinct:
            return {}
        rows = self._tokenizer(distinct, truncation=True, max_length=self._token_limit).input_ids

        def run(batch: list[int]) -> torch.Tensor:
            ids, mask = self._compute.pad([rows[at] for at in batch], self._tokenizer.pad_token_id)
            output = self._network(input_ids=ids, attention_mask=mask, output_hidden_states=True)
            layers = [layer.float() for layer in output.hidden_states]
            vectors = torch.stack([readout(layers, ids, mask) for readout in self._readouts], dim=1)
            self._compute.require_finite(vectors, "a metric's encoder")
            return vectors

        found = self._compute.in_batches(list(map(len, rows)), run, self._network)
        return dict(zip(distinct, found, strict=True))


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
        def load() -> SentenceEncoder:
            model = load_placed(name, transformers.AutoModel, loader.compute)
            return SentenceEncoder(
                model.network, model.tokenizer, model.token_limit, loader.compute
            )

        files = find_transformer(name)
        readout = _readout_of(files)
        self._encoder = loader.shared(("embedding", name), load)
        self._readout = self._encoder.add_readout(readout, needs_references=not to_source)
        self._to_source = to_source
        self.traits = Traits(
            f"embedding{'-source' if to_source else ''}:{files}",
            needs_source=to_source,
            needs_references=not to_source,
        )

    def prepare(self, context: ScoringContext) -> tuple[EncodedContext, torch.Tensor]:
        encoded = self._encoder.prepare(context)
        if self._to_source:
            return encoded, encoded.vectors[context.source][self._readout]
        references = encoded.stack(context.references, self._readout)
        # The mean of dot products is the dot product with the mean.
        return encoded, references.new_tensor(context.shares) @ references

    def score(self, batches: Sequence[PreparedTexts]) -> list[Scores]:
        vectors = self._encoder.embed(
            [(bound[0], texts) for bound, texts in batches], self._readout
        )
        similarities = [rows @ bound[1] for rows, (bound, _) in zip(vectors, batches, strict=True)]
        return split_by_batch(torch.cat(similarities).cpu().double().numpy(), batches)

    def overflows(self, context: ScoringContext, texts: Sequence[str]) -> list[bool]:
        others = [context.source] if self._to_source else context.references
        return self._encoder.overflows(texts, others)
