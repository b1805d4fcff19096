"""One segment of a translation, from its source to its result."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any

from ga_mt.candidates.health import Finding, healthy, in_one_form
from ga_mt.candidates.system_judge import SystemJudge
from ga_mt.candidates.trust import Learnt, Trust
from ga_mt.candidates.trust_pass import TrustPass
from ga_mt.constraints.consistency import recorded
from ga_mt.constraints.pool import Constraints, Pool
from ga_mt.constraints.terminology import Terminology, glossary_warnings, term_report
from ga_mt.errors import InputError
from ga_mt.evolution.fitness import quality_terms
from ga_mt.evolution.operators import Operators, load_user_operators
from ga_mt.evolution.search import SEARCH_VERSION, SegmentSearch
from ga_mt.inference.checker import CheckerClient
from ga_mt.inference.client import ModelClient
from ga_mt.inference.llm import LlmClient
from ga_mt.inference.requests import Request
from ga_mt.inference.stages import ModelSpec, checker_spec, surprisal_spec
from ga_mt.jobs.documents import with_choices
from ga_mt.jobs.roles import check_roles, checker_for, llm_for
from ga_mt.jobs.sample import sample_candidates, sampler_for
from ga_mt.jobs.search_job import SearchJob
from ga_mt.judging.judges import Judges
from ga_mt.judging.nbest import nbest
from ga_mt.languages import LanguagePair
from ga_mt.metrics.base import Traits
from ga_mt.metrics.registry import MetricSpec, load_string_metric, parse_metric, parse_metrics
from ga_mt.plugins import UserFunction
from ga_mt.runner.job import FirstPass
from ga_mt.runner.manifest import digest
from ga_mt.segment import Candidate, Record, Result, Segment
from ga_mt.settings import Settings
from ga_mt.text.sentence_alignment import Paragraph

_MOST_COMPARED_SYSTEMS = 100


@dataclass(kw_only=True)
class TranslationJob(SearchJob):
    command = "translate"

    veto: MetricSpec | None = None
    judge: SystemJudge | None = None
    checker: str | None = None
    llm: ModelSpec | None = None
    language_model: str | None = None
    dictionary_coverage: dict[str, int] | None = None
    places_words: bool = False
    """Whether there are terms or a dictionary, whose words the checker must inflect."""
    systems: Sequence[str] = ()
    """The named systems among the given candidates, if there is anything to combine."""
    findings: Sequence[Finding] = ()
    health_checked: str | None = None
    """Hashes of the input that the findings are about."""
    user_operators: Mapping[tuple[str, str], UserFunction] = dataclasses.field(default_factory=dict)

    @classmethod
    def from_settings(
        cls, languages: LanguagePair, settings: Settings, *, has_candidates: bool
    ) -> "TranslationJob":
        """Check the settings. No model is touched."""
        fitness = parse_metrics(settings.fitness, settings, languages)
        held_out = parse_metrics(settings.held_out, settings, languages)
        veto = parse_metric(settings.veto, settings, languages) if settings.veto else None
        samples = bool(settings.model) or not has_candidates
        trust = Trust.from_settings(settings, languages, samples=samples)
        check_roles(fitness, held_out, trust.metrics if trust else (), veto)
        operators = Operators(settings, load_user_operators(settings))
        job = cls(
            languages=languages,
            settings=settings,
            fitness=dict(zip(fitness, settings.fitness.values(), strict=True)),
            held_out=tuple(spec for spec in held_out if spec != veto),
            sampler=sampler_for(settings, languages) if samples else None,
            language_model=settings.lm and settings.substitute(settings.lm),
            veto=veto if settings.generations else None,
            trust=trust,
            checker=checker_for(settings, held_out),
            llm=llm_for(settings, operators),
            user_operators=operators.of_the_user,
        )
        job.check_metrics({})
        return job

    def check_metrics(self, traits: Mapping[str, Traits]) -> None:
        if self.llm and self.operators.with_llm and not quality_terms(self.fitness, traits):
            raise InputError(
                f"{self.operators.with_llm[0]} writes new words, which a vote cannot value; put a "
                "QE metric in the fitness, as in --fitness metricx-qe=1,chrf=0.1"
            )
        super().check_metrics(traits)

    @property
    def operators(self) -> Operators:
        return Operators(self.settings, self.user_operators)

    @property
    def _asked_checker(self) -> str | None:
        """It inflects words, and reads the edits that have only the fitness for a witness."""
        settings = self.settings
        is_vote = settings.evidence and all(spec.is_string for spec in self.fitness)
        is_plain = settings.operators == "aligned" and settings.selection == "tournament"
        is_wanted = self.places_words or self.user_operators or settings.checks_every_edit
        return self.checker if is_wanted or not (is_vote and is_plain) else None

    @property
    def _language_models(self) -> dict[str, str]:
        """By role. The source has one of its own only if that is another network."""
        own = self.settings.source_lm and self.settings.substitute(self.settings.source_lm)
        if not self.language_model:
            return {}
        source = {"source-surprisal": own} if own and own != self.language_model else {}
        return source | {"surprisal": self.language_model}

    @property
    def models(self) -> Sequence[ModelSpec]:
        name, named = self._asked_checker, reversed(self._language_models.items())
        checker = checker_spec(name, inflects=self.places_words) if name else None
        readers = [surprisal_spec(model, role, may_round=True) for role, model in named]
        # Quantising the checker takes much memory for a moment, so it loads early.
        return [model for model in (*super().models, checker, *readers, self.llm) if model]

    @property
    def roles(self) -> Sequence[MetricSpec]:
        others = self.veto, self.judge.metric if self.judge else None
        return (*super().roles, *filter(None, others))

    @property
    def may_fork(self) -> bool:
        return not self.user_operators

    def _trust_pass(self, trust: Trust, learnt: Learnt) -> TrustPass:
        return TrustPass(trust, self.languages, self.settings, learnt, self.judge, self.candidates)

    def first_pass(self) -> FirstPass[Segment] | None:
        return self._trust_pass(self.trust, {}).learn if self.trust else None

    def describe(self, segments: Sequence[Segment]) -> dict[str, Any]:
        searches = self.settings.generations and self.settings.operators == "aligned"
        described = super().describe(segments)
        ids = ((s.index, s.document) for s in segments if s.document)
        described["inputs"]["document ids"] = digest(ids)
        if self.judge and self.judge.ratings:
            described["inputs"]["ratings"] = digest(sorted(self.judge.ratings.items()))
        return described | {
            # These are the systems that vote, which none does beside other pseudo-references.
            "systems": [] if any(s.pseudo_references for s in segments) else list(self.systems),
            "health": [dataclasses.asdict(finding) for finding in self.findings],
            "health_checked": self.health_checked,
            "options": {
                "left out": [f.system for f in self.findings if f.left_out != ()],
                "system judge": self.judge and self.judge.name,
            },
            "dictionary_coverage": self.dictionary_coverage,
            "operators": {str(own): own.revision for own in self.user_operators.values()},
            "search_version": SEARCH_VERSION if searches else None,
        }

    def prepare(self, waiting: Iterable[Segment], segments: Sequence[Segment]) -> Iterable[Segment]:
        shares = self.first_pass_result.get("shares") if self.trust else None
        return with_choices(waiting, segments, self.findings, self.languages, self.settings, shares)

    async def candidates(
        self, segment: Segment, models: ModelClient
    ) -> tuple[list[Candidate], list[str]]:
        if self.findings:
            kept = tuple(healthy(segment, self.findings))
            segment = dataclasses.replace(segment, candidates=kept)
        candidates, warnings = await super().candidates(segment, models)
        return in_one_form(candidates) if self.settings.health_check else candidates, warnings

    async def run(self, segment: Segment, models: ModelClient) -> Record:
        """A segment's main path: candidates, constraints, evolution and judging."""
        references = [text for text in segment.references if text.strip()]
        unplaced = [term_report(term, "missing") for term in segment.terms]
        result = Result(segment.index, segment.source, "", references=references, glossary=unplaced)
        checker = CheckerClient(models) if self._asked_checker else None
        llm = LlmClient(models, self.languages, self.settings.llm_calls) if self.llm else None
        search = SegmentSearch(
            models,
            self.fitness,
            self.operators,
            self.languages,
            checker,
            self.wordlist,
            self.veto,
            llm,
        )

        candidates, warnings = await self.candidates(segment, models)
        if candidates:
            pool, trust, paragraph = await self._constrain(segment, candidates, search)
            outcome = await search.run(pool, self.listed)
            judges = Judges(segment, candidates, search, self.held_out, list(self._language_models))
            result = await judges.judge(pool, outcome, result)
            weigher = self.trust and self._trust_pass(self.trust, self.first_pass_result)
            judged = await weigher.check(segment, result.output, models) if weigher else {}
            quality, best = {}, result.reranked
            if weigher and weigher.trust.metrics:
                quality = await weigher.own_scores(segment.source, best, paragraph, models)
            elif self.trust and self.trust.sign:
                given = [c.quality or 0.0 for c in candidates if c.text == best]
                quality = {"given": fmean(given)} if given else {}
            result = dataclasses.replace(
                result, nbest=nbest(outcome, pool.starts, trust), judged=judged, quality=quality
            )

        warnings += result.warnings + glossary_warnings(result.glossary)
        warnings += llm.warnings if llm else []
        return result.record() | {
            "warnings": list(dict.fromkeys(warnings)),
            **self._by_system(segment, references),
            "document": segment.document,
            "choices": list(recorded(segment.choices, self.languages.target, result.output)),
        }

    def _by_system(self, segment: Segment, references: Sequence[str]) -> Record:
        """Each system's text and what that adds to its corpus scores, to compare with the best."""
        first = {c.origin: c.text for c in reversed(segment.candidates)}
        names = self.systems if len(self.systems) <= _MOST_COMPARED_SYSTEMS else ()
        counts = {}
        for name in ("bleu", "chrf") if references and names else ():
            metric = load_string_metric(name, self.languages)
            rows = metric.statistics([first.get(s, "") for s in names], references)
            counts[name] = dict(zip(names, rows.astype(int).tolist(), strict=True))
        return {"systems": {s: first[s] for s in names if s in first}, "system_counts": counts}

    async def rescue(
        self, segment: Segment, models: ModelClient, reason: str, level: int
    ) -> Record:
        """Do without the judges and the user's operators, which must not cost a translation. Then
        rerank by consensus, with the sampler and then without."""
        job = dataclasses.replace(self, held_out=(), language_model=None, judge=None)
        is_judged = self.held_out or self.language_model or self.judge
        if level == 0 and is_judged and not self.user_operators:
            record = await job.run(segment, models)
            record["warnings"].append(f"was translated, but could not be judged ({reason})")
            return record | {"failed": reason}
        settings, unknown = self.settings.model_copy(update={"generations": 0}), dict[str, Any]()
        job = dataclasses.replace(job, settings=settings, llm=None, veto=None)
        if level > 0 or not self.user_operators:
            consensus = parse_metrics(["chrf", "bleu"], settings, self.languages)
            job.fitness = dict.fromkeys(consensus, 0.5)
            job.sampler, job.trust, job.checker = self.sampler if level < 2 else None, None, None
            unknown = {"fitness": None, "reranked_fitness": None, "fitness_by_generation": []}
        record = await job.run(segment, models)
        outcome = "kept its best candidate" if record["output"] else "has no translation"
        record["warnings"].append(f"failed and {outcome} ({reason})")
        return record | unknown | {"failed": reason}

    async def _constrain(
        self, segment: Segment, candidates: Sequence[Candidate], search: SegmentSearch
    ) -> tuple[Pool, dict[str, float], Paragraph | None]:
        """Return also each text's mean standing in trust, and the sentences that were scored."""
        models, settings = search.models, self.settings
        weigher = self.trust and self._trust_pass(self.trust, self.first_pass_result)
        factors, paragraph, trusted = [[1.0] * len(candidates)], None, dict[str, float]()
        if weigher and "standings" in weigher.learnt:
            rows, paragraph = await weigher.scores(segment.source, candidates, models)
            factors, trusted = weigher.weigh(candidates, rows)
        constraints = Constraints(segment, candidates, factors, paragraph, self.languages, settings)
        pool = constraints.guarded()

        if segment.terms:
            pool = await self._with_terms(pool, constraints, search)

        async def likelihood(source: str, texts: Sequence[str]) -> list[float]:
            asked = Request("sampler", "logprobs", ((source, tuple(texts)),))
            return [logprob for logprob, _ in (await models.ask(asked))[0]]

        # A model can judge its own samples, but not the outputs of systems that may be better.
        is_sampled = self.sampler and not (settings.server or segment.candidates)
        estimate = partial(weigher.estimate, models) if weigher and weigher.trust.metrics else None
        pool = dataclasses.replace(
            pool, estimate=estimate, likelihood=likelihood if is_sampled else None
        )
        return pool, trusted, paragraph

    async def _with_terms(
        self, pool: Pool, constraints: Constraints, search: SegmentSearch
    ) -> Pool:
        segment, models = constraints.segment, search.models
        aligner = search.checker if search.checker and await search.checker.is_masked() else None
        terms = Terminology(segment, self.languages, aligner)
        ranked, written = await search.ranked(pool), []
        if self.sampler and terms.lacking(ranked[0]):
            found, _ = await sample_candidates(segment, models, self.settings, with_terms=True)
            written = [c.text for c in self.without_wrappers(found, segment.source)]
        return await constraints.with_terms(pool, terms, ranked, [*filter(str.strip, written)])
