"""Decoding strategies. Each picks next tokens from log-probabilities, and knows no model."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch


@dataclass(frozen=True, slots=True)
class Hypothesis:
    tokens: tuple[int, ...] = ()
    logprob: float = 0.0

    def plus(self, token: int, logprob: float) -> "Hypothesis":
        return Hypothesis((*self.tokens, token), self.logprob + logprob)


class Strategy(Protocol):
    name: str
    live: list[Hypothesis]
    finished: list[Hypothesis]

    def advance(self, log_probs: torch.Tensor, ends: frozenset[int]) -> None:
        """Extend the live hypotheses, given one row of next-token log-probabilities for each."""


def _per_token(hypothesis: Hypothesis) -> float:
    return hypothesis.logprob / len(hypothesis.tokens)


class Beam:
    """Beam search, with finished hypotheses ranked by log-probability per token."""

    name = "beam"

    def __init__(self, size: int) -> None:
        self.size = size
        self.live = [Hypothesis()]
        self.finished: list[Hypothesis] = []

    def advance(self, log_probs: torch.Tensor, ends: frozenset[int]) -> None:
        values, tokens = log_probs.topk(min(self.size + len(ends), log_probs.shape[1]))
        options = [
            hypothesis.plus(token, value)
            for hypothesis, *row in zip(self.live, tokens.tolist(), values.tolist(), strict=True)
            for token, value in zip(*row, strict=True)
            if value > -np.inf
        ]
        options.sort(key=lambda option: -option.logprob)
        self.finished += [option for option in options[: self.size] if option.tokens[-1] in ends]
        self.finished = sorted(self.finished, key=_per_token, reverse=True)[: self.size]
        self.live = [option for option in options if option.tokens[-1] not in ends][: self.size]
        full = len(self.finished) == self.size
        if full and self.live and _per_token(self.live[0]) <= _per_token(self.finished[-1]):
            self.live = []


class EpsilonSampling:
    """Draw each token from those with a probability of at least epsilon."""

    name = "epsilon"

    def __init__(self, count: int, epsilon: float, random: np.random.Generator) -> None:
        self.epsilon = epsilon
        self.random = random
        self.live = [Hypothesis()] * count
        self.finished: list[Hypothesis] = []

    def advance(self, log_probs: torch.Tensor, ends: frozenset[int]) -> None:
        top = log_probs.topk(min(int(1 / self.epsilon), log_probs.shape[1]))
        values, tokens = top.values.cpu().double().numpy(), top.indices.tolist()
        mass = np.exp(values)
        mass[:, 1:][mass[:, 1:] < self.epsilon] = 0  # The likeliest token always stays.
        cumulative = mass.cumsum(axis=1)
        draws = self.random.random(len(self.live)) * cumulative[:, -1]
        picks = (cumulative < draws[:, None]).sum(axis=1)
        extended = [
            hypothesis.plus(tokens[row][pick], float(values[row, pick]))
            for row, (hypothesis, pick) in enumerate(zip(self.live, picks, strict=True))
        ]
        self.finished += [hypothesis for hypothesis in extended if hypothesis.tokens[-1] in ends]
        self.live = [hypothesis for hypothesis in extended if hypothesis.tokens[-1] not in ends]
