"""Remember the models' answers, so that only the first trial to need one pays for it."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from ga_mt.engine.requests import Pipeline, Request, ScoreRequest, Scoring, Steps
from ga_mt.errors import GaMtError
from ga_mt.metrics.base import Traits
from ga_mt.segment import Result, ScoringContext, Segment


class Memory:
    def __init__(self, traits: Mapping[str, Traits], *, aggregates_references: bool) -> None:
        self._traits = traits
        self._aggregates = aggregates_references
        self._replies: dict[Request, Any] = {}
        self._scores: dict[tuple[str, ScoringContext], dict[str, tuple[float, bool]]] = defaultdict(
            dict
        )

    def answer(self, requests: list[Request]) -> Steps[list[Any]]:
        missing = [part for request in requests for part in self._missing(request)]
        replies = (yield missing) if missing else []
        for request, reply in zip(missing, replies, strict=True):
            self._store(request, reply)
        return [
            {name: self._scoring(name, request) for name in request.metrics}
            if isinstance(request, ScoreRequest)
            else self._replies[request]
            for request in requests
        ]

    def _parts(self, metric: str, context: ScoringContext) -> list[tuple[ScoringContext, float]]:
        """Scores are kept for single pseudo-references, whose weights change between trials."""
        if not self._traits[metric].needs_references:
            return [(ScoringContext(context.source), 1.0)]
        if context.weights is None or self._aggregates:
            return [(context, 1.0)]
        singles = (ScoringContext.pseudo(context.source, [text]) for text in context.references)
        return list(zip(singles, context.weights, strict=True))

    def _missing(self, request: Request) -> list[Request]:
        if not isinstance(request, ScoreRequest):
            return [] if request in self._replies else [request]
        return [
            ScoreRequest(request.service, (name,), part, new)
            for name in request.metrics
            for part, _ in self._parts(name, request.context)
            if (new := tuple(t for t in request.texts if t not in self._scores[name, part]))
        ]

    def _store(self, request: Request, reply: Any) -> None:
        if not isinstance(request, ScoreRequest):
            self._replies[request] = reply
            return
        for name, scoring in reply.items():
            values = zip(scoring.scores.tolist(), scoring.overflows, strict=True)
            self._scores[name, request.context].update(zip(request.texts, values, strict=True))

    def _scoring(self, metric: str, request: ScoreRequest) -> Scoring:
        parts, shares = zip(*self._parts(metric, request.context), strict=True)
        known = np.array([[self._scores[metric, p][text] for p in parts] for text in request.texts])
        return Scoring(known[:, :, 0] @ shares, known[:, :, 1].any(axis=1).tolist())


class RememberingPipeline:
    def __init__(self, pipeline: Pipeline, memory: Memory) -> None:
        self._pipeline = pipeline
        self._memory = memory

    def run(self, segment: Segment) -> Steps[Result]:
        steps = self._pipeline.run(segment)
        try:
            requests = next(steps)
            while True:
                requests = steps.send((yield from self._memory.answer(requests)))
        except StopIteration as finished:
            result: Result = finished.value
            return result

    def rescue(self, segment: Segment, reason: str, level: int) -> Steps[Result]:
        """There is none: a fallback's score would be credited to the trial's settings."""
        raise GaMtError(reason)
