"""Decoding strategies. Each picks next tokens from log-probabilities, and knows no model."""

from collections import Counter
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from ga_mt.settings import Settings


@dataclass(frozen=True, slots=True)
class Hypothesis:
    tokens: tuple[int, ...] = ()
    logprob: float = 0.0
    squares: float = 0.0
    """The sum of its tokens' squared surprisals, which is least when they are all alike."""

    def plus(self, token: int, logprob: float) -> "Hypothesis":
        return Hypothesis((*self.tokens, token), self.logprob + logprob, self.squares + logprob**2)


class Strategy(Protocol):
    name: str
    live: list[Hypothesis]
    finished: list[Hypothesis]

    def advance(self, log_probs: torch.Tensor, ends: frozenset[int]) -> None:
        """Extend the live hypotheses, given one row of next-token log-probabilities for each."""


class Beam:
    """Beam search, with finished hypotheses ranked by score per token.

    The score is the log-probability, less `regulariser` times the squared surprisals (Meister,
    Vieira and Cotterell, 2020).
    """

    def __init__(self, name: str, size: int, regulariser: float = 0.0) -> None:
        self.name = name
        self.size = size
        self.regulariser = regulariser
        self.live = [Hypothesis()]
        self.finished: list[Hypothesis] = []

    def _score(self, hypothesis: Hypothesis) -> float:
        return hypothesis.logprob - self.regulariser * hypothesis.squares

    def _per_token(self, hypothesis: Hypothesis) -> float:
        return self._score(hypothesis) / len(hypothesis.tokens)

    def advance(self, log_probs: torch.Tensor, ends: frozenset[int]) -> None:
        values, tokens = log_probs.topk(min(self.size + len(ends), log_probs.shape[1]))
        options = [
            hypothesis.plus(token, value)
            for hypothesis, *row in zip(self.live, tokens.tolist(), values.tolist(), strict=True)
            for token, value in zip(*row, strict=True)
            if value > -np.inf
        ]
        options.sort(key=self._score, reverse=True)
        self.finished += [option for option in options[: self.size] if option.tokens[-1] in ends]
        self.finished = sorted(self.finished, key=self._per_token, reverse=True)[: self.size]
        self.live = [option for option in options if option.tokens[-1] not in ends][: self.size]
        may_stop = len(self.finished) == self.size and self.live
        if may_stop and self._per_token(self.live[0]) <= self._per_token(self.finished[-1]):
            self.live = []


class _Parallel:
    """Hypotheses that each take one token a step, and never branch."""

    def __init__(self, name: str, count: int) -> None:
        self.name = name
        self.live = [Hypothesis()] * count
        self.finished: list[Hypothesis] = []
        # Kept in the order of drawing: in that of finishing, the first few would be the shortest.
        self._all = self.live

    def _extend(self, picks: list[tuple[int, float]], ends: frozenset[int]) -> None:
        def has_ended(hypothesis: Hypothesis) -> bool:
            return not ends.isdisjoint(hypothesis.tokens[-1:])

        waiting = iter(picks)
        self._all = [old if has_ended(old) else old.plus(*next(waiting)) for old in self._all]
        self.finished = [hypothesis for hypothesis in self._all if has_ended(hypothesis)]
        self.live = [hypothesis for hypothesis in self._all if not has_ended(hypothesis)]


class DiverseBeam(_Parallel):
    """Groups of one, each penalised for a token that an earlier group has just taken (Vijayakumar
    et al., 2016). A single group is greedy search."""

    def __init__(self, name: str, count: int, penalty: float) -> None:
        super().__init__(name, count)
        self._penalty = penalty

    def advance(self, log_probs: torch.Tensor, ends: frozenset[int]) -> None:
        values, tokens = log_probs.topk(min(len(self.live), log_probs.shape[1]))
        taken: Counter[int] = Counter()
        picks = []
        for row in zip(tokens.tolist(), values.tolist(), strict=True):
            options = zip(*row, strict=True)
            picks.append(max(options, key=lambda pick: pick[1] - self._penalty * taken[pick[0]]))
            taken[picks[-1][0]] += 1
        self._extend(picks, ends)


class Sampling(_Parallel):
    """Draw each token, from all of them (ancestral) or from those that a cut-off leaves."""

    def __init__(
        self,
        name: str,
        count: int,
        random: np.random.Generator,
        *,
        epsilon: float = 0.0,
        top_k: int | None = None,
        top_p: float = 1.0,
    ) -> None:
        super().__init__(name, count)
        self._random = random
        self._epsilon = epsilon
        self._top_p = top_p
        self._most = int(1 / epsilon) if epsilon else top_k

    def _mass(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Under a cut-off, the values come likeliest first, and that one always stays."""
        mass: NDArray[np.float64] = np.exp(values)
        if self._epsilon:
            mass[:, 1:][mass[:, 1:] < self._epsilon] = 0
        if self._top_p < 1:
            mass[mass.cumsum(axis=1) - mass >= self._top_p] = 0
        return mass

    def advance(self, log_probs: torch.Tensor, ends: frozenset[int]) -> None:
        size = log_probs.shape[1]
        tokens = np.broadcast_to(np.arange(size), log_probs.shape)
        if self._most or self._top_p < 1:
            log_probs, indices = log_probs.topk(min(self._most or size, size))
            tokens = indices.cpu().numpy()
        values = log_probs.cpu().double().numpy()
        cumulative = self._mass(values).cumsum(axis=1)
        draws = self._random.random(len(self.live)) * cumulative[:, -1]
        picks = enumerate((cumulative <= draws[:, None]).sum(axis=1))
        self._extend([(int(tokens[pick]), float(values[pick])) for pick in picks], ends)


def strategies_for(settings: Settings, random: np.random.Generator) -> list[Strategy]:
    name, count = settings.strategy, settings.candidate_count
    match name:
        case "beam" | "uniform-beam":
            return [Beam(name, count, settings.regulariser if name == "uniform-beam" else 0.0)]
        case "greedy" | "diverse-beam":
            return [DiverseBeam(name, count, settings.diversity)]
        case "ancestral":
            return [Sampling(name, count, random)]
        case "top-k":
            return [Sampling(name, count, random, top_k=settings.top_k)]
        case "nucleus":
            return [Sampling(name, count, random, top_p=settings.top_p)]
    beam_size = 0 if name == "epsilon" else min(settings.beam_size, count)
    samples = Sampling("epsilon", count - beam_size, random, epsilon=settings.epsilon)
    return [Beam("beam", beam_size), samples] if beam_size else [samples]
