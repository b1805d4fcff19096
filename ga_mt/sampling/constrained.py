"""Beam search that must write some terms (Post and Vilar, 2018)."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import torch

from ga_mt.sampling.strategies import Hypothesis, Sentence, Step, Strategy

_Forms = Sequence[tuple[int, ...]]


class _Prefix(NamedTuple):
    tokens: tuple[int, ...]
    logprob: float
    lacking: tuple[_Forms, ...]
    row: int = 0


def _continuations(tokens: tuple[int, ...], forms: _Forms) -> Iterator[tuple[int, int]]:
    """How much of a form the tokens end in, and the form's next token."""
    for form in forms:
        done = max(n for n in range(len(form)) if not n or tokens[-n:] == form[:n])
        yield done, form[done]


class ConstrainedBeam(Strategy):
    """The beam is shared out among the amounts of the terms that are written, so that a prefix that
    has paid for a term does not compete with one that has not. It is small and asked for few
    sentences, so it is kept in lists."""

    def __init__(self, name: str, size: int, ends: frozenset[int]) -> None:
        super().__init__(name, size, width=size + len(ends))
        self._ends = ends

    def start(self, sentences: Sequence[Sentence], device: torch.device) -> None:
        super().start(sentences, device)
        self.live[:, 1:] = False
        self._beams = [[_Prefix((), 0.0, tuple(sentence.terms))] for sentence in sentences]
        self._finished: list[list[_Prefix]] = [[] for _ in sentences]

    def advance(self, step: Step) -> None:
        for at, length in zip(step.at.tolist(), step.lengths.tolist(), strict=True):
            banks = defaultdict(list)
            for prefix, row in zip(self._beams[at], self.rows[at].tolist(), strict=False):
                for option in self._extended(prefix, row, step):
                    if option.tokens[-1] not in self._ends:
                        begun = (_continuations(option.tokens, forms) for forms in option.lacking)
                        done = max((n for each in begun for n, _ in each), default=0)
                        banks[-len(option.lacking), done].append(option)
                    elif not option.lacking and option.tokens[-1] == step.top_tokens[row, 0]:
                        self._finished[at].append(option)
            ranked = [sorted(banks[key], key=lambda o: -o.logprob) for key in sorted(banks)[::-1]]
            in_turns = filter(None, chain.from_iterable(zip_longest(*ranked)))
            is_done = len(self._finished[at]) >= self.size
            beam = self._beams[at] = [] if is_done else list(islice(in_turns, self.size))
            self.live[at] = torch.arange(self.size) < len(beam)
            self.rows[at, : len(beam)] = self.rows.new_tensor([prefix.row for prefix in beam])
            last = [prefix.tokens[-1] for prefix in beam]
            self.tokens[at, : len(beam), length] = self.tokens.new_tensor(last)

    def _extended(self, prefix: _Prefix, row: int, step: Step) -> Iterator[_Prefix]:
        wanted = [t for forms in prefix.lacking for _, t in _continuations(prefix.tokens, forms)]
        options = list(dict.fromkeys([*step.top_tokens[row, : self.width].tolist(), *wanted]))
        for token, logprob in zip(options, step.log_probs[row, options].tolist(), strict=True):
            tokens = (*prefix.tokens, token)
            lacking = [f for f in prefix.lacking if all(tokens[-len(o) :] != o for o in f)]
            if logprob > -torch.inf:
                yield _Prefix(tokens, prefix.logprob + logprob, tuple(lacking), row)

    def results(self) -> list[list[Hypothesis]]:
        """The finished ones, by log-probability per token."""
        return [
            [
                Hypothesis([*each.tokens], each.logprob, is_cut=False)
                for each in sorted(finished, key=lambda each: -each.logprob / len(each.tokens))
            ]
            for finished in self._finished
        ]
