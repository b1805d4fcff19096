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
from ga_mt.metrics.shelf import Shelf
from ga_mt.models.hub import find_comet, find_transformer

_MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
STRING_METRICS = ("chrf", "bleu")
DEFAULT_MODELS = {
    "comet": "Unbabel/wmt22-comet-da",
    "comet-qe": "Unbabel/wmt22-cometkiwi-da",
    "embedding": _MINILM,
    "embedding-source": _MINILM,
    "bertscore": "google-bert/bert-base-multilingual-cased",
    "logprob": "",
}
_NEEDS_REFERENCES = (*STRING_METRICS, "embedding", "bertscore")
_NEEDS_SOURCE = ("comet-qe", "embedding-source", "logprob")


@dataclass(frozen=True)
class MetricSpec:
    """Two specs are equal if they mean the same metric, however they were typed."""

    typed: str = field(compare=False)
    family: str
    model: str = field(default="", compare=False)
    identity: str = ""

    @property
    def is_string(self) -> bool:
        """String metrics are cheap, run beside the search, and stand before the floor."""
        return self.family in STRING_METRICS

    @property
    def known_needs(self) -> tuple[bool, bool]:
        """Whether it surely needs (source, references), before any model has been read."""
        return self.family in _NEEDS_SOURCE, self.family in _NEEDS_REFERENCES


def opus_mt(languages: LanguagePair) -> str:
    return f"Helsinki-NLP/opus-mt-{languages}"


def parse_metric(typed: str, translation_model: str) -> MetricSpec:
    family, _, model = typed.strip().partition(":")
    family = family.lower()
    if family in STRING_METRICS:
        if model:
            raise InputError(f"metric {typed}: {family} takes no model")
        return MetricSpec(typed, family)
    if family not in DEFAULT_MODELS:
        known = [*STRING_METRICS, *DEFAULT_MODELS]
        close = difflib.get_close_matches(family, known, n=1)
        hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(known)}"
        raise InputError(f"unknown metric {typed!r}; {hint}")
    model = model or DEFAULT_MODELS[family] or translation_model
    path = Path(model).expanduser()
    if path.is_file() and family.startswith("comet"):
        path = path.absolute().parent.parent
    return MetricSpec(typed, family, model, str(path.resolve()) if path.exists() else model)


def revision_of(spec: MetricSpec) -> str:
    """Fetch a metric's files, without loading them."""
    if spec.family.startswith("comet"):
        return find_comet(spec.model)[0].revision
    return find_transformer(spec.model).revision


def network_of(spec: MetricSpec, others: Sequence[MetricSpec]) -> tuple[str, str]:
    """Metrics with the same key run on one loaded network, and so must live in one process."""
    if spec.family.startswith("comet"):
        if sum(other.family.startswith("comet") for other in others) == 1:
            return "comet", spec.identity
        from ga_mt.metrics.comet.choose import encoder_identity

        return "comet", encoder_identity(spec.model)
    role = {"logprob": "translator", "embedding-source": "embedding"}.get(spec.family, spec.family)
    return role, spec.model


@cache
def load_string_metric(family: str, languages: LanguagePair) -> CorpusMetric:
    return Bleu(languages.target) if family == "bleu" else Chrf()


def load_metric(spec: MetricSpec, shelf: Shelf) -> Metric:
    if spec.is_string:
        return load_string_metric(spec.family, shelf.languages)
    if spec.family.startswith("comet"):
        from ga_mt.metrics.comet.choose import load_comet

        return load_comet(spec.model, shelf, as_qe=spec.family == "comet-qe")
    if spec.family.startswith("embedding"):
        from ga_mt.metrics.embedding import Embedding

        return Embedding(spec.model, shelf, to_source=spec.family == "embedding-source")
    if spec.family == "bertscore":
        from ga_mt.metrics.bertscore import BertScore

        return BertScore(spec.model, shelf.compute)
    from ga_mt.metrics.logprob import LogProbability

    return LogProbability(shelf.translator(spec.model))
