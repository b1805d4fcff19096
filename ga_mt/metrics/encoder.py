"""One pass of a text encoder, shared by all the metrics that read sentence vectors from it."""

from collections import ChainMap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import torch

from ga_mt.metrics.base import PreparedTexts
from ga_mt.models.compute import Compute
from ga_mt.segment import ScoringContext

Readout = Callable[[Sequence[torch.Tensor], torch.Tensor, torch.Tensor], torch.Tensor]
"""From all layers' states, the token ids and the mask, to one vector per text."""


@dataclass(eq=False)
class EncodedContext:
    context: ScoringContext
    vectors: dict[str, torch.Tensor]
    """For the source and the references: one row per readout."""

    def stack(self, texts: Sequence[str], readout: int) -> torch.Tensor:
        return torch.stack([self.vectors[text][readout] for text in texts])


class SentenceEncoder:
    """Nothing is remembered between calls but the last one, so a score never depends on which
    segments came before it, and memory stays flat."""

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
        """Vectors for each job's texts. Each job's first item is an `EncodedContext`."""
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
            return torch.stack([readout(layers, ids, mask) for readout in self._readouts], dim=1)

        return dict(zip(distinct, self._compute.in_batches(list(map(len, rows)), run), strict=True))


def overflows(
    tokenizer: Any, limit: int, texts: Sequence[str], others: Sequence[str]
) -> list[bool]:
    """Whether each text, or any of the context that it is scored with, is past the limit."""

    def too_long(text: str) -> bool:
        return len(tokenizer(text, verbose=False).input_ids) > limit

    if any(map(too_long, others)):
        return [True] * len(texts)
    return [too_long(text) for text in texts]
