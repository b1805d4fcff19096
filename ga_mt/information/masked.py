"""Pseudo-surprisal from a masked model, for languages that the small causal models do not know.

Each token is masked together with the rest of its word (Kauf and Ivanova, 2023). That is one pass
for each token, so it costs far more than a causal model, and each word sees its right context too.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
import transformers

from ga_mt.errors import ModelError
from ga_mt.information.profile import Profile, words_and_tokens
from ga_mt.models.compute import Compute
from ga_mt.models.loading import load_placed

_LONGEST_WINDOW = 128


class MaskedLanguageModel:
    def __init__(self, name: str, compute: Compute) -> None:
        self.model = load_placed(name, transformers.AutoModelForMaskedLM, compute)
        self._tokenizer = self.model.tokenizer
        if not self._tokenizer.is_fast or self._tokenizer.mask_token_id is None:
            raise ModelError(f"model {name}: it needs a fast tokeniser with a mask token")
        self._network = self.model.network
        self._compute = compute
        self._window = min(self.model.token_limit, _LONGEST_WINDOW) - 2

    def profiles(self, texts: Sequence[str]) -> list[Profile]:
        return [self._profile(text.strip()) for text in texts]

    def _profile(self, text: str) -> Profile:
        encoded = self._tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        ids, words = encoded.input_ids, words_and_tokens(text, encoded.offset_mapping)
        hidden = [range(at, tokens.stop) for _, tokens in words for at in tokens]
        bits = self.token_bits(ids, hidden, self._window)
        return Profile([word for word, _ in words], [sum(bits[t.start : t.stop]) for _, t in words])

    def token_bits(self, ids: list[int], hidden: list[range], window: int) -> list[float]:
        """The surprisal of the first token of each hidden range, in a window around it."""
        tokenizer, size = self._tokenizer, min(window, self._window, len(ids))

        def run(batch: list[int]) -> list[float]:
            firsts = [hidden[row].start for row in batch]
            starts = [max(0, min(at - size // 2, len(ids) - size)) for at in firsts]
            rows = [
                tokenizer.build_inputs_with_special_tokens(
                    [
                        tokenizer.mask_token_id if place in hidden[row] else ids[place]
                        for place in range(start, start + size)
                    ]
                )
                for row, start in zip(batch, starts, strict=True)
            ]
            places = [1 + at - start for at, start in zip(firsts, starts, strict=True)]
            everyone = list(range(len(batch)))

            def only_the_masked(head: Any, inputs: tuple[torch.Tensor]) -> torch.Tensor:
                return inputs[0][everyone, places]

            with self._network.get_output_embeddings().register_forward_pre_hook(only_the_masked):
                logits = self._network(torch.tensor(rows, device=self._compute.device)).logits
            nats = logits.float().log_softmax(dim=-1)[everyone, [ids[at] for at in firsts]]
            bits: list[float] = (nats / -math.log(2)).tolist()
            return bits

        return self._compute.in_batches([size] * len(hidden), run)
