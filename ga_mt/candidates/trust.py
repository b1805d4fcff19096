"""Weigh each pseudo-reference by a quality estimate of it, and of its system.

The estimate never enters the fitness, so the search cannot climb it.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import fmean
from typing import Any

from ga_mt.errors import InputError
from ga_mt.inference.client import ModelClient
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import MetricSpec, parse_metrics
from ga_mt.segment import Candidate, ScoringContext, source_key
from ga_mt.settings import GIVEN_TRUST, Settings
from ga_mt.text.sentence_alignment import Paragraph

_LEAST_LOG_WEIGHT = 3
"""A system whose usual vote is further below the best one's, under 5% of it, is not scored."""
_FEWEST_SCORED = 3
"""So many texts are always scored, since only a comparison shows that the best system failed."""
_MODEL = "the model"

Learnt = Mapping[str, Any]
"""What the first pass found, as `run.json` holds it."""
Rows = list[list[list[float]]]
"""Scores by sentence, then by candidate, then by metric. Higher is better."""


@dataclass(frozen=True)
class Trust:
    metrics: tuple[MetricSpec, ...]
    """There are none if the scores come with the candidates."""
    sign: int = 1
    """It is -1 if lower given scores are better, and 0 if only a system judge weighs the votes."""
    strategies: tuple[str, ...] = ()
    """The origins of the sampler's candidates, which are all one system."""

    @classmethod
    def from_settings(
        cls, settings: Settings, languages: LanguagePair, *, samples: bool
    ) -> "Trust | None":
        strategies = settings.sampled_origins if samples else ()
        if settings.trust is None:
            return cls((), 0, strategies) if settings.names_a_judge else None
        if settings.trust in GIVEN_TRUST:
            if samples:
                raise InputError("a model's candidates have no given scores; --trust a metric")
            return cls((), GIVEN_TRUST[str(settings.trust)])
        names = [settings.trust] if isinstance(settings.trust, str) else settings.trust
        if any(name in GIVEN_TRUST for name in names):
            raise InputError("--trust takes either given scores or metrics, not both")
        metrics = parse_metrics(names, settings, languages)
        for metric in metrics:
            check_reference_free(metric, needs_references=metric.known_needs[1])
        return cls(metrics, strategies=strategies)

    def system(self, candidate: Candidate) -> str:
        return _MODEL if candidate.origin in self.strategies else candidate.origin


