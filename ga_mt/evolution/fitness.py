"""A weighted sum of metrics, with the floor and the guards in front of the costly ones."""

from collections.abc import Awaitable, Callable, Container, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ga_mt.inference.scorer import SegmentScorer
from ga_mt.metrics.base import Scores, Traits
from ga_mt.metrics.registry import MetricSpec

REJECTED = -1e9
"""This is added to the score of a text that may not win, so that tournaments can still rank it."""
_CONSENSUS = {"chrf": 0.005, "bleu": 0.005}
"""The weights that give the mean of chrF and BLEU, from 0 to 1."""


def quality_terms(
    weights: Mapping[MetricSpec, float], traits: Mapping[str, Traits]
) -> list[MetricSpec]:
    """The terms that compare a text with its source alone, and so can value words that no candidate
    has. A plug-in or a COMET model counts for as long as its traits are unknown."""

    def estimates(spec: MetricSpec) -> bool:
        if not (spec.is_plugin or spec.is_comet):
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

    def reject(self, text: str) -> None:
        self.known[text] += REJECTED

    def admitted(self) -> list[str]:
        return [text for text, score in self.known.items() if score > REJECTED / 2]


class Fitness:
    """One segment's fitness. The first texts that it is given set the floor."""

    def __init__(
        self,
        scorer: SegmentScorer,
        weights: Mapping[MetricSpec, float],
        floor: float | None,
        may_overflow: Container[str] = (),
        penalty: Callable[[str], float] | None = None,
    ) -> None:
        """The texts of `may_overflow` may be scored in part, as no edit hides in their tails."""
        self._scorer, self._may_overflow, self._penalty = scorer, may_overflow, penalty
        self._weights = {s: w * scorer.models.traits(s).to_fitness for s, w in weights.items()}
        self._cheap = {s.family: weight for s, weight in self._weights.items() if s.is_string}
        self._neural = [spec for spec in weights if not spec.is_string]
        self._floor = floor if self._neural else None
        self._best_consensus: float | None = None
        self._parts: dict[str, tuple[Mapping[str, Scores], int]] = {}
        self.first: dict[str, float] = {}
        """The fitness of the first texts that it was given."""
        self.to_beat = -np.inf
        self.guard: Callable[[str], bool] | None = None
        """Guards cost more than string metrics, so it sees only the texts that pass `to_beat`."""
        self.stand_in: Callable[[str], str] | None = None
        """Gives another text, by whose consensus a text may clear the floor."""

    async def evaluate(self, texts: list[str]) -> list[float]:
        floor = self._floor
        scores = self._string_scores(self._cheap | ({} if floor is None else _CONSENSUS), texts)
        self._parts.update((text, (scores, at)) for at, text in enumerate(texts))
        fitness = rank = _weighted_sum(self._cheap, scores, len(texts))
        if self._penalty:
            fitness = rank = fitness - np.array(list(map(self._penalty, texts)))
        passed = np.ones(len(texts), dtype=bool)
        if floor is not None:
            rank = _weighted_sum(_CONSENSUS, scores, len(texts))
            passed = self._clears_floor(texts, rank, floor)
        if self.guard:
            for at in np.flatnonzero(passed if self._neural else fitness > self.to_beat):
                passed[at] = self.guard(texts[at])
        fitness = np.where(passed, fitness, REJECTED + rank)
        if self._neural and passed.any():
            fitness[passed] += await self._neural_sum([texts[at] for at in passed.nonzero()[0]])
        values: list[float] = fitness.tolist()
        self.first = self.first or dict(zip(texts, values, strict=True))
        return values

    def scores_of(self, text: str) -> dict[str, float]:
        """Each metric's score on its own scale; 0 where a text was rejected before it got one."""
        if text not in self._parts:
            return {s.name: self._scorer.scores[s.name].get(text, 0.0) for s in self._weights}
        return {name: score or 0.0 for name, score in self.known_scores(text).items()}

    def known_scores(self, text: str) -> dict[str, float | None]:
        """This asks no model, so a text below the floor has None for a neural metric."""
        cheap, at = self._parts.get(text) or (self._string_scores(self._cheap, [text]), 0)
        return {
            spec.name: float(cheap[spec.family][at])
            if spec.is_string
            else self._scorer.scores[spec.name].get(text)
            for spec in self._weights
        }

    def objectives(self, text: str) -> tuple[float, ...]:
        """The terms of the weighted sum, for each of which more is better."""
        scores = self.scores_of(text)
        lost = self._penalty(text) / len(scores) if self._penalty else 0.0
        return tuple(weight * scores[spec.name] - lost for spec, weight in self._weights.items())

    def _string_scores(self, families: Mapping[str, float], texts: list[str]) -> dict[str, Scores]:
        models, context = self._scorer.models, self._scorer.context
        return {family: models.string_scorer(family, context)(texts) for family in families}

    async def _neural_sum(self, texts: list[str]) -> Scores:
        await self._scorer.score(self._neural, texts)
        total = np.zeros(len(texts))
        for spec in self._neural:
            scores, cut = self._scorer.scores[spec.name], self._scorer.overflows[spec.name]
            total += self._weights[spec] * np.array([scores[text] for text in texts])
            total += REJECTED * np.array([t in cut and t not in self._may_overflow for t in texts])
        return total

    def _clears_floor(self, texts: list[str], consensus: Scores, floor: float) -> NDArray[np.bool_]:
        if self._best_consensus is None:
            self._best_consensus = float(consensus.max())
        if self.stand_in:
            scores = self._string_scores(_CONSENSUS, list(map(self.stand_in, texts)))
            consensus = np.maximum(consensus, _weighted_sum(_CONSENSUS, scores, len(texts)))
        return consensus >= self._best_consensus - floor


def _weighted_sum(weights: Mapping[str, float], scores: Mapping[str, Scores], size: int) -> Scores:
    return sum((weight * scores[name] for name, weight in weights.items()), np.zeros(size))
