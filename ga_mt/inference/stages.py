"""A run's models in stages. A stage is one loaded network, with all the work that it does."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ga_mt.errors import GaMtError
from ga_mt.metrics.registry import MetricSpec, network_of, revision_of
from ga_mt.model_loader import DEFAULT_LANGUAGE_MODEL, OPUS_MT, ModelLoader, construct
from ga_mt.models.hub import SERVED_REVISION, find_transformer
from ga_mt.models.sizes import check_disk

SEARCH = "search"
"""What plans and timings call the segments' own code, beside the stages."""
METRIC = "metric "
"""A metric's role is its name after this, since a model's role may be the same word."""

# Decoding token by token uses the hardware far worse than encoding a whole text does.
_DECODING_SLOWDOWN = 10
# By a model's role or a metric's setting.
_PURPOSES = {
    "sampler": "writes the candidates; name another --model, or give translate --candidates",
    "llm": "rewrites texts for the operators; name another --llm, or leave those operators out",
    "checker": "checks each edit; name another --checker, or give translate --checker none",
    "surprisal": "measures surprisal; name another --lm, or give translate --lm none",
    "source-surprisal": "measures the source's surprisal; do without by --source-lm none",
    "fitness": "is in the fitness; name other metrics, as in --fitness chrf",
    "veto": "may veto an edit; name another --veto, or do without by --veto none",
    "trust": "weighs the votes; name another --trust, or do without by --trust none",
    "held_out": "is a held-out metric; name another --held-out, or give translate --held-out none",
}
_OPUS_ADVICE = (
    ". OPUS-MT is the default, and lacks many pairs; try --model facebook/nllb-200-distilled-600M"
)


@dataclass(frozen=True)
class ModelSpec:
    """A model that a job uses other than as a metric."""

    role: str
    """The name by which requests address the model, such as `sampler`."""
    name: str
    network: str
    """The kind of network. A metric with the same kind and model shares it."""
    load: Callable[[str, ModelLoader], Any]
    texts_per_segment: float = 1
    """Ray's plan shares out the hardware by this rough count."""
    is_served: bool = False


def sampler_spec(name: str, samples: int, *, is_served: bool = False) -> ModelSpec:
    kind = "sampling.served:ServedSampler" if is_served else "sampling.translator:Translator"
    texts = samples * _DECODING_SLOWDOWN
    return ModelSpec("sampler", name, "translator", partial(construct, kind), texts, is_served)


def llm_spec(name: str, calls: int, *, is_served: bool) -> ModelSpec:
    load = partial(construct, "sampling.served:ServedLlm" if is_served else "sampling.llm:LocalLlm")
    return ModelSpec("llm", name, "translator", load, calls * _DECODING_SLOWDOWN, is_served)


def surprisal_spec(name: str, role: str = "surprisal", *, may_round: bool = False) -> ModelSpec:
    """Only the default model is rounded, since what that does to its scores is measured."""
    kernel = "int8" if may_round and name == DEFAULT_LANGUAGE_MODEL else "float32"
    load = partial(construct, "information.surprisal:surprisal_model", causal=kernel)
    return ModelSpec(role, name, "language model", load, 2)


def checker_spec(name: str, *, inflects: bool = False) -> ModelSpec:
    """int8 is exact enough to compare phrases, but not to choose among the forms of one word."""
    kernel = "bfloat16" if inflects else "int8"
    load = partial(construct, "information.checker:Checker", kernel=kernel)
    return ModelSpec("checker", name, "language model", load, 5)


@dataclass(frozen=True)
class Stage:
    models: list[ModelSpec] = field(default_factory=list)
    metrics: list[MetricSpec] = field(default_factory=list)
    name: str = ""

    @property
    def roles(self) -> list[str]:
        return [model.role for model in self.models] + [METRIC + s.name for s in self.metrics]

    @property
    def is_served(self) -> bool:
        """Whether it only passes requests on to a server."""
        return any(m.is_served for m in self.models) or any(s.is_served for s in self.metrics)


@contextmanager
def needed_as(role: str, name: str) -> Iterator[None]:
    """Add to a failure what the model is for, and how to do without it."""
    try:
        yield
    except GaMtError as error:
        purpose = _PURPOSES.get(role, f"is for the metric {role}; name another, or leave it out")
        advice = _OPUS_ADVICE * name.startswith(OPUS_MT)
        raise type(error)(f"{error}. It {purpose}{advice}") from error


def network_names(models: Sequence[ModelSpec], metrics: Sequence[MetricSpec]) -> list[str]:
    """The models whose weights are loaded here, and not by a plug-in or a server."""
    neural = (s.model for s in metrics if not (s.is_string or s.is_plugin or s.is_served))
    return [*(model.name for model in models if not model.is_served), *neural]


def fetch_models(
    models: Sequence[ModelSpec],
    metrics: Sequence[MetricSpec],
    roles: Mapping[MetricSpec, str] | None = None,
) -> dict[str, str]:
    """Bring every model's files to disk, and return its revision."""
    check_disk(network_names(models, metrics))
    revisions = {}
    for model in models:
        with needed_as(model.role, model.name):
            revision = SERVED_REVISION if model.is_served else find_transformer(model.name).revision
        revisions[model.name] = revision
    for spec in (spec for spec in metrics if not spec.is_string):
        role = (roles or {}).get(spec, spec.name)
        name = spec.model or (spec.name if spec.family == "function" else spec.family)
        with nullcontext() if spec.is_plugin else needed_as(role, name):
            revisions[name] = revision_of(spec)
    return revisions


def group_into_stages(models: Sequence[ModelSpec], metrics: Sequence[MetricSpec]) -> list[Stage]:
    """A stage is called after its first model's role, or else after its first metric."""
    stages: dict[tuple[str, str], Stage] = {}
    taken = {SEARCH, *(model.role for model in models)}
    for model in models:
        network = "served" if model.is_served else model.network
        stages.setdefault((network, model.name), Stage(name=model.role)).models.append(model)
    for spec in dict.fromkeys(spec for spec in metrics if not spec.is_string):
        name = f"{spec.name}-metric" if spec.name in taken else spec.name
        stages.setdefault(network_of(spec), Stage(name=name)).metrics.append(spec)
    return list(stages.values())
