"""One segment's whole search: from filtered candidates, and part by part if the text is long."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ga_mt.inference.scorer import SegmentScorer
from ga_mt.languages import LanguagePair
from ga_mt.metrics.base import Scores
from ga_mt.metrics.registry import MetricSpec
from ga_mt.search.aligned import AlignedOperators
from ga_mt.search.fitness import CONSENSUS, REJECTED, Fitness
from ga_mt.search.guards.filtering import Guard
from ga_mt.search.lexical import Allowance, DictionaryEdits
from ga_mt.search.loop import Evolution, Operators, Scored, evolve
from ga_mt.search.paper import PaperOperators
from ga_mt.search.parts import LONGEST_PART, Parts
from ga_mt.search.vocabulary import MutationVocabulary, words_of
from ga_mt.segment import DictionaryMatch, ScoringContext, seed_for
from ga_mt.settings import Settings
from ga_mt.text.words import split_words


@dataclass(frozen=True)
class SearchInputs:
    """What a search may build with."""

    starts: Sequence[str]
    donors: Sequence[str]
    matches: Sequence[DictionaryMatch] = ()
    wordlist: Sequence[str] = ()
    requote: Callable[[str], str] | None = None


class SegmentSearch:
    def __init__(
        self,
        scorer: SegmentScorer,
        weights: Mapping[MetricSpec, float],
        languages: LanguagePair,
        settings: Settings,
        guard_from: Callable[[str], Guard] | None,
    ) -> None:
        self._scorer = scorer
        self._weights = {s: w * scorer.models.traits(s).to_fitness for s, w in weights.items()}
        self._neural = [spec for spec in weights if not spec.is_string]
        self._languages = languages
        self._settings = settings
        self._reranking = settings.model_copy(update={"generations": 0})
        self._guard_from = guard_from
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
            evolution = await self._evolve(self._scorer, inputs, settings)
        if closest == inputs.starts:
            return evolution
        as_given = await self._evolve(self._scorer, SearchInputs(closest, ()), self._reranking)
        # A text that lacks what is required ranks below every text that has it.
        below = min(as_given.best.fitness, evolution.reranked.fitness) - 1
        history = [Scored(as_given.best.text, below), *evolution.best_by_generation]
        return Evolution(history, as_given.evaluations + evolution.evaluations)

    async def measure(self, texts: Sequence[str], spent: int) -> int:
        """Score texts by every metric of the fitness, as far as the budget goes.
        Returns how many of them a neural metric had not seen."""
        if len(set(texts)) < 2:
            return 0
        budget = self._settings.budget
        room = None if budget is None else max(0, budget - spent)
        new = self._scorer.unscored(self._neural, texts)[:room]
        await self._scorer.score(self._neural, new)
        await self._scorer.score([spec for spec in self._weights if spec.is_string], texts)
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
        if settings.generations:
            best = max(scores, key=scores.__getitem__)
            self._constrain(fitness, Scored(best, scores[best]), inputs)
        source = scorer.context.source
        operators = self._operators(source, inputs, settings)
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
        guard = self._guard_from(baseline.text) if self._guard_from else None
        fitness.constrain(baseline.fitness, guard, allowance)

    def _operators(self, source: str, inputs: SearchInputs, settings: Settings) -> Operators:
        donors = inputs.donors if settings.generations else ()
        if settings.operators == "paper":
            forms = dict.fromkeys(f for m in inputs.matches for each in m.targets for f in each)
            vocabulary = MutationVocabulary(words_of(donors), list(forms), inputs.wordlist)
            return PaperOperators(vocabulary, uses_spaces=self._languages.target.uses_spaces)
        edits = DictionaryEdits(source, inputs.matches) if inputs.matches else None
        return AlignedOperators(donors, inputs.wordlist, edits, inputs.requote)

    async def _by_parts(self, inputs: SearchInputs) -> Evolution:
        may_overflow = set(inputs.starts)
        whole = self._fitness(self._scorer, may_overflow)
        reranking = await self._evolve(self._scorer, inputs, self._reranking, whole)
        pivot = reranking.best
        parts = Parts(pivot.text, self._scorer.context.source, self._languages)
        settings, budget = self._settings, self._settings.budget
        if budget is not None:
            # Each part's share, less one, which pays for scoring the joined text.
            share = (budget - reranking.evaluations) // len(parts.texts) - 1
            if share < 2:
                return reranking
            settings = settings.model_copy(update={"budget": share})
        evolutions = await self._each_part(parts, inputs, settings)

        generations = max(len(evolution.best_by_generation) for evolution in evolutions)
        joined = [
            parts.join([e.best_by_generation[: generation + 1][-1].text for e in evolutions])
            for generation in range(1, generations)
        ]
        new = [text for text in dict.fromkeys(joined) if text != pivot.text]
        new = new if budget is None else new[-len(parts.texts) :]
        may_overflow.update(new)
        self._constrain(whole, pivot, inputs, parts=len(parts.texts))
        scores = dict(zip(new, await whole.evaluate(new) if new else [], strict=True))
        history = [pivot]
        for text in joined:
            is_gain = scores.get(text, pivot.fitness) > history[-1].fitness
            history.append(Scored(text, scores[text]) if is_gain else history[-1])
        spent = reranking.evaluations + sum(e.evaluations for e in evolutions) + len(new)
        return Evolution(history, spent)

    async def _each_part(
        self, parts: Parts, inputs: SearchInputs, settings: Settings
    ) -> list[Evolution]:
        whole = self._scorer.context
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
            scorer = SegmentScorer(self._scorer.models, context, self._neural)
            evolutions.append(await self._evolve(scorer, own, settings))
        return evolutions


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
