"""Cosine similarity of sentence embeddings, to the references or to the source."""

import json
from collections.abc import Sequence

import torch
import transformers
from torch.nn.functional import normalize

from ga_mt.errors import ModelError
from ga_mt.metrics.base import Metric, PreparedTexts, Scores, Traits, split_by_batch
from ga_mt.metrics.encoder import EncodedContext, Readout, SentenceEncoder
from ga_mt.model_loader import ModelLoader
from ga_mt.models.hub import ModelFiles, find_transformer
from ga_mt.models.loading import load_placed
from ga_mt.segment import ScoringContext


def _mean(layers: Sequence[torch.Tensor], ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return normalize((layers[-1] * mask[..., None]).sum(dim=1), dim=-1)


def _first(layers: Sequence[torch.Tensor], ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return normalize(layers[-1][:, 0], dim=-1)


def _readout_of(files: ModelFiles) -> Readout:
    """The pooling that a sentence-transformers model declares; the mean for any other encoder."""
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
            f"embedding{'-source' if to_source else ''}:{name}@{files.revision[:8]}",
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
