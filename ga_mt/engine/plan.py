"""What a run needs, checked before any model loads."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ga_mt.errors import InputError
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import (
    MetricSpec,
    network_of,
    parse_metric,
    revision_of,
    translation_model,
)
from ga_mt.models.hub import find_transformer
from ga_mt.settings import Settings

_LOG = logging.getLogger("ga_mt")


@dataclass(frozen=True)
class ServiceSpec:
    """One loaded network, and all the work that it does."""

    name: str
    metrics: tuple[MetricSpec, ...] = ()
    sampler: str | None = None
    language_model: str | None = None

    def fetch_models(self) -> dict[str, str]:
        names = filter(None, (self.sampler, self.language_model))
        revisions = {name: find_transformer(name).revision for name in names}
        return revisions | {
            spec.model or spec.family: revision_of(spec)
            for spec in self.metrics
            if not spec.is_string
        }


@dataclass(frozen=True)
class Plan:
    languages: LanguagePair
    settings: Settings
    fitness: Mapping[MetricSpec, float]
    held_out: tuple[MetricSpec, ...]
    sampler: str | None = None
    language_model: str | None = None
    veto: MetricSpec | None = None

    @classmethod
    def for_translation(
        cls, languages: LanguagePair, settings: Settings, *, has_candidates: bool
    ) -> "Plan":
        model = translation_model(settings, languages)
        fitness = parse_metrics(list(settings.fitness), settings, languages)
        held_out = parse_metrics(settings.held_out, settings, languages)
        veto = parse_metric(settings.veto, settings, languages) if settings.veto else None
        if veto in fitness:
            raise InputError(f"{settings.veto} is in the fitness, so it cannot also be the veto")
        if veto in held_out:
            _LOG.info("%s is the veto, so it is not reported as held out", settings.veto)
            held_out = tuple(spec for spec in held_out if spec != veto)
        for spec in held_out:
            if spec in fitness:
                raise InputError(
                    f"{spec.typed} is both in the fitness and held out, so it cannot judge the "
                    "search; name another with --held-out, or --held-out none"
                )
        return cls(
            languages,
            settings,
            dict(zip(fitness, settings.fitness.values(), strict=True)),
            held_out,
            sampler=model if settings.model or not has_candidates else None,
            language_model=settings.lm and settings.substitute(settings.lm),
            veto=veto,
        )

    def consensus_only(self, *, with_sampler: bool) -> "Plan":
        reranking = self.settings.model_copy(update={"generations": 0})
        specs = parse_metrics(["chrf", "bleu"], reranking, self.languages)
        sampler = self.sampler if with_sampler else None
        return Plan(self.languages, reranking, dict.fromkeys(specs, 0.5), (), sampler)

    @property
    def source_language_model(self) -> str | None:
        """Set if the source's surprisal needs a network of its own."""
        name = self.settings.source_lm and self.settings.substitute(self.settings.source_lm)
        return name if self.language_model and name != self.language_model else None

    @property
    def metrics(self) -> tuple[MetricSpec, ...]:
        return (*self.fitness, *self.held_out, *filter(None, [self.veto]))

    def fetch_models(self) -> dict[str, str]:
        """Bring every model's files to disk, and return its revision."""
        rest = ServiceSpec("", self.metrics, self.sampler, self.language_model).fetch_models()
        return rest | ServiceSpec("", language_model=self.source_language_model).fetch_models()

    def services(self) -> list[ServiceSpec]:
        groups: dict[tuple[str, str], list[MetricSpec]] = {}
        if self.sampler:
            groups["translator", self.sampler] = []
        for spec in self.metrics:
            if not spec.is_string:
                groups.setdefault(network_of(spec, self.metrics), []).append(spec)
        if self.language_model:
            groups.setdefault(("fluency", self.language_model), [])
        services = []
        for key, metrics in groups.items():
            sampler = self.sampler if key == ("translator", self.sampler) else None
            lm = self.language_model if key == ("fluency", self.language_model) else None
            name = "sampler" if sampler else "surprisal" if lm else metrics[0].typed
            services.append(ServiceSpec(name, tuple(metrics), sampler, lm))
        if self.source_language_model:
            services.append(ServiceSpec("source-surprisal", (), None, self.source_language_model))
        return services


def parse_metrics(
    names: Sequence[str], settings: Settings, languages: LanguagePair
) -> tuple[MetricSpec, ...]:
    specs = tuple(parse_metric(name, settings, languages) for name in names)
    for at, spec in enumerate(specs):
        if spec in specs[:at]:
            raise InputError(f"{specs[specs.index(spec)].typed} and {spec.typed} are one metric")
    return specs
