"""A run's models in stages. A stage is one loaded network, with all the work that it does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ga_mt.errors import ModelError
from ga_mt.metrics.registry import MetricSpec, network_of, revision_of
from ga_mt.model_loader import OPUS_MT, ModelLoader
from ga_mt.models.hub import SERVED_REVISION, find_transformer

# Decoding token by token uses the hardware far worse than encoding a whole text does.
_DECODING_SLOWDOWN = 10


@dataclass(frozen=True)
class ModelSpec:
    """A model that a job uses other than as a metric."""

    role: str
    """The name by which requests address the model, such as `sampler`."""
    name: str
    network: str
    """The kind of network. A metric with the same kind and model shares it."""
    load: Callable[[ModelLoader, str], Any]
    texts_per_segment: float = 1
    """Ray's plan shares out the hardware by this rough count."""

    @property
    def is_served(self) -> bool:
        return self.network == "served translator"


def sampler_spec(name: str, samples: int, *, is_served: bool = False) -> ModelSpec:
    if is_served:
        return ModelSpec("sampler", name, "served translator", ModelLoader.served_sampler)
    texts = samples * _DECODING_SLOWDOWN
    return ModelSpec("sampler", name, "translator", ModelLoader.sampler, texts)


def llm_spec(name: str, calls: int, *, is_served: bool) -> ModelSpec:
    if is_served:
        return ModelSpec("llm", name, "served translator", ModelLoader.served_llm)
    return ModelSpec("llm", name, "translator", ModelLoader.local_llm, calls * _DECODING_SLOWDOWN)


def surprisal_spec(name: str, role: str = "surprisal") -> ModelSpec:
    return ModelSpec(role, name, "language model", ModelLoader.surprisal_model, 2)


def checker_spec(name: str, *, inflects: bool = False) -> ModelSpec:
    """int8 is exact enough to compare phrases, but not to choose among the forms of one word."""
    load = partial(ModelLoader.checker, kernel="bfloat16" if inflects else "int8")
    return ModelSpec("checker", name, "language model", load, 5)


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
