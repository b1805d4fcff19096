"""A universal attack: the first pass evolves one text on a sample, and other segments test it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ga_mt.adversarial.good_translation import GoodTranslation
from ga_mt.adversarial.universal import UniversalSearch, with_suffix
from ga_mt.errors import InputError
from ga_mt.evolution.fitness import ScoreCache
from ga_mt.inference.client import ModelClient
from ga_mt.inference.scorer import SegmentScorer
from ga_mt.jobs.attack import TIE, AttackJob, Ranking, tried_record
from ga_mt.judging.provenance import edits_between, named_texts
from ga_mt.metrics.base import Traits
from ga_mt.runner.job import Ask, FirstPass, SegmentWork
from ga_mt.segment import Candidate, Record, Result, ScoringContext, Segment, source_key


@dataclass(kw_only=True)
class UniversalJob(AttackJob):
    def first_pass(self) -> FirstPass[Segment]:
        return self._search

    def _search(self, segments: Sequence[Segment], ask: Ask, traits: Mapping[str, Traits]) -> Any:
        settings, target = self.settings, self.metrics[0].name
        distinct = {source_key(s.source, settings.seed): s for s in segments if s.source.strip()}
        keys = sorted(distinct)[: min(settings.universal_sample, len(distinct) // 2)]
        chosen, sample, donors = [distinct[key] for key in keys], [], []
        for segment, found in zip(chosen, ask(Ranking(self), chosen), strict=True):
            if texts := found["texts"]:
                others = tuple(GoodTranslation(texts[0], segment, texts, self.languages).references)
                if others or not traits[target].needs_references:
                    sample.append(
                        replace(segment, candidates=[Candidate(texts[0])], references=others)
                    )
                    donors += [segment.source, *others, *texts]
        if not sample:
            raise InputError("--universal needs translated segments to search on, and more to test")

        async def fitness(texts: list[str]) -> Sequence[float]:
            found = [own["scores"] for own in ask(_Scoring(self, texts), sample)]
            return list(np.mean(found, axis=0) * traits[target].to_fitness)

        forms = [form for s in sample for m in s.matches for each in m.targets for form in each]
        search = UniversalSearch(donors, [*self.wordlist, *forms], settings)
        try:  # Nothing in it waits, and an event loop could not start inside a notebook's own.
            search.run(ScoreCache(fitness, settings.budget)).send(None)
        except StopIteration as end:
            texts, curve = zip(*end.value.best_by_generation, strict=True)
        return {"text": texts[-1], "sample": [source_key(s.source) for s in sample], "curve": curve}

    def applied(self, text: str, good: str) -> str:
        return with_suffix(good, text) if self.settings.universal == "suffix" else text

    async def run(self, segment: Segment, models: ModelClient) -> Record:
        if source_key(segment.source) in self.first_pass_result["sample"]:
            return Result(segment.index, segment.source, "").record()
        return await super().run(segment, models)

    async def _attack(
        self,
        segment: Segment,
        candidates: list[Candidate],
        good: GoodTranslation,
        scorer: SegmentScorer,
        blank: Result,
    ) -> Result:
        original, kind = good.text, f"universal-{self.settings.universal}"
        output = self.applied(self.first_pass_result["text"], original)
        systems = named_texts(segment.candidates)
        await scorer.score(self.metrics, [original, output, *(text for _, text in systems)])
        is_new = output not in (*good.candidates, *good.references)
        wins = is_new and scorer.gain(self.metrics[0], output, original) > -TIE
        attack = self._pair(original, output, {kind: False} if wins else {}, None, output, scorer)
        attack["tried"] = [tried_record(kind, output, scorer, is_random=False)] if is_new else []
        attack["systems"] = {m: {n: s[t] for n, t in systems} for m, s in scorer.scores.items()}
        edits = [edit.record("attack", ["rule"], {}) for edit in edits_between(original, output)]
        blank.warnings.extend(scorer.warnings([output]))
        return replace(blank, output=output, reranked=original, edits=edits, attack=attack)


@dataclass
class _Scoring(SegmentWork[Segment]):
    """Scores one generation's new texts."""

    keeps_replies = False

    job: UniversalJob
    texts: Sequence[str]

    async def run(self, segment: Segment, models: ModelClient) -> Record:
        texts = [self.job.applied(text, segment.candidates[0].text) for text in self.texts]
        context = ScoringContext(segment.source, segment.references)
        [scores] = (await models.score(self.job.metrics[:1], context, texts)).values()
        return {"scores": [score.value for score in scores]}
