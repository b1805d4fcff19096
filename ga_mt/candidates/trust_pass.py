"""The first pass of a translation, which finds how far each system is to be trusted."""

import math
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from statistics import fmean, pstdev
from typing import Any

from ga_mt.candidates.standings import Means
from ga_mt.candidates.system_judge import Judgement, SystemJudge, judged_scores, references_of
from ga_mt.candidates.trust import Weigher, summed, system_standings
from ga_mt.formats.score_checks import WORST_ERROR_SCORE
from ga_mt.inference.client import ModelClient
from ga_mt.metrics.base import Traits
from ga_mt.runner.job import Ask, SegmentWork
from ga_mt.segment import Candidate, Record, Segment, source_key

_SAMPLE = 300
_SAMPLE_FROM_A_MODEL = 100
_ROUND = 50
"""Only the first round has every candidate scored."""


@dataclass(frozen=True)
class TrustPass(Weigher, SegmentWork[Segment]):
    """Each round weighs by what the earlier ones have `learnt`."""

    judge: SystemJudge | None
    candidates: Callable[[Segment, ModelClient], Awaitable[tuple[list[Candidate], list[str]]]]

    @property
    def planned(self) -> int:
        return _SAMPLE_FROM_A_MODEL if self.trust.strategies else _SAMPLE

    def learn(
        self, segments: Sequence[Segment], ask: Ask, traits: Mapping[str, Traits]
    ) -> dict[str, Any]:
        """Score all systems on a few segments, let the judge see them, and go on with the best."""
        filled = [segment for segment in segments if segment.source.strip()]
        by_key = {source_key(segment.source, self.settings.seed): segment for segment in filled}
        keys, judged = sorted(by_key), None
        is_given = self.trust.sign and not self.trust.metrics
        records = ask(self, filled if is_given else [by_key[key] for key in keys[:_ROUND]])
        if self.judge:
            repeated = {text for text, n in Counter(s.source for s in filled).items() if n > 1}
            distinct = [by_key[key] for key in keys]
            judged = self.judge.race(distinct, repeated, self.system_texts, ask, traits)
        learnt = self._combine(records, judged)
        if not (self.trust.metrics and keys):
            return learnt
        # Each round's last key, and the systems' standings before it.
        rounds = [(keys[:_ROUND][-1], dict[str, float]())]
        for start in range(_ROUND, min(len(keys), self.planned), _ROUND):
            own = keys[start : start + _ROUND]
            rounds.append((own[-1], system_standings(learnt)))
            pruned = replace(self, learnt=learnt | {"rounds": rounds})
            records += ask(pruned, [by_key[key] for key in own])
            learnt = self._combine(records, judged)
        return learnt | {"rounds": rounds}

    async def system_texts(self, segment: Segment, models: ModelClient) -> dict[str, str]:
        """Each system's first candidate."""
        texts: dict[str, str] = {}
        for candidate in (await self.candidates(segment, models))[0]:
            texts.setdefault(self.trust.system(candidate), candidate.text)
        return texts

    async def check(self, segment: Segment, output: str, models: ModelClient) -> dict[str, float]:
        """Have the judge score the output and the best system, if this segment was kept for it."""
        metric, learnt = self.judge and self.judge.metric, self.learnt.get("judge", {})
        if not (metric and source_key(segment.source) in learnt["checked"]):
            return {}
        best = (await self.system_texts(segment, models)).get(learnt["best"])
        if best is None or (learnt["uses_references"] and not references_of(segment)):
            return {}
        if best == output:
            return {"output": 0.0, "best": 0.0}
        return await judged_scores(metric, segment, {"output": output, "best": best}, models)

    async def run(self, segment: Segment, models: ModelClient) -> Record:
        candidates, _ = await self.candidates(segment, models)
        scores = candidates and (await self.scores(segment.source, candidates, models))[0]
        weights = [self.settings.system_weights.get(c.origin, 1.0) for c in candidates]
        systems = list(map(self.trust.system, candidates))
        return {"systems": systems, "weights": weights, "scores": scores}

    def failed(self, segment: Segment, reason: str) -> Record:
        return {"scores": [], "warnings": [f"could not be scored for trust ({reason})"]}

    def _combine(self, records: Sequence[Record], judged: Judgement | None) -> dict[str, Any]:
        sentences = [record | {"scores": row} for record in records for row in record["scores"]]
        learnt: dict[str, Any] = {"segments": sum(bool(r["scores"]) for r in records)}
        if (count := len(self.trust.metrics)) > 1:
            columns = (_measure(sentences, itemgetter(at)) for at in range(count))
            learnt["scales"] = [measured["deviation"] for measured, _ in columns]
        measured, trusted = _measure(sentences, lambda own: summed(own, learnt))
        learnt |= measured
        if self.trust.sign:
            learnt |= {"trusted": trusted.record(), "standings": trusted.record()}
        if judged:
            learnt |= judged.applied_to(trusted)
        if "standings" in learnt:
            learnt["shares"] = replace(self, learnt=learnt)._shares(sentences)
        return learnt

    def _shares(self, records: Sequence[Record]) -> dict[str, float]:
        shares: defaultdict[str, float] = defaultdict(float)
        for record in records:
            trusted = self._factors(self._standings(record["systems"], record["scores"]))
            weights = [a * b for a, b in zip(trusted, record["weights"], strict=True)]
            total = sum(weights) * len(records) or 1.0
            for system, weight in zip(record["systems"], weights, strict=True):
                shares[system] += weight / total
        return {system: round(share, 2) for system, share in shares.items()}


def _plausible_range(scores: Sequence[float]) -> list[float]:
    """Outside this range, a number such as -999 stands for a missing score. It reaches further
    down than up, since a real translation can be far worse than most, but not far better."""
    ordered = sorted(scores) or [0.0]
    skipped = min(math.ceil(len(ordered) / 5), (len(ordered) - 1) // 2)
    size = max(1, abs(ordered[skipped]), abs(ordered[-1 - skipped]))
    return [float(f"{limit:.2g}") for limit in (-(WORST_ERROR_SCORE + 5) * size, 5 * size)]


def _measure(sentences: Sequence[Record], score: Callable[..., float]) -> tuple[Record, Means]:
    """Find how far the scores spread within a sentence, and each system's lead in such spreads."""
    low, high = _plausible_range([score(own) for s in sentences for own in s["scores"] if own])
    rows, whole = [], []
    for sentence in sentences:
        pairs = zip(sentence["systems"], sentence["scores"], strict=True)
        if row := [(name, score(own)) for name, own in pairs if own and low <= score(own) <= high]:
            rows.append((row, width := pstdev(x for _, x in row)))
            whole += [width] * all(sentence["scores"])
    # The few segments whose scores spread most count at most twice as much as the next.
    widest = sorted(filter(None, whole), reverse=True) or [1.0]
    limit = 2 * widest[min(math.ceil(len(widest) / 50), len(widest) - 1)]
    means = Means.fit([[(s, x * limit / max(limit, width)) for s, x in row] for row, width in rows])
    spread = fmean([min(limit, width) for width in whole] or [0]) or 1.0
    # Rounding keeps a score's last bits, which vary by machine, from setting shards apart.
    places = 2 - math.floor(math.log10(spread))
    deviation = round(spread, places)
    leads = {system: round(lead, places) + 0.0 for system, lead in means.leads.items()}
    found = {"range": [low, high], "deviation": deviation, "means": leads}
    return found, replace(means, leads=leads).scaled(1 / deviation)
