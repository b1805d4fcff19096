"""What all attacks share: their settings' checks, the good translation, and a pair's record."""

import heapq
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ga_mt.adversarial.error_making import ErrorMaker, Names
from ga_mt.adversarial.good_translation import GoodTranslation
from ga_mt.adversarial.shrinking import edited_words
from ga_mt.candidates.pseudo_references import pseudo_references
from ga_mt.candidates.trust import Trust, Weigher
from ga_mt.errors import InputError
from ga_mt.inference.checker import CheckerClient
from ga_mt.inference.client import ModelClient
from ga_mt.inference.scorer import SegmentScorer
from ga_mt.jobs.sample import sampler_for
from ga_mt.jobs.search_job import SearchJob
from ga_mt.judging.provenance import Edit, edits_between, undone
from ga_mt.languages import LanguagePair
from ga_mt.metrics.base import Traits
from ga_mt.metrics.registry import MetricSpec, parse_metrics
from ga_mt.runner.job import Ask, FirstPass, SegmentWork
from ga_mt.segment import Candidate, Record, Result, ScoringContext, Segment, Span, source_key
from ga_mt.settings.attack import AttackSettings
from ga_mt.settings.error_kinds import UNCHECKED_KINDS

_ONLY_FOR_TRANSLATING = (
    *("preset", "fitness", "floor", "veto", "operators", "least_gain", "local_quotes"),
    *("system_judge", "system_judge_calls", "ratings"),
    *("trust_sharpness", "trust_system_factor", "health_check"),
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
_TIE = 1e-7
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


@dataclass(kw_only=True)
class AttackJob(SearchJob):
    """Its roles are the target, the held-out metric and, if there is one, the judge."""

    command = "attack"

    settings: AttackSettings
    names: Names = field(default_factory=dict)

    @classmethod
    def from_settings(cls, languages: LanguagePair, settings: AttackSettings) -> "AttackJob":
        """Check the settings. No model is touched."""
        is_free = settings.pairs == "free"
        if not settings.target or len(settings.held_out) not in (1, is_free):
            raise InputError(
                "an attack needs one --target and one --held-out metric; "
                "with --pairs minimal or covered, --held-out may be left out"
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
            trust=Trust.from_settings(settings, languages, samples=bool(settings.model)),
            sampler=sampler_for(settings, languages) if settings.model else None,
        )

    def describe(self, segments: Sequence[Segment]) -> dict[str, Any]:
        roles = [spec.name for spec in self.roles]
        return super().describe(segments) | {"roles": roles, "search_version": _SEARCH_VERSION}

    def require_references(self, needy: Sequence[str], segments: Sequence[Segment]) -> None:
        if needy and not (self.sampler or any(s.references or s.candidates[1:] for s in segments)):
            raise InputError(
                f"{needy[0]} needs references; give -r, or more --candidates to stand in for them"
            )

    def first_pass(self) -> FirstPass[Segment]:
        return self._learn

    def _learn(self, segments: Sequence[Segment], ask: Ask, traits: Mapping[str, Traits]) -> Any:
        """Find the good translations of a few segments, which lend them to all the others."""
        drawn = self._draw(segments, _LENDING_SEGMENTS, ask, traits)
        return {"lent": [[segment.source, texts[0]] for segment, texts in drawn]}

    def _draw(
        self, segments: Sequence[Segment], count: int, ask: Ask, traits: Mapping[str, Traits]
    ) -> list[tuple[Segment, list[str]]]:
        """Random segments with distinct sources, each with its `ranked` translations."""
        self.require_references([n for n, own in traits.items() if own.needs_references], segments)
        distinct = {source_key(s.source, self.settings.seed): s for s in segments}
        chosen = [distinct[key] for key in heapq.nsmallest(count, distinct)]
        found = zip(chosen, ask(_Lending(self), chosen), strict=True)
        return [(segment, own["texts"]) for segment, own in found if own.get("texts")]

    async def ranked(
        self, segment: Segment, candidates: Sequence[Candidate], models: ModelClient
    ) -> list[str]:
        """The candidates by trust, and then by chrF against the references or else each other."""
        texts = [candidate.text for candidate in candidates]
        references = tuple(text for text in segment.references if text.strip())
        context = ScoringContext(segment.source, references)
        if not references:
            given = segment.pseudo_references
            context = pseudo_references(segment.source, given, candidates, self.settings)
        scores = dict(zip(texts, models.string_scorer("chrf", context)(texts), strict=True))
        trusted = dict.fromkeys(texts, 0.0)
        if self.trust:
            weigher = Weigher(self.trust, self.languages, self.settings, {})
            rows, _ = await weigher.scores(segment.source, candidates, models)
            trusted = dict(zip(texts, np.sum(rows, axis=(0, 2)), strict=True))
        return sorted(texts, key=lambda text: (text in references, -trusted[text], -scores[text]))

    async def run(self, segment: Segment, models: ModelClient) -> Record:
        candidates, warnings = await self.candidates(segment, models)
        references = [text for text in segment.references if text.strip()]
        result = Result(segment.index, segment.source, "", references=references, warnings=warnings)
        if not candidates:
            return result.record()
        texts = await self.ranked(segment, candidates, models)
        good = GoodTranslation(texts[0], segment, texts, self.languages)
        needy = [spec.name for spec in self.roles if models.traits(spec).needs_references]
        if needy and not good.references:
            warnings.append(f"it has no reference for {needy[0]}, so it was not attacked")
            return result.record()
        if needy and not references:
            warnings.append(f"other candidates stand in for the references of {', '.join(needy)}")
        result = await self._attack(Trial(self, good, candidates, models))
        return result.record() | {"references": references, "warnings": warnings + result.warnings}

    def failed(self, segment: Segment, reason: str) -> Record:
        warnings = [f"failed, so it was not attacked ({reason})"]
        return Result(segment.index, segment.source, "", warnings=warnings, failed=reason).record()

    @abstractmethod
    async def _attack(self, trial: "Trial") -> Result: ...


class Trial(SegmentScorer):
    """Scores the texts that an attack makes of one good translation, and records them."""

    def __init__(
        self, job: AttackJob, good: GoodTranslation, given: list[Candidate], models: ModelClient
    ) -> None:
        super().__init__(models, ScoringContext(good.source, tuple(good.references)), job.roles)
        self.job, self.good, self.candidates = job, good, given

    @property
    def texts(self) -> set[str]:
        """Those that any metric has scored."""
        return set[str]().union(*self.scores.values())

    def error_maker(self) -> ErrorMaker:
        job, lent = self.job, self.job.first_pass_result["lent"]
        checker = CheckerClient(self.models) if job.settings.checker else None
        return ErrorMaker(self.good, checker, job.names, job.wordlist, lent, job.settings.seed)

    def lead(self, spec: MetricSpec, text: str) -> float:
        """A scored text's gain over the good translation. A tie is exactly 0."""
        gain = self.gain(spec, text, self.good.text)
        return gain if abs(gain) > _TIE else 0.0

    async def leads(self, spec: MetricSpec, texts: list[str]) -> list[float]:
        await self.score([spec], texts)
        return [self.lead(spec, text) for text in texts]

    def tried(self, kind: str, text: str, *, is_random: bool) -> dict[str, Any]:
        """A metric that saw only a part of the text has no score for it."""
        seen = (name for name, cut in self.overflows.items() if text not in cut)
        scores = {name: self.scores[name][text] for name in seen if text in self.scores[name]}
        return {"kind": kind, "text": text, "random": is_random, "scores": scores}

    def result(
        self,
        bad: str,
        labels: dict[str, bool],
        origins: Callable[[Edit], list[str]],
        span: Span | None = None,
        alone: str = "",
        **more: Any,
    ) -> Result:
        """Only a success has `labels`, each confirmed or not. If its error has a `span`, `alone` is
        the good translation with that error and no other change."""
        job, good, scores = self.job, self.good.text, self.scores
        judge = job.settings.judge and job.held_out[len(job.settings.held_out)]
        attack = {
            "success": bool(labels),
            "edited_words": edited_words(good, bad),
            "labels": sorted(labels, key=lambda k: (k != job.settings.kind, not labels[k])),
            "confirmed": [kind for kind, is_confirmed in labels.items() if is_confirmed],
            "judge_agrees": self.gain(judge, bad, good) < 0 if labels and judge else None,
            "scores": {name: {"good": own[good], "bad": own[bad]} for name, own in scores.items()},
        }
        if span:
            attack["error"] = {
                "span": list(span),
                "alone": alone,
                "scores_alone": {name: own[alone] for name, own in scores.items()},
                "is_covered": self.lead(job.roles[0], alone) < 0,
            }
        edits = edits_between(good, bad)
        effects = [self.effects(bad, undone(bad, edits, edit.group)) for edit in edits]
        neural = [len(scores[spec.name]) for spec in job.roles if not spec.is_string]
        return Result(
            self.good.segment.index,
            self.good.source,
            bad,
            first=self.candidates[0].text,
            reranked=good,
            evaluations=len(self.texts),
            neural_evaluations=max(neural, default=0),
            edits=[edit.record("attack", origins(edit), effects[edit.group]) for edit in edits],
            attack=attack | more,
            warnings=self.warnings([good, bad]),
        )


@dataclass
class _Lending(SegmentWork[Segment]):
    job: AttackJob

    async def run(self, segment: Segment, models: ModelClient) -> Record:
        candidates, _ = await self.job.candidates(segment, models)
        return {"texts": candidates and await self.job.ranked(segment, candidates, models)}

    def failed(self, segment: Segment, reason: str) -> Record:
        return {"warnings": [f"failed, so it lends no words to others ({reason})"]}
