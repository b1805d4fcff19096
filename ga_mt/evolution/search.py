"""One segment's whole search: from filtered candidates, and part by part if the text is long."""

import dataclasses
from collections.abc import Awaitable, Callable, Container, Mapping, Sequence
from functools import cache

import numpy as np

from ga_mt.constraints.guards import Guard
from ga_mt.evolution.aligned import AlignedSearch, Check, SearchInputs
from ga_mt.evolution.fitness import CONSENSUS, REJECTED, Fitness
from ga_mt.evolution.lexical import Allowance
from ga_mt.evolution.loop import Evolution, Scored, evolve
from ga_mt.evolution.paper import PaperOperators
from ga_mt.evolution.parts import LONGEST_PART, Parts
from ga_mt.evolution.vocabulary import MutationVocabulary, words_of
from ga_mt.inference.scorer import SegmentScorer
from ga_mt.languages import LanguagePair
from ga_mt.metrics.base import Scores
from ga_mt.metrics.registry import MetricSpec
from ga_mt.segment import DictionaryMatch, ScoringContext, seed_for
from ga_mt.settings import Settings
from ga_mt.text.words import split_words

_NEAR_TIE = 0.015


class SegmentSearch:
    def __init__(
        self,
        scorer: SegmentScorer,
        weights: Mapping[MetricSpec, float],
        languages: LanguagePair,
        settings: Settings,
        guard_from: Callable[[str], Guard] | None,
        check: Check | None,
    ) -> None:
        self.scorer = scorer
        self._weights = {s: w * scorer.models.traits(s).to_fitness for s, w in weights.items()}
        self._neural = [spec for spec in weights if not spec.is_string]
        self._languages = languages
        self._settings = settings
        self._reranking = settings.model_copy(update={"generations": 0})
        self._guard_from = guard_from
        self._check = check
        self.linked: list[list[tuple[str, str]]] = []
        """Each rewording that was made, as its changes' old and new words."""
        self.neural_evaluations = 0
        self.warnings: list[str] = []

    async def run(self, inputs: SearchInputs, closest: Sequence[str]) -> Evolution:
        """`closest` are the best candidates as given, of which the starts may be repairs."""
        settings = self._settings
        is_long = max(map(len, inputs.starts)) > LONGEST_PART
        is_long = is_long and len(split_words(inputs.starts[0])) > LONGEST_PART
        if is_long and settings.generations and settings.operators == "aligned":
            evolution = await self._by_parts(inputs)
        else:
            evolution = await self._evolve(self.scorer, inputs, settings)
        if closest == inputs.starts:
            return evolution
        given = SearchInputs(closest, (), doubted=inputs.doubted)
        as_given = await self._evolve(self.scorer, given, self._reranking)
        history = [as_given.best, *evolution.best_by_generation]
        return Evolution(history, as_given.evaluations + evolution.evaluations)

    async def ranked(self, texts: Sequence[str], doubted: Container[str] = ()) -> list[str]:
        """By fitness, the best first."""
        texts = list(dict.fromkeys(texts))
        scores = await self._fitness(self.scorer, set(texts)).evaluate(texts)
        return _ranked(dict(zip(texts, scores, strict=True)), doubted)

    async def measure(self, texts: Sequence[str], spent: int) -> int:
        """Score texts by every metric of the fitness, as far as the budget goes.
        Returns how many of them a neural metric had not seen."""
        if len(set(texts)) < 2:
            return 0
        budget = self._settings.budget
        room = None if budget is None else max(0, budget - spent)
        new = self.scorer.unscored(self._neural, texts)[:room]
        await self.scorer.score(self._neural, new)
        await self.scorer.score([spec for spec in self._weights if spec.is_string], texts)
        return len(new)

    async def _evolve(
        self,
        scorer: SegmentScorer,
        inputs: SearchInputs,
        settings: Settings,
        fitness: Fitness | None = None,
    ) -> Evolution:
        fitness = fitness or self._fitness(scorer, set(inputs.starts))
        starts = list(dict.fromkeys(inputs.starts))
        scores = dict(zip(starts, await fitness.evaluate(starts), strict=True))
        best = _ranked(scores, inputs.doubted)[0]
        scores |= {text: REJECTED + score for text, score in scores.items() if score > scores[best]}
        if settings.generations:
            self._constrain(fitness, Scored(best, scores[best]), inputs)
        source = scorer.context.source
        if settings.generations and settings.operators == "aligned":
            has_chrf = any(spec.family in ("chrf", "chrf++") for spec in self._weights)
            voters = scorer.context if has_chrf else None
            search = AlignedSearch(scores, fitness.evaluate, self._check, voters, settings)
            evolution = await search.run(source, inputs)
            self.linked += search.linked
            return evolution
        operators = self._paper_operators(inputs if settings.generations else SearchInputs((), ()))
        seed = seed_for(settings.seed, source)
        return await evolve(scores, operators, fitness.evaluate, settings, seed)

    def _fitness(self, scorer: SegmentScorer, may_overflow: set[str]) -> Fitness:
        """A metric may score the texts of `may_overflow` in part: no edit hides in their tails."""

        async def neural(texts: list[str]) -> Scores:
            await scorer.score(self._neural, texts)
            self.neural_evaluations += len(texts)
            self.warnings += scorer.warnings([text for text in texts if text in may_overflow])
            total = np.zeros(len(texts))
            for spec in self._neural:
                scores, cut = scorer.scores[spec.name], scorer.overflows[spec.name]
                total += self._weights[spec] * np.array([scores[text] for text in texts])
                total += REJECTED * np.array([t in cut and t not in may_overflow for t in texts])
            return total

        cheap = {spec.family: weight for spec, weight in self._weights.items() if spec.is_string}
        has_floor = self._neural and self._settings.floor is not None
        families = dict.fromkeys([*cheap, *(CONSENSUS if has_floor else ())])
        return Fitness(
            cheap,
            {family: scorer.models.string_scorer(family, scorer.context) for family in families},
            neural if self._neural else None,
            self._settings.floor,
        )

    def _constrain(
        self, fitness: Fitness, baseline: Scored, inputs: SearchInputs, parts: int = 1
    ) -> None:
        allowance, limit = None, parts * self._settings.dictionary_allowance
        if inputs.matches and limit:
            allowance = Allowance(baseline.text, inputs.matches, words_of(inputs.donors), limit)
        # Most segments have no text that could win, and so never need their guard.
        guard_from = self._guard_from and cache(self._guard_from)
        guard = (lambda text: guard_from(baseline.text)(text)) if guard_from else None
        fitness.constrain(baseline.fitness, guard, allowance)

    def _paper_operators(self, inputs: SearchInputs) -> PaperOperators:
        forms = dict.fromkeys(f for m in inputs.matches for each in m.targets for f in each)
        vocabulary = MutationVocabulary(words_of(inputs.donors), list(forms), inputs.wordlist)
        return PaperOperators(vocabulary, uses_spaces=self._languages.target.uses_spaces)

    async def _by_parts(self, inputs: SearchInputs) -> Evolution:
        may_overflow = set(inputs.starts)
        whole = self._fitness(self.scorer, may_overflow)
        reranking = await self._evolve(self.scorer, inputs, self._reranking, whole)
        pivot = reranking.best
        parts = Parts(pivot.text, self.scorer.context.source, self._languages)
        settings, budget = self._settings, self._settings.budget
        if budget is not None:
            # Each part's share, less two, which pay for scoring the joined texts.
            share = (budget - reranking.evaluations) // len(parts.texts) - 2
            if share < 2:
                return reranking
            settings = settings.model_copy(update={"budget": share})
        evolutions = await self._each_part(parts, inputs, settings)

        self._constrain(whole, pivot, inputs, parts=len(parts.texts))
        scores = {pivot.text: pivot.fitness}

        async def joined(texts: Sequence[str]) -> Scored:
            text = parts.join(texts)
            if text not in scores:
                may_overflow.add(text)
                [scores[text]] = await whole.evaluate([text])
            return Scored(text, scores[text])

        best = await _accept_parts(parts.texts, [e.best.text for e in evolutions], joined)
        spent = reranking.evaluations + sum(e.evaluations for e in evolutions) + len(scores) - 1
        return Evolution([pivot, best], spent)

    async def _each_part(
        self, parts: Parts, inputs: SearchInputs, settings: Settings
    ) -> list[Evolution]:
        whole = self.scorer.context
        cut = {text: parts.of(text) for text in {*inputs.donors, *whole.references}}
        evolutions = []
        for at, (start, source) in enumerate(zip(parts.texts, parts.sources, strict=True)):
            votes = zip(whole.references, whole.shares, strict=True)
            voters = [(cut[text][at], share) for text, share in votes if cut[text][at]]
            context = ScoringContext.pseudo(source, *zip(*voters or [(start, 1.0)], strict=True))
            own = dataclasses.replace(
                inputs,
                starts=[start],
                donors=[start, *(cut[text][at] for text in inputs.donors if cut[text][at])],
                matches=_matches_in(inputs.matches, source, parts.shares[at]),
            )
            scorer = SegmentScorer(self.scorer.models, context, self._neural)
            evolutions.append(await self._evolve(scorer, own, settings))
        return evolutions


def _ranked(scores: Mapping[str, float], doubted: Container[str]) -> list[str]:
    return sorted(scores, key=lambda text: _NEAR_TIE * (text in doubted) - scores[text])


async def _accept_parts(
    old: Sequence[str], new: Sequence[str], joined: Callable[[Sequence[str]], Awaitable[Scored]]
) -> Scored:
    """Take the new parts that the whole text gains by. If it refuses some parts together, each
    half of them is tried, so that one bad part does not void the others."""
    taken, best = list(old), await joined(old)
    waiting = [[at for at, text in enumerate(new) if text != old[at]]]
    while waiting:
        places = waiting.pop()
        texts = list(taken)
        for at in places:
            texts[at] = new[at]
        if (tried := await joined(texts)).fitness > best.fitness:
            taken, best = texts, tried
        elif half := len(places) // 2:
            waiting += [places[half:], places[:half]]
    return best


def _matches_in(
    matches: Sequence[DictionaryMatch], source: str, share: tuple[float, float]
) -> list[DictionaryMatch]:
    start, end = share
    return [
        match
        if match.position is None
        else dataclasses.replace(match, position=(match.position - start) / (end - start))
        for match in matches
        if match.source in source
    ]
