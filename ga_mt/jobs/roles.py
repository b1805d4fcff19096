"""Decide which models a translation uses, and refuse one whose roles conflict."""

import logging
from collections.abc import Sequence

from ga_mt.errors import InputError
from ga_mt.evolution.operators import CROSSOVERS, Operators
from ga_mt.inference.stages import ModelSpec, llm_spec
from ga_mt.metrics.registry import MetricSpec, check_names_differ, model_identity
from ga_mt.settings import Settings, plugin_texts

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
        if {"llm", "llm-qe"} & {*plugin_texts(vars(settings))}:
            return None  # It names the judge's model.
        raise InputError("no operator calls --llm; add --crossover fusion or --mutations post-edit")
    if operators.with_llm and operators.is_multi_objective:
        raise InputError(f"{operators.with_llm[0]} improves one text, and cannot go with nsga2")
    if not (name := settings.llm or (settings.server and settings.model)):
        raise InputError(f"{operators.with_llm[0]} needs a chat model; name it with --llm")
    is_served = bool(settings.llm_server or settings.server)
    name = name if is_served else settings.substitute(name)
    return llm_spec(name, settings.llm_calls, is_served=is_served)
