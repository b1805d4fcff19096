"""One segment, from its source to its result. Every pool runs this same code."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from ga_mt.engine.candidates import gather_candidates
from ga_mt.engine.ledger import SegmentScorer
from ga_mt.engine.panel import Panel
from ga_mt.engine.plan import Plan
from ga_mt.engine.references import pseudo_references
from ga_mt.engine.requests import Request, Steps, SurprisalRequest
from ga_mt.engine.searching import SearchInputs
from ga_mt.engine.segment_search import SegmentSearch
from ga_mt.information.uniformity import difference, measure, unigram_surprisals
from ga_mt.search.guards.screening import CandidateFilter, glossary_warnings, term_report
from ga_mt.search.loop import Scored
from ga_mt.search.provenance import MOST_MEASURED_EDITS, Origins, edits_between
from ga_mt.segment import Candidate, Result, ScoringContext, Segment
from ga_mt.text.quotes import LOCAL_MARKS, requoter


class TranslationPipeline:
    def __init__(self, plan: Plan, panel: Panel, wordlist: Sequence[str]) -> None:
        self._plan = plan
        self._panel = panel
        self._wordlist = wordlist

    def run(self, segment: Segment) -> Steps[Result]:
        warnings: list[str] = []
        candidates = yield from gather_candidates(self._plan, segment, warnings)
        unplaced = [term_report(term, "missing") for term in segment.terms]
        references = [text for text in segment.references if text.strip()]
        result = Result(segment.index, segment.source, "", references=references, glossary=unplaced)
        if candidates:
            result = yield from self._evolve(segment, candidates, result)
        warnings += result.warnings + glossary_warnings(result.glossary)
        return dataclasses.replace(result, warnings=list(dict.fromkeys(warnings)))

    def rescue(self, segment: Segment, reason: str, level: int) -> Steps[Result]:
        """Do without the judges, which must not cost a translation. Failing that, rerank by
        consensus, with the sampler and then without."""
        plan = self._plan
        if level == 0 and (plan.held_out or plan.language_model):
            unjudged = dataclasses.replace(plan, held_out=(), language_model=None)
            result = yield from TranslationPipeline(unjudged, self._panel, self._wordlist).run(
                segment
            )
            warnings = [*result.warnings, f"was translated, but could not be judged ({reason})"]
            return dataclasses.replace(result, warnings=warnings, failed=reason)
        plain = plan.consensus_only(with_sampler=level < 2)
        result = yield from TranslationPipeline(plain, Panel(plain, (), {}), ()).run(segment)
        return dataclasses.replace(
            result,
            fitness=None,
            reranked_fitness=None,
            fitness_by_generation=[],
            warnings=[*result.warnings, f"failed and kept its best candidate ({reason})"],
            failed=reason,
        )

    def _evolve(
        self, segment: Segment, candidates: list[Candidate], blank: Result
    ) -> Steps[Result]:
        plan, settings, first = self._plan, self._plan.settings, candidates[0].text
        texts = [candidate.text for candidate in candidates]
        screening = CandidateFilter(segment, texts, plan.languages, enabled=settings.guards)
        pool, material = self._material(segment, candidates, screening)
        guard_from = screening.guard_from if settings.guards or segment.terms else None
        search = SegmentSearch(plan, self._panel, pool, guard_from)
        evolution = yield from search.run(material, screening.closest)
        # A repair is never vetoed: the text before it lacks something that is required.
        fallback = evolution.best_by_generation[screening.starts != screening.closest]
        vetoed = yield from self._veto(search.ledger, evolution.best, fallback)
        history = evolution.best_by_generation + [fallback] * bool(vetoed)
        leaders = [best.text for best in history]
        output = leaders[-1]

        edits = edits_between(leaders[0], output)
        undone = [edit.undone(output) for edit in edits[:MOST_MEASURED_EDITS]]
        extra = yield from search.measure([output, *undone], spent=evolution.evaluations)
        judged = (
            ScoringContext(segment.source, tuple(blank.references)) if segment.references else pool
        )
        judges = SegmentScorer(self._panel, judged)
        held_out = plan.held_out if judged.references else ()
        yield from judges.score(held_out, [first, *leaders, *undone])
        warnings = search.warnings + screening.warnings(output) + judges.warnings([first, *leaders])
        if plan.held_out and not held_out:
            warnings.append("every reference is blank, so nothing judged this segment")
        origins = self._origins(segment, candidates) if edits else None
        return dataclasses.replace(
            blank,
            output=output,
            first=first,
            reranked=leaders[0],
            fitness=history[-1].fitness,
            reranked_fitness=history[0].fitness,
            evaluations=evolution.evaluations + extra,
            neural_evaluations=search.neural_evaluations + extra,
            fitness_by_generation=[best.fitness for best in history],
            held_out={spec.typed: judges.stages(spec, first, leaders) for spec in held_out},
            uniformity=(yield from self._uniformity(segment.source, output)),
            edits=[
                edit.record(
                    origins.of(edit),
                    search.ledger.effects(edit, output) | judges.effects(edit, output),
                )
                for edit in edits
                if origins
            ],
            vetoed=vetoed,
            glossary=screening.glossary_report(output),
            warnings=warnings,
        )

    def _material(
        self, segment: Segment, candidates: Sequence[Candidate], screening: CandidateFilter
    ) -> tuple[ScoringContext, SearchInputs]:
        """The pseudo-references, and what the search may build with."""
        plan, settings = self._plan, self._plan.settings
        voters = [
            Candidate(screening.voters[c.text], c.origin, c.logprob)
            for c in candidates
            if c.text in screening.voters
        ]
        pool = pseudo_references(segment.source, screening.given_references, voters, settings)
        donors = list(screening.voters.values())
        requote = requoter(donors, plan.languages) if settings.local_quotes else None
        if requote:
            pool = ScoringContext.pseudo(
                segment.source, list(map(requote, pool.references)), pool.shares
            )
            donors = list(map(requote, donors))
        return pool, SearchInputs(
            screening.starts, donors, segment.matches, self._wordlist, requote
        )

    def _veto(self, ledger: SegmentScorer, best: Scored, fallback: Scored) -> Steps[str | None]:
        """The evolved text if the veto refuses it. It sees pseudo-references only, as it steers."""
        veto = self._plan.veto
        if veto is None or best.text == fallback.text:
            return None
        yield from ledger.score([veto], [fallback.text, best.text])
        return best.text if ledger.gain(veto, best.text, fallback.text) < 0 else None

    def _origins(self, segment: Segment, candidates: Sequence[Candidate]) -> Origins:
        systems = [(c.origin or f"candidate {at + 1}", c.text) for at, c in enumerate(candidates)]
        listed = [
            [(name, " ".join(form for o in matches for forms in o.targets for form in forms))]
            for name, matches in (("glossary", segment.terms), ("dictionary", segment.matches))
        ]
        quotes = [("local quotes", LOCAL_MARKS)] if self._plan.settings.local_quotes else []
        return Origins([systems, *listed, quotes, [("source", segment.source)]], "wordlist")

    def _uniformity(self, source: str, output: str) -> Steps[dict[str, dict[str, Any]]]:
        if not self._plan.language_model:
            return {}
        requests: list[Request] = [SurprisalRequest("surprisal", (source, output))]
        if self._plan.source_language_model:
            requests = [
                SurprisalRequest("source-surprisal", (source,)),
                SurprisalRequest("surprisal", (output,)),
            ]
        profiles = [profile for reply in (yield requests) for profile in reply]
        languages = self._plan.languages.source, self._plan.languages.target
        sides: dict[str, dict[str, Any]] = {}
        for side, profile, language in zip(("source", "output"), profiles, languages, strict=True):
            measures = measure(profile.bits, unigram_surprisals(profile.words, language))
            sides[side] = {"words": profile.words, "bits": profile.bits, "measures": measures}
        gap = difference(sides["source"]["measures"], sides["output"]["measures"])
        return {**sides, "difference": gap}
