"""What a segment's code can ask of a model, and the server that answers it.

A request carries all that it needs, so any replica of its model can answer it.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from ga_mt.errors import Failure, FatalError
from ga_mt.inference.stages import Stage
from ga_mt.inference.timing import Seconds
from ga_mt.languages import LanguagePair
from ga_mt.metrics.base import require_finite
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
    """The `role` of the model's `ModelSpec`."""
    method: str
    items: tuple[Hashable, ...]


@dataclass(frozen=True)
class ScoreRequest:
    """Texts to score by several metrics of one stage, which share their encoder's passes.

    The reply maps each metric's name to a `TextScore` for each text.
    """

    metrics: tuple[str, ...]
    context: ScoringContext
    texts: tuple[str, ...]

    @property
    def role(self) -> str:
        return self.metrics[0]


class TextScore(NamedTuple):
    value: float
    overflows: bool = False
    """Whether the metric's token limit cut the text, the source or a reference."""


AnyRequest = Request | ScoreRequest


class ModelServer:
    """A loaded stage, in this process or in a Ray actor."""

    def __init__(
        self,
        stage: Stage,
        languages: LanguagePair,
        settings: Settings,
        segments_in_flight: int,
        merges: bool = False,
    ) -> None:
        self.seconds = Seconds()
        self._merges_all = merges or stage.is_served
        self._merges_sampling = settings.merges_sampling
        loader = ModelLoader(languages, settings)
        self._models = {model.role: model.load(model.name, loader) for model in stage.models}
        self.metrics = {spec.name: load_metric(spec, loader) for spec in stage.metrics}
        self.traits = {name: metric.traits for name, metric in self.metrics.items()}
        # A replica that lacks a segment prepares it again, to the same numbers.
        remember = lru_cache(2 * segments_in_flight)
        self._prepare = {name: remember(metric.prepare) for name, metric in self.metrics.items()}

    def merges(self, request: AnyRequest) -> bool:
        """Whether the request may share a batch with other segments' requests.

        That moves a score's last bits, but on a CPU it leaves samples as they are.
        """
        samples = isinstance(request, Request) and request.method in ("sample", "draw")
        return self._merges_all or (samples and self._merges_sampling)

    def answer(self, requests: Sequence[AnyRequest]) -> list[Any]:
        """Reply to each request. One that fails gets a `Failure`, and spares the others."""
        keys = [(r.role, r.method) if isinstance(r, Request) else "scores" for r in requests]
        batches = defaultdict(list)
        for key, request in zip(keys, requests, strict=True):
            batches[key].append(request)
        replies = {key: iter(self._answer_together(batch)) for key, batch in batches.items()}
        return [next(replies[key]) for key in keys]

    def _answer_together(self, batch: Sequence[Any]) -> list[Any]:
        try:
            return self._call(batch) if isinstance(batch[0], Request) else self._score(batch)
        except Exception as error:
            failure = Failure.of(error)
        if len(batch) == 1 or issubclass(failure.kind, FatalError):
            return [failure] * len(batch)
        return [self._answer_together([request])[0] for request in batch]

    def _call(self, batch: Sequence[Request]) -> list[Any]:
        method = attrgetter(batch[0].method)(self._models[batch[0].role])
        with self.seconds.timing(batch[0].role):
            answers = iter(method([item for request in batch for item in request.items]))
        replies = [[next(answers) for _ in request.items] for request in batch]
        # A served model may fail on one item alone, and then only that item's request fails.
        return [next((a for a in reply if isinstance(a, Failure)), reply) for reply in replies]

    def _score(self, batch: Sequence[ScoreRequest]) -> list[dict[str, list[TextScore]]]:
        replies: list[dict[str, list[TextScore]]] = [{} for _ in batch]
        for name, metric in self.metrics.items():
            asked = {at: request for at, request in enumerate(batch) if name in request.metrics}
            if not asked:
                continue
            with self.seconds.timing(name):
                prepared = [(self._prepare[name](r.context), r.texts) for r in asked.values()]
                found = metric.score(prepared)
            require_finite(name, found)
            scores = iter(found)
            for at, request in asked.items():
                replies[at][name] = [TextScore(*next(scores)) for _ in request.texts]
        return replies
