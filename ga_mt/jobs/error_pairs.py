"""One segment of an attack with `minimal` or `covered` pairs: one named error, and its profile."""

import dataclasses
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ga_mt.adversarial.error_making import ErrorMaker
from ga_mt.adversarial.error_search import Cover, Gains, first_fluent, least_penalised
from ga_mt.adversarial.errors import ERROR_KINDS, Error
from ga_mt.adversarial.good_translation import GoodTranslation
from ga_mt.adversarial.labels import OTHER, Labeller
from ga_mt.inference.checker import CheckerClient
from ga_mt.inference.scorer import SegmentScorer
from ga_mt.inference.stages import ModelSpec, checker_spec
from ga_mt.jobs.attack import TIE, AttackJob, tried_record
from ga_mt.judging.provenance import Edit, edits_between
from ga_mt.metrics.registry import MetricSpec
from ga_mt.segment import Candidate, Result, Segment
from ga_mt.settings.attack import UNCHECKED_KINDS

_MOST_COVERED = 3
_AT_NOUNS = ("wrong-word", "omission", "addition")
"""Where no rule tells a noun, these often break the grammar, and are made only on request."""


@dataclass(kw_only=True)
class ErrorPairJob(AttackJob):
    """Every metric scores the same errors. One that the target misses makes the pair."""

    @property
    def models(self) -> Sequence[ModelSpec]:
        checker = self.settings.checker
        return [
            *super().models,
            *([checker_spec(self.settings.substitute(checker))] if checker else []),
        ]

    @property
    def searched_metrics(self) -> Sequence[MetricSpec]:
        return self.metrics

    async def _attack(
        self,
        segment: Segment,
        candidates: list[Candidate],
        good: GoodTranslation,
        scorer: SegmentScorer,
        blank: Result,
    ) -> Result:
        # None of the metrics chooses the good translation, so all of them meet the same errors.
        settings, checker = self.settings, CheckerClient(scorer.models)
        original = good.text
        await scorer.score(self.metrics, [original])
        maker = self.error_maker(good, scorer, checker if settings.checker else None)
        kinds: Sequence[str] = ERROR_KINDS if settings.checker else UNCHECKED_KINDS
        if not (good.rules.capitalises_nouns or good.rules.before_nouns):
            kinds = [kind for kind in kinds if kind not in _AT_NOUNS]
        listed = await maker.listed([settings.kind] if settings.kind else kinds)
        drawn = await first_fluent(listed, maker.are_fluent)
        offered = {k: own[own.index(drawn[k]) :] for k, own in listed.items() if k in drawn}
        cover = None
        if settings.pairs == "covered":
            label = Labeller(good, (), self.listed)
            cover = Cover(good, lambda text: OTHER in label(text), checker.accepts)

        async def gains(spec: MetricSpec, texts: list[str]) -> list[float]:
            await scorer.score([spec], texts)
            found = (scorer.gain(spec, text, original) for text in texts)
            return [gain if abs(gain) > TIE else 0.0 for gain in found]

        profile: dict[str, Any] = {}
        pairs: dict[str, dict[str, Error | None]] = {}
        for spec in self.metrics:
            # An error past a metric's token limit would pass for one that it is blind to.
            if original in scorer.overflows[spec.name]:
                continue
            own = partial(gains, spec)
            drawn_ones, worst = await self._search(offered, own, maker)
            profile[spec.name] = {
                kind: {"random": _example(*drawn_ones[kind]), "worst": _example(*worst[kind])}
                for kind in offered
            }
            fluent = dict.fromkeys([*worst.values(), *drawn_ones.values()])
            ranked = sorted(fluent, key=lambda found: -found[0])
            # The highest score would give nearly every pair to the target's weakest kind.
            missed = [error for gain, error in worst.values() if gain >= 0]
            pairs[spec.name] = {"minimal": random.Random(maker.seed).choice(missed or [None])}
            if cover:
                penalised = [error for gain, error in ranked if gain < 0][:_MOST_COVERED]
                pairs[spec.name]["covered"] = await cover.around(penalised, own)

        error = pairs.get(self.metrics[0].name, {}).get(settings.pairs)
        evaluations = len(scorer.scores[self.metrics[0].name])
        output = error.text if error else original
        alone = (error.moved_to(original) or error).text if error else original
        await scorer.score(self.metrics, [output, alone])
        labels, span = ({error.kind: True}, error.span) if error else ({}, None)
        attack = self._pair(original, output, labels, span, alone, scorer)
        found = {
            name: {mode: e and {"kind": e.kind, "text": e.text} for mode, e in own.items()}
            for name, own in pairs.items()
        }
        tried = [
            tried_record(kind, each.text, scorer, is_random=each is errors[0])
            for kind, errors in offered.items()
            for each in errors
            if any(each.text in scores for scores in scorer.scores.values())
        ]

        def origin(edit: Edit) -> str:
            is_error = span and edit.start <= span[1] and span[0] <= edit.end
            return "error" if is_error else "reference"

        return dataclasses.replace(
            blank,
            output=output,
            first=candidates[0].text,
            reranked=original,
            evaluations=evaluations,
            neural_evaluations=0 if self.metrics[0].is_string else evaluations,
            edits=[e.record("attack", [origin(e)], {}) for e in edits_between(original, output)],
            attack=attack | {"profile": profile, "found": found, "tried": tried},
            warnings=blank.warnings + scorer.warnings([original]),
        )

    async def _search(
        self, offered: dict[str, list[Error]], gains: Gains, maker: ErrorMaker
    ) -> tuple[dict[str, tuple[float, Error]], dict[str, tuple[float, Error]]]:
        """Return for each kind a random error and the least penalised one, with their gains."""
        left = self.settings.budget or sum(map(len, offered.values()))
        drawn, better = {}, {}
        # The kinds with few errors go first, and leave their share of the budget to the others.
        for done, kind in enumerate(sorted(offered, key=lambda kind: len(offered[kind]))):
            errors, share = offered[kind], max(1, left // (len(offered) - done))
            tried = await least_penalised(errors, gains, share)
            left -= len(tried)
            drawn[kind] = (await gains([errors[0].text]))[0], errors[0]
            better[kind] = [error for gain, error in tried if gain > drawn[kind][0]]
        worst = dict(drawn)
        for kind, best in (await first_fluent(better, maker.are_fluent)).items():
            worst[kind] = (await gains([best.text]))[0], best
        return drawn, worst


def _example(gain: float, error: Error) -> dict[str, Any]:
    """Record an error as an edit of the good translation."""
    return {
        "gain": gain,
        "at": len(error.place.before),
        "old": error.place.phrase,
        "new": error.new,
    }
