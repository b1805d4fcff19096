"""Pseudo-surprisal from a masked model, for languages that the small causal models do not know.

Each token is masked together with the rest of its word (Kauf and Ivanova, 2023). That is one pass
for each token, so it costs far more than a causal model, and each word sees its right context too.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
import transformers

from ga_mt.errors import ModelError
from ga_mt.information.profile import Profile, words_and_tokens
from ga_mt.models.compute import Compute
from ga_mt.models.loading import load_placed

_LONGEST_WINDOW = 128


class Masking(NamedTuple):
    ids: list[int]
    hidden: list[range]
    """Each is masked in a pass of its own."""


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
        asked, all_words = [], []
        for text in map(str.strip, texts):
            encoded = self._tokenizer(
                text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
            )
            words = words_and_tokens(text, encoded.offset_mapping)
            hidden = [range(at, tokens.stop) for _, tokens in words for at in tokens]
            all_words.append(words)
            asked.append(Masking(encoded.input_ids, hidden))
        return [
            Profile([word for word, _ in words], [sum(bits[t.start : t.stop]) for _, t in words])
            for words, bits in zip(all_words, self.token_bits(asked, self._window), strict=True)
        ]

    def token_bits(self, asked: Sequence[Masking], window: int) -> list[list[float]]:
        """The surprisal of the first token of each hidden range, in a window around it."""
        tokenizer, window = self._tokenizer, min(window, self._window)
        passes = [(ids, hidden) for ids, ranges in asked for hidden in ranges]

        def run(batch: list[int]) -> list[float]:
            rows, places, answers = [], [], []
            for ids, hidden in (passes[at] for at in batch):
                start = max(0, min(hidden.start - window // 2, len(ids) - window))
                shown = enumerate(ids[start : start + window], start)
                row = [tokenizer.mask_token_id if at in hidden else token for at, token in shown]
                rows.append(tokenizer.build_inputs_with_special_tokens(row))
                places.append(1 + hidden.start - start)
                answers.append(ids[hidden.start])
            everyone = list(range(len(batch)))

            def only_the_masked(head: Any, inputs: tuple[torch.Tensor]) -> torch.Tensor:
                return inputs[0][everyone, places]

            with self._network.get_output_embeddings().register_forward_pre_hook(only_the_masked):
                logits = self._network(*self._compute.pad(rows, tokenizer.pad_token_id)).logits
            nats = logits.float().log_softmax(dim=-1)[everyone, answers]
            bits: list[float] = (nats / -math.log(2)).tolist()
            return bits

        lengths = [min(window, len(ids)) for ids, _ in passes]
        found = iter(self._compute.in_batches(lengths, run))
        return [[next(found) for _ in ranges] for _, ranges in asked]
