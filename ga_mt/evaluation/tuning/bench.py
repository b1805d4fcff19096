"""Translate development segments under any settings, and judge the outputs by the references."""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from ga_mt.engine.pipeline import TranslationPipeline
from ga_mt.engine.plan import Plan, parse_metrics
from ga_mt.engine.pools import Pool
from ga_mt.engine.references import can_weigh_systems
from ga_mt.evaluation.tuning.memory import Memory, RememberingPipeline
from ga_mt.metrics.base import Scores
from ga_mt.metrics.registry import MetricSpec, load_string_metric
from ga_mt.segment import Result, ScoringContext, Segment
from ga_mt.settings import Settings

_FURTHEST_STANDING = 3


class TuningObjective:
    """The plan's fitness holds every metric that a trial may use; its held-out metrics are the
    objective. A segment's outcome is a row of numbers whose sums give the objective's scores."""

    def __init__(self, plan: Plan, pool: Pool, wordlist: Sequence[str]) -> None:
        self._plan = plan
        self._pool = pool
        self._wordlist = wordlist
        aggregates = plan.settings.aggregate_references
        self._memory = Memory(pool.panel.traits, aggregates_references=aggregates)
        self._counted = {
            spec: load_string_metric(spec.family, plan.languages)
            for spec in plan.held_out
            if spec.is_string
        }
        widths = [
            self._counted[spec].statistics(["a"], ["a"]).size if spec in self._counted else 2
            for spec in plan.held_out
        ]
        self._bounds = list(accumulate(widths))[:-1]

    def outcomes(self, settings: Settings, segments: Sequence[Segment]) -> Scores:
        specs = parse_metrics(list(settings.fitness), settings, self._plan.languages)
        plan = dataclasses.replace(
            self._plan,
            settings=settings,
            fitness=dict(zip(specs, settings.fitness.values(), strict=True)),
            held_out=tuple(spec for spec in self._plan.held_out if spec not in self._counted),
        )
        pipeline = TranslationPipeline(plan, self._pool.panel, self._wordlist)
        results = self._pool.run(RememberingPipeline(pipeline, self._memory), segments)
        rows = {
            result.index: np.hstack([self._row(spec, result) for spec in self._plan.held_out])
            for result in results
        }
        return np.array([rows[segment.index] for segment in segments])

    def _row(self, spec: MetricSpec, result: Result) -> Scores:
        if spec in self._counted:
            return self._counted[spec].statistics([result.output], result.references).ravel()
        scores = result.held_out.get(spec.typed)
        return np.array([scores["output"], 1.0] if scores else [0.0, 0.0])

    def scores(self, totals: Scores) -> dict[str, float]:
        return {
            spec.typed: self._counted[spec].corpus_score(own)
            if spec in self._counted
            else float(own[0] / max(1, own[1]))
            for spec, own in zip(self._plan.held_out, np.split(totals, self._bounds), strict=True)
        }

    def objective(self, totals: Scores) -> float:
        """The mean of the scores, each as it would enter a fitness."""
        traits = self._pool.panel.traits
        return float(np.mean([traits[n].to_fitness * s for n, s in self.scores(totals).items()]))


def standings(plan: Plan, segments: Sequence[Segment]) -> dict[str, float]:
    """Each system's sentence chrF, in standard deviations from the mean of the systems."""
    if not can_weigh_systems(segments, plan.settings):
        return {}
    chrf = load_string_metric("chrf", plan.languages)
    leads: dict[str, list[float]] = defaultdict(list)
    for segment in filter(lambda segment: segment.candidates, segments):
        texts = [candidate.text for candidate in segment.candidates]
        scores = chrf.bind(ScoringContext(segment.source, segment.references))(texts)
        for candidate, lead in zip(segment.candidates, scores - scores.mean(), strict=True):
            leads[candidate.origin].append(lead)
    means = {name: float(np.mean(values)) for name, values in leads.items() if name}
    spread = float(np.std([*means.values()] or [0])) or 1.0
    found = {
        name: float(np.clip(mean / spread, -_FURTHEST_STANDING, _FURTHEST_STANDING))
        for name, mean in means.items()
    }
    if plan.sampler:
        found |= dict.fromkeys(plan.settings.strategy.split("+"), 0.0)
    return found if len(found) > 1 else {}
