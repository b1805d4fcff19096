"""A run's models in stages. A stage is one loaded network, with all the work that it does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from ga_mt.errors import Failure, ModelError, ServerError
from ga_mt.languages import LanguagePair
from ga_mt.metrics.base import Traits
from ga_mt.metrics.registry import MetricSpec, load_metric, network_of, revision_of
from ga_mt.model_loader import OPUS_MT, ModelLoader
from ga_mt.models.hub import SERVED_REVISION, find_transformer
from ga_mt.settings import Settings

if TYPE_CHECKING:
    from ga_mt.inference.requests import Request


@dataclass(frozen=True)
class ModelSpec:
    """A model that a job uses other than as a metric."""

    role: str
    """What requests call it, such as `sampler`."""
    name: str
    network: str
    """The kind of network. A metric with the same kind and model shares it."""
    load: Callable[[ModelLoader, str], Any]
    texts_per_segment: float = 1
    """A rough count, by which Ray's plan shares out the hardware."""

    @property
    def is_served(self) -> bool:
        return self.network == "served translator"


@dataclass(frozen=True)
class Stage:
    models: tuple[ModelSpec, ...] = ()
    metrics: tuple[MetricSpec, ...] = ()

    @property
    def roles(self) -> list[str]:
        return [model.role for model in self.models] + [spec.name for spec in self.metrics]

    @property
    def name(self) -> str:
        return self.roles[0]

    @property
    def is_served(self) -> bool:
        """Whether it only passes requests on to a server."""
        return any(m.is_served for m in self.models) or any(s.is_served for s in self.metrics)


def _fetch(model: ModelSpec) -> str:
    try:
        return SERVED_REVISION if model.is_served else find_transformer(model.name).revision
    except ModelError as error:
        if not model.name.startswith(OPUS_MT):
            raise
        raise ModelError(
            f"{error}. OPUS-MT is the default where there are no --candidates, and it lacks many "
            "pairs; name another --model, such as facebook/nllb-200-distilled-600M"
        ) from error


def fetch_models(models: Sequence[ModelSpec], metrics: Sequence[MetricSpec]) -> dict[str, str]:
    """Bring every model's files to disk, and return its revision."""
    return {model.name: _fetch(model) for model in models} | {
        spec.model or (spec.name if spec.family == "function" else spec.family): revision_of(spec)
        for spec in metrics
        if not spec.is_string
    }


def group_into_stages(models: Sequence[ModelSpec], metrics: Sequence[MetricSpec]) -> list[Stage]:
    model_keys = {model: (model.network, model.name) for model in models}
    metric_keys = {spec: network_of(spec, metrics) for spec in metrics if not spec.is_string}
    return [
        Stage(
            tuple(model for model, own in model_keys.items() if own == key),
            tuple(spec for spec, own in metric_keys.items() if own == key),
        )
        for key in dict.fromkeys([*model_keys.values(), *metric_keys.values()])
    ]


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
        self.settings = settings
        self.merges = merges
        """Whether a result's last bits may depend on what else is in its batch."""
        loader = ModelLoader(languages, settings)
        self.models = {model.role: model.load(loader, model.name) for model in stage.models}
        self.metrics = {spec.name: load_metric(spec, loader) for spec in stage.metrics}
        # A replica that lacks a segment prepares it again, to the same numbers.
        self.prepare = {
            name: lru_cache(2 * segments_in_flight)(metric.prepare)
            for name, metric in self.metrics.items()
        }

    def traits(self) -> dict[str, Traits]:
        return {name: metric.traits for name, metric in self.metrics.items()}

    def answer(self, requests: "Sequence[Request[Any]]") -> list[Any]:
        """Replies in order. A request that fails gets a `Failure`, and spares the others."""
        replies: dict[int, Any] = {}
        # Scores of all metrics go together; any other kind of request goes to one role.
        kinds = [(type(r), None if r.role in self.metrics else r.role) for r in requests]
        for kind in dict.fromkeys(kinds):
            places = [at for at, own in enumerate(kinds) if own == kind]
            found = self._answer_together([requests[at] for at in places])
            replies.update(zip(places, found, strict=True))
        return [replies[at] for at in range(len(requests))]

    def _answer_together(self, requests: "Sequence[Request[Any]]") -> list[Any]:
        try:
            return requests[0].answer_all(requests, self)
        except Exception as error:
            failure = Failure.of(error)
        if len(requests) == 1 or failure.kind is ServerError:
            return [failure] * len(requests)
        return [self._answer_together([request])[0] for request in requests]
