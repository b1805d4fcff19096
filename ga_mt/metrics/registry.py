"""From a metric's name to the metric. A built-in metric is one row of `FAMILIES`."""

import difflib
import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ga_mt.errors import InputError
from ga_mt.languages import LanguagePair
from ga_mt.metrics.base import CorpusMetric, Metric, Traits
from ga_mt.metrics.plugins.command import CommandMetric, split_command
from ga_mt.metrics.plugins.python import PythonMetric, installed_plugins
from ga_mt.model_loader import DEFAULT_LANGUAGE_MODEL, ModelLoader, construct, translation_model
from ga_mt.models.cache import load_once
from ga_mt.models.hub import (
    SERVED_REVISION,
    find_comet,
    find_comet_encoder,
    find_metricx,
    find_transformer,
    hash_files,
)
from ga_mt.plugins import (
    FunctionName,
    NameOrFunction,
    Reference,
    find_source,
    hash_function,
    metric_name,
    short_name,
)
from ga_mt.redaction import refuse_secrets
from ga_mt.settings import Settings, plugin_texts

_MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_BERT = "google-bert/bert-base-multilingual-cased"
_METRICX = "google/metricx-24-hybrid-large-v2p6"


@dataclass(frozen=True)
class Family:
    """A built-in metric, whichever model it is given."""

    constructor: str
    """`MODULE:NAME` in this package, imported only when it is asked for. A string metric takes
    the target language. Any other takes a model's name, a `ModelLoader` and its family's traits."""
    network: str = ""
    """The kind of network that it runs on; none for a string metric."""
    default_model: str = ""
    needs: str = ""
    """"source", "references" or both words, if that is known before the model is read."""
    options: Mapping[str, Any] = field(default_factory=dict)

    def construct(self, *arguments: Any) -> Any:
        return construct(f"metrics.{self.constructor}", *arguments, **self.options)


FAMILIES = {
    "chrf": Family("chrf:Chrf", needs="references"),
    "chrf++": Family("chrf:Chrf", needs="references", options={"word_order": 2}),
    "bleu": Family("bleu:Bleu", needs="references"),
    "ter": Family("ter:Ter", needs="references"),
    "comet": Family("comet:load_comet", "comet", "Unbabel/wmt22-comet-da"),
    "comet-qe": Family("comet:load_comet", "comet", "Unbabel/wmt22-cometkiwi-da", "source"),
    "metricx": Family("metricx:MetricX", "metricx", _METRICX, "source references"),
    "metricx-qe": Family("metricx:MetricX", "metricx", _METRICX, "source"),
    "embedding": Family("embedding:Embedding", "encoder", _MINILM, "references"),
    "embedding-source": Family("embedding:Embedding", "encoder", _MINILM, "source"),
    "bertscore": Family("bertscore:BertScore", "bertscore", _BERT, "references"),
    "fluency": Family("information:Fluency", "language model", DEFAULT_LANGUAGE_MODEL),
    "uniformity": Family(
        "information:Uniformity", "language model", DEFAULT_LANGUAGE_MODEL, "source"
    ),
    "logprob": Family("information:LogProbability", "translator", needs="source"),
    "typicality": Family("information:Typicality", "translator", needs="source"),
    "llm": Family("llm_judge:LlmJudge", "judge", needs="references"),
    "llm-qe": Family("llm_judge:LlmJudge", "judge", needs="source"),
}


@dataclass(frozen=True)
class MetricSpec:
    """Two specs are equal if they mean the same metric, however they were typed."""

    name: str = field(compare=False)
    family: str
    model: str = field(default="", compare=False)
    identity: str = field(default="", repr=False)
    """A model's folder, or a plug-in's target. A command may hold a key, so it is never shown."""
    replacements: Mapping[str, str] = field(default_factory=dict, compare=False)
    """`replace_model`, for the models that a COMET or MetricX checkpoint takes files from."""
    is_served: bool = False

    @property
    def is_plugin(self) -> bool:
        return self.family not in FAMILIES

    @property
    def network(self) -> str:
        return "plug-in" if self.is_plugin else FAMILIES[self.family].network

    @property
    def is_string(self) -> bool:
        """String metrics run beside the search, and stand before the floor."""
        return not self.network

    @property
    def known_needs(self) -> tuple[bool, bool]:
        """Whether it surely needs (source, references), before any model has been read."""
        needs = "" if self.is_plugin else FAMILIES[self.family].needs
        return "source" in needs, "references" in needs


def parse_metric(given: NameOrFunction, settings: Settings, languages: LanguagePair) -> MetricSpec:
    return parse_metrics([given], settings, languages)[0]


