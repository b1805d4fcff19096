"""One segment, from its source to its result. Every pool runs this same code."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from ga_mt.engine.panel import Panel
from ga_mt.engine.plan import Plan
from ga_mt.engine.references import pseudo_references
from ga_mt.engine.requests import SampleRequest, Steps, SurprisalRequest
from ga_mt.engine.searching import Material, overflow_warning
from ga_mt.engine.segment_search import SegmentSearch
from ga_mt.information.uniformity import difference, measure, unigram_surprisals
from ga_mt.search.guards.screening import Screening, term_report
from ga_mt.search.loop import Evolution
from ga_mt.segment import Candidate, Result, Segment, Task, seed_for


class TranslationPipeline:
    def __init__(self, plan: Plan, panel: Panel, wordlist: Sequence[str]) -> None:
        self._plan = plan
        self._panel = panel
        self._wordlist = wordlist

    def run(self, task: Task) -> Steps[Result]:
        references = [text for text in task.references if text.strip()]
        warnings: list[str] = []
        candidates = (yield from self._candidates(task, warnings)) if task.source.strip() else []
        if not candidates:
            unplaced = [term_report(term, "missing") for term in task.terms]
            warnings += _glossary_warnings(unplaced)
            return Result(
                task.index,
                task.source,
                "",
                references=references,
                glossary=unplaced,
                warnings=warnings,
            )
        texts = [candidate.text for candidate in candidates]
        settings = self._plan.settings
        screening = Screening(task, texts, self._plan.languages, enabled=settings.guards)
        voters = [
            Candidate(screening.voters[c.text], c.origin, c.logprob)
            for c in candidates
            if c.text in screening.voters
        ]
        pool = pseudo_references(task.source, screening.given_references, voters, settings)
        guard_from = screening.guard_from if settings.guards or task.terms else None
        search = SegmentSearch(self._plan, self._panel, pool, guard_from)
        donors = list(screening.voters.values())
        material = Material(screening.starts, donors, task.offers, self._wordlist)
        evolution = yield from search.run(material, screening.closest)
        glossary = screening.glossary_report(evolution.best.text)
        warnings += search.warnings + screening.warnings(evolution.best.text)
        warnings += _glossary_warnings(glossary)
        judged = Segment(task.source, tuple(references)) if task.references else pool
        held_out = yield from self._held_out(judged, texts[0], evolution, warnings)
        uniformity = yield from self._uniformity(task.source, evolution.best.text)
        return Result(
            index=task.index,
            source=task.source,
            output=evolution.best.text,
            first=texts[0],
            reranked=evolution.reranked.text,
            fitness=evolution.best.fitness,
            reranked_fitness=evolution.reranked.fitness,
            evaluations=evolution.evaluations,
            neural_evaluations=search.neural_evaluations,
            references=references,
            fitness_by_generation=[best.fitness for best in evolution.best_by_generation],
            held_out=held_out,
            uniformity=uniformity,
            glossary=glossary,
            warnings=list(dict.fromkeys(warnings)),
        )

    def rescue(self, task: Task, reason: str, *, with_sampler: bool) -> Steps[Result]:
        """Rerank by consensus, which needs no model."""
        plain = self._plan.consensus_only(with_sampler=with_sampler)
        panel = Panel(plain, (), {})
        result = yield from TranslationPipeline(plain, panel, ()).run(task)
        return dataclasses.replace(
            result,
            fitness=None,
            reranked_fitness=None,
            fitness_by_generation=[],
            warnings=[*result.warnings, f"failed and kept its best candidate ({reason})"],
            failed=reason,
        )

    def _candidates(self, task: Task, warnings: list[str]) -> Steps[list[Candidate]]:
        offered = list(task.candidates)
        if self._plan.sampler:
            seed = seed_for(self._plan.settings.seed, task.source)
            [(sampled, notes)] = yield [SampleRequest("sampler", task.source, seed)]
            offered = sampled + offered
            warnings += notes
        kept = [candidate for candidate in offered if candidate.text.strip()]
        if not kept:
            warnings.append("every candidate is blank or missing, so the output is blank")
        elif len(kept) < len(offered):
            origins = dict.fromkeys(c.origin for c in offered if c.origin and not c.text.strip())
            named = f" ({', '.join(origins)})" if origins else ""
            warnings.append(f"dropped {len(offered) - len(kept)} blank candidate(s){named}")
        return kept

    def _held_out(
        self, segment: Segment, first: str, evolution: Evolution, warnings: list[str]
    ) -> Steps[dict[str, dict[str, Any]]]:
        if not self._plan.held_out:
            return {}
        if not segment.references:
            warnings.append("every reference is blank, so nothing judged this segment")
            return {}
        leaders = [best.text for best in evolution.best_by_generation]
        texts = list(dict.fromkeys([first, *leaders]))
        scorings = yield from self._panel.score(self._plan.held_out, segment, texts)
        judged = {}
        for name, scoring in scorings.items():
            score = dict(zip(texts, scoring.scores.tolist(), strict=True))
            judged[name] = {
                "first": score[first],
                "reranked": score[leaders[0]],
                "output": score[leaders[-1]],
                "by_generation": [score[text] for text in leaders],
            }
            if any(scoring.overflows):
                warnings.append(overflow_warning(name))
        return judged

    def _uniformity(self, source: str, output: str) -> Steps[dict[str, dict[str, Any]]]:
        if not self._plan.language_model:
            return {}
        [profiles] = yield [SurprisalRequest("surprisal", (source, output))]
        languages = self._plan.languages.source, self._plan.languages.target
        sides: dict[str, dict[str, Any]] = {}
        for side, profile, language in zip(("source", "output"), profiles, languages, strict=True):
            measures = measure(profile.bits, unigram_surprisals(profile.words, language))
            sides[side] = {"words": profile.words, "bits": profile.bits, "measures": measures}
        gap = difference(sides["source"]["measures"], sides["output"]["measures"])
        return {**sides, "difference": gap}


def _glossary_warnings(report: list[dict[str, str]]) -> list[str]:
    meaning = {"missing": "could not be placed", "guessed": "was placed by a guess; check it"}
    return [
        f"a glossary term {meaning[entry['status']]} ({entry['source']}: {entry['term']})"
        for entry in report
        if entry["status"] in meaning
    ]
