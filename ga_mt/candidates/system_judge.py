"""A held-out judge of whole systems, for when they were tuned on the metric that is trusted."""

import math
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from ga_mt.candidates.standings import Means, corrected
from ga_mt.inference.client import ModelClient
from ga_mt.metrics.base import Traits
from ga_mt.metrics.registry import MetricSpec
from ga_mt.runner.job import Ask, SegmentWork
from ga_mt.segment import Record, ScoringContext, Segment, source_key

CALLS_FOR_A_SYSTEM = 60
_ROUND = 10
"""The segments between two looks at the scores."""
_LEAST_SEGMENTS = 20
_SMALL_ERROR = 0.08
"""Leaders whose errors are below this share of a score's noise are as good as each other."""
_LEAST_AGREEMENT = 0.3
"""On sets where QE ranks the systems as the raters do, chrF correlates with it at 0.5 or more."""
_MOST_CHECKED = 60
_SHARE_FOR_THE_CHECK = 0.1

SystemTexts = Callable[[Segment, ModelClient], Awaitable[dict[str, str]]]


def references_of(segment: Segment) -> tuple[str, ...]:
    return tuple(filter(str.strip, segment.references))


@dataclass(frozen=True)
class Judgement:
    means: Means
    is_rough: bool
    record: dict[str, Any]

    def applied_to(self, trusted: Means) -> dict[str, Any]:
        """Return its part of `run.json`, with the systems' standings if it changes them."""
        own = self.means
        is_confirmed = self.is_rough and own.agreement(trusted) > _LEAST_AGREEMENT
        if is_confirmed or not own.tells_apart:
            best = trusted.best if trusted.leads else None
            return {"judge": self.record | {"overrated": [], "best": best}}
        standings, bar = corrected(trusted, own), trusted.leads.get(own.best, math.inf)
        # An overrated system is trusted above one that is clearly better.
        above = (system for system in own.leads if trusted.leads.get(system, 0) > bar)
        found = {"overrated": [*filter(own.is_clearly_behind, above)], "best": standings.best}
        return {"judge": self.record | found, "standings": standings.record()}


@dataclass(frozen=True)
class _Round(SegmentWork[Segment]):
    metric: MetricSpec
    texts: SystemTexts
    out: Collection[str]

    async def run(self, segment: Segment, models: ModelClient) -> Record:
        texts = {s: t for s, t in (await self.texts(segment, models)).items() if s not in self.out}
        if len(texts) < 2:
            return {"scores": {}, "calls": 0}
        scores = await judged_scores(self.metric, segment, texts, models)
        return {"scores": scores, "calls": len({*texts.values()})}

    def failed(self, segment: Segment, reason: str) -> Record:
        return {"scores": {}, "warnings": [f"could not be scored by the system judge ({reason})"]}


async def judged_scores(
    metric: MetricSpec, segment: Segment, texts: Mapping[str, str], models: ModelClient
) -> dict[str, float]:
    """Each named text's score. Higher is better."""
    traits, asked = models.traits(metric), list(dict.fromkeys(texts.values()))
    context = ScoringContext(segment.source, references_of(segment) * traits.needs_references)
    found = (await models.score([metric], context, asked))[metric.name]
    sign = 1 if traits.higher_is_better else -1
    return {name: sign * found[asked.index(text)][0] for name, text in texts.items()}


@dataclass(frozen=True)
class SystemJudge:
    metric: MetricSpec | None = None
    ratings: Mapping[int, Mapping[str, float]] = field(default_factory=dict)
    """With no metric, these are the user's scores of each system, by the segment's index."""
    calls: int = 0
    samples: bool = False
    """Whether a sampled model is one more system."""
    is_rough: bool = False
    """A rough judge is worse than a sound QE metric, and overrules only one that it contradicts."""

    @property
    def name(self) -> str:
        return self.metric.name if self.metric else "ratings"

    def race(
        self,
        segments: Sequence[Segment],
        repeated: Collection[str],
        texts: SystemTexts,
        ask: Ask,
        traits: Mapping[str, Traits],
    ) -> Judgement:
        """Score the segments in their order, and in each round only the systems that may be best.
        Some segments and calls are kept back, to check the output on."""
        needs_references = bool(self.metric and traits[self.name].needs_references)
        unseen = [s for s in segments if self.metric and (references_of(s) or not needs_references)]
        kept = min(_MOST_CHECKED, len(unseen) // 5)
        # One rating alone on a segment compares no systems.
        rows, spent, out = [row for row in self.ratings.values() if len(row) > 1], 0, set[str]()

        def cost(segment: Segment) -> int:
            systems = {candidate.origin for candidate in segment.candidates} - out
            return len(systems) + self.samples

        means = Means.fit([list(row.items()) for row in rows])
        while self.metric:
            batch, room = [], (1 - _SHARE_FOR_THE_CHECK) * self.calls - spent
            for segment in unseen[: min(_ROUND, len(unseen) - kept)]:
                if (room := room - cost(segment)) >= 0:
                    batch.append(segment)
            records = ask(_Round(self.metric, texts, frozenset(out)), batch)
            spent += sum(r.get("calls", cost(s)) for r, s in zip(records, batch, strict=True))
            rows += [record["scores"] for record in records if record["scores"]]
            del unseen[: len(batch)]
            means = Means.fit([list(row.items()) for row in rows])
            if means.tells_apart and len(rows) >= _LEAST_SEGMENTS:
                out = set(filter(means.is_clearly_behind, means.leads))
            errors = [error for system, error in means.errors.items() if system not in out]
            is_clear = len(errors) < 2 or max(errors) <= _SMALL_ERROR * means.noise
            if not batch or (is_clear and len(rows) >= _LEAST_SEGMENTS):
                break
        room = min(_MOST_CHECKED, (self.calls - spent) // 2) if means.tells_apart else 0
        checked = [source_key(s.source) for s in unseen if s.source not in repeated][:room]
        level = fmean([x - means.leads[s] for row in rows for s, x in row.items()] or [0])
        systems = means.record(level, 3 - math.floor(math.log10(means.noise or 1)))
        for system, own in systems.items():
            own["segments"] = sum(system in row for row in rows)
        record = {"name": self.name, "calls": spent, "segments": len(rows), "systems": systems}
        record |= {"tells_apart": means.tells_apart, "uses_references": needs_references}
        return Judgement(means, self.is_rough, record | {"checked": checked})
