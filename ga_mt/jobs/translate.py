"""One segment of a translation, from its source to its result."""

import dataclasses
import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ga_mt.candidates.health import Finding, healthy, in_one_form
from ga_mt.candidates.pseudo_references import pseudo_references
from ga_mt.candidates.trust import Trust, TrustPass, check_reference_free, trust_weights
from ga_mt.constraints.guards import CandidateFilter, Guard, Guards
from ga_mt.constraints.terminology import Terminology, glossary_warnings, term_report
from ga_mt.errors import InputError
from ga_mt.evolution.aligned import SEARCH_VERSION, SearchInputs
from ga_mt.evolution.loop import Scored
from ga_mt.evolution.search import SegmentSearch
from ga_mt.inference.checker import CheckerClient
from ga_mt.inference.client import ModelClient
from ga_mt.inference.requests import Request
from ga_mt.inference.scorer import SegmentScorer
from ga_mt.inference.stages import ModelSpec, checker_spec, surprisal_spec
from ga_mt.information.uniformity import difference, measure, unigram_surprisals
from ga_mt.jobs.sample import sample_candidates, sampler_for
from ga_mt.jobs.search_job import SearchJob, named_texts
from ga_mt.judging.provenance import MOST_MEASURED_EDITS, Origins, linked_edits, undone
from ga_mt.languages import LanguagePair
from ga_mt.metrics.base import Traits
from ga_mt.metrics.registry import (
    MetricSpec,
    check_names_differ,
    load_string_metric,
    model_identity,
    parse_metric,
    parse_metrics,
)
from ga_mt.runner.job import FirstPass
from ga_mt.runner.manifest import digest
from ga_mt.segment import Candidate, Record, Result, ScoringContext, Segment
from ga_mt.settings import Settings
from ga_mt.text.quotes import LOCAL_MARKS, requoter

_LOG = logging.getLogger("ga_mt")
_MOST_COMPARED_SYSTEMS = 100
# Each candidate meets each pseudo-reference, and each donor's edits meet the other donors'.
_MOST_PSEUDO_REFERENCES = 1024
_MOST_DONORS = 256


def _checker(settings: Settings, held_out: Sequence[MetricSpec]) -> str | None:
    if not (settings.checker and settings.generations and settings.operators == "aligned"):
        return None
    name = settings.substitute(settings.checker)
    for spec in held_out:
        if spec.identity == model_identity(name):
            raise InputError(
                f"{name} is the checker, so it cannot also judge the search as {spec.name}; "
                "name another --checker or --held-out, or none"
            )
    return name


