"""Weigh each pseudo-reference by a quality estimate of it, and of its system.

The estimate never enters the fitness, so the search cannot climb it.
"""

import math
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, pstdev
from typing import Any

from ga_mt.errors import InputError
from ga_mt.formats.score_checks import WORST_ERROR_SCORE
from ga_mt.inference.client import ModelClient
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import MetricSpec, parse_metrics
from ga_mt.runner.job import FirstPass
from ga_mt.segment import Candidate, Record, ScoringContext, Segment
from ga_mt.settings import GIVEN_TRUST, Settings
from ga_mt.text.sentence_alignment import Paragraph

_SAMPLE = 300
_SAMPLE_FROM_A_MODEL = 100
_MODEL = "the model"


@dataclass(frozen=True)
class Trust:
    metrics: tuple[MetricSpec, ...]
    """There are none if the scores come with the candidates."""
    sign: int = 1
    strategies: tuple[str, ...] = ()
    """The origins of the sampler's candidates, which are all one system."""

    @classmethod
    def from_settings(
        cls, settings: Settings, languages: LanguagePair, *, samples: bool
    ) -> "Trust | None":
        if settings.trust is None:
            return None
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
        return cls(metrics, strategies=settings.sampled_origins if samples else ())

    def system(self, candidate: Candidate) -> str:
        return _MODEL if candidate.origin in self.strategies else candidate.origin

    def paragraph(
        self,
        source: str,
        candidates: Sequence[Candidate],
        languages: LanguagePair,
        settings: Settings,
    ) -> Paragraph | None:
        """Return the sentences to score one by one, if there are several and a metric to do it."""
        if not (self.metrics and settings.crosses_sentences):
            return None
        paragraph = Paragraph(source, [candidate.text for candidate in candidates], languages)
        return paragraph if len(paragraph) > 1 else None

    async def scores(
        self,
        source: str,
        candidates: Sequence[Candidate],
        paragraph: Paragraph | None,
        models: ModelClient,
    ) -> list[list[list[float]]]:
        """Each metric's score, by sentence and then by candidate. Higher is better."""
        texts = [candidate.text for candidate in candidates]
        if not self.metrics:
            return [[[self.sign * (candidate.quality or 0.0)] for candidate in candidates]]
        if paragraph is None:
            return [await self.estimates(source, texts, models)]
        # Where a candidate cannot be cut, its sentences are scored together and share that score.
        by_stretch = defaultdict(list)
        for at, text in enumerate(texts):
            for stretch in paragraph.stretches(text):
                by_stretch[stretch].append(at)
        rows: list[list[list[float]]] = [[[]] * len(texts) for _ in range(len(paragraph))]
        for (start, end), places in by_stretch.items():
            pieces = [paragraph.piece(texts[at], start, end).strip() for at in places]
            found = await self.estimates(paragraph.source_of(start, end), pieces, models)
            for row in rows[start:end]:
                for at, own in zip(places, found, strict=True):
                    row[at] = own
        return rows

    def weigh(
        self,
        candidates: Sequence[Candidate],
        rows: Sequence[Sequence[Sequence[float]]],
        learnt: Mapping[str, Any],
        settings: Settings,
    ) -> tuple[list[list[float]], dict[str, float]]:
        """Return each vote's factor in each sentence, and each text's mean standing."""
        systems, standings = list(map(self.system, candidates)), defaultdict[str, list[float]](list)
        found = [_standings(systems, summed(row, learnt), learnt, settings) for row in rows]
        for candidate, own in zip(candidates, zip(*found, strict=True), strict=True):
            standings[candidate.text] += own
        means = {text: round(fmean(own), 3) + 0.0 for text, own in standings.items()}
        return [_weights(row, settings) for row in found], means

    async def estimates(
        self, source: str, texts: Sequence[str], models: ModelClient
    ) -> list[list[float]]:
        """Each text's score by each metric. Higher is better."""
        found = await models.score(self.metrics, ScoringContext(source), texts)
        return [
            [models.traits(spec).to_fitness * found[spec.name][at].value for spec in self.metrics]
            for at in range(len(texts))
        ]


def summed(scores: Sequence[Sequence[float]], learnt: Mapping[str, Any]) -> list[float]:
    """Sum each text's scores by several metrics, each divided by that metric's deviation."""
    scales = learnt.get("scales", [1.0])
    return [sum(s / scale for s, scale in zip(own, scales, strict=True)) for own in scores]


def check_reference_free(metric: MetricSpec, *, needs_references: bool) -> None:
    if needs_references:
        raise InputError(
            f"{metric.name} needs references, so --trust cannot use it; name a reference-free "
            "metric, such as metricx-qe"
        )