@dataclass(frozen=True)
class Weigher:
    """Scores a segment's candidates, and weighs their votes by what the first pass has learnt."""

    trust: Trust
    languages: LanguagePair
    settings: Settings
    learnt: Learnt

    def _contenders(self, source: str, candidates: Sequence[Candidate]) -> set[str]:
        """Return the texts whose vote may still count, given their systems' standings."""
        settings, key = self.settings, source_key(source, self.settings.seed)
        # A segment of the first pass keeps its batch, and so the last bits of its scores.
        rounds = (known for last, known in self.learnt["rounds"] if key <= last)
        known = next(rounds, system_standings(self.learnt))
        own = {candidate: known.get(self.trust.system(candidate), 0.0) for candidate in candidates}
        reach = (1 + settings.trust_system_factor) * settings.trust_sharpness
        best, texts = max(own.values()), set[str]()
        for candidate in sorted(own, key=own.__getitem__, reverse=True):
            if len(texts) < _FEWEST_SCORED or reach * (best - own[candidate]) < _LEAST_LOG_WEIGHT:
                texts.add(candidate.text)
        return texts

    async def scores(
        self, source: str, candidates: Sequence[Candidate], models: ModelClient
    ) -> tuple[Rows, Paragraph | None]:
        """Return also the sentences, if there are several and they are scored one by one. Once
        something has been `learnt`, a candidate that can have no say gets no scores."""
        if not self.trust.metrics:
            return [[[self.trust.sign * (c.quality or 0.0)] for c in candidates]], None
        paragraph = None
        if self.settings.crosses_sentences:
            cut = Paragraph(source, [candidate.text for candidate in candidates], self.languages)
            paragraph = cut if len(cut) > 1 else None
        wanted = self._contenders(source, candidates) if self.learnt else None
        asked = defaultdict[tuple[range, str], dict[int, str]](dict)
        for at, candidate in enumerate(candidates):
            if wanted is None or candidate.text in wanted:
                for sentences, part, piece in _stretches(source, candidate.text, paragraph):
                    asked[sentences, part][at] = piece
        rows = [[list[float]()] * len(candidates) for _ in range(len(paragraph or [source]))]
        for (sentences, part), pieces in asked.items():
            found = await self._estimates(part, [*pieces.values()], models)
            for sentence, (at, own) in product(sentences, zip(pieces, found, strict=True)):
                rows[sentence][at] = own
        return rows, paragraph

    def weigh(
        self, candidates: Sequence[Candidate], rows: Rows
    ) -> tuple[list[list[float]], dict[str, float]]:
        """Return each vote's factor in each sentence, and each text's mean standing."""
        found = [self._standings([*map(self.trust.system, candidates)], row) for row in rows]
        by_text = defaultdict[str, list[float]](list)
        for candidate, own in zip(candidates, zip(*found, strict=True), strict=True):
            by_text[candidate.text] += own
        means = {text: round(fmean(own), 3) + 0.0 for text, own in by_text.items()}
        return list(map(self._factors, found)), means

    def _standings(self, systems: Sequence[str], scores: Sequence[Sequence[float]]) -> list[float]:
        """A candidate's standing is how far its score is above its system's usual one, in
        deviations, plus (1 + factor) times its system's standing. The best is taken from all."""
        learnt = self.learnt
        (low, high), known, means = learnt["range"], system_standings(learnt), learnt["means"]
        sums = (summed(own, learnt) if own else math.nan for own in scores)
        leads = [
            score - means.get(system, 0.0) if low <= score <= high else None
            for system, score in zip(systems, sums, strict=True)
        ]
        # A candidate without a score is taken to be as good as its system usually is.
        level = fmean([lead for lead in leads if lead is not None] or [0])
        found = [
            (level if lead is None else lead) / learnt["deviation"]
            + (1 + self.settings.trust_system_factor) * known.get(system, 0.0)
            for system, lead in zip(systems, leads, strict=True)
        ]
        best = max(found)
        return [standing - best for standing in found]

    def _factors(self, standings: Sequence[float]) -> list[float]:
        # No weight is 0, so that the others still count if the guards reject the best candidate.
        return [math.exp(max(-500, self.settings.trust_sharpness * s)) for s in standings]

    async def own_scores(
        self, source: str, text: str, paragraph: Paragraph | None, models: ModelClient
    ) -> dict[str, float]:
        """On each metric's own scale. A paragraph gets the mean of its sentences, whose scores
        the client nearly always has already."""
        found = defaultdict[str, list[float]](list)
        for sentences, part, piece in _stretches(source, text, paragraph):
            scores = await models.score(self.trust.metrics, ScoringContext(part), [piece])
            for name, [(score, _)] in scores.items():
                found[name] += [score] * len(sentences)
        return {name: fmean(own) for name, own in found.items()}

    async def estimate(self, models: ModelClient, source: str, texts: Sequence[str]) -> list[float]:
        """The texts' summed scores, in deviations."""
        found = await self._estimates(source, texts, models)
        return [summed(own, self.learnt) / self.learnt["deviation"] for own in found]

    async def _estimates(
        self, source: str, texts: Sequence[str], models: ModelClient
    ) -> list[list[float]]:
        """Each text's score by each metric. Higher is better."""
        found = await models.score(self.trust.metrics, ScoringContext(source), texts)
        units = [(spec.name, models.traits(spec).to_fitness) for spec in self.trust.metrics]
        return [[unit * found[name][at][0] for name, unit in units] for at in range(len(texts))]


def _stretches(source: str, text: str, paragraph: Paragraph | None) -> list[tuple[range, str, str]]:
    """Where a text cannot be cut, its sentences are scored together and share that score."""
    if not paragraph:
        return [(range(1), source, text)]
    return [
        (range(*ends), paragraph.source_of(*ends), paragraph.piece(text, *ends).strip())
        for ends in paragraph.stretches(text)
    ]


def summed(scores: Sequence[float], learnt: Learnt) -> float:
    """Sum a text's scores by several metrics, each divided by that metric's deviation."""
    scales: list[float] = learnt.get("scales", [1.0])
    return sum(score / scale for score, scale in zip(scores, scales, strict=True))


def check_reference_free(metric: MetricSpec, *, needs_references: bool) -> None:
    if needs_references:
        raise InputError(
            f"{metric.name} needs references, so --trust cannot use it; name a reference-free "
            "metric, such as metricx-qe"
        )


def system_standings(learnt: Learnt) -> dict[str, float]:
    return {system: found["score"] for system, found in learnt["standings"].items()}
