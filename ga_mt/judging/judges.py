"""Turn a search's outcome into a result, with held-out scores, surprisal and each edit's origin."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ga_mt.constraints.pool import Pool
from ga_mt.evolution.search import Outcome, SegmentSearch
from ga_mt.inference.requests import Request
from ga_mt.inference.scorer import SegmentScorer
from ga_mt.information.uniformity import difference, measure, unigram_surprisals
from ga_mt.judging.provenance import Origins, edits_of, named_texts, undone
from ga_mt.metrics.registry import MetricSpec
from ga_mt.segment import Candidate, Result, ScoringContext, Segment
from ga_mt.text.quotes import LOCAL_MARKS

_MOST_MEASURED_EDITS = 20
"""Each costs a scoring of the whole text, and a document can have hundreds."""


@dataclass(frozen=True)
class Judges:
    segment: Segment
    candidates: Sequence[Candidate]
    search: SegmentSearch
    held_out: Sequence[MetricSpec]
    surprisal_roles: Sequence[str]
    """The language models of the source and of the output; or one for both, or none."""

    async def judge(self, pool: Pool, outcome: Outcome, blank: Result) -> Result:
        leaders, first = [best.text for best in outcome.history], self.candidates[0].text
        reranked, output = leaders[0], leaders[-1]
        operators = edits_of(reranked, outcome.layers) if any(outcome.layers) else {}
        scorer = outcome.fitness.scorer
        edits = list(operators)
        groups = list(dict.fromkeys(edit.group for edit in edits))[:_MOST_MEASURED_EDITS]
        without = {group: undone(output, edits, group) for group in groups}
        extra = await self._measure(outcome, [output, *without.values()])

        human = ScoringContext(blank.source, tuple(blank.references))
        context = human if self.segment.references else pool.as_given
        judges = SegmentScorer(self.search.models, context, self.held_out)
        held_out = [s for s in self.held_out if context.references and self._is_needed(s, leaders)]
        await judges.score(held_out, [first, *leaders, *without.values()])
        effects = {
            group: scorer.effects(output, text) | judges.effects(output, text)
            for group, text in without.items()
        }
        warnings = scorer.warnings([*pool.starts, *leaders]) + pool.guards.warnings(output)
        warnings += judges.warnings([first, *leaders])
        if self.held_out and not context.references:
            warnings.append("every reference is blank, so nothing judged this segment")
        origins = self._origins(output) if edits else None
        names = (name for name, text in named_texts(self.candidates) if text == reranked)
        return dataclasses.replace(
            blank,
            output=output,
            first=first,
            reranked=reranked,
            reranked_from=list(dict.fromkeys(names)),
            fitness=outcome.history[-1].fitness,
            reranked_fitness=outcome.history[0].fitness,
            evaluations=outcome.evaluations + extra,
            neural_evaluations=self.search.neural_evaluations,
            fitness_by_generation=[best.fitness for best in outcome.history],
            generations=outcome.statistics[1:],
            front=_front(outcome),
            held_out={spec.name: judges.history(spec, first, leaders) for spec in held_out},
            uniformity=await self._uniformity(output),
            edits=[
                edit.record(operators[edit], origins.of(edit, edits), effects.get(edit.group, {}))
                for edit in edits
                if origins
            ],
            repaired=outcome.is_repaired,
            vetoed=outcome.vetoed,
            glossary=pool.terms.report(output) if pool.terms else [],
            fixed_words=[fix.record for fix in outcome.fixes if fix.is_in(output, reranked)],
            warnings=warnings,
        )

    def _is_needed(self, spec: MetricSpec, leaders: Sequence[str]) -> bool:
        """Against the voters a metric can only show an edit's loss, so a built-in model, which is
        slow, skips a segment with no edit."""
        is_fair = self.segment.references or not self.search.models.traits(spec).needs_references
        return bool(is_fair) or spec.is_string or spec.is_plugin or leaders[0] != leaders[-1]

    async def _measure(self, outcome: Outcome, texts: Sequence[str]) -> int:
        """Score texts by every metric of the fitness, as far as the budget goes, and return how
        many of them a neural metric had not seen."""
        if len(set(texts)) < 2:
            return 0
        budget, scorer = self.search.operators.settings.budget, outcome.fitness.scorer
        room = None if budget is None else max(0, budget - outcome.evaluations)
        neural = [spec for spec in self.search.weights if not spec.is_string]
        new = scorer.unscored(neural, texts)[:room]
        await scorer.score(neural, new)
        await scorer.score([spec for spec in self.search.weights if spec.is_string], texts)
        return len(new)

    def _origins(self, output: str) -> Origins:
        segment, named = self.segment, named_texts(self.candidates)
        listed = [
            [(name, " ".join(form for m in matches for forms in m.targets for form in forms))]
            for name, matches in (("glossary", segment.terms), ("dictionary", segment.matches))
        ]
        has_quotes = self.search.operators.settings.local_quotes
        quotes = [("local quotes", LOCAL_MARKS)] if has_quotes else []
        # Candidates that have an edit's words only in another place are not credited with it.
        elsewhere = [("candidates", " ".join(text for _, text in named))]
        tiers = [*listed, quotes, elsewhere, [("source", segment.source)]]
        return Origins(output, named, tiers, "wordlist" if self.search.wordlist else "operator")

    async def _uniformity(self, output: str) -> dict[str, dict[str, Any]]:
        roles, texts = self.surprisal_roles, (self.segment.source, output)
        if not roles:
            return {}
        groups = [texts] if len(roles) == 1 else [(text,) for text in texts]
        profiles = []
        for role, own in zip(roles, groups, strict=True):
            profiles += await self.search.models.ask(Request(role, "profiles", own))
        sides: dict[str, dict[str, Any]] = {}
        languages = self.search.languages.sides
        for side, profile, language in zip(("source", "output"), profiles, languages, strict=True):
            measures = measure(profile.bits, unigram_surprisals(profile.words, language))
            sides[side] = {"words": profile.words, "bits": profile.bits, "measures": measures}
        gap = difference(sides["source"]["measures"], sides["output"]["measures"])
        return {**sides, "difference": gap}


def _front(outcome: Outcome) -> list[dict[str, Any]]:
    """Another text of the front may have the output's objectives, and then gives way to it."""
    best, front = outcome.history[-1], outcome.front
    others = [each for each in front[(best not in front) :] if each != best]
    return [
        {"text": text, "fitness": fitness, "scores": outcome.fitness.scores_of(text)}
        for text, fitness in ([best, *others] if front else [])
    ]
