"""One decoding loop for all strategies, with one row for each distinct unfinished prefix."""

from collections.abc import Sequence
from typing import Any

import torch

from ga_mt.sampling.strategies import Strategy


class Stepper:
    """A model's state while it translates one source."""

    def __init__(self, network: Any, prompt: Sequence[int], start: Sequence[int]) -> None:
        self._network = network
        self._cache: Any = None
        self._encoded: torch.Tensor | None = None
        self._source: list[tuple[torch.Tensor, torch.Tensor]] = []
        ids = torch.tensor([prompt], device=network.device)
        if network.config.is_encoder_decoder:
            self._encoded = network.get_encoder()(input_ids=ids).last_hidden_state
            ids = torch.tensor([start], device=network.device)
        self.log_probs = self._forward(ids)

    def step(self, parents: list[int], tokens: list[int]) -> None:
        """Continue row `parents[i]` with `tokens[i]`; rows that nobody continues are dropped."""
        device = self._network.device
        own_cache = self._cache
        if self._encoded is not None:
            own_cache = self._cache.self_attention_cache
            self._share_source(len(parents))
        if parents != list(range(len(self.log_probs))):
            own_cache.reorder_cache(torch.tensor(parents, device=device))
        self.log_probs = self._forward(torch.tensor(tokens, device=device)[:, None])

    def _share_source(self, rows: int) -> None:
        """All rows attend to one source, so its keys and values are never reordered. They are
        real copies, since every matrix product would copy an expanded view anew."""
        layers = self._cache.cross_attention_cache.layers
        if not self._source or rows > len(self._source[0][0]):
            self._source = [
                (layer.keys[:1].repeat(rows, 1, 1, 1), layer.values[:1].repeat(rows, 1, 1, 1))
                for layer in layers
            ]
        for layer, (keys, values) in zip(layers, self._source, strict=True):
            layer.keys, layer.values = keys[:rows], values[:rows]

    def _forward(self, ids: torch.Tensor) -> torch.Tensor:
        inputs: dict[str, Any] = {"input_ids": ids}
        if self._encoded is not None:
            encoded = self._encoded.expand(len(ids), -1, -1)
            inputs = {"decoder_input_ids": ids, "encoder_outputs": (encoded,)}
        output = self._network(**inputs, past_key_values=self._cache, use_cache=True)
        self._cache = output.past_key_values
        log_probs: torch.Tensor = output.logits[:, -1].float().log_softmax(dim=-1)
        return log_probs


def decode(
    stepper: Stepper,
    strategies: Sequence[Strategy],
    ends: frozenset[int],
    banned: list[int],
    limit: int,
) -> set[int]:
    """Run the strategies for at most `limit` tokens. Return the banned tokens that came top."""
    rows: dict[tuple[int, ...], int] = {(): 0}
    wanted: set[int] = set()
    for length in range(1, limit + 1):
        log_probs = stepper.log_probs
        wanted.update(set(banned).intersection([int(log_probs[0].argmax())]))
        log_probs[:, banned] = -torch.inf
        for strategy in strategies:
            if strategy.live:
                strategy.advance(log_probs[[rows[live.tokens] for live in strategy.live]], ends)
        prefixes = dict.fromkeys(live.tokens for strategy in strategies for live in strategy.live)
        if not prefixes or length == limit:
            break
        stepper.step([rows[prefix[:-1]] for prefix in prefixes], [p[-1] for p in prefixes])
        rows = {prefix: row for row, prefix in enumerate(prefixes)}
    return wanted
