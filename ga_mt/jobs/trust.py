"""Weigh each candidate's vote by a quality estimate of it, and of its system.

The estimate sees only the candidates, never an offspring, so the search cannot fool it.
"""

import math
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, pstdev
from typing import Any

from ga_mt.errors import InputError
from ga_mt.inference.client import ModelClient
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import MetricSpec, parse_metric
from ga_mt.runner.job import FirstPass
from ga_mt.segment import Candidate, Record, ScoringContext, Segment
from ga_mt.settings import GIVEN_TRUST, Settings

_SAMPLE = 300
_SAMPLE_FROM_A_MODEL = 100
_MODEL = "the model"


@dataclass(frozen=True)
class Trust:
    metric: MetricSpec | None
    """None if the scores come with the candidates."""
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
            return cls(None, GIVEN_TRUST[settings.trust])
        metric = parse_metric(settings.trust, settings, languages)
        check_reference_free(metric, needs_references=metric.known_needs[1])
        return cls(metric, strategies=settings.sampled_origins if samples else ())

    def system(self, candidate: Candidate) -> str:
        return _MODEL if candidate.origin in self.strategies else candidate.origin

    async def scores(
        self, source: str, candidates: Sequence[Candidate], models: ModelClient
    ) -> list[float]:
        """Higher is better."""
        if self.metric is None:
            return [self.sign * (candidate.quality or 0.0) for candidate in candidates]
        texts = [candidate.text for candidate in candidates]
        found = await models.score([self.metric], ScoringContext(source), texts)
        direction = models.traits(self.metric).to_fitness
        return [direction * score.value for score in found[self.metric.name]]


def check_reference_free(metric: MetricSpec, *, needs_references: bool) -> None:
    if needs_references:
        raise InputError(
            f"{metric.name} needs references, so --trust cannot use it; name a reference-free "
            "metric, such as comet-qe"
        )


def check_given_scores(segments: Sequence[Segment]) -> None:
    for segment in segments:
        for candidate in segment.candidates:
            if candidate.text.strip() and not _is_number(candidate.quality):
                raise InputError(
                    f"segment {segment.index + 1}: --trust given needs a number as each "
                    "candidate's quality"
                )


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def trust_weights(
    systems: Sequence[str], scores: Sequence[float], learnt: Mapping[str, Any], settings: Settings
) -> list[float]:
    """In proportion to exp(sharpness × (own score + factor × system's mean) / deviation)."""
    standings = [
        (score + settings.trust_system_factor * learnt["means"].get(system, 0.0))
        / learnt["deviation"]
        for system, score in zip(systems, scores, strict=True)
    ]
    best = max(standings)
    # Never 0, so that the others can still vote if the guards turn the best one down.
    return [math.exp(max(-500, settings.trust_sharpness * (s - best))) for s in standings]


@dataclass(frozen=True)
class TrustPass(FirstPass[Segment]):
    """Finds each system's mean lead over a segment's candidates, and how far scores spread."""

    trust: Trust
    settings: Settings
    candidates: Callable[[Segment, ModelClient], Awaitable[tuple[list[Candidate], list[str]]]]

    def choose(self, segments: Sequence[Segment]) -> Sequence[Segment]:
        filled = [segment for segment in segments if segment.source.strip()]
        size = _SAMPLE_FROM_A_MODEL if self.trust.strategies else _SAMPLE
        size = min(size, len(filled)) if self.trust.metric else len(filled)
        return [filled[at * len(filled) // size] for at in range(size)]

    async def run(self, segment: Segment, models: ModelClient) -> Record:
        candidates, _ = await self.candidates(segment, models)
        return {
            "systems": list(map(self.trust.system, candidates)),
            "weights": [self.settings.system_weights.get(c.origin, 1.0) for c in candidates],
            "scores": candidates and await self.trust.scores(segment.source, candidates, models),
        }

    async def rescue(
        self, segment: Segment, models: ModelClient, reason: str, level: int
    ) -> Record:
        return {"scores": [], "warnings": [f"could not be scored for trust ({reason})"]}

    def combine(self, records: Sequence[Record]) -> dict[str, Any]:
        records = [record for record in records if record["scores"]]
        leads = defaultdict(list)
        for record in records:
            mean = fmean(record["scores"])
            for system, score in zip(record["systems"], record["scores"], strict=True):
                leads[system].append(score - mean)
        spread = fmean([pstdev(record["scores"]) for record in records] or [0]) or 1.0
        # Rounded, so that the last bits of a score, which vary by machine, do not set shards apart.
        places = 2 - math.floor(math.log10(spread))
        learnt = {
            "segments": len(records),
            "deviation": round(spread, places),
            "means": {system: round(fmean(own), places) + 0.0 for system, own in leads.items()},
        }
        return learnt | {"shares": self._shares(records, learnt)}

    def _shares(self, records: Sequence[Record], learnt: Mapping[str, Any]) -> dict[str, float]:
        shares = dict.fromkeys(learnt["means"], 0.0)
        for record in records:
            trusted = trust_weights(record["systems"], record["scores"], learnt, self.settings)
            weights = [a * b for a, b in zip(trusted, record["weights"], strict=True)]
            total = sum(weights) * len(records) or 1.0
            for system, weight in zip(record["systems"], weights, strict=True):
                shares[system] += weight / total
        return {system: round(share, 2) for system, share in shares.items()}
