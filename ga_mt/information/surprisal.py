"""Word surprisals from a causal language model."""

import math
from collections.abc import Sequence
from typing import Any

import torch
import transformers

from ga_mt.errors import ModelError
from ga_mt.information.masked import MaskedLanguageModel
from ga_mt.information.profile import Profile, words_and_tokens
from ga_mt.model_loader import ModelLoader
from ga_mt.models.compute import Compute
from ga_mt.models.linear import Kernel
from ga_mt.models.loading import is_masked, load_placed, read_config
from ga_mt.segment import Span

_WORD_START_MARKS = ("Ġ", "▁", "Ċ", "ĉ")
# Bounds the logits of one row, which are far larger than the model's states.
_LONGEST_WINDOW = 1024

Step = list[float]
"""The bits, after one prefix, of three events: the token that follows; a new word or the end; and
a token with no word-start mark, or the end."""


class LanguageModel:
    def __init__(self, name: str, compute: Compute) -> None:
        self.model = load_placed(name, transformers.AutoModelForCausalLM, compute, has_start=True)
        tokenizer, config = self.model.tokenizer, self.model.network.config
        if is_masked(config) or config.is_encoder_decoder or not tokenizer.is_fast:
            raise ModelError(f"model {name}: this needs a causal model and a fast tokeniser")
        if (start := self.model.start_token) is None:
            raise ModelError(f"model {name}: it has no start token, so a first word has no score")
        self._start: int = start
        self._network = self.model.network
        self._compute = compute
        self._window = min(self.model.token_limit, _LONGEST_WINDOW)
        pieces = tokenizer.get_vocab().items()
        self._marked = {token for piece, token in pieces if piece.startswith(_WORD_START_MARKS)}
        classes = torch.tensor([0.0, 1.0]).repeat(config.get_text_config().vocab_size, 1)
        classes[sorted(self._marked)] = torch.tensor([1.0, 0.0])
        if tokenizer.eos_token_id is not None:
            classes[tokenizer.eos_token_id] = 1
        self._classes = classes.to(compute.device)

    def profiles(self, texts: Sequence[str]) -> list[Profile]:
        encoded = [(text, *self.model.encode(text)) for text in map(str.strip, texts)]
        steps = self._steps([ids for _, ids, _ in encoded])
        return [self._by_word(*text, own) for text, own in zip(encoded, steps, strict=True)]

    def mean_logprobs(self, texts: Sequence[str]) -> list[float]:
        """Nats per token. A blank text gets the chance that the text ends at once."""
        rows = [self.model.encode(text.strip())[0] for text in texts]
        bits = [[step[0] for step in steps[:-1] or steps] for steps in self._steps(rows)]
        return [-math.log(2) * sum(row) / len(row) for row in bits]

    def _steps(self, rows: Sequence[Sequence[int]]) -> list[list[Step]]:
        """A step for each token and one after the last. Long rows go in overlapping windows."""
        windows: list[tuple[int, int, list[int]]] = []
        overlap = self._window // 2
        for position, row in enumerate(rows):
            tokens = [self._start, *row, self._start]
            for at in range(0, max(1, len(tokens) - 1 - overlap), self._window - overlap):
                windows.append((position, overlap if at else 0, tokens[at : at + self._window + 1]))

        def run(batch: list[int]) -> Any:
            ids, mask = self._compute.pad([windows[at][2] for at in batch], self._start)
            output = self._network(ids[:, :-1], attention_mask=mask[:, :-1], use_cache=False)
            log_probs = output.logits.float().log_softmax(dim=-1)
            chosen = log_probs.gather(-1, ids[:, 1:, None])
            classes = (log_probs.exp_() @ self._classes).clamp_(min=torch.finfo().tiny)
            nats = torch.cat([chosen, classes.log()], dim=-1)
            self._compute.require_finite(nats, f"model {self.model.files.name}")
            return (nats / -math.log(2)).tolist()

        lengths = [len(window) for _, _, window in windows]
        scored = self._compute.in_batches(lengths, run, self._network, predicted=1)
        steps: list[list[Step]] = [[] for _ in rows]
        for (position, known, window), values in zip(windows, scored, strict=True):
            steps[position] += values[known : len(window) - 1]
        return steps

    def _by_word(self, text: str, ids: list[int], spans: list[Span], steps: list[Step]) -> Profile:
        """Sum tokens into words, with the boundary correction of Pimentel and Meister (2024)."""

        def correction(at: int) -> float:
            _, boundary, unmarked = steps[at]
            if not self._marked:
                return 0.0
            if at == len(ids) or ids[at] in self._marked:
                return boundary
            return unmarked if at == 0 else 0.0

        words, bits = [], []
        for word, tokens in words_and_tokens(text, spans):
            words.append(word)
            total = sum(steps[at][0] for at in tokens)
            bits.append(max(0.0, total + correction(tokens.stop) - correction(tokens.start)))
        return Profile(words, bits)


def surprisal_model(
    name: str, loader: ModelLoader, masked: Kernel = "float32", causal: Kernel = "float32"
) -> LanguageModel | MaskedLanguageModel:
    """Each kind of model has its own kernel."""
    if is_masked(read_config(name)):
        return MaskedLanguageModel(name, loader.compute.with_kernel(masked))
    return LanguageModel(name, loader.compute.with_kernel(causal))
