"""Word surprisals from a causal language model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
import transformers

from ga_mt.errors import ModelError
from ga_mt.information.profile import Profile, words_and_tokens
from ga_mt.models.compute import Compute
from ga_mt.models.loading import is_masked, load_placed

_WORD_START_MARKS = ("Ġ", "▁", "Ċ", "ĉ")
# Bounds the logits of one row, which are far larger than the model's states.
_LONGEST_WINDOW = 1024


@dataclass(frozen=True)
class _Step:
    """In bits, after one prefix: the token that follows, and two classes of token."""

    token: float
    boundary: float
    """A new word, or the end."""
    unmarked: float
    """A token with no word-start mark, or the end."""


class LanguageModel:
    def __init__(self, name: str, compute: Compute) -> None:
        self.model = load_placed(name, transformers.AutoModelForCausalLM, compute)
        self._tokenizer = tokenizer = self.model.tokenizer
        config = self.model.network.config
        if is_masked(config) or config.is_encoder_decoder or not tokenizer.is_fast:
            raise ModelError(f"model {name}: this needs a causal model and a fast tokeniser")
        config = config.get_text_config()
        starts = [tokenizer.bos_token_id, tokenizer.eos_token_id, config.bos_token_id]
        start = next((token for token in starts if token is not None), None)
        if start is None:
            raise ModelError(f"model {name}: it has no start token, so a first word has no score")
        self._start: int = start
        self._network = self.model.network
        self._compute = compute
        self._window = min(self.model.token_limit, _LONGEST_WINDOW)
        self._marked = {
            token
            for piece, token in tokenizer.get_vocab().items()
            if piece.startswith(_WORD_START_MARKS)
        }
        classes = torch.zeros(config.vocab_size, 2)
        classes[:, 1] = 1
        classes[sorted(self._marked)] = torch.tensor([1.0, 0.0])
        if tokenizer.eos_token_id is not None:
            classes[tokenizer.eos_token_id] = 1
        self._classes = classes.to(compute.device)

    def profiles(self, texts: Sequence[str]) -> list[Profile]:
        stripped = [text.strip() for text in texts]
        encoded = self._tokenizer(
            stripped, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        parts = zip(
            stripped,
            encoded.input_ids,
            encoded.offset_mapping,
            self._steps(encoded.input_ids),
            strict=True,
        )
        return [self._by_word(*part) for part in parts]

    def mean_logprobs(self, texts: Sequence[str]) -> list[float]:
        """Nats per token. A blank text gets the chance that the text ends at once."""
        rows = self._tokenizer(
            [text.strip() for text in texts], add_special_tokens=False, verbose=False
        ).input_ids
        bits = [[step.token for step in steps[:-1] or steps] for steps in self._steps(rows)]
        return [-math.log(2) * sum(row) / len(row) for row in bits]

    def _steps(self, rows: Sequence[Sequence[int]]) -> list[list[_Step]]:
        """A step for each token and one after the last. Long rows go in overlapping windows."""
        windows: list[tuple[int, int, list[int]]] = []
        for position, row in enumerate(rows):
            tokens = [self._start, *row, self._start]
            done = 0
            while done < len(tokens) - 1:
                begin = max(0, done - self._window // 2)
                window = tokens[begin : begin + self._window + 1]
                windows.append((position, done - begin, window))
                done = begin + len(window) - 1

        def run(batch: list[int]) -> list[list[list[float]]]:
            ids, mask = self._compute.pad([windows[at][2] for at in batch], self._start)
            output = self._network(ids[:, :-1], attention_mask=mask[:, :-1], use_cache=False)
            log_probs = output.logits.float().log_softmax(dim=-1)
            chosen = log_probs.gather(-1, ids[:, 1:, None])
            classes = (log_probs.exp_() @ self._classes).clamp_(min=torch.finfo().tiny)
            nats = torch.cat([chosen, classes.log()], dim=-1)
            self._compute.require_finite(nats, f"model {self.model.files.name}")
            bits: list[list[list[float]]] = (nats / -math.log(2)).tolist()
            return bits

        lengths = [len(window) for _, _, window in windows]
        scored = self._compute.in_batches(lengths, run, self._network, predicted=1)
        steps: list[list[_Step]] = [[] for _ in rows]
        for (position, known, window), values in zip(windows, scored, strict=True):
            steps[position] += [_Step(*value) for value in values[known : len(window) - 1]]
        return steps

    def _by_word(
        self, text: str, ids: list[int], offsets: list[tuple[int, int]], steps: list[_Step]
    ) -> Profile:
        """Sum tokens into words, with the boundary correction of Pimentel and Meister (2024)."""

        def correction(at: int) -> float:
            if not self._marked:
                return 0.0
            if at == len(ids) or ids[at] in self._marked:
                return steps[at].boundary
            return steps[at].unmarked if at == 0 else 0.0

        words, bits = [], []
        for word, tokens in words_and_tokens(text, offsets):
            words.append(word)
            total = sum(steps[at].token for at in tokens)
            bits.append(max(0.0, total + correction(tokens.stop) - correction(tokens.start)))
        return Profile(words, bits)
