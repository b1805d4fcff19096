"""A weighted sum of metrics, with the floor and the guards in front of the costly ones."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from itertools import compress

import numpy as np

from ga_mt.inference.scorer import SegmentScorer
from ga_mt.metrics.base import Scores, Traits
from ga_mt.metrics.registry import MetricSpec

REJECTED = -1e9
"""This is added to the score of a text that may not win, so that tournaments can still rank it."""
_CONSENSUS = {"chrf": 0.005, "bleu": 0.005}
"""The weights that give the mean of chrF and BLEU, from 0 to 1."""


def may_win(score: float) -> bool:
    return score > REJECTED / 2


def quality_terms(
    weights: Mapping[MetricSpec, float], traits: Mapping[str, Traits]
) -> list[MetricSpec]:
    """The terms that compare a text with its source alone, and so can value words that no candidate
    has. A plug-in or a COMET model counts for as long as its traits are unknown."""

    def estimates(spec: MetricSpec) -> bool:
        if not (spec.is_plugin or spec.network == "comet"):
            return spec.family in ("metricx-qe", "embedding-source", "llm-qe")
        own = traits.get(spec.name)
        return not own or (own.needs_source and not own.needs_references)

    return [spec for spec, weight in weights.items() if weight > 0 and estimates(spec)]


class ScoreCache:
    """Scores each distinct text once, as far as the budget goes."""

    def __init__(
        self, evaluate: Callable[[list[str]], Awaitable[Sequence[float]]], budget: int | None = None
    ) -> None:
        self._evaluate = evaluate
        self.budget = budget
        self.known: dict[str, float] = {}

    @property
    def is_spent(self) -> bool:
        return self.budget is not None and len(self.known) >= self.budget

    async def __call__(self, texts: Sequence[str]) -> list[float]:
        known = self.known
        room = None if self.budget is None else max(0, self.budget - len(known))
        if new := [text for text in dict.fromkeys(texts) if text not in known][:room]:
            values = await self._evaluate(new)
            if any(value != value for value in values):
                raise ValueError("a fitness is NaN, which would win every tournament")
            known.update(zip(new, values, strict=True))
        return [known.get(text, -float("inf")) for text in texts]


class Fitness:
    """The fitness of one segment's translations, or of those of one part."""

    def __init__(
        self,
        scorer: SegmentScorer,
        weights: Mapping[MetricSpec, float],
        floor: float | None,
        starts: Iterable[str],
        penalty: Callable[[str], float] | None = None,
    ) -> None:
        """The best of the `starts` sets the floor. `penalty` is for breaking with the document."""
        self.scorer, self.penalty, self._starts = scorer, penalty, list(starts)
        self.unit = sum(map(abs, weights.values()))
        """Every margin is multiplied by this, so that the weights' scale changes nothing."""
        self._weights = {s: w * scorer.models.traits(s).to_fitness for s, w in weights.items()}
        self._cheap = {s.family: weight for s, weight in self._weights.items() if s.is_string}
        self._neural = {s: abs(weight) for s, weight in weights.items() if not s.is_string}
        self.has_models = bool(self._neural)
        self._floor = floor if self._neural else None
        self.objectives = cache(self._objectives)

    async def evaluate(
        self,
        texts: list[str],
        edited: str | None = None,
        guard: Callable[[str], bool] | None = None,
        guards_all: bool = False,
        stand_ins: Mapping[str, str] | None = None,
    ) -> list[float]:
        """An edit of the text `edited` must pass the guard, and lie within the metrics' token
        limits. It may clear the floor by the consensus of its stand-in."""
        fitness = rank = self._cheap_sum(texts)
        passed, is_edit = np.ones(len(texts), dtype=bool), np.array([t != edited for t in texts])
        if self._floor is not None:
            rank = self._sum(_CONSENSUS, texts)
            other = self._sum(_CONSENSUS, [(stand_ins or {}).get(t, t) for t in texts])
            passed = np.maximum(rank, other) >= self._best_consensus - self._floor
        if guard and edited is not None:
            # Guards cost more than string metrics, so they see only the texts that could win.
            could_win = (
                passed if self._neural or guards_all else fitness > self._cheap_sum([edited])
            )
            for at in np.flatnonzero(could_win & is_edit):
                passed[at] = guard(texts[at])
        fitness = np.where(passed, fitness, REJECTED + rank)
        await self.scorer.score(list(self._neural), list(compress(texts, passed)))
        for spec in self._neural:
            scores, cut = self.scorer.scores[spec.name], self.scorer.overflows[spec.name]
            for at in np.flatnonzero(passed):
                is_unseen = edited is not None and is_edit[at] and texts[at] in cut
                fitness[at] += self._weights[spec] * scores[texts[at]] + REJECTED * is_unseen
        return list(map(float, fitness))

    def gain_by_models(self, text: str, over: str) -> float:
        """The mean gain in the metrics that are no string metrics, on a scale of 0 to 1."""
        gains = (
            self._weights[spec] * (own[text] - own[over])
            for spec in self._neural
            if text in (own := self.scorer.scores[spec.name])
        )
        return sum(gains) / (sum(self._neural.values()) or 1)

    def scores_of(self, text: str) -> dict[str, float | None]:
        """On each metric's own scale. A text below the floor has None for a neural metric."""
        return {
            spec.name: float(self._string_scores(spec.family, [text])[0])
            if spec.is_string
            else self.scorer.scores[spec.name].get(text)
            for spec in self._weights
        }

    def _objectives(self, text: str) -> tuple[float, ...]:
        """The terms of the weighted sum, for each of which more is better."""
        scores = {name: score or 0.0 for name, score in self.scores_of(text).items()}
        lost = self.unit * self.penalty(text) / len(scores) if self.penalty else 0.0
        return tuple(weight * scores[spec.name] - lost for spec, weight in self._weights.items())

    def _string_scores(self, family: str, texts: list[str]) -> Scores:
        return self.scorer.models.string_scorer(family, self.scorer.context)(texts)

    def _sum(self, weights: Mapping[str, float], texts: list[str]) -> Scores:
        terms = (weight * self._string_scores(name, texts) for name, weight in weights.items())
        return sum(terms, np.zeros(len(texts)))

    def _cheap_sum(self, texts: list[str]) -> Scores:
        lost = np.array(list(map(self.penalty, texts))) if self.penalty else 0
        return self._sum(self._cheap, texts) - self.unit * lost

    @cached_property
    def _best_consensus(self) -> float:
        return float(self._sum(_CONSENSUS, self._starts).max())
