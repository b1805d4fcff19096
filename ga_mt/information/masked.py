"""Pseudo-surprisal from a masked model, for languages that the small causal models do not know.

Each token is masked together with the rest of its word (Kauf and Ivanova, 2023). That is one pass
for each token, so it costs far more than a causal model, and each word sees its right context too.
"""

import math
from collections.abc import Callable, Iterator, Sequence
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
from ga_mt.segment import Alignment, Filler

_LONGEST_WINDOW = 128
_PHRASE_WINDOW = 24
_FILLER_WINDOW = 40
_FILLERS = 80
_CONTEXT_CHARACTERS = 200


class Gaps(NamedTuple):
    """One pass over a row of tokens, some of them masked."""

    ids: tuple[int, ...]
    places: tuple[int, ...]
    """The masked places to predict."""


Question = tuple[Gaps, Sequence[int]]
"""A pass, and the token whose surprisal is wanted in each of its places."""


class MaskedLanguageModel:
    def __init__(self, name: str, compute: Compute) -> None:
        self.model = load_placed(name, transformers.AutoModelForMaskedLM, compute)
        self._tokenizer, self.encode = self.model.tokenizer, self.model.encode
        if not self._tokenizer.is_fast or self._tokenizer.mask_token_id is None:
            raise ModelError(f"model {name}: it needs a fast tokeniser with a mask token")
        self._network = self.model.network
        self._compute = compute
        self._window = min(self.model.token_limit, _LONGEST_WINDOW) - 2
        self._frame: list[int] = self._tokenizer("").input_ids

    def profiles(self, texts: Sequence[str]) -> list[Profile]:
        asked, all_words = [], []
        for text in map(str.strip, texts):
            ids, offsets = self.encode(text)
            all_words.append(words := words_and_tokens(text, offsets))
            hidden = [range(at, tokens.stop) for _, tokens in words for at in tokens]
            asked.append([self._one_token(ids, own, self._window) for own in hidden])
        return [
            Profile([word for word, _ in words], [sum(bits[t.start : t.stop]) for _, t in words])
            for words, bits in zip(all_words, self.token_bits(asked), strict=True)
        ]

    def token_bits(self, asked: Sequence[Sequence[Question]]) -> list[list[float]]:
        """For each list of questions, the surprisals of all its tokens."""
        # Alternatives for one place share a pass.
        wanted: dict[Gaps, list[tuple[int, int]]] = {}
        for gaps, tokens in chain.from_iterable(asked):
            wanted.setdefault(gaps, []).extend(enumerate(tokens))
        passes = list(wanted)

        def run(batch: list[int]) -> Iterator[dict[tuple[int, int], float]]:
            own = [passes[at] for at in batch]
            parts = self._log_probs(own).split([len(gaps.places) for gaps in own])
            for gaps, rows in zip(own, parts, strict=True):
                bits = rows[tuple(zip(*wanted[gaps], strict=True))] / -math.log(2)
                yield dict(zip(wanted[gaps], bits.tolist(), strict=True))

        bits_in = dict(zip(passes, self._in_batches(passes, run), strict=True))
        return [
            [bits_in[gaps][pair] for gaps, tokens in own for pair in enumerate(tokens)]
            for own in asked
        ]

    def question(self, ids: Sequence[int], hidden: Sequence[range], shown: range) -> Question:
        """Ask for the first token of each hidden range, in the part of a text that is shown."""
        masked = {at for own in hidden for at in own}
        row = tuple(self._tokenizer.mask_token_id if at in masked else ids[at] for at in shown)
        places = tuple(own.start - shown.start for own in hidden)
        return Gaps(row, places), [ids[own.start] for own in hidden]

    def _one_token(self, ids: Sequence[int], hidden: range, window: int) -> Question:
        window = min(window, self._window)
        start = max(0, min(hidden.start - window // 2, len(ids) - window))
        return self.question(ids, [hidden], range(start, min(len(ids), start + window)))

    def _in_batches(self, passes: Sequence[Gaps], run: Callable[[list[int]], Any]) -> list[Any]:
        lengths = [len(gaps.ids) for gaps in passes]
        masked = sum(len(gaps.places) for gaps in passes) / max(1, sum(lengths))
        return self._compute.in_batches(lengths, run, self._network, predicted=masked)

    def _log_probs(self, passes: Sequence[Gaps]) -> torch.Tensor:
        """A row for each place of each pass."""
        rows = [self._framed(gaps.ids) for gaps in passes]
        owners = [row for row, gaps in enumerate(passes) for _ in gaps.places]
        columns = [1 + place for gaps in passes for place in gaps.places]

        def only_the_masked(encoder: Any, inputs: Any, output: Any) -> None:
            output.last_hidden_state = output.last_hidden_state[owners, columns][None]

        with self._network.base_model.register_forward_hook(only_the_masked):
            logits = self._network(*self._compute.pad(rows, self._tokenizer.pad_token_id)).logits
        self._compute.require_finite(logits.float().sum(), f"model {self.model.files.name}")
        return torch.log_softmax(logits[0].float(), dim=-1)

    def _framed(self, ids: Sequence[int]) -> list[int]:
        return [self._frame[0], *ids, *self._frame[1:]]

    def phrase_bits(self, phrases: Sequence[tuple[str, str, str]]) -> list[float]:
        """The surprisal of each middle part, between the two others."""
        asked = []
        for before, phrase, after in phrases:
            before, after = before[-_CONTEXT_CHARACTERS:], after[:_CONTEXT_CHARACTERS]
            text = before + phrase + after
            ids, offsets = self.encode(text)
            start, end = len(before), len(before) + len(phrase)
            own = [at for at, (a, b) in enumerate(offsets) if start < b and a < end]
            words = (tokens for _, tokens in words_and_tokens(text, offsets))
            hidden = [range(at, tokens.stop) for tokens in words for at in tokens if at in own]
            asked.append([self._one_token(ids, own, _PHRASE_WINDOW) for own in hidden])
        return list(map(sum, self.token_bits(asked)))

    def fillers(self, phrases: Sequence[tuple[str, str, str]]) -> list[list[Filler]]:
        """The likeliest words of one token in place of each middle part, which may be empty."""
        gaps, olds = [], []
        for before, phrase, after in phrases:
            sides = before[-_CONTEXT_CHARACTERS:].rstrip(), after[:_CONTEXT_CHARACTERS].lstrip()
            left, right = (self.encode(side)[0] for side in sides)
            hidden = range(len(left), len(left) + 1)
            gaps.append(self._one_token([*left, 0, *right], hidden, _FILLER_WINDOW)[0])
            olds.append(self.encode(phrase)[0] or [self._tokenizer.mask_token_id])
        table = self._network.get_input_embeddings().weight

        def run(batch: list[int]) -> Iterator[list[Filler]]:
            log_probs = self._log_probs([gaps[at] for at in batch])
            nats, tokens = log_probs.topk(min(_FILLERS, log_probs.shape[1]))
            for at, own, row in zip(batch, tokens, (nats / -math.log(2)).tolist(), strict=True):
                old = table[olds[at]].float().mean(0) - self._mean_embedding
                alike = cosine_similarity(table[own].float() - self._mean_embedding, old[None])
                found = map(Filler, map(self._whole_word, own.tolist()), row, alike.tolist())
                yield [filler for filler in found if filler.word]

        return self._in_batches(gaps, run)

    @cached_property
    def _mean_embedding(self) -> torch.Tensor:
        return torch.mean(self._network.get_input_embeddings().weight, dim=0).float()

    def _whole_word(self, token: int) -> str:
        """Empty for a token that only continues a word."""
        word: str = self._tokenizer.decode([token]).strip()
        return word if word.isalpha() and self.encode(word)[0] == [token] else ""

    def align(self, pairs: Sequence[tuple[str, str]]) -> list[Alignment]:
        """By the states two thirds of the way up, where languages are most alike (Jalili Sabet et
        al., 2020)."""
        limit, depth = self.model.token_limit - 2, 2 * self._network.config.num_hidden_layers // 3
        encoded = {text: self.encode(text) for pair in pairs for text in pair}
        rows = [self._framed(ids[:limit]) for ids, _ in encoded.values()]

        def run(batch: list[int]) -> list[torch.Tensor]:
            inputs = self._compute.pad([rows[at] for at in batch], self._tokenizer.pad_token_id)
            layers = self._network.base_model(*inputs, output_hidden_states=True).hidden_states
            states = normalize(layers[depth].float(), dim=-1).cpu()
            self._compute.require_finite(states.sum(), f"model {self.model.files.name}")
            return [own[1 : len(rows[at]) - 1] for at, own in zip(batch, states, strict=True)]

        found = self._compute.in_batches(list(map(len, rows)), run, self._network)
        states = dict(zip(encoded, found, strict=True))
        spans = {text: own[:limit] for text, (_, own) in encoded.items()}
        return [Alignment(spans[a], spans[b], (states[a] @ states[b].T).numpy()) for a, b in pairs]