def _plausible_range(scores: Sequence[float]) -> list[float]:
    """Outside this range, a number such as -999 stands for a missing score. It reaches further
    down than up, since a real translation can be far worse than most, but not far better."""
    ordered = sorted(scores) or [0.0]
    skipped = min(math.ceil(len(ordered) / 5), (len(ordered) - 1) // 2)
    size = max(1, abs(ordered[skipped]), abs(ordered[-1 - skipped]))
    return [float(f"{limit:.2g}") for limit in (-(WORST_ERROR_SCORE + 5) * size, 5 * size)]


def _standings(
    systems: Sequence[str], scores: Sequence[float], learnt: Mapping[str, Any], settings: Settings
) -> list[float]:
    """A standing is (own score + factor × system's mean) / deviation, less the best of them."""
    low, high = learnt.get("range", (-math.inf, math.inf))
    means = [learnt["means"].get(system, 0.0) for system in systems]
    pairs = list(zip(scores, means, strict=True))
    # In place of a missing score stands the one that its system usually has beside the others.
    level = fmean([score - mean for score, mean in pairs if low <= score <= high] or [0])
    standings = [
        ((score if low <= score <= high else level + mean) + settings.trust_system_factor * mean)
        / learnt["deviation"]
        for score, mean in pairs
    ]
    best = max(standings)
    return [standing - best for standing in standings]


def _weights(standings: Sequence[float], settings: Settings) -> list[float]:
    # No weight is 0, so that the others still count if the guards reject the best candidate.
    return [math.exp(max(-500, settings.trust_sharpness * s)) for s in standings]


@dataclass(frozen=True)
class TrustPass(FirstPass[Segment]):
    """Finds each system's mean lead over a segment's candidates, and how far scores spread."""

    trust: Trust
    languages: LanguagePair
    settings: Settings
    candidates: Callable[[Segment, ModelClient], Awaitable[tuple[list[Candidate], list[str]]]]

    def choose(self, segments: Sequence[Segment]) -> Sequence[Segment]:
        filled = [segment for segment in segments if segment.source.strip()]
        size = _SAMPLE_FROM_A_MODEL if self.trust.strategies else _SAMPLE
        size = min(size, len(filled)) if self.trust.metrics else len(filled)
        return [filled[at * len(filled) // size] for at in range(size)]

    async def run(self, segment: Segment, models: ModelClient) -> Record:
        candidates, _ = await self.candidates(segment, models)
        paragraph = self.trust.paragraph(segment.source, candidates, self.languages, self.settings)
        return {
            "systems": list(map(self.trust.system, candidates)),
            "weights": [self.settings.system_weights.get(c.origin, 1.0) for c in candidates],
            "scores": candidates
            and await self.trust.scores(segment.source, candidates, paragraph, models),
        }

    async def rescue(
        self, segment: Segment, models: ModelClient, reason: str, level: int
    ) -> Record:
        return {"scores": [], "warnings": [f"could not be scored for trust ({reason})"]}

    def combine(self, records: Sequence[Record]) -> dict[str, Any]:
        sentences = [record | {"scores": row} for record in records for row in record["scores"]]
        scales = {}
        if len(self.trust.metrics) > 1:
            columns = (
                [s | {"scores": [own[at] for own in s["scores"]]} for s in sentences]
                for at in range(len(self.trust.metrics))
            )
            scales = {"scales": [self._learn(column)["deviation"] for column in columns]}
        sentences = [s | {"scores": summed(s["scores"], scales)} for s in sentences]
        learnt = (
            {"segments": sum(bool(r["scores"]) for r in records)} | self._learn(sentences) | scales
        )
        return learnt | {"shares": self._shares(sentences, learnt)}

    def _learn(self, records: Sequence[Record]) -> dict[str, Any]:
        low, high = _plausible_range([score for record in records for score in record["scores"]])
        rows = [
            [pair for pair in zip(r["systems"], r["scores"], strict=True) if low <= pair[1] <= high]
            for r in records
        ]
        rows = list(filter(None, rows))
        spreads = [pstdev(score for _, score in row) for row in rows]
        # The few segments whose scores spread most count at most twice as much as the next.
        widest = sorted(filter(None, spreads), reverse=True) or [1.0]
        limit = 2 * widest[min(math.ceil(len(widest) / 50), len(widest) - 1)]
        leads = defaultdict(list)
        for row, width in zip(rows, spreads, strict=True):
            mean = fmean(score for _, score in row)
            for system, score in row:
                leads[system].append((score - mean) * limit / max(limit, width))
        spread = fmean([min(limit, width) for width in spreads] or [0]) or 1.0
        # Rounding keeps a score's last bits, which vary by machine, from setting shards apart.
        places = 2 - math.floor(math.log10(spread))
        return {
            "range": [low, high],
            "deviation": round(spread, places),
            "means": {system: round(fmean(own), places) + 0.0 for system, own in leads.items()},
        }

    def _shares(self, records: Sequence[Record], learnt: Mapping[str, Any]) -> dict[str, float]:
        shares: defaultdict[str, float] = defaultdict(float)
        for record in records:
            standings = _standings(record["systems"], record["scores"], learnt, self.settings)
            trusted = _weights(standings, self.settings)
            weights = [a * b for a, b in zip(trusted, record["weights"], strict=True)]
            total = sum(weights) * len(records) or 1.0
            for system, weight in zip(record["systems"], weights, strict=True):
                shares[system] += weight / total
        return {system: round(share, 2) for system, share in shares.items()}
