"""Decide which models a translation uses, and refuse one whose roles conflict."""

import logging
from collections.abc import Sequence

from ga_mt.candidates.system_judge import CALLS_FOR_A_SYSTEM, SystemJudge
from ga_mt.candidates.trust import Trust
from ga_mt.errors import InputError
from ga_mt.evolution.operators import CROSSOVERS, Operators
from ga_mt.formats.ratings import read_ratings
from ga_mt.inference.stages import ModelSpec, llm_spec
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import (
    MetricSpec,
    check_names_differ,
    model_identity,
    parse_metrics,
)
from ga_mt.segment import Segment
from ga_mt.settings import Settings, plugin_texts
from ga_mt.text.sequences import to_check

_LOG = logging.getLogger("ga_mt")


def check_roles(
    fitness: Sequence[MetricSpec],
    held_out: Sequence[MetricSpec],
    trusted: Sequence[MetricSpec],
    veto: MetricSpec | None,
) -> None:
    check_names_differ([*fitness, *held_out, *trusted, *filter(None, [veto])])
    if veto and veto in fitness:
        raise InputError(f"{veto.name} is in the fitness, so it cannot also be the veto")
    if veto and veto in held_out:
        _LOG.info("%s is the veto, so it is not reported as held out", veto.name)
    for spec in held_out:
        if spec in fitness or spec in trusted:
            role = "in the fitness" if spec in fitness else "trusted"
            raise InputError(
                f"{spec.name} is both {role} and held out, so it cannot judge the "
                "search; name another with --held-out, or --held-out none"
            )


def judge_for(
    settings: Settings, trust: Trust, languages: LanguagePair, segments: Sequence[Segment]
) -> SystemJudge | None:
    """Return the system judge that is named, or else the one that the user has."""
    systems = {
        trust.system(c) for at in to_check(len(segments), 100) for c in segments[at].candidates
    }
    count = len(systems) + bool(trust.strategies)
    is_named = settings.system_judge not in (None, "auto")
    if settings.names_a_judge and count < 2:
        raise InputError("a system judge ranks systems, so it needs the candidates of two or more")
    if settings.ratings and is_named:
        raise InputError("--ratings is a system judge, so it cannot go with --system-judge")
    if settings.ratings:
        return SystemJudge(ratings=read_ratings(settings.ratings, segments))
    referenced = {any(map(str.strip, s.references)) for s in segments if s.source.strip()}
    names = [settings.system_judge or ""] if is_named else []
    if settings.system_judge == "auto" and count > 1:
        typed = (text.partition(":") for text in plugin_texts(vars(settings)))
        model = next((f":{model}" for kind, _, model in typed if kind[:3] == "llm" and model), "")
        # References for a whole test set are there to evaluate it, so they never steer it unasked.
        names = [f"llm-qe{model}"] * bool(settings.llm_server) + ["chrf"] * (len(referenced) > 1)
    fitness = parse_metrics(settings.fitness, settings, languages)
    choosers = {*trust.metrics, *(spec for spec in fitness if not spec.known_needs[1])}
    judges = parse_metrics([name for name in names if name], settings, languages)
    if (metric := next((spec for spec in judges if spec not in choosers), None)) is None:
        if is_named:
            raise InputError(f"{judges[0].name} chooses the output, so it cannot also judge it")
        return None
    if metric.known_needs[1] and True not in referenced:
        raise InputError(f"the system judge {metric.name} needs references; give some with -r")
    calls = settings.system_judge_calls or CALLS_FOR_A_SYSTEM * count
    is_rough = metric.is_string and not is_named
    return SystemJudge(metric, calls=calls, samples=bool(trust.strategies), is_rough=is_rough)


def checker_for(settings: Settings, held_out: Sequence[MetricSpec]) -> str | None:
    # The published method has no checker, but a user's own operators get one.
    is_published = settings.operators == "paper" and not (
        settings.mutations or settings.crossover not in (None, *CROSSOVERS)
    )
    if not (settings.checker and settings.generations) or is_published:
        return None
    name = settings.substitute(settings.checker)
    for spec in held_out:
        if spec.identity == model_identity(name):
            raise InputError(
                f"{name} is the checker, so it cannot also judge the search as {spec.name}; "
                "name another --checker or --held-out, or none"
            )
    return name


def llm_for(settings: Settings, operators: Operators) -> ModelSpec | None:
    if not (settings.generations and (settings.llm or operators.with_llm)):
        return None
    if not (operators.with_llm or operators.of_the_user):
        is_automatic = settings.trust and settings.llm_server and settings.system_judge == "auto"
        if is_automatic or {"llm", "llm-qe"} & {*plugin_texts(vars(settings))}:
            return None  # It names the judge's model.
        raise InputError("no operator calls --llm; add --crossover fusion or --mutations post-edit")
    if operators.with_llm and operators.is_multi_objective:
        raise InputError(f"{operators.with_llm[0]} improves one text, and cannot go with nsga2")
    if not (name := settings.llm or (settings.server and settings.model)):
        raise InputError(f"{operators.with_llm[0]} needs a chat model; name it with --llm")
    is_served = bool(settings.llm_server or settings.server)
    name = name if is_served else settings.substitute(name)
    return llm_spec(name, settings.llm_calls, is_served=is_served)
