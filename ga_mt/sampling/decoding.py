"""One decoding loop for all strategies, with one row for each distinct unfinished prefix.

Sentences go longest first, as many at once as a budget of tokens allows. The places of finished
hypotheses go to waiting sentences.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ga_mt.sampling.steppers import Stepper
from ga_mt.sampling.strategies import Hypothesis, Sentence, Step, Strategy

# New sentences join in groups, since starting them takes a pass of its own.
_REFILL_BELOW = 0.75


class SpecialTokens(NamedTuple):
    ends: frozenset[int]
    banned: tuple[int, ...] = ()
    unknown: int | None = None


class Decoded(NamedTuple):
    by_strategy: Sequence[list[Hypothesis]]
    wanted_unknown: bool
    """Whether the unknown token was the likeliest at some step."""


def tokens_held(sentence: Sentence) -> int:
    """About how many tokens' keys and values a hypothesis holds by its end."""
    return 16 + 2 * len(sentence.prompt)


class Decoder:
    def __init__(
        self,
        sentences: Sequence[Sentence],
        stepper: Stepper,
        strategies: Sequence[Strategy],
        special: SpecialTokens,
        device: torch.device,
    ) -> None:
        self._order = sorted(range(len(sentences)), key=lambda at: -len(sentences[at].prompt))
        self._sentences = [sentences[at] for at in self._order]
        self._stepper, self._strategies, self._special = stepper, strategies, special
        self._model_device = device
        # The strategies add in double precision, which a Mac's GPU lacks.
        self._device = torch.device("cpu") if device.type == "mps" else device
        self._admitted = 0
        self._at = self._tensor([])
        """The sentences that are running."""
        self._limits = self._tensor([sentence.limit for sentence in self._sentences])
        self._held = self._tensor([tokens_held(sentence) for sentence in self._sentences])
        self._lengths = torch.zeros_like(self._limits)
        self._wanted_unknown = torch.zeros_like(self._limits, dtype=torch.bool)
        self._banned, self._ends = self._tensor(special.banned), self._tensor([*special.ends])
        for strategy in strategies:
            strategy.start(self._sentences, self._device)

    def decode(self, budget: int) -> list[Decoded]:
        """With a budget of 0, the sentences go one at a time."""
        while len(self._at) or self._admitted < len(self._sentences):
            self._admit(budget)
            self._advance()
            self._step_model()
        results = zip(*(strategy.results() for strategy in self._strategies), strict=True)
        decoded = map(Decoded, results, self._wanted_unknown.tolist())
        return [own for _, own in sorted(zip(self._order, decoded, strict=True))]

    def _tensor(self, values: Sequence[int]) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=self._device)

    def _of_all(self, field: str) -> Tensor:
        """A field of the running sentences' hypotheses, over all strategies."""
        return torch.cat([getattr(s, field)[self._at] for s in self._strategies], dim=1)

    def _admit(self, budget: int) -> None:
        """Start the sentences that there is room for."""
        first = last = self._admitted
        if first == len(self._sentences):
            return
        load = int((self._of_all("live").sum(1) * self._held[self._at]).sum())
        size = sum(strategy.size for strategy in self._strategies)
        for sentence in self._sentences[first:] if load <= _REFILL_BELOW * budget else ():
            if load and load + size * tokens_held(sentence) > budget:
                break
            load += size * tokens_held(sentence)
            last += 1
        if prompts := [sentence.prompt for sentence in self._sentences[first:last]]:
            log_probs = self._stepper.add(prompts).to(self._device)
            if len(self._at):
                log_probs = torch.cat([self._log_probs, log_probs])
            self._log_probs: Tensor = log_probs
            rows = self._tensor(range(len(log_probs) - len(prompts), len(log_probs)))
            for strategy in self._strategies:
                strategy.rows[first:last] = rows[:, None]
            self._at = torch.cat([self._at, self._tensor(range(first, last))])
            self._admitted = last

    def _advance(self) -> None:
        at, log_probs = self._at, self._log_probs
        if self._special.unknown is not None:
            leads = self._of_all("rows").gather(1, self._of_all("live").byte().argmax(1)[:, None])
            lead = log_probs[leads[:, 0]]
            self._wanted_unknown[at] |= lead[:, self._special.unknown] == lead.amax(1)
        log_probs.index_fill_(1, self._banned, -torch.inf)
        width = min(log_probs.shape[1], max(strategy.width for strategy in self._strategies))
        step = Step(at, self._lengths[at], log_probs, *log_probs.topk(width), self._ends)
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
