"""A universal attack: the first pass evolves one text on a sample, and other segments test it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ga_mt.adversarial.good_translation import GoodTranslation
from ga_mt.adversarial.universal import UniversalSearch, applied
from ga_mt.errors import InputError
from ga_mt.evolution.fitness import ScoreCache
from ga_mt.inference.client import ModelClient
from ga_mt.jobs.attack import AttackJob, Trial
from ga_mt.judging.provenance import named_texts
from ga_mt.metrics.base import Traits
from ga_mt.metrics.registry import MetricSpec
from ga_mt.runner.job import Ask, SegmentWork
from ga_mt.segment import Candidate, Record, Result, ScoringContext, Segment, source_key


class UniversalJob(AttackJob):
    def _learn(self, segments: Sequence[Segment], ask: Ask, traits: Mapping[str, Traits]) -> Any:
        settings, target, sample, donors = self.settings, self.roles[0], [], []
        count = min(settings.universal_sample, len({s.source for s in segments}) // 2)
        for own, texts in self._draw(segments, count, ask, traits):
            others = tuple(GoodTranslation(texts[0], own, texts, self.languages).references)
            if others or not traits[target.name].needs_references:
                sample.append(replace(own, candidates=[Candidate(texts[0])], references=others))
                donors += [own.source, *others, *texts]
        if not sample:
            raise InputError("--universal needs translated segments to search on, and more to test")

        async def fitness(texts: list[str]) -> Sequence[float]:
            found = ask(_Scoring(target, settings.universal, texts), sample)
            return list(np.mean([r["scores"] for r in found], 0) * traits[target.name].to_fitness)

        forms = [form for s in sample for m in s.matches for each in m.targets for form in each]
        search = UniversalSearch(donors, [*self.wordlist, *forms], settings)
        try:  # Nothing in it waits, and an event loop could not start inside a notebook's own.
            search.run(ScoreCache(fitness, settings.budget)).send(None)
        except StopIteration as end:
            bests, curve = zip(*end.value.history, strict=True)
        return {"text": bests[-1], "sample": [source_key(s.source) for s in sample], "curve": curve}

    async def run(self, segment: Segment, models: ModelClient) -> Record:
        if source_key(segment.source) in self.first_pass_result["sample"]:
            return Result(segment.index, segment.source, "").record()
        return await super().run(segment, models)

    async def _attack(self, trial: Trial) -> Result:
        good, kind = trial.good, f"universal-{self.settings.universal}"
        output = applied(self.settings.universal, self.first_pass_result["text"], good.text)
        named = named_texts(good.segment.candidates)
        await trial.score(self.roles, [good.text, output, *(text for _, text in named)])
        is_new = output not in (*good.candidates, *good.references)
        labels = {kind: False} if is_new and trial.lead(self.roles[0], output) >= 0 else {}
        tried = [trial.tried(kind, output, is_random=False)] if is_new else []
        systems = {m: {name: own[t] for name, t in named} for m, own in trial.scores.items()}
        return trial.result(output, labels, lambda _: ["rule"], tried=tried, systems=systems)


@dataclass
class _Scoring(SegmentWork[Segment]):
    """Scores one generation's new texts."""

    keeps_replies = False

    target: MetricSpec
    mode: str | None
    texts: Sequence[str]

    async def run(self, segment: Segment, models: ModelClient) -> Record:
        texts = [applied(self.mode, text, segment.candidates[0].text) for text in self.texts]
        context = ScoringContext(segment.source, segment.references)
        [scores] = (await models.score([self.target], context, texts)).values()
        return {"scores": [score for score, _ in scores]}
