"""Pseudo-surprisal from a masked model, for languages that the small causal models do not know.

Each token is masked together with the rest of its word (Kauf and Ivanova, 2023). That is one pass
for each token, so it costs far more than a causal model, and each word sees its right context too.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import torch
import transformers
from torch.nn.functional import cosine_similarity, normalize

from ga_mt.errors import ModelError
from ga_mt.information.profile import Profile, words_and_tokens
from ga_mt.models.compute import Compute
from ga_mt.models.loading import load_placed
from ga_mt.segment import Alignment, Filler, Span

_LONGEST_WINDOW = 128
_PHRASE_WINDOW = 24
_FILLER_WINDOW = 40
_FILLERS = 80
_CONTEXT_CHARACTERS = 200


class Masking(NamedTuple):
    ids: list[int]
    hidden: list[range]
    """Each is masked in a pass of its own."""


class _Gap(NamedTuple):
    ids: tuple[int, ...]
    place: int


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
            ids, offsets = self._encode(text)
            words = words_and_tokens(text, offsets)
            hidden = [range(at, tokens.stop) for _, tokens in words for at in tokens]
            all_words.append(words)
            asked.append(Masking(ids, hidden))
        return [
            Profile([word for word, _ in words], [sum(bits[t.start : t.stop]) for _, t in words])
            for words, bits in zip(all_words, self.token_bits(asked, self._window), strict=True)
        ]

    def token_bits(self, asked: Sequence[Masking], window: int) -> list[list[float]]:
        """The surprisal of the first token of each hidden range, in a window around it."""
        window = min(window, self._window)
        questions = [
            [(self._gap(ids, hidden, window), ids[hidden.start]) for hidden in ranges]
            for ids, ranges in asked
        ]
        # Alternatives for one place share a pass.
        answers: dict[_Gap, list[int]] = {}
        for gap, token in chain.from_iterable(questions):
            answers.setdefault(gap, []).append(token)
        gaps = list(answers)

        def run(batch: list[int]) -> list[dict[int, float]]:
            own = [gaps[at] for at in batch]
            pairs = [(row, token) for row, gap in enumerate(own) for token in answers[gap]]
            nats = self._log_probs(own)[tuple(map(list, zip(*pairs, strict=True)))]
            bits = iter((nats / -math.log(2)).tolist())
            return [{token: next(bits) for token in answers[gap]} for gap in own]

        found = self._compute.in_batches([len(gap.ids) for gap in gaps], run)
        bits_in = dict(zip(gaps, found, strict=True))
        return [[bits_in[gap][token] for gap, token in own] for own in questions]

    def _gap(self, ids: Sequence[int], hidden: range, window: int) -> _Gap:
        start = max(0, min(hidden.start - window // 2, len(ids) - window))
        shown = enumerate(ids[start : start + window], start)
        row = (self._tokenizer.mask_token_id if at in hidden else token for at, token in shown)
        return _Gap(tuple(row), hidden.start - start)

    def _log_probs(self, gaps: Sequence[_Gap]) -> torch.Tensor:
        rows = [self._tokenizer.build_inputs_with_special_tokens([*gap.ids]) for gap in gaps]

        def only_the_masked(head: Any, inputs: tuple[torch.Tensor]) -> torch.Tensor:
            return inputs[0][list(range(len(gaps))), [1 + gap.place for gap in gaps]]

        with self._network.get_output_embeddings().register_forward_pre_hook(only_the_masked):
            logits = self._network(*self._compute.pad(rows, self._tokenizer.pad_token_id)).logits
        log_probs: torch.Tensor = logits.float().log_softmax(dim=-1)
        return log_probs

    def _encode(self, text: str) -> tuple[list[int], list[Span]]:
        encoded = self._tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        return encoded.input_ids, encoded.offset_mapping

    def phrase_bits(self, phrases: Sequence[tuple[str, str, str]]) -> list[float]:
        """The surprisal of each middle part, between the two others."""
        asked = []
        for before, phrase, after in phrases:
            before, after = before[-_CONTEXT_CHARACTERS:], after[:_CONTEXT_CHARACTERS]
            text = before + phrase + after
            ids, offsets = self._encode(text)
            start, end = len(before), len(before) + len(phrase)
            own = [at for at, (a, b) in enumerate(offsets) if start < b and a < end]
            words = (tokens for _, tokens in words_and_tokens(text, offsets))
            hidden = [range(at, tokens.stop) for tokens in words for at in tokens if at in own]
            asked.append(Masking(ids, hidden))
        return list(map(sum, self.token_bits(asked, _PHRASE_WINDOW)))

    def fillers(self, phrases: Sequence[tuple[str, str, str]]) -> list[list[Filler]]:
        """The likeliest words of one token in place of each middle part, which may be empty."""
        gaps, olds = [], []
        for before, phrase, after in phrases:
            sides = before[-_CONTEXT_CHARACTERS:].rstrip(), after[:_CONTEXT_CHARACTERS].lstrip()
            left, right = (self._encode(side)[0] for side in sides)
            hidden = range(len(left), len(left) + 1)
            gaps.append(self._gap([*left, 0, *right], hidden, min(self._window, _FILLER_WINDOW)))
            olds.append(self._encode(phrase)[0] or [self._tokenizer.mask_token_id])
        table = self._network.get_input_embeddings().weight

        def run(batch: list[int]) -> Iterator[list[Filler]]:
            log_probs = self._log_probs([gaps[at] for at in batch])
            nats, tokens = log_probs.topk(min(_FILLERS, log_probs.shape[1]))
            for at, own, row in zip(batch, tokens, (nats / -math.log(2)).tolist(), strict=True):
                old = table[olds[at]].float().mean(0) - self._mean_embedding
                alike = cosine_similarity(table[own].float() - self._mean_embedding, old[None])
                found = map(Filler, map(self._whole_word, own.tolist()), row, alike.tolist())
                yield [filler for filler in found if filler.word]

        return self._compute.in_batches([len(gap.ids) for gap in gaps], run)

    @cached_property
    def _mean_embedding(self) -> torch.Tensor:
        mean: torch.Tensor = self._network.get_input_embeddings().weight.mean(0).float()
        return mean

    def _whole_word(self, token: int) -> str:
        """Empty for a token that only continues a word."""
        word: str = self._tokenizer.decode([token]).strip()
        return word if word.isalpha() and self._encode(word)[0] == [token] else ""

    def align(self, pairs: Sequence[tuple[str, str]]) -> list[Alignment]:
        """By the states two thirds of the way up, where languages are most alike (Jalili Sabet et
        al., 2020)."""
        limit = self.model.token_limit - 2
        encoded = {text: self._encode(text) for pair in pairs for text in pair}
        rows = [
            self._tokenizer.build_inputs_with_special_tokens(ids[:limit])
            for ids, _ in encoded.values()
        ]

        def run(batch: list[int]) -> list[torch.Tensor]:
            inputs = self._compute.pad([rows[at] for at in batch], self._tokenizer.pad_token_id)
            layers = self._network.base_model(*inputs, output_hidden_states=True).hidden_states
            states = normalize(layers[2 * (len(layers) - 1) // 3].float(), dim=-1).cpu()
            return [own[1 : len(rows[at]) - 1] for at, own in zip(batch, states, strict=True)]

        found = self._compute.in_batches(list(map(len, rows)), run)
        states = dict(zip(encoded, found, strict=True))
        return [
            Alignment(
                encoded[a][1][:limit], encoded[b][1][:limit], (states[a] @ states[b].T).numpy()
            )
            for a, b in pairs
        ]
