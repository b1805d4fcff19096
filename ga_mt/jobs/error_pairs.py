"""One segment of an attack with `minimal` or `covered` pairs: one named error, and its profile."""

import random
from collections.abc import Sequence
from functools import partial
from typing import Any

from ga_mt.adversarial.error_search import Cover, worst_errors
from ga_mt.adversarial.errors import Error
from ga_mt.adversarial.labels import Labeller
from ga_mt.inference.checker import CheckerClient
from ga_mt.inference.stages import ModelSpec, checker_spec
from ga_mt.jobs.attack import AttackJob, Trial
from ga_mt.judging.provenance import Edit
from ga_mt.metrics.registry import MetricSpec
from ga_mt.segment import Result
from ga_mt.settings.error_kinds import ERROR_KINDS, OTHER, UNCHECKED_KINDS

_MOST_COVERED = 3
_AT_NOUNS = ("wrong-word", "omission", "addition")
"""Where no rule tells a noun, these often break the grammar, and are made only on request."""


class ErrorPairJob(AttackJob):
    """Every metric scores the same errors. One that the target misses makes the pair."""

    @property
    def models(self) -> Sequence[ModelSpec]:
        checker = self.settings.checker and self.settings.substitute(self.settings.checker)
        return [*super().models, checker_spec(checker)] if checker else super().models

    @property
    def searched_metrics(self) -> Sequence[MetricSpec]:
        return self.roles

    async def _attack(self, trial: Trial) -> Result:
        # None of the metrics chooses the good translation, so all of them meet the same errors.
        settings, good, maker = self.settings, trial.good, trial.error_maker()
        await trial.score(self.roles, [good.text])
        kinds: Sequence[str] = ERROR_KINDS if settings.checker else UNCHECKED_KINDS
        if not (good.rules.capitalises_nouns or good.rules.before_nouns):
            kinds = [kind for kind in kinds if kind not in _AT_NOUNS]
        listed = await maker.listed([settings.kind] if settings.kind else kinds)
        offered, cover = await maker.from_first_fluent(listed), None
        if settings.pairs == "covered":
            label = Labeller(good, (), self.listed)
            cover = Cover(good, lambda t: OTHER in label(t), CheckerClient(trial.models).accepts)

        profile: dict[str, Any] = {}
        pairs: dict[str, dict[str, Error | None]] = {}
        for spec in self.roles:
            # An error past a metric's token limit would pass for one that it is blind to.
            if good.text in trial.overflows[spec.name]:
                continue
            gains = partial(trial.leads, spec)
            worst = await worst_errors(offered, gains, maker, settings.budget)
            fluent = [*worst.values(), *(offered[kind][0] for kind in worst)]
            gain = {error: trial.lead(spec, error.text) for error in fluent}
            recorded = {error: {"gain": gain[error], **error.record()} for error in fluent}
            profile[spec.name] = {
                kind: {"random": recorded[errors[0]], "worst": recorded[worst[kind]]}
                for kind, errors in offered.items()
            }
            # The highest score would give nearly every pair to the target's weakest kind.
            missed = [error for error in worst.values() if gain[error] >= 0]
            pairs[spec.name] = {"minimal": random.Random(maker.seed).choice(missed or [None])}
            if cover:
                penalised = sorted((e for e in gain if gain[e] < 0), key=lambda e: -gain[e])
                pairs[spec.name]["covered"] = await cover.around(penalised[:_MOST_COVERED], gains)

        error = pairs.get(self.roles[0].name, {}).get(settings.pairs)
        output = error.text if error else good.text
        alone = (error.moved_to(good.text) or error).text if error else good.text
        await trial.score(self.roles, [output, alone])
        labels, span = ({error.kind: True}, error.made.span) if error else ({}, None)
        found = {
            name: {mode: e and {"kind": e.kind, "text": e.text} for mode, e in own.items()}
            for name, own in pairs.items()
        }
        scored = trial.texts
        tried = [
            trial.tried(kind, each.text, is_random=each is errors[0])
            for kind, errors in offered.items()
            for each in errors
            if each.text in scored
        ]

        def origins(edit: Edit) -> list[str]:
            is_error = span and edit.start <= span[1] and span[0] <= edit.end
            return ["error" if is_error else "reference"]

        more = {"profile": profile, "found": found, "tried": tried}
        return trial.result(output, labels, origins, span, alone, **more)