@dataclass(kw_only=True)
class TranslationJob(SearchJob):
    command = "translate"

    veto: MetricSpec | None = None
    trust: Trust | None = None
    checker: str | None = None
    language_model: str | None = None
    dictionary_coverage: dict[str, int] | None = None
    systems: Sequence[str] = ()
    """The named systems among the given candidates, if there is anything to combine."""
    findings: Sequence[Finding] = ()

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
        trusted = trust.metric if trust else None
        check_names_differ([*fitness, *held_out, *filter(None, [veto, trusted])])
        if veto in fitness:
            raise InputError(f"{settings.veto} is in the fitness, so it cannot also be the veto")
        if veto in held_out:
            _LOG.info("%s is the veto, so it is not reported as held out", settings.veto)
        for spec in held_out:
            if spec in fitness or spec == trusted:
                role = "in the fitness" if spec in fitness else "trusted"
                raise InputError(
                    f"{spec.name} is both {role} and held out, so it cannot judge the "
                    "search; name another with --held-out, or --held-out none"
                )
        return cls(
            languages=languages,
            settings=settings,
            fitness=dict(zip(fitness, settings.fitness.values(), strict=True)),
            held_out=tuple(spec for spec in held_out if spec != veto),
            sampler=sampler_for(settings, languages) if samples else None,
            language_model=settings.lm and settings.substitute(settings.lm),
            veto=veto if settings.generations else None,
            trust=trust,
            checker=_checker(settings, held_out),
        )

    @property
    def _source_language_model(self) -> str | None:
        """Set if the source's surprisal needs a network of its own."""
        name = self.settings.source_lm and self.settings.substitute(self.settings.source_lm)
        return name if self.language_model and name != self.language_model else None

    @property
    def models(self) -> Sequence[ModelSpec]:
        names = {"surprisal": self.language_model, "source-surprisal": self._source_language_model}
        surprisal = [surprisal_spec(name, role) for role, name in names.items() if name]
        return [
            *super().models,
            *surprisal,
            *([checker_spec(self.checker)] if self.checker else []),
        ]

    @property
    def metrics(self) -> Sequence[MetricSpec]:
        others = filter(None, [self.veto, self.trust.metric if self.trust else None])
        return tuple({spec.name: spec for spec in (*super().metrics, *others)}.values())

    def check_metrics(self, traits: Mapping[str, Traits]) -> None:
        if self.trust and (metric := self.trust.metric):
            check_reference_free(metric, needs_references=traits[metric.name].needs_references)

    def first_pass(self) -> FirstPass[Segment] | None:
        return TrustPass(self.trust, self.settings, self.candidates) if self.trust else None

    def describe(self, segments: Sequence[Segment]) -> dict[str, Any]:
        searches = self.settings.generations and self.settings.operators == "aligned"
        described = super().describe(segments)
        if self.trust and not self.trust.metric:
            scores = ([(c.origin, c.quality) for c in s.candidates] for s in segments)
            described["inputs"]["quality"] = digest(scores)
        return described | {
            "trust": self.trust and self.trust.metric and self.trust.metric.name,
            "systems": list(self.systems),
            "health": [dataclasses.asdict(finding) for finding in self.findings],
            "options": {"left out": [f.system for f in self.findings if f.left_out != ()]},
            "dictionary_coverage": self.dictionary_coverage,
            "search_version": SEARCH_VERSION if searches else None,
        }

    async def candidates(
        self, segment: Segment, models: ModelClient
    ) -> tuple[list[Candidate], list[str]]:
        if self.findings:
            segment = dataclasses.replace(
                segment, candidates=tuple(healthy(segment, self.findings))
            )
        candidates, warnings = await super().candidates(segment, models)
        return in_one_form(candidates) if self.settings.health_check else candidates, warnings

    async def run(self, segment: Segment, models: ModelClient) -> Record:
        candidates, warnings = await self.candidates(segment, models)
        unplaced = [term_report(term, "missing") for term in segment.terms]
        references = [text for text in segment.references if text.strip()]
        result = Result(segment.index, segment.source, "", references=references, glossary=unplaced)
        if candidates:
            result = await self._translate(segment, candidates, models, result)
        warnings += result.warnings + glossary_warnings(result.glossary)
        return result.record() | {
            "warnings": list(dict.fromkeys(warnings)),
            "system_counts": self._system_counts(segment, references),
        }

    def _system_counts(self, segment: Segment, references: Sequence[str]) -> Record:
        """What each system adds to its corpus scores, for the comparison with the best of them."""
        if not (references and 0 < len(self.systems) <= _MOST_COMPARED_SYSTEMS):
            return {}
        first = {c.origin: c.text for c in reversed(segment.candidates)}
        texts, counts = [first.get(system, "") for system in self.systems], {}
        for name in ("bleu", "chrf"):
            rows = load_string_metric(name, self.languages).statistics(texts, references)
            counts[name] = dict(zip(self.systems, rows.astype(int).tolist(), strict=True))
        return counts

    async def rescue(
        self, segment: Segment, models: ModelClient, reason: str, level: int
    ) -> Record:
        """Do without the judges, which must not cost a translation. Failing that, rerank by
        consensus, with the sampler and then without."""
        if level == 0 and (self.held_out or self.language_model):
            unjudged = dataclasses.replace(self, held_out=(), language_model=None)
            record = await unjudged.run(segment, models)
            record["warnings"].append(f"was translated, but could not be judged ({reason})")
            return record | {"failed": reason}
        settings = self.settings.model_copy(update={"generations": 0})
        reranking = TranslationJob(
            languages=self.languages,
            settings=settings,
            fitness=dict.fromkeys(parse_metrics(["chrf", "bleu"], settings, self.languages), 0.5),
            sampler=self.sampler if level < 2 else None,
            systems=self.systems,
            findings=self.findings,
        )
        record = await reranking.run(segment, models)
        outcome = "kept its best candidate" if record["output"] else "has no translation"
        record["warnings"].append(f"failed and {outcome} ({reason})")
        unknown: Record = {"fitness": None, "reranked_fitness": None, "fitness_by_generation": []}
        return record | unknown | {"failed": reason}

    async def _translate(
        self, segment: Segment, candidates: list[Candidate], models: ModelClient, blank: Result
    ) -> Result:
        settings, first = self.settings, candidates[0].text
        texts = [candidate.text for candidate in candidates]
        trust = await self._trust_weights(segment.source, candidates, models)
        weights = [
            factor * settings.system_weights.get(candidate.origin, 1.0)
            for candidate, factor in zip(candidates, trust, strict=True)
        ]
        filtered = self._filter(segment, texts, weights)
        search_with = partial(self._search, segment, candidates, trust, filtered, models)
        voters = {text: text for text in filtered.voters}
        search, inputs = search_with(voters, filtered.guard_from if settings.guards else None)
        context, closest, terms = search.scorer.context, filtered.closest, None
        if segment.terms or (segment.matches and settings.generations):
            ranked = await search.ranked(filtered.starts, filtered.doubted)
            terms, starts = await self._with_terms(segment, ranked, texts, filtered, models)
            voters = await terms.as_voters([*filtered.voters], starts)
            search, changed = search_with(voters, partial(terms.guard, filtered.guard_from))
            best = (await search.ranked(starts))[0]
            closest = next(([text] for text in (best, terms.original) if text in closest), closest)
            # Words that were put in without the checker only vote, and are never copied.
            inputs = dataclasses.replace(changed, starts=[best], donors=inputs.donors)
        scorer = search.scorer
        evolution = await search.run(inputs, closest)
        # A repair is never vetoed: the text before it lacks something that is required.
        is_repaired = inputs.starts != closest
        fallback = evolution.best_by_generation[is_repaired]
        vetoed = await self._vetoed(scorer, evolution.best, fallback)
        history = evolution.best_by_generation + [fallback] * bool(vetoed)
        leaders = [best.text for best in history]
        output = leaders[-1]

        edits = linked_edits(leaders[0], output, search.linked)
        groups = list(dict.fromkeys(edit.group for edit in edits))[:MOST_MEASURED_EDITS]
        without = {group: undone(output, edits, group) for group in groups}
        extra = await search.measure([output, *without.values()], spent=evolution.evaluations)
        if segment.references:
            context = ScoringContext(segment.source, tuple(blank.references))
        judges = SegmentScorer(models, context, self.held_out)
        held_out = self.held_out if context.references else ()
        await judges.score(held_out, [first, *leaders, *without.values()])
        uniformity = await self._uniformity(segment.source, output, models)

        warnings = search.warnings + filtered.warnings(output) + judges.warnings([first, *leaders])
        if self.held_out and not held_out:
            warnings.append("every reference is blank, so nothing judged this segment")
        origins = self._origins(segment, candidates, output) if edits else None
        effects = {
            group: scorer.effects(output, text) | judges.effects(output, text)
            for group, text in without.items()
        }
        return dataclasses.replace(
            blank,
            output=output,
            first=first,
            reranked=leaders[0],
            reranked_from=list(
                dict.fromkeys(name for name, text in named_texts(candidates) if text == leaders[0])
            ),
            fitness=history[-1].fitness,
            reranked_fitness=history[0].fitness,
            evaluations=evolution.evaluations + extra,
            neural_evaluations=search.neural_evaluations + extra,
            fitness_by_generation=[best.fitness for best in history],
            held_out={spec.name: judges.history(spec, first, leaders) for spec in held_out},
            uniformity=uniformity,
            edits=[e.record(origins.of(e), effects.get(e.group, {})) for e in edits if origins],
            repaired=is_repaired,
            vetoed=vetoed,
            glossary=terms.report(output) if terms else [],
            fixed_words=terms.fixed if terms else [],
            warnings=warnings,
        )

    def _filter(
        self, segment: Segment, texts: Sequence[str], weights: Sequence[float] = ()
    ) -> CandidateFilter:
        if self.settings.guards:
            return Guards(segment, texts, self.languages, weights)
        return CandidateFilter(segment, texts)

    async def _with_terms(
        self,
        segment: Segment,
        ranked: Sequence[str],
        texts: Sequence[str],
        filtered: CandidateFilter,
        models: ModelClient,
    ) -> tuple[Terminology, list[str]]:
        """The texts that the search may start from, once the terms are in them."""
        checker = CheckerClient(models)
        aligner = checker if self.checker and await checker.is_masked() else None
        terms = Terminology(segment, self.languages, aligner, self.listed)
        written = await self._written_with_terms(segment, ranked, terms, models)
        return terms, await terms.starts(ranked, written, texts, filtered.guard_from)

    async def _written_with_terms(
        self, segment: Segment, ranked: Sequence[str], terms: Terminology, models: ModelClient
    ) -> list[str]:
        """The model's translations around the terms, if its best candidate lacks one."""
        if not (self.sampler and terms.lacks_any(ranked[0])):
            return []
        found, _ = await sample_candidates(segment, models, self.settings, with_terms=True)
        written = [c.text for c in self.without_wrappers(found, segment.source) if c.text.strip()]
        # The guards judge them beside the others, which show what a translation must keep.
        both = [*ranked, *written]
        fit = self._filter(segment, both).closest
        return [text for text in written if text in fit]

    async def _trust_weights(
        self, source: str, candidates: Sequence[Candidate], models: ModelClient
    ) -> list[float]:
        if not self.trust:
            return [1.0] * len(candidates)
        scores = await self.trust.scores(source, candidates, models)
        systems = list(map(self.trust.system, candidates))
        return trust_weights(systems, scores, self.first_pass_result, self.settings)

    def _search(
        self,
        segment: Segment,
        candidates: Sequence[Candidate],
        trust: Sequence[float],
        filtered: CandidateFilter,
        models: ModelClient,
        texts: Mapping[str, str],
        guard_from: Callable[[str], Guard] | None,
    ) -> tuple[SegmentSearch, SearchInputs]:
        """A search, and what it may build with. `texts` has each real translation as it should
        vote."""
        source, settings = segment.source, self.settings
        voters = [
            Candidate(texts[c.text], c.origin, c.logprob) for c in candidates if c.text in texts
        ]
        factors = [t for c, t in zip(candidates, trust, strict=True) if c.text in texts]
        context = pseudo_references(source, filtered.given_references, voters, settings, factors)
        context = context.sampled(_MOST_PSEUDO_REFERENCES)
        donors = [texts[text] for text in filtered.donors or filtered.voters]
        donors = donors[:: math.ceil(len(donors) / _MOST_DONORS)]
        requote = requoter(source, donors, self.languages) if settings.local_quotes else None
        if requote:
            requoted = list(map(requote, context.references))
            context = ScoringContext.pseudo(source, requoted, context.shares)
            donors = list(map(requote, donors))
        scorer = SegmentScorer(models, context, self.metrics)
        check = CheckerClient(models).accepts if self.checker else None
        return (
            SegmentSearch(scorer, self.fitness, self.languages, settings, guard_from, check),
            SearchInputs(
                filtered.starts, donors, segment.matches, self.wordlist, requote, filtered.doubted
            ),
        )

    async def _vetoed(self, scorer: SegmentScorer, best: Scored, fallback: Scored) -> str | None:
        """The evolved text if the veto refuses it. It sees pseudo-references only, as it steers."""
        if self.veto is None or best.text == fallback.text:
            return None
        await scorer.score([self.veto], [fallback.text, best.text])
        return best.text if scorer.gain(self.veto, best.text, fallback.text) < 0 else None

    def _origins(self, segment: Segment, candidates: Sequence[Candidate], output: str) -> Origins:
        listed = [
            [(name, " ".join(form for m in matches for forms in m.targets for form in forms))]
            for name, matches in (("glossary", segment.terms), ("dictionary", segment.matches))
        ]
        quotes = [("local quotes", LOCAL_MARKS)] if self.settings.local_quotes else []
        named = named_texts(candidates)
        # Candidates that have an edit's words only in another place are not credited with it.
        elsewhere = [("candidates", " ".join(text for _, text in named))]
        tiers = [*listed, quotes, elsewhere, [("source", segment.source)]]
        return Origins(output, named, tiers, "wordlist")

    async def _uniformity(
        self, source: str, output: str, models: ModelClient
    ) -> dict[str, dict[str, Any]]:
        if not self.language_model:
            return {}
        requests = [Request("surprisal", "profiles", (source, output))]
        if self._source_language_model:
            requests = [
                Request("source-surprisal", "profiles", (source,)),
                Request("surprisal", "profiles", (output,)),
            ]
        profiles = [profile for reply in await models.ask_all(requests) for profile in reply]

        languages = self.languages.source, self.languages.target
        sides: dict[str, dict[str, Any]] = {}
        for side, profile, language in zip(("source", "output"), profiles, languages, strict=True):
            measures = measure(profile.bits, unigram_surprisals(profile.words, language))
            sides[side] = {"words": profile.words, "bits": profile.bits, "measures": measures}
        gap = difference(sides["source"]["measures"], sides["output"]["measures"])
        return {**sides, "difference": gap}
