"""Decoding strategies. Each picks next tokens from log-probabilities, and knows no model.

A strategy holds `size` hypotheses for each sentence of a batch, in tensors whose first two
dimensions are the sentence and the hypothesis. So a step runs no Python for each row.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ga_mt.settings import Settings

# Drawing from a whole vocabulary takes up to 48 bytes a logit, so the rows go in parts.
_VALUES_AT_ONCE = 2**19
_MOST_PARTS = 16


class Sentence(NamedTuple):
    prompt: Sequence[int]
    limit: int
    """The most tokens to write."""
    seed: int = 0
    skip: int = 0
    """Where its draws begin in the seed's random stream."""
    terms: Sequence[Sequence[tuple[int, ...]]] = ()
    """For each term that it must have, the tokens of each form that will do."""


class Hypothesis(NamedTuple):
    tokens: list[int]
    logprob: float
    is_cut: bool
    """Whether it reached the limit before it ended."""


class Step(NamedTuple):
    """What the model expects next, for the sentences `at`."""

    at: Tensor
    lengths: Tensor
    """How many tokens each of those sentences has so far."""
    log_probs: Tensor
    """There is one row for each distinct prefix."""
    top_log_probs: Tensor
    top_tokens: Tensor
    """Each row's likeliest tokens, as many as the strategies' `width` asks for."""
    ends: Tensor
    """The tokens that end a text."""


class Strategy:
    def __init__(self, name: str, size: int, width: int) -> None:
        self.name, self.size, self.width = name, size, width

    def start(self, sentences: Sequence[Sentence], device: torch.device) -> None:
        shape = len(sentences), self.size
        longest = max(sentence.limit for sentence in sentences)
        self.live = torch.ones(shape, dtype=torch.bool, device=device)
        self.rows = torch.zeros(shape, dtype=torch.long, device=device)
        """The model's row that a hypothesis continues."""
        self.tokens = torch.full((*shape, longest), -1, dtype=torch.int32, device=device)
        self._logprobs = torch.zeros(shape, dtype=torch.float64, device=device)

    def advance(self, step: Step) -> None:
        """Give each live hypothesis one more token."""
        raise NotImplementedError

    def results(self) -> list[list[Hypothesis]]:
        """Samples come in the order of drawing, or the first few would be the shortest."""
        return _hypotheses(self.tokens, self._logprobs, self.live)

    def _extend(self, step: Step, tokens: Tensor, log_probs: Tensor) -> None:
        """Append a token to each live hypothesis. Only hypotheses that never branch use this."""
        live = self.live[step.at]
        self.tokens[step.at, :, step.lengths] = tokens.where(live, -1).int()
        self._logprobs[step.at] += log_probs.where(live, 0)
        self.live[step.at] = live & ~torch.isin(tokens, step.ends)


def _hypotheses(tokens: Tensor, logprobs: Tensor, is_cut: Tensor) -> list[list[Hypothesis]]:
    lengths, width = (tokens >= 0).sum(2), int((tokens >= 0).sum(2).max())
    columns = tokens[..., :width].tolist(), lengths.tolist(), logprobs.tolist(), is_cut.tolist()
    return [
        [
            Hypothesis(ids[:length], logprob, cut)
            for ids, length, logprob, cut in zip(*sentence, strict=True)
            if logprob > -np.inf
        ]
        for sentence in zip(*columns, strict=True)
    ]


