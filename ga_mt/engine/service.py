"""A loaded network that answers requests."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from ga_mt.engine.plan import Plan, ServiceSpec
from ga_mt.engine.requests import Request, SampleRequest, ScoreRequest, Scoring, SurprisalRequest
from ga_mt.engine.schedule import Failure
from ga_mt.metrics.base import Traits, require_finite
from ga_mt.metrics.registry import load_metric
from ga_mt.metrics.shelf import ModelLoader

MERGED_SEGMENTS = 16
"""Segments in flight for each replica that merges requests: enough to fill a GPU's batch."""


class Service:
    def __init__(self, spec: ServiceSpec, plan: Plan, segments_in_flight: int) -> None:
        self._settings = plan.settings
        loader = ModelLoader(plan.languages, plan.settings)
        if spec.sampler:
            self._translator = loader.translator(spec.sampler)
        if spec.language_model:
            self._language_model = loader.surprisal_model(spec.language_model)
        self._metrics = {metric.typed: load_metric(metric, loader) for metric in spec.metrics}
        # Only a cache: a replica that lacks a segment prepares it again, to the same numbers.
        self._prepare = {
            name: lru_cache(2 * segments_in_flight)(metric.prepare)
            for name, metric in self._metrics.items()
        }

    def traits(self) -> dict[str, Traits]:
        return {name: metric.traits for name, metric in self._metrics.items()}

    def serve_each(self, requests: Sequence[Request]) -> list[Any]:
        """Like `serve`, but a request that fails gets a `Failure` and spares the others."""
        try:
            return self.serve(requests) if requests else []
        except Exception as error:
            if len(requests) == 1:
                return [Failure.of(error)]
        return [self.serve_each([request])[0] for request in requests]

    def serve(self, requests: Sequence[Request]) -> list[Any]:
        """Answer requests in order. Those given together share the model's batches."""
        scorings = iter(self._score([r for r in requests if isinstance(r, ScoreRequest)]))
        texts = [text for r in requests if isinstance(r, SurprisalRequest) for text in r.texts]
        profiles = iter(self._language_model.profiles(texts) if texts else ())
        replies: list[Any] = []
        for request in requests:
            if isinstance(request, SampleRequest):
                replies.append(
                    self._translator.sample(request.source, self._settings, request.seed)
                )
            elif isinstance(request, ScoreRequest):
                replies.append(next(scorings))
            else:
                replies.append([next(profiles) for _ in request.texts])
        return replies

    def _score(self, requests: Sequence[ScoreRequest]) -> list[dict[str, Scoring]]:
        replies: list[dict[str, Scoring]] = [{} for _ in requests]
        for name, metric in self._metrics.items():
            asked = [
                (at, request) for at, request in enumerate(requests) if name in request.metrics
            ]
            jobs = [(self._prepare[name](request.context), request.texts) for _, request in asked]
            for (at, request), scores in zip(
                asked, metric.score(jobs) if jobs else [], strict=True
            ):
                require_finite(name, scores)
                replies[at][name] = Scoring(
                    scores, metric.overflows(request.context, request.texts)
                )
        return replies
