"""Translate development segments under any settings, and judge the outputs by the references."""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from ga_mt.candidates.pseudo_references import can_weigh_systems
from ga_mt.errors import GaMtError
from ga_mt.inference.client import ReplyCache
from ga_mt.jobs.translate import TranslationJob
from ga_mt.metrics.base import Scores
from ga_mt.metrics.registry import MetricSpec, load_string_metric, parse_metrics
from ga_mt.runner.executors import Executor
from ga_mt.runner.first_pass import run_first_pass
from ga_mt.segment import Record, ScoringContext, Segment
from ga_mt.settings import Settings

_GREATEST_STRENGTH = 3


class TuningObjective:
    """The job's fitness holds every metric that a trial may use; its held-out metrics are the
    objective. A segment's statistics are a row of numbers whose sums give those metrics' scores."""

    def __init__(
        self, job: TranslationJob, executor: Executor, segments: Sequence[Segment]
    ) -> None:
        self._executor = executor
        # The caches outlive a trial, so that a model answers each request only once.
        executor.caches = {segment.index: ReplyCache(by_reference=True) for segment in segments}
        learnt = run_first_pass(job, segments, executor, shown=False)
        self._job = dataclasses.replace(job, first_pass_result=learnt, judge=None)
        self._counted = {
            spec: load_string_metric(spec.family, job.languages)
            for spec in job.held_out
            if spec.is_string
        }
        widths = [
            self._counted[spec].statistics(["a"], ["a"]).size if spec in self._counted else 2
            for spec in job.held_out
        ]
        self._bounds = list(accumulate(widths))[:-1]

    def statistics(self, settings: Settings, segments: Sequence[Segment]) -> Scores:
        # A plug-in keeps its name, even if this trial drops another of the same name.
        named = {spec: spec for spec in self._job.fitness}
        specs = [named[s] for s in parse_metrics(settings.fitness, settings, self._job.languages)]
        job = dataclasses.replace(
            self._job,
            settings=settings,
            systems=(),
            fitness=dict(zip(specs, settings.fitness.values(), strict=True)),
            held_out=tuple(spec for spec in self._job.held_out if spec not in self._counted),
        )
        segments = list(job.prepare(segments, segments))
        rows = {
            record["index"]: np.hstack([self._row(spec, record) for spec in self._job.held_out])
            for record in self._executor.run(job, segments)
        }
        return np.array([rows[segment.index] for segment in segments])

    def _row(self, spec: MetricSpec, record: Record) -> Scores:
        if record["failed"]:  # Its fallback's score would count for the settings.
            raise GaMtError(f"segment {record['index'] + 1}: {record['failed']}")
        if spec in self._counted:
            return self._counted[spec].statistics([record["output"]], record["references"]).ravel()
        scores = record["held_out"].get(spec.name)
        return np.array([scores["output"], 1.0] if scores else [0.0, 0.0])

    def scores(self, totals: Scores) -> dict[str, float]:
        return {
            spec.name: self._counted[spec].corpus_score(own)
            if spec in self._counted
            else float(own[0] / max(1, own[1]))
            for spec, own in zip(self._job.held_out, np.split(totals, self._bounds), strict=True)
        }

    def value(self, totals: Scores) -> float:
        """Return the mean of the scores, each as it would enter a fitness."""
        pairs = zip(self._job.held_out, self.scores(totals).values(), strict=True)
        traits = self._executor.loaded.traits
        return float(np.mean([traits(spec).to_fitness * score for spec, score in pairs]))


def system_strengths(job: TranslationJob, segments: Sequence[Segment]) -> dict[str, float]:
    """Return each system's sentence chrF, in standard deviations from the mean of the systems."""
    if not can_weigh_systems(segments, job.settings):
        return {}
    chrf = load_string_metric("chrf", job.languages)
    leads: dict[str, list[float]] = defaultdict(list)
    for segment in filter(lambda segment: segment.candidates, segments):
        texts = [candidate.text for candidate in segment.candidates]
        scores = chrf.bind(ScoringContext(segment.source, segment.references))(texts)
        for candidate, lead in zip(segment.candidates, scores - scores.mean(), strict=True):
            leads[candidate.origin].append(lead)
    means = {name: float(np.mean(values)) for name, values in leads.items() if name}
    spread = float(np.std([*means.values()] or [0])) or 1.0
    found = {
        name: float(np.clip(mean / spread, -_GREATEST_STRENGTH, _GREATEST_STRENGTH))
        for name, mean in means.items()
    }
    if job.sampler:
        found |= dict.fromkeys(job.settings.sampled_origins, 0.0)
    return found if len(found) > 1 else {}
