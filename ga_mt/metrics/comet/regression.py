"""COMET models that encode each text apart: regression (COMET-22) and reference-free (QE-20)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.functional import linear

from ga_mt.metrics.base import Metric, PreparedTexts, Scores, Traits, split_by_batch
from ga_mt.metrics.encoder import EncodedContext, Readout, SentenceEncoder
from ga_mt.models.compute import Compute
from ga_mt.segment import ScoringContext


def readout_of(model: Any) -> Readout:
    """The checkpoint's own layer mixing and pooling, which hold no reference to its encoder."""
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
        """Scores indexed by text and reference."""
        own = torch.cat([texts, _compare(texts, source)], dim=1) if self._has_reference else texts
        hidden = (linear(own, self._text)[:, None] + terms).flatten(0, 1)
        hidden.addmm_(_compare(texts[:, None], others[None]).flatten(0, 1), self._pair.T)
        scores: torch.Tensor = self._rest(hidden).view(len(texts), len(others))
        return scores


@dataclass(frozen=True)
class _Prepared:
    encoded: EncodedContext
    source: torch.Tensor
    others: torch.Tensor
    terms: torch.Tensor
    shares: torch.Tensor


class RegressionComet(Metric):
    def __init__(
        self,
        model: Any,
        encoder: SentenceEncoder,
        compute: Compute,
        signature: str,
        *,
        aggregate: bool,
    ) -> None:
        needs_references = model.requires_references()
        if model.layerwise_attention is not None:
            model.layerwise_attention.to(compute.device)
        self._head = SplitHead(model.estimator.to(compute.device), has_reference=needs_references)
        self._encoder = encoder
        self._readout = encoder.add_readout(readout_of(model), needs_references=needs_references)
        self._compute = compute
        self._aggregate = aggregate
        self.traits = Traits(signature, needs_source=True, needs_references=needs_references)

    def prepare(self, context: ScoringContext) -> _Prepared:
        encoded = self._encoder.prepare(context)
        source = encoded.stack([context.source], self._readout)
        others, shares = source, source.new_ones(1)
        if self.traits.needs_references:
            others = encoded.stack(context.references, self._readout)
            shares = source.new_tensor(context.shares)
            if self._aggregate and context.weights:
                others, shares = (shares @ others)[None], source.new_ones(1)
        return _Prepared(encoded, source, others, self._head.other_terms(others), shares)

    def score(self, batches: Sequence[PreparedTexts]) -> list[Scores]:
        vectors = self._encoder.embed([(p.encoded, texts) for p, texts in batches], self._readout)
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

    def overflows(self, context: ScoringContext, texts: Sequence[str]) -> list[bool]:
        references = context.references if self.traits.needs_references else ()
        return self._encoder.overflows(texts, [context.source, *references])
