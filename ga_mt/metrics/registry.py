"""From a metric's name, as typed, to the metric. Only the family that is asked for is imported."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from ga_mt.errors import InputError
from ga_mt.languages import LanguagePair
from ga_mt.metrics.base import CorpusMetric, Metric
from ga_mt.metrics.bleu import Bleu
from ga_mt.metrics.chrf import Chrf
from ga_mt.metrics.plugins.command import files_named, load_command_plugin
from ga_mt.metrics.plugins.python import find_source, installed_plugins, load_python_plugin
from ga_mt.metrics.shelf import ModelLoader
from ga_mt.metrics.ter import Ter
from ga_mt.models.hub import find_comet, find_transformer, hash_files
from ga_mt.settings import Settings

_MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
STRING_METRICS = ("chrf", "chrf++", "bleu", "ter")
DEFAULT_MODELS = {
    "comet": "Unbabel/wmt22-comet-da",
    "comet-qe": "Unbabel/wmt22-cometkiwi-da",
    "embedding": _MINILM,
    "embedding-source": _MINILM,
    "bertscore": "google-bert/bert-base-multilingual-cased",
    "fluency": "HuggingFaceTB/SmolLM2-135M",
    "uniformity": "HuggingFaceTB/SmolLM2-135M",
    "logprob": "",
    "typicality": "",
}
_SHARED_ROLES = {
    "logprob": "translator",
    "typicality": "translator",
    "uniformity": "fluency",
    "embedding-source": "embedding",
}
_BUILT_IN = (*STRING_METRICS, *DEFAULT_MODELS, "python", "command")
_NEEDS_REFERENCES = (*STRING_METRICS, "embedding", "bertscore")
_NEEDS_SOURCE = ("comet-qe", "embedding-source", "logprob", "typicality", "uniformity")


@dataclass(frozen=True)
class MetricSpec:
    """Two specs are equal if they mean the same metric, however they were typed."""

    typed: str = field(compare=False)
    family: str
    model: str = field(default="", compare=False)
    identity: str = ""

    @property
    def is_string(self) -> bool:
        """String metrics run beside the search, and stand before the floor."""
        return self.family in STRING_METRICS

    @property
    def is_comet(self) -> bool:
        return self.family in ("comet", "comet-qe")

    @property
    def known_needs(self) -> tuple[bool, bool]:
        """Whether it surely needs (source, references), before any model has been read."""
        return self.family in _NEEDS_SOURCE, self.family in _NEEDS_REFERENCES


def _role(family: str) -> str:
    """Families with one role run on the same kind of network."""
    return _SHARED_ROLES.get(family, family)


def translation_model(settings: Settings, languages: LanguagePair) -> str:
    return settings.substitute(settings.model or f"Helsinki-NLP/opus-mt-{languages}")


def parse_metric(typed: str, settings: Settings, languages: LanguagePair) -> MetricSpec:
    family, _, model = typed.strip().partition(":")
    family = family.lower()
    if family not in _BUILT_IN and family not in installed_plugins():
        known = [*_BUILT_IN, *installed_plugins()]
        close = difflib.get_close_matches(family, known, n=1)
        hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(known)}"
        raise InputError(f"unknown metric {typed!r}; {hint}")
    if family in STRING_METRICS and model:
        raise InputError(f"metric {typed}: {family} takes no model")
    if family not in DEFAULT_MODELS:
        return MetricSpec(typed, family, model, model)
    if _role(family) == "translator":
        model = model or translation_model(settings, languages)
    elif _role(family) == "fluency":
        model = model or settings.lm or DEFAULT_MODELS[family]
    model = model or DEFAULT_MODELS[family]
    if settings.substitute(model) != model:
        model = settings.substitute(model)
        typed = f"{family}:{model}"  # Tables must not credit a model that did not run.
    path = Path(model).expanduser()
    if path.is_file() and family.startswith("comet"):
        path = path.absolute().parent.parent
    return MetricSpec(typed, family, model, str(path.resolve()) if path.exists() else model)


def revision_of(spec: MetricSpec) -> str:
    """Fetch a metric's files, without loading them."""
    if spec.is_comet:
        return find_comet(spec.model)[0].revision
    if spec.family in DEFAULT_MODELS:
        return find_transformer(spec.model).revision
    if spec.family == "command":
        return hash_files(files_named(spec.model))
    if spec.family == "python":
        return hash_files(list(filter(None, [find_source(spec.model)])))
    distribution = installed_plugins()[spec.family].dist
    return distribution.version if distribution else ""


def network_of(spec: MetricSpec, others: Sequence[MetricSpec]) -> tuple[str, str]:
    """Metrics with the same key run on one loaded network, and so must live in one process."""
    if spec.is_comet:
        if sum(other.is_comet for other in others) == 1:
            return "comet", spec.identity
        from ga_mt.metrics.comet.choose import encoder_identity

        return "comet", encoder_identity(spec.model)
    return _role(spec.family), spec.model


@cache
def load_string_metric(family: str, languages: LanguagePair) -> CorpusMetric:
    if family == "bleu":
        return Bleu(languages.target)
    if family == "ter":
        return Ter(languages.target)
    return Chrf(word_order=family.count("+"))


def load_metric(spec: MetricSpec, loader: ModelLoader) -> Metric:
    if spec.is_string:
        return load_string_metric(spec.family, loader.languages)
    timeout = loader.settings.plugin_timeout
    match spec.family:
        case "comet" | "comet-qe":
            from ga_mt.metrics.comet.choose import load_comet

            return load_comet(spec.model, loader, as_qe=spec.family == "comet-qe")
        case "embedding" | "embedding-source":
            from ga_mt.metrics.embedding import Embedding

            return Embedding(spec.model, loader, to_source=spec.family == "embedding-source")
        case "bertscore":
            from ga_mt.metrics.bertscore import BertScore

            return BertScore(spec.model, loader.compute)
        case "logprob":
            from ga_mt.metrics.logprob import LogProbability

            return LogProbability(loader.translator(spec.model))
        case "fluency":
            from ga_mt.metrics.fluency import Fluency

            return Fluency(loader.language_model(spec.model))
        case "typicality":
            from ga_mt.metrics.typicality import Typicality

            return Typicality(loader.translator(spec.model), loader.settings)
        case "uniformity":
            from ga_mt.metrics.uniformity import Uniformity

            return Uniformity(spec.model, loader)
        case "command":
            return load_command_plugin(spec.typed, spec.model, timeout)
        case _:
            return load_python_plugin(spec.typed, spec.family, spec.model, timeout)
