"""One decoding loop for all strategies, with one row for each distinct unfinished prefix.

Sentences go longest first, as many at once as a budget of tokens allows. The places of finished
hypotheses go to waiting sentences.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from ga_mt.sampling.steppers import Stepper
from ga_mt.sampling.strategies import Hypothesis, Sentence, Step, Strategy

# New sentences join in groups, since starting them takes a pass of its own.
_REFILL_BELOW = 0.75
_BLOCK = 16


@dataclass(frozen=True)
class SpecialTokens:
    ends: frozenset[int]
    banned: tuple[int, ...] = ()
    unknown: int | None = None


class Decoded(NamedTuple):
    by_strategy: list[list[Hypothesis]]
    wanted_unknown: bool
    """Whether the unknown token was the likeliest at some step."""


def tokens_held(sentence: Sentence) -> int:
    """About how many tokens' keys and values a hypothesis holds by its end."""
    return 16 + 2 * len(sentence.prompt)


def _likeliest(log_probs: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """As `topk`, but faster: the likeliest tokens lie in the blocks with the highest maxima."""
    rows, size = log_probs.shape
    if not 0 < 4 * count * _BLOCK < size:
        return log_probs.topk(count)
    whole = size - size % _BLOCK
    # A block's tokens are spread evenly, so that the maxima are taken side by side.
    blocks = log_probs[:, :whole].unflatten(1, (_BLOCK, -1)).amax(1).topk(count).indices
    ids = torch.arange(size, device=log_probs.device)
    members = (blocks[:, None] + ids[: whole : whole // _BLOCK, None]).flatten(1)
    tokens = torch.cat([members, ids[whole:].expand(rows, -1)], dim=1)
    values, places = log_probs.gather(1, tokens).topk(count)
    return values, tokens.gather(1, places)


class Decoder:
    def __init__(
        self,
        stepper: Stepper,
        strategies: Sequence[Strategy],
        special: SpecialTokens,
        device: torch.device,
    ) -> None:
        self._stepper = stepper
        self._strategies = strategies
        self._special = special
        self._model_device = device
        # The strategies add in double precision, which a Mac's GPU lacks.
        self._device = torch.device("cpu") if device.type == "mps" else device
        self._admitted = 0
        self._at = self._tensor([])

    def decode(self, sentences: Sequence[Sentence], budget: int) -> list[Decoded]:
        """With a budget of 0, the sentences go one at a time. A decoder serves one call."""
        self._order = sorted(range(len(sentences)), key=lambda at: -len(sentences[at].prompt))
        self._start([sentences[at] for at in self._order])
        while self._admit(budget):
            self._advance()
            self._step_model()
        finished = self.finished()
        return [finished[at] for at in range(len(sentences))]

    def finished(self) -> dict[int, Decoded]:
        """The sentences that are done, by their place. They outlast an error in `decode`."""
        self._stepper.clear()
        running = {*self._at.tolist()}
        done = [at for at in range(self._admitted) if at not in running]
        if not done:
            return {}
        results = zip(*(strategy.results() for strategy in self._strategies), strict=True)
        decoded = [*map(Decoded, map(list, results), self._wanted_unknown.tolist())]
        return {self._order[at]: decoded[at] for at in done}

    def _tensor(self, values: Sequence[int]) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=self._device)

    def _start(self, sentences: Sequence[Sentence]) -> None:
        self._sentences = sentences
        self._limits = self._tensor([sentence.limit for sentence in sentences])
        self._held = self._tensor([tokens_held(sentence) for sentence in sentences])
        self._lengths = torch.zeros_like(self._limits)
        self._wanted_unknown = torch.zeros_like(self._limits, dtype=torch.bool)
        self._banned = self._tensor(self._special.banned)
        self._is_end: Tensor | None = None
        for strategy in self._strategies:
            strategy.start(sentences, self._device)

    def _of_all(self, field: str) -> Tensor:
        """A field of the running sentences' hypotheses, over all strategies."""
        return torch.cat([getattr(s, field)[self._at] for s in self._strategies], dim=1)

    def _admit(self, budget: int) -> bool:
        """Start the sentences that there is room for. Return whether any is running."""
        first = last = self._admitted
        if first == len(self._sentences):
            return len(self._at) > 0
        load = int((self._of_all("live").sum(1) * self._held[self._at]).sum())
        if load > _REFILL_BELOW * budget:
            return True
        size = sum(strategy.size for strategy in self._strategies)
        for sentence in self._sentences[first:]:
            if load and load + size * tokens_held(sentence) > budget:
                break
            load += size * tokens_held(sentence)
            last += 1
        if last > first:
            prompts = [sentence.prompt for sentence in self._sentences[first:last]]
            log_probs = self._stepper.add(prompts).to(self._device)
            if len(self._at):
                log_probs = torch.cat([self._log_probs, log_probs])
            self._log_probs: Tensor = log_probs
            rows = self._tensor(range(len(log_probs) - len(prompts), len(log_probs)))
            for strategy in self._strategies:
                strategy.rows[first:last] = rows[:, None]
            self._at = torch.cat([self._at, self._tensor(range(first, last))])
            self._admitted = last
        return True

    def _advance(self) -> None:
        at, log_probs = self._at, self._log_probs
        vocabulary = log_probs.shape[1]
        if self._is_end is None:
            everything = torch.arange(vocabulary, device=self._device)
            self._is_end = torch.isin(everything, self._tensor([*self._special.ends]))
        if self._special.unknown is not None:
            leads = self._of_all("rows").gather(1, self._of_all("live").byte().argmax(1)[:, None])
            lead = log_probs[leads[:, 0]]
            self._wanted_unknown[at] |= lead[:, self._special.unknown] == lead.amax(1)
        log_probs.index_fill_(1, self._banned, -torch.inf)
        width = min(vocabulary, max(strategy.width for strategy in self._strategies))
        step = Step(at, self._lengths[at], log_probs, *_likeliest(log_probs, width), self._is_end)
        for strategy in self._strategies:
            strategy.advance(step)
        self._lengths[at] += 1

    def _step_model(self) -> None:
        at = self._at
        at = self._at = at[self._of_all("live").any(1) & (self._lengths[at] < self._limits[at])]
        if not len(at):
            self._stepper.clear()
            return
        last = self._lengths[at] - 1
        tokens = torch.cat([strategy.tokens[at, :, last] for strategy in self._strategies], dim=1)
        vocabulary = self._log_probs.shape[1]
        prefixes = (self._of_all("rows") * vocabulary + tokens).where(self._of_all("live"), -1)
        # A finished hypothesis points at a live one's row, so that every index stays valid.
        prefixes = prefixes.where(prefixes >= 0, prefixes.amax(1, keepdim=True))
        distinct, places = prefixes.unique(return_inverse=True)
        distinct = distinct.to(self._model_device)
        del self._log_probs  # With many rows it is the largest tensor.
        log_probs, rows = self._stepper.step(distinct // vocabulary, distinct % vocabulary)
        self._log_probs = log_probs.to(self._device)
        shares = rows.to(self._device)[places].split([s.size for s in self._strategies], dim=1)
        for strategy, share in zip(self._strategies, shares, strict=True):
            strategy.rows[at] = share
