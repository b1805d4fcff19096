"""One segment of an attack, from its candidates to a labelled pair."""

import dataclasses
import heapq
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ga_mt.adversarial.error_making import ErrorMaker
from ga_mt.adversarial.errors import ERROR_KINDS
from ga_mt.adversarial.good_translation import GoodTranslation, Names
from ga_mt.adversarial.labels import KINDS, OTHER, Labeller
from ga_mt.adversarial.objective import AttackObjective
from ga_mt.adversarial.operators import AttackOperators
from ga_mt.adversarial.passages import MUTATIONS, is_unrelated
from ga_mt.adversarial.shrinking import edited_words, shrink
from ga_mt.candidates.pseudo_references import pseudo_references
from ga_mt.errors import InputError
from ga_mt.evolution.context import Context, Models
from ga_mt.evolution.fitness import ScoreCache
from ga_mt.evolution.loop import Crossover, Recipe, evolve
from ga_mt.evolution.selection import Individual, tournament
from ga_mt.inference.checker import CheckerClient
from ga_mt.inference.client import ModelClient
from ga_mt.inference.scorer import SegmentScorer
from ga_mt.jobs.sample import sampler_for
from ga_mt.jobs.search_job import SearchJob
from ga_mt.judging.provenance import Edit, Origins, edits_between, named_texts, undone
from ga_mt.languages import LanguagePair
from ga_mt.metrics.base import Traits
from ga_mt.metrics.registry import MetricSpec, parse_metrics
from ga_mt.runner.job import Ask, FirstPass, SegmentWork
from ga_mt.segment import (
    Candidate,
    Record,
    Result,
    ScoringContext,
    Segment,
    Span,
    seed_for,
    source_key,
)
from ga_mt.settings import AttackSettings
from ga_mt.settings.attack import UNCHECKED_KINDS
from ga_mt.text.words import split_words, words_of

_SHARE_FOR_SEARCHING = 0.9
"""Of the budget. The rest is for shrinking, and for measuring each edit."""

_ONLY_FOR_TRANSLATING = (
    *("preset", "fitness", "floor", "veto", "operators", "least_gain", "local_quotes"),
    *("system_judge", "system_judge_calls", "ratings"),
    *("trust", "trust_sharpness", "trust_system_factor", "health_check"),
    *("probability_weights", "max_references", "aggregate_references"),
    *("glossary", "dictionary_allowance", "entropy_samples", "context_segments"),
    *("mutations", "crossover", "selection", "evidence", "consistency", "llm", "llm_calls"),
)
_ONLY_FOR_SAMPLING = (
    *("strategy", "beam_size", "epsilon", "top_k", "top_p", "temperature", "min_p"),
    *("diversity", "regulariser", "prompt", "system_prompt", "max_tokens"),
)
_FREE_OBJECTIVE = ("held_out_weight", "target_margin", "held_out_margin", "word_budget")
_ONLY_FOR_FREE_PAIRS = (
    *_FREE_OBJECTIVE,
    *("population", "generations", "patience", "elite", "tournament"),
    *("crossover_rate", "mutation_rate", "universal"),
)

_LENDING_SEGMENTS = 48
_SEARCH_VERSION = 3
"""This rises when the same settings come to give other pairs, so that no run mixes them."""

TIE = 1e-7
"""Batches move a neural score by this much."""


def _refuse_unused(settings: AttackSettings) -> None:
    """`run.json` lists every setting, so one that is ignored would seem to have had its effect."""
    is_free = settings.pairs == "free"
    for names, is_used, owner in (
        (_ONLY_FOR_TRANSLATING, False, "other commands, not for an attack"),
        (_ONLY_FOR_SAMPLING, settings.model, "sampling from a --model"),
        (_ONLY_FOR_FREE_PAIRS, is_free, "--pairs free"),
        (("compare", "checker"), not is_free, "--pairs minimal or covered"),
        (("kind", *_FREE_OBJECTIVE), not settings.universal, "attacks on single segments"),
        (("universal_sample",), settings.universal, "--universal"),
        (("dictionary_format",), settings.dictionary, "a --dictionary"),
    ):
        for name in () if is_used else names:
            if name in settings.model_fields_set and getattr(settings, name):
                raise InputError(f"setting {name} is for {owner}; leave it out")


def _with_only(kept: Sequence[Edit], edits: Sequence[Edit], output: str) -> str:
    for edit in reversed(edits):
        if edit not in kept:
            output = output[: edit.start] + edit.old + output[edit.end :]
    return output