class Beam(Strategy):
    """Beam search, with finished hypotheses ranked by score per token.

    The score is the log-probability, less `regulariser` times the squared surprisals (Meister,
    Vieira and Cotterell, 2020).
    """

    def __init__(self, name: str, size: int, ends: int, regulariser: float = 0.0) -> None:
        super().__init__(name, size, width=size + ends)
        self._regulariser = regulariser

    def start(self, sentences: Sequence[Sentence], device: torch.device) -> None:
        super().start(sentences, device)
        self.live[:, 1:] = False
        self._squares = torch.zeros_like(self._logprobs)
        self._finished_tokens = self.tokens.clone()
        self._finished_logprobs = torch.full_like(self._logprobs, -torch.inf)
        self._finished_scores = self._finished_logprobs.clone()

    def advance(self, step: Step) -> None:
        at, size, rows = step.at, self.size, self.rows[step.at]
        values = step.top_log_probs[rows, : self.width].double()
        tokens = step.top_tokens[rows, : self.width].flatten(1)
        logprobs = (self._logprobs[at, :, None] + values).flatten(1)
        squares = (self._squares[at, :, None] + values**2).flatten(1)
        exists = (self.live[at, :, None] & values.isfinite()).flatten(1)
        scores = (logprobs - self._regulariser * squares).where(exists, -torch.inf)
        ends, lengths = torch.isin(tokens, step.ends), step.lengths[:, None]
        sentence = torch.arange(len(at), device=at.device)[:, None]

        def best(values: Tensor) -> Tensor:
            return values.argsort(dim=1, descending=True, stable=True)[:, :size]

        def written(options: Tensor) -> Tensor:
            history = self.tokens[at[:, None], options // values.shape[2]]
            return history.scatter_(
                2, lengths[..., None].expand(-1, size, 1), tokens[sentence, options, None].int()
            )

        top = best(scores)
        per_token = (scores / (lengths + 1)).where(ends, -torch.inf)[sentence, top]
        kept = best(torch.cat([self._finished_scores[at], per_token], dim=1))
        for finished, new in (
            (self._finished_scores, per_token),
            (self._finished_logprobs, logprobs[sentence, top]),
            (self._finished_tokens, written(top)),
        ):
            finished[at] = torch.cat([finished[at], new], dim=1)[sentence, kept]

        scores = scores.where(~ends, -torch.inf)
        top = best(scores)
        scores = scores[sentence, top]
        may_win = scores[:, :1] / (lengths + 1) > self._finished_scores[at, -1:]
        self.tokens[at] = written(top)
        self.live[at] = scores.isfinite() & may_win
        self.rows[at] = rows[sentence, top // values.shape[2]]
        self._logprobs[at], self._squares[at] = logprobs[sentence, top], squares[sentence, top]

    def results(self) -> list[list[Hypothesis]]:
        """Return the finished hypotheses, best first, and then any that were cut."""
        finished = self._finished_logprobs.where(self._finished_scores.isfinite(), -torch.inf)
        return _hypotheses(
            torch.cat([self._finished_tokens, self.tokens], dim=1),
            torch.cat([finished, self._logprobs.where(self.live, -torch.inf)], dim=1),
            torch.cat([torch.zeros_like(self.live), self.live], dim=1),
        )


class DiverseBeam(Strategy):
    """Groups of one, each penalised for a token that an earlier group has just taken (Vijayakumar
    et al., 2016). A single group is greedy search."""

    def __init__(self, name: str, size: int, penalty: float) -> None:
        super().__init__(name, size, width=size)
        self._penalty = penalty

    def advance(self, step: Step) -> None:
        rows, live = self.rows[step.at], self.live[step.at]
        taken = torch.full_like(rows, -1)
        for group in range(self.size):
            tokens, values = step.top_tokens[rows[:, group]], step.top_log_probs[rows[:, group]]
            repeats = (taken[:, :group, None] == tokens[:, None]).sum(1)
            choice = (values.double() - self._penalty * repeats.double()).argmax(1, keepdim=True)
            taken[:, group] = tokens.gather(1, choice)[:, 0].where(live[:, group], -1)
        self._extend(step, taken, step.log_probs[rows, taken])


class Sampling(Strategy):
    """Draw each token, from all of them (ancestral) or from those that a cut-off leaves."""

    def __init__(self, name: str, size: int, settings: Settings) -> None:
        """The `name` says which of the settings' cut-offs applies."""
        self._temperature, self._min_p = max(settings.temperature, 1e-6), settings.min_p
        self._epsilon = settings.epsilon if name == "epsilon" else 0.0
        self._top_p = settings.top_p if name == "nucleus" else 1.0
        top_k = settings.top_k if name == "top-k" else 0
        super().__init__(name, size, width=int(1 / self._epsilon) if self._epsilon else top_k)

    def start(self, sentences: Sequence[Sentence], device: torch.device) -> None:
        """Each sentence's random numbers are drawn now, so that its neighbours cannot move them."""
        super().start(sentences, device)
        streams = [
            np.random.Generator(np.random.PCG64(seed).advance(skip)).random(self.size * limit)
            for _, limit, seed, skip, _ in sentences
        ]
        self._uniforms = torch.from_numpy(np.concatenate(streams)).to(device)
        self._next = torch.tensor(np.cumsum([0, *map(len, streams[:-1])]), device=device)

    def _mass(self, step: Step, rows: Tensor, values: Tensor) -> Tensor:
        """Under a cut-off, the values come likeliest first, and that one always stays."""
        values = values.double()
        if self._temperature != 1:
            total = (step.log_probs[rows].double() / self._temperature).logsumexp(1, keepdim=True)
            values = values / self._temperature - total
        mass = values.exp()
        if self._epsilon:
            mass[:, 1:].masked_fill_(mass[:, 1:] < self._epsilon, 0)
        if self._top_p < 1:
            mass.masked_fill_(mass.cumsum(1) - mass >= self._top_p, 0)
        if self._min_p:
            mass.masked_fill_(mass < self._min_p * mass.amax(1, keepdim=True), 0)
        return mass

    def advance(self, step: Step) -> None:
        rows, live = self.rows[step.at], self.live[step.at]
        draws = self._uniforms[self._next[step.at, None] + live.cumsum(1) - 1]
        self._next[step.at] += live.sum(1)
        count, vocabulary = step.log_probs.shape
        reads_all = not self.width or self._temperature != 1
        width = vocabulary if reads_all else self.width
        at_once = max(1, _VALUES_AT_ONCE // width, count // _MOST_PARTS)
        parts = zip(rows[live].split(at_once), draws[live].split(at_once), strict=True)
        tokens = torch.zeros_like(rows)
        tokens[live] = torch.cat([self._draw(step, *part) for part in parts])
        self._extend(step, tokens, step.log_probs[rows, tokens])

    def _draw(self, step: Step, rows: Tensor, draws: Tensor) -> Tensor:
        """Find the token at which each row's cumulative probability passes its random number."""
        rows, own = rows.unique(return_inverse=True)
        if self.width:
            values, tokens = step.top_log_probs[rows, : self.width], step.top_tokens[rows]
        elif self._top_p < 1:
            values, tokens = step.log_probs[rows].topk(step.log_probs.shape[1])
        else:
            values, tokens = step.log_probs[rows], None
        cumulative = self._mass(step, rows, values).cumsum_(1)
        cumulative = (cumulative / cumulative[:, -1:])[own]
        places = torch.searchsorted(cumulative, draws[:, None], right=True)[:, 0]
        return places if tokens is None else tokens[own, places]


_Forms = Sequence[tuple[int, ...]]


class _Prefix(NamedTuple):
    tokens: tuple[int, ...]
    logprob: float
    lacking: tuple[_Forms, ...]
    row: int = 0


def _continuations(tokens: tuple[int, ...], forms: _Forms) -> Iterator[tuple[int, int]]:
    """For each form, yield how many of its tokens are already written, and its next token."""
    for form in forms:
        done = max(n for n in range(len(form)) if not n or tokens[-n:] == form[:n])
        yield done, form[done]


class ConstrainedBeam(Strategy):
    """Beam search that must write some terms (Post and Vilar, 2018).

    Prefixes are grouped by how much of the terms they have written, and the groups share the beam,
    so that a prefix with a costly term does not lose to one without it. The beam is small and
    rarely used, so it is kept in lists.
    """

    def __init__(self, name: str, size: int, ends: frozenset[int]) -> None:
        super().__init__(name, size, width=size + len(ends))
        self._ends = ends

    def start(self, sentences: Sequence[Sentence], device: torch.device) -> None:
        super().start(sentences, device)
        self.live[:, 1:] = False
        self._beams = [[_Prefix((), 0.0, tuple(sentence.terms))] for sentence in sentences]
        self._finished: list[list[Hypothesis]] = [[] for _ in sentences]

    def advance(self, step: Step) -> None:
        for at, length in zip(step.at.tolist(), step.lengths.tolist(), strict=True):
            banks, finished = defaultdict(list), self._finished[at]
            for prefix, row in zip(self._beams[at], self.rows[at].tolist(), strict=False):
                for option in self._extended(prefix, row, step):
                    if option.tokens[-1] not in self._ends:
                        begun = (_continuations(option.tokens, forms) for forms in option.lacking)
                        done = max((n for each in begun for n, _ in each), default=0)
                        banks[-len(option.lacking), done].append(option)
                    elif not option.lacking and option.tokens[-1] == step.top_tokens[row, 0]:
                        finished.append(Hypothesis([*option.tokens], option.logprob, is_cut=False))
            ranked = [sorted(banks[key], key=lambda o: -o.logprob) for key in sorted(banks)[::-1]]
            in_turns = filter(None, chain.from_iterable(zip_longest(*ranked)))
            is_done = len(finished) >= self.size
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
        """Return the finished hypotheses, ranked by log-probability per token."""
        return [sorted(own, key=lambda h: -h.logprob / len(h.tokens)) for own in self._finished]


def strategies_for(settings: Settings, ends: int) -> list[Strategy]:
    """`ends` is the number of tokens that end a text."""
    name, count = settings.strategy, settings.candidate_count
    match name:
        case "beam" | "uniform-beam":
            return [Beam(name, count, ends, settings.regulariser if name == "uniform-beam" else 0)]
        case "greedy" | "diverse-beam":
            return [DiverseBeam(name, count, settings.diversity)]
        case "ancestral" | "top-k" | "nucleus":
            return [Sampling(name, count, settings)]
    beam_size = 0 if name == "epsilon" else min(settings.beam_size, count)
    both = Beam("beam", beam_size, ends), Sampling("epsilon", count - beam_size, settings)
    return [strategy for strategy in both if strategy.size]
