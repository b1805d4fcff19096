"""What a segment's code can ask of a model, and the server that answers it.

A request carries all that it needs, so any replica of its model can answer it.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from operator import attrgetter
from typing import Any

from ga_mt.errors import FatalError, GaMtError, as_failure
from ga_mt.inference.stages import METRIC, Stage
from ga_mt.inference.timing import Seconds
from ga_mt.languages import LanguagePair
from ga_mt.metrics.base import Metric, Scored, require_finite
from ga_mt.metrics.registry import load_metric
from ga_mt.model_loader import ModelLoader
from ga_mt.segment import ScoringContext
from ga_mt.settings import Settings


@dataclass(frozen=True)
class Request:
    """A call of a model's method that takes a list of items and returns an answer for each.

    The server joins the items of many requests into one call. The reply is the list of answers
    to this request's own items.
    """

    role: str
    """One of a stage's `roles`."""
    method: str
    items: tuple[Hashable, ...]


class _ServedMetric:
    def __init__(self, name: str, metric: Metric, segments_in_flight: int) -> None:
        self._name, self._metric = name, metric
        # A replica that lacks a segment prepares it again, to the same numbers.
        self._prepare = lru_cache(2 * segments_in_flight)(metric.prepare)

    def score(self, items: list[tuple[ScoringContext, Sequence[str]]]) -> list[list[Scored]]:
        found = self._metric.score([(self._prepare(context), texts) for context, texts in items])
        require_finite(self._name, found)
        scores = iter(found)
        return [list(islice(scores, len(texts))) for _, texts in items]


class ModelServer:
    """Loaded stages: all of a run's in this process, or one in a Ray actor."""

    def __init__(
        self, stages: Sequence[Stage], languages: LanguagePair, settings: Settings, in_flight: int
    ) -> None:
        self.seconds = Seconds()
        self.traits = {}
        self._settings = settings
        self._served = {role for stage in stages if stage.is_served for role in stage.roles}
        self._models: dict[str, Any] = {}
        for stage in stages:
            loader = ModelLoader(languages, settings)
            self._models |= {model.role: model.load(model.name, loader) for model in stage.models}
            for spec in stage.metrics:
                metric = load_metric(spec, loader)
                self._models[METRIC + spec.name] = _ServedMetric(spec.name, metric, in_flight)
                self.traits[spec.name] = metric.traits

    def merges(self, request: Request) -> bool:
        """Whether the request may share a batch with other segments' requests.

        That moves a score's last bits, but on a CPU it leaves samples as they are.
        """
        samples = request.method in ("sample", "draw") and self._settings.merges_sampling
        return self._settings.merge_requests or samples or request.role in self._served

    def answer(self, requests: Sequence[Request]) -> list[Any]:
        """Reply to each request. One that fails gets its error, and spares the others."""
        keys = [(r.role, r.method) if self.merges(r) else at for at, r in enumerate(requests)]
        batches = defaultdict(list)
        for key, request in zip(keys, requests, strict=True):
            batches[key].append(request)
        replies = {key: iter(self._answer_together(batch)) for key, batch in batches.items()}
        return [next(replies[key]) for key in keys]

    def _answer_together(self, batch: Sequence[Request]) -> list[Any]:
        role, items = batch[0].role, [item for request in batch for item in request.items]
        try:
            with self.seconds.timing(role.removeprefix(METRIC)):
                answers = iter(attrgetter(batch[0].method)(self._models[role])(items))
                replies = [[next(answers) for _ in request.items] for request in batch]
            # A served model may fail on one item alone, and then only that item's request fails.
            return [next((a for a in own if isinstance(a, GaMtError)), own) for own in replies]
        except Exception as error:
            failure = as_failure(error)
        if len(batch) == 1 or isinstance(failure, FatalError):
            return [failure] * len(batch)
        return [self._answer_together([request])[0] for request in batch]