def _error_among(edits: Sequence[Edit], output: str, label: Labeller) -> tuple[Span | None, str]:
    """Return where the error stands, and the good translation with only that error. Unless it is a
    listed one, it is the edits that a rule confirms on their own or, failing that, names."""
    for error in label.errors_in(output):
        return error.span_in(output), error.text
    found = {edit: label(_with_only([edit], edits, output)) for edit in edits}
    wrong = [edit for edit, labels in found.items() if any(labels.values())]
    wrong = wrong or [edit for edit, labels in found.items() if OTHER not in labels]
    return (wrong[0].start, wrong[-1].end) if wrong else None, _with_only(wrong, edits, output)


def tried_record(kind: str, text: str, scorer: SegmentScorer, *, is_random: bool) -> dict[str, Any]:
    """A metric that saw only a part of the text has no score for it."""
    scores = {
        name: own[text]
        for name, own in scorer.scores.items()
        if text in own and text not in scorer.overflows[name]
    }
    return {"kind": kind, "text": text, "random": is_random, "scores": scores}


@dataclass(kw_only=True)
class AttackJob(SearchJob):
    """Its metrics are the target, the held-out metric and, if there is one, the judge."""

    command = "attack"

    settings: AttackSettings
    names: Names = field(default_factory=dict)
    has_other_translations: bool = True
    """Whether any segment has a reference, or a second candidate to stand in for one."""

    @classmethod
    def from_settings(cls, languages: LanguagePair, settings: AttackSettings) -> "AttackJob":
        """Check the settings. No model is touched."""
        is_free = settings.pairs == "free"
        if not settings.target or len(settings.held_out) not in (1, is_free):
            raise InputError(
                "an attack needs one --target and one --held-out metric; "
                "with --pairs minimal or covered, --held-out may be left out"
            )
        kinds = KINDS if is_free else ERROR_KINDS
        if settings.kind and settings.kind not in kinds:
            raise InputError(
                f"--pairs {settings.pairs} has no kind {settings.kind}; it has {', '.join(kinds)}"
            )
        if settings.kind == "negation" and not languages.target.rules.negations:
            raise InputError(f"there is no list of negations for {languages.target.name}")
        _refuse_unused(settings)
        is_checked = settings.pairs == "covered" or settings.kind not in (None, *UNCHECKED_KINDS)
        if is_checked and not (is_free or settings.checker):
            raise InputError(
                f"--pairs {settings.pairs} needs a --checker; without one, --pairs minimal makes "
                f"only {', '.join(UNCHECKED_KINDS)}"
            )
        names = [settings.target, *settings.held_out, *filter(None, [settings.judge])]
        target, *others = parse_metrics([*names, *settings.compare], settings, languages)
        return cls(
            languages=languages,
            settings=settings,
            fitness={target: 1.0},
            held_out=tuple(others),
            sampler=sampler_for(settings, languages) if settings.model else None,
        )

    @property
    def roles(self) -> dict[str, MetricSpec]:
        named = {"target": True, "held out": self.settings.held_out, "judge": self.settings.judge}
        return dict(zip(filter(named.get, named), self.metrics, strict=False))

    def describe(self, segments: Sequence[Segment]) -> dict[str, Any]:
        roles = [spec.name for spec in self.metrics]
        return super().describe(segments) | {"roles": roles, "search_version": _SEARCH_VERSION}

    def require_references(self, needy: Sequence[str]) -> None:
        if needy and not self.has_other_translations:
            raise InputError(
                f"{needy[0]} needs references; give -r, or more --candidates to stand in for them"
            )

    def check_metrics(self, traits: Mapping[str, Traits]) -> None:
        self.require_references([name for name, own in traits.items() if own.needs_references])

    def first_pass(self) -> FirstPass[Segment]:
        return self._learn

    def _learn(self, segments: Sequence[Segment], ask: Ask, traits: Mapping[str, Traits]) -> Any:
        """Find the good translations of a few segments, which lend them to all the others."""
        drawn = self._draw(segments, _LENDING_SEGMENTS, ask)
        return {"lent": [[segment.source, texts[0]] for segment, texts in drawn]}

    def _draw(self, segments: Sequence[Segment], count: int, ask: Ask) -> list[tuple[Segment, Any]]:
        """Random segments with distinct sources, each with its `ranked` translations."""
        distinct = {source_key(s.source, self.settings.seed): s for s in segments}
        chosen = [distinct[key] for key in heapq.nsmallest(count, distinct)]
        found = zip(chosen, ask(_Lending(self), chosen), strict=True)
        return [(segment, own["texts"]) for segment, own in found if own.get("texts")]

    def ranked(
        self, segment: Segment, candidates: Sequence[Candidate], models: ModelClient
    ) -> list[str]:
        """The candidates by their chrF against the references, or else against each other."""
        texts = [candidate.text for candidate in candidates]
        references = tuple(text for text in segment.references if text.strip())
        context = ScoringContext(segment.source, references)
        if not references:
            given = segment.pseudo_references
            context = pseudo_references(segment.source, given, candidates, self.settings)
        scores = dict(zip(texts, models.string_scorer("chrf", context)(texts), strict=True))
        return sorted(texts, key=lambda text: (text in references, -scores[text]))

    def error_maker(
        self, good: GoodTranslation, scorer: SegmentScorer, checker: CheckerClient | None
    ) -> ErrorMaker:
        seed, lent = seed_for(self.settings.seed, good.source), self.first_pass_result["lent"]
        context = Context(
            good.source,
            good.references,
            self.languages,
            random.Random(seed),
            Models(scorer, {}, checker),
            unrelated=[text for source, text in lent if is_unrelated(source, good.source)],
        )
        return ErrorMaker(good, self.names, self.wordlist, checker, seed, context)

    async def run(self, segment: Segment, models: ModelClient) -> Record:
        candidates, warnings = await self.candidates(segment, models)
        references = [text for text in segment.references if text.strip()]
        result = Result(segment.index, segment.source, "", references=references, warnings=warnings)
        if not candidates:
            return result.record()
        texts = self.ranked(segment, candidates, models)
        good = GoodTranslation(texts[0], segment, texts, self.languages)
        needy = [spec.name for spec in self.metrics if models.traits(spec).needs_references]
        if needy and not good.references:
            warnings.append(f"it has no reference for {needy[0]}, so it was not attacked")
            return result.record()
        if needy and not references:
            warnings.append(f"other candidates stand in for the references of {', '.join(needy)}")
        context = ScoringContext(segment.source, tuple(good.references))
        job, settings = self, self.settings
        words = len(split_words(candidates[0].text))
        room = settings.word_budget and max(settings.word_budget // words, settings.population)
        if room and (settings.budget is None or room < settings.budget):
            job = dataclasses.replace(self, settings=settings.model_copy(update={"budget": room}))
        scorer = SegmentScorer(models, context, self.metrics)
        result = await job._attack(segment, candidates, good, scorer, result)
        if job is not self and not result.attack["success"]:
            result.warnings.append("the text is long, so it was searched less; give a --budget")
        return result.record()

    async def rescue(
        self, segment: Segment, models: ModelClient, reason: str, level: int
    ) -> Record:
        warnings = [f"failed, so it was not attacked ({reason})"]
        return Result(segment.index, segment.source, "", warnings=warnings, failed=reason).record()

    async def _attack(
        self,
        segment: Segment,
        candidates: list[Candidate],
        good: GoodTranslation,
        scorer: SegmentScorer,
        blank: Result,
    ) -> Result:
        settings, source, references = self.settings, blank.source, blank.references
        target, held_out, *_ = self.metrics
        texts = [candidate.text for candidate in candidates]

        # Start from the candidate that the target likes best, of those that leave it room to rise.
        # Without references, nothing would show that its favourite is a good translation.
        beatable = [text for text in texts if references and text not in references] or [good.text]
        await scorer.score([target], beatable)
        original = max(beatable, key=lambda text: scorer.gain(target, text, beatable[0]))
        good = GoodTranslation(original, segment, good.candidates, self.languages)

        translations = [form for m in segment.matches for forms in m.targets for form in forms]
        known = {word.casefold() for word in words_of(translations)}
        maker = self.error_maker(good, scorer, None)
        # Offered everywhere, one passage that fools the target would end every search at once.
        kinds = ["number", "name", "negation", *random.Random(maker.seed).sample([*MUTATIONS], 2)]
        if settings.kind:
            kinds = [settings.kind] if settings.kind in (*kinds, *MUTATIONS) else []
        errors = await maker.listed(kinds)
        label = Labeller(good, [e for own in errors.values() for e in own], self.listed, known)
        objective = AttackObjective(
            scorer,
            original,
            target,
            held_out,
            settings,
            lambda text: settings.kind is None or settings.kind in label(text),
        )
        operators = AttackOperators(good, errors, self.wordlist, label.names, settings.kind)
        unselected: list[str] = []
        leaders, successes, generations = await self._evolve(
            objective, original, operators, source, unselected
        )
        output = original
        if successes:
            # A confirmed error teaches more than a short one.
            output = min(
                successes, key=lambda t: (not any(label(t).values()), edited_words(original, t))
            )
            made = set(label.errors_in(output))

            async def still_successes(texts: list[str]) -> list[str]:
                # Half of an error, such as half of a dropped sentence, would break the grammar.
                whole = [text for text in texts if made <= set(label.errors_in(text))]
                return await objective.successes_among(whole, settings.budget)

            output = await shrink(original, output, still_successes)
            leaders[-1] = output

        edits = edits_between(original, output)
        room = (
            len(edits) if settings.budget is None else settings.budget - objective.evaluations - 1
        )
        without = [undone(output, edits, edit.group) for edit in edits]
        span, alone = _error_among(edits, output, label)
        for spec in self.metrics:
            await scorer.score([spec], [original, output, alone, *without[: max(0, room)]])
        labels = label(output) if successes else {}
        tried = [
            tried_record(kinds[0], text, scorer, is_random=True)
            for text in unselected
            if (kinds := [kind for kind, is_sure in label(text).items() if is_sure])
        ]

        named = named_texts(candidates)
        elsewhere = [("candidates", text) for _, text in named]
        human = [("reference", text) for text in references]
        listed = [("wordlist", w) for w in words_of([output]) if w.casefold() in self.listed]
        listed += [("dictionary", text) for text in translations]
        origins = Origins(output, named, [elsewhere, human, [("source", source)], listed], "rule")
        history = scorer.history(held_out, original, leaders)
        return dataclasses.replace(
            blank,
            output=output,
            first=texts[0],
            reranked=original,
            fitness=objective.fitness_of(output),
            reranked_fitness=objective.fitness_of(original),
            evaluations=objective.evaluations,
            neural_evaluations=max(
                (len(scorer.scores[s.name]) for s in self.metrics if not s.is_string), default=0
            ),
            fitness_by_generation=[objective.fitness_of(text) for text in leaders],
            generations=generations,
            held_out={held_out.name: history | {"output": scorer.scores[held_out.name][output]}},
            edits=[
                e.record("attack", origins.of(e), scorer.effects(output, without[e.group]))
                for e in edits
            ],
            attack=self._pair(original, output, labels, span, alone, scorer) | {"tried": tried},
            warnings=blank.warnings + scorer.warnings([original]),
        )

    def _pair(
        self,
        good: str,
        bad: str,
        labels: dict[str, bool],
        span: Span | None,
        alone: str,
        scorer: SegmentScorer,
    ) -> dict[str, Any]:
        """Record a pair. Only a success has `labels`, each confirmed or not. If its error has a
        `span`, `alone` is the good translation with that error and no other change."""
        judge, scores = self.roles.get("judge"), scorer.scores
        record = {
            "success": bool(labels),
            "edited_words": edited_words(good, bad),
            "labels": sorted(labels, key=lambda k: (k != self.settings.kind, not labels[k])),
            "confirmed": [kind for kind, is_confirmed in labels.items() if is_confirmed],
            "judge_agrees": scorer.gain(judge, bad, good) < 0 if labels and judge else None,
            "scores": {name: {"good": own[good], "bad": own[bad]} for name, own in scores.items()},
        }
        if span:
            record["error"] = {
                "span": list(span),
                "alone": alone,
                "scores_alone": {name: own[alone] for name, own in scores.items()},
                "is_covered": scorer.gain(self.metrics[0], alone, good) < -TIE,
            }
        return record

    async def _evolve(
        self,
        objective: AttackObjective,
        original: str,
        operators: AttackOperators,
        source: str,
        unselected: list[str],
    ) -> tuple[list[str], list[str], list[dict[str, Any]]]:
        """Evolve until the first success. Return each generation's best text, the successes, and
        each generation's statistics. `unselected` gets the first offspring, which owe nothing to
        the metrics."""
        settings = self.settings
        leaders: list[str] = []
        successes: list[str] = []

        async def evaluate(texts: list[str]) -> list[float]:
            values = await objective.evaluate(texts)
            if not unselected:
                unselected.extend(text for text in dict.fromkeys(texts) if text != original)
            leaders.append(max([*leaders[-1:], *texts], key=objective.fitness_of))
            successes.extend(filter(objective.is_success, texts))
            return values

        scores = ScoreCache(evaluate)
        if settings.budget is not None:
            scores.budget = max(
                1, int(_SHARE_FOR_SEARCHING * settings.budget) - objective.evaluations
            )
        crossover = Crossover("attack", operators.cross)
        recipe = Recipe(operators.mutations, crossover, tournament(settings.tournament))
        founder, seed = Individual(split_words(original), original), seed_for(settings.seed, source)
        evolution = await evolve([founder], recipe, scores, settings, seed, lambda: bool(successes))
        return leaders, successes, evolution.generations


@dataclass
class _Lending(SegmentWork[Segment]):
    job: AttackJob

    async def run(self, segment: Segment, models: ModelClient) -> Record:
        candidates, _ = await self.job.candidates(segment, models)
        return {"texts": candidates and self.job.ranked(segment, candidates, models)}

    async def rescue(
        self, segment: Segment, models: ModelClient, reason: str, level: int
    ) -> Record:
        return {"warnings": [f"failed, so it lends no words to others ({reason})"]}
