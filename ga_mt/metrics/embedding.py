"""Sentence embeddings: their encoder, and the metric of cosine similarity."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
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

Readout = Callable[[Sequence[torch.Tensor], torch.Tensor, torch.Tensor], Iterable[Any]]
"""From all layers' states, the token ids and the mask, it makes what is kept of each text."""
Vectors = dict[str, Any]


@dataclass(frozen=True)
class SentenceEncoder:
    network: Any
    tokenizer: Any
    token_limit: int
    compute: Compute
    readout: Readout

    def embed(self, batches: Sequence[tuple[Vectors, Sequence[str]]]) -> list[list[Any]]:
        """Return the readouts of each batch's texts. A batch starts with those already known."""
        fresh = self.encode([t for known, texts in batches for t in texts if t not in known])
        return [[(known if t in known else fresh)[t] for t in texts] for known, texts in batches]

    def encode(self, texts: Sequence[str]) -> Vectors:
        distinct = list(dict.fromkeys(texts))
        if not distinct:
            return {}
        rows = self.tokenizer(distinct, truncation=True, max_length=self.token_limit).input_ids

        def run(batch: list[int]) -> Iterable[Any]:
            ids, mask = self.compute.pad([rows[at] for at in batch], self.tokenizer.pad_token_id)
            output = self.network(input_ids=ids, attention_mask=mask, output_hidden_states=True)
            layers = [layer.float() for layer in output.hidden_states]
            self.compute.require_finite(layers[-1].sum(), "a metric's encoder")
            return self.readout(layers, ids, mask)

        found = self.compute.in_batches(list(map(len, rows)), run, self.network)
        return dict(zip(distinct, found, strict=True))

    def overflows(self, texts: Sequence[str], others: Sequence[str]) -> list[bool]:
        """Whether each text, or any of the context that it is scored with, is past the limit."""
        rows = self.tokenizer([*texts, *others], verbose=False).input_ids
        cut = [len(row) > self.token_limit for row in rows]
        return [own or any(cut[len(texts) :]) for own in cut[: len(texts)]]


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
        signature = f"embedding{'-source' if to_source else ''}:{files}"
        self.traits = Traits(signature, needs_source=to_source, needs_references=not to_source)

    def _beside(self, context: ScoringContext) -> Sequence[str]:
        return [context.source] if self.traits.needs_source else context.references

    def prepare(self, context: ScoringContext) -> tuple[Vectors, torch.Tensor]:
        known = self._encoder.encode(self._beside(context))
        others = torch.stack([known[text] for text in self._beside(context)])
        # The mean of dot products is the dot product with the mean.
        return known, others.new_tensor(
            [1] if self.traits.needs_source else context.shares
        ) @ others

    def score(self, batches: Sequence[PreparedTexts]) -> list[Scores]:
        vectors = self._encoder.embed([(known, texts) for (known, _), texts in batches])
        pairs = zip(vectors, batches, strict=True)
        found = [torch.stack(rows) @ mean for rows, ((_, mean), _) in pairs]
        return split_by_batch(torch.cat(found).cpu().double().numpy(), batches)

    def overflows(self, context: ScoringContext, texts: Sequence[str]) -> list[bool]:
        return self._encoder.overflows(texts, self._beside(context))