def _parse(
    name: str, others: Sequence[str], settings: Settings, languages: LanguagePair
) -> MetricSpec:
    if isinstance(name, FunctionName):
        return MetricSpec(name, "function", identity=str(id(name.function)))
    if (plugin := Reference.parse(name)).kind:
        name = short_name(name, others, FAMILIES)
        return MetricSpec(name, plugin.kind, name, plugin.target)
    family, _, model = name.strip().partition(":")
    family = family.lower()
    if family not in FAMILIES and family not in installed_plugins():
        # The rest may be a mistyped command.
        typed = re.split(r"[:=\s]", name.strip())[0]
        known = [*FAMILIES, "python:FILE.py:NAME", "command:PROGRAM", *installed_plugins()]
        close = difflib.get_close_matches(family, [k.partition(":")[0] for k in known], n=1)
        hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(known)}"
        raise InputError(f"unknown metric {typed!r}; {hint}")
    refuse_secrets(name)
    spec = MetricSpec(name, family, model, model)
    if spec.is_string and model:
        raise InputError(f"metric {name}: {family} takes no model")
    if spec.is_string or spec.is_plugin:
        return spec
    network = spec.network
    if network == "judge":
        model = model or settings.llm or (settings.server and settings.model) or ""
        if url := settings.llm_server or settings.server:
            model = model or ModelLoader(languages, settings).served(url, "").only_model(family)
            return MetricSpec(name, family, model, model, is_served=True)
        if not model:
            raise InputError(f"metric {name}: write {family}:MODEL, or give an --llm-server")
    if network == "translator" and settings.server and model in ("", settings.model):
        raise InputError(f"metric {name} needs a local model's probabilities; write {family}:MODEL")
    if network == "translator":
        model = model or translation_model(settings, languages)
    model = model or (network == "language model" and settings.lm) or FAMILIES[family].default_model
    if settings.substitute(model) != model:
        model = settings.substitute(model)
        name = f"{family}:{model}"  # Tables must not credit a model that did not run.
    if network == "comet":
        _check_comet_is_installed(name, model, as_qe=family == "comet-qe")
    path = Path(model).expanduser()
    is_checkpoint = path.is_file() and network == "comet"
    folder = str(path.absolute().parent.parent) if is_checkpoint else model
    return MetricSpec(name, family, model, model_identity(folder), settings.replace_model)


def _check_comet_is_installed(name: str, model: str, *, as_qe: bool) -> None:
    # Any folder called comet would be found, but only a package has an origin.
    if not getattr(find_spec("comet"), "origin", None):
        flags = shlex.join(["--model", model, *["--qe"] * as_qe])
        raise InputError(
            f"metric {name} needs unbabel-comet, which installs only on Python 3.11 and 3.12. "
            "Run ga-mt there, or give COMET an environment of its own (see metrics/README.md) and "
            f'write "command:ENV/bin/python metrics/unbabel_comet.py {flags}"'
        )


def model_identity(name: str) -> str:
    """The same for every way to write one folder."""
    path = Path(name).expanduser()
    return str(path.resolve()) if path.exists() else name


def parse_metrics(
    names: Iterable[NameOrFunction], settings: Settings, languages: LanguagePair
) -> tuple[MetricSpec, ...]:
    try:
        texts = list(map(metric_name, names))
        others = [*texts, *plugin_texts(vars(settings))]
        specs = tuple(_parse(text, others, settings, languages) for text in texts)
    except ValueError as error:
        raise InputError(f"cannot use a metric: {error}") from error
    for at, spec in enumerate(specs):
        if spec in specs[:at]:
            raise InputError(f"{specs[specs.index(spec)].name} and {spec.name} are one metric")
    check_names_differ(specs)
    return specs


def check_names_differ(specs: Iterable[MetricSpec]) -> None:
    """Scores are kept by name, and a function may be called anything."""
    named: dict[str, MetricSpec] = {}
    for spec in specs:
        if named.setdefault(spec.name, spec) != spec:
            raise InputError(f"two different metrics are called {spec.name}; rename one")


def revision_of(spec: MetricSpec) -> str:
    """Fetch a metric's files, without loading them."""
    if spec.network == "comet":
        find_comet_encoder(spec.model, spec.replacements)
        return find_comet(spec.model)[0].revision
    if spec.network == "metricx":
        return find_metricx(spec.model, spec.replacements)[0].revision
    if spec.is_served:
        return SERVED_REVISION
    if not spec.is_plugin:
        return find_transformer(spec.model).revision
    if isinstance(spec.name, FunctionName):
        return hash_function(spec.name.function)
    if spec.family == "command":
        return hash_files([*filter(os.path.isfile, map(Path, split_command(spec.identity)[1:]))])
    if spec.family == "python":
        return hash_files(list(filter(None, [find_source(spec.identity)])))
    distribution = installed_plugins()[spec.family].dist
    return distribution.version if distribution else ""


def local_files(metric: str) -> list[Path]:
    """A plug-in's code, or a model's folder."""
    _, kind, target = Reference.parse(metric)
    if kind == "python":
        return list(filter(None, [find_source(target, "plug-in")]))
    if kind == "command":
        return list(map(Path, split_command(target)))
    return [Path(model)] if (model := metric.strip().partition(":")[2]) else []


def network_of(spec: MetricSpec) -> tuple[str, str]:
    """Metrics with the same key run on one loaded network, and so must live in one process."""
    if spec.is_plugin:
        return spec.family, spec.identity
    if spec.network == "judge" and not spec.is_served:
        return "translator", spec.model  # One chat model may also sample, or be the --llm.
    return spec.network, spec.identity if spec.network == "comet" else spec.model


@cache
def load_string_metric(family: str, languages: LanguagePair) -> CorpusMetric:
    loaded: CorpusMetric = FAMILIES[family].construct(languages.target)
    return loaded


def load_metric(spec: MetricSpec, loader: ModelLoader) -> Metric:
    if spec.is_string:
        return load_string_metric(spec.family, loader.languages)
    if not spec.is_plugin:
        traits = Traits(spec.family, *spec.known_needs)
        loaded: Metric = FAMILIES[spec.family].construct(spec.model, loader, traits)
        return loaded
    timeout = loader.settings.plugin_timeout
    kind = CommandMetric if spec.family == "command" else partial(PythonMetric, spec.family)
    key = spec, spec.name, revision_of(spec), Path.cwd(), timeout
    return load_once(key, lambda: kind(spec.name, spec.identity, timeout))
