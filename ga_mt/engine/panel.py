"""A run's metrics behind one call: string metrics are computed here, the rest are requested."""

from collections.abc import Mapping, Sequence

from ga_mt.engine.plan import Plan, ServiceSpec
from ga_mt.engine.references import capped
from ga_mt.engine.requests import Request, ScoreRequest, Scoring, Scorings, Steps
from ga_mt.metrics.base import Scorer, Traits
from ga_mt.metrics.registry import MetricSpec, load_string_metric
from ga_mt.segment import ScoringContext, seed_for


class Panel:
    def __init__(
        self, plan: Plan, services: Sequence[ServiceSpec], neural_traits: Mapping[str, Traits]
    ) -> None:
        self._languages = plan.languages
        self._settings = plan.settings
        self._service_of = {spec: service.name for service in services for spec in service.metrics}
        self.traits = {
            spec.typed: load_string_metric(spec.family, plan.languages).traits
            if spec.is_string
            else neural_traits[spec.typed]
            for spec in plan.metrics
        }

    def bind_string(self, family: str, context: ScoringContext) -> Scorer:
        return load_string_metric(family, self._languages).bind(context)

    def score(
        self, specs: Sequence[MetricSpec], context: ScoringContext, texts: Sequence[str]
    ) -> Steps[Scorings]:
        """Each metric's scores, on its own scale, keyed by its name as typed."""
        scorings: dict[str, Scoring] = {}
        by_service: dict[str, list[str]] = {}
        for spec in specs:
            if spec.is_string:
                scores = self.bind_string(spec.family, context)(texts)
                scorings[spec.typed] = Scoring(scores, [False] * len(texts))
            else:
                by_service.setdefault(self._service_of[spec], []).append(spec.typed)
        limit = self._settings.max_references
        few = capped(context, limit, seed_for(self._settings.seed, context.source))
        requests: list[Request] = [
            ScoreRequest(service, tuple(names), few, tuple(texts))
            for service, names in by_service.items()
        ]
        for reply in (yield requests) if requests else ():
            scorings.update(reply)
        return {spec.typed: scorings[spec.typed] for spec in specs}
