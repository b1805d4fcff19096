"""The default search: find the rewordings that improve a text, and evolve their combinations."""

import random
from collections.abc import Awaitable, Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice

from rapidfuzz.distance import Indel

from ga_mt.evolution.lexical import dictionary_edits, wordlist_edits
from ga_mt.evolution.loop import (
    LEAST_VISIBLE_GAIN,
    Evaluate,
    Evolution,
    Individual,
    Scored,
    checked_scores,
    evolve,
)
from ga_mt.evolution.rewordings import Rewording, Rewordings
from ga_mt.segment import DictionaryMatch, ScoringContext, seed_for
from ga_mt.settings import Settings

SEARCH_VERSION = 3
"""Raised when the same settings come to give other translations, so that no run mixes the two."""

Check = Callable[[str, str], Awaitable[bool]]
"""Whether the second text may take the place of the first."""


@dataclass(frozen=True)
class SearchInputs:
    """What a search may build with."""

    starts: Sequence[str]
    donors: Sequence[str]
    matches: Sequence[DictionaryMatch] = ()
    wordlist: Sequence[str] = ()
    requote: Callable[[str], str] | None = None
    doubted: Container[str] = ()
    """The starts that lose a near tie."""


class AlignedOperators:
    """An individual's genes are the rewordings that it makes, so none is ever cut in two."""

    def __init__(self, rewordings: Rewordings, by_text: Mapping[str, Rewording]) -> None:
        self.genes: dict[str, tuple[Rewording, ...]] = {
            text: (rewording,) for text, rewording in by_text.items()
        }
        """Of each text that has been bred."""
        self._choices = list(by_text.values())
        self._conflict = cache(rewordings.conflict)
        self._text = cache(lambda genes: rewordings.apply(c for gene in genes for c in gene))

    def populate(self, candidates: Sequence[str], size: int) -> list[Individual]:
        return [Individual(self.genes[text], text) for text in candidates[:size]]

    async def cross(self, mother: Individual, father: Individual) -> tuple[Individual, Individual]:
        """Exchange the rewordings that start after a random one."""
        cut = random.choice(self._choices)
        first, second = (
            self._individual([*(g for g in head if g < cut), *(g for g in tail if g >= cut)])
            for head, tail in ((mother.genes, father.genes), (father.genes, mother.genes))
        )
        return first, second

    async def mutate(self, individual: Individual) -> Individual:
        """Make a rewording, in place of any that it conflicts with, or undo one."""
        drawn, genes = random.choice(self._choices), individual.genes
        return self._individual(
            [gene for gene in genes if gene != drawn] if drawn in genes else [drawn, *genes]
        )

    def _individual(self, wanted: Sequence[Rewording]) -> Individual:
        kept: list[Rewording] = []
        for gene in wanted or self._choices[:1]:
            if not any(self._conflict(gene, other) for other in kept):
                kept.append(gene)
        text = self._text(genes := tuple(sorted(kept)))
        return Individual(self.genes.setdefault(text, genes), text)


class AlignedSearch:
    """Generation 1 tries each rewording of the best candidate alone. Later generations combine
    those that gained."""

    def __init__(
        self,
        candidates: Mapping[str, float],
        evaluate: Evaluate,
        check: Check | None,
        voters: ScoringContext | None,
        settings: Settings,
    ) -> None:
        """`voters`, if given, must be in favour of any words that a rewording only adds."""
        self._voters = voters
        self._scores = checked_scores(list(candidates), list(candidates.values()))
        self._evaluate = evaluate
        self._check = check
        self._settings = settings
        self.linked: list[list[tuple[str, str]]] = []
        """Each rewording that was made, as its changes' old and new words."""

    async def run(self, source: str, inputs: SearchInputs) -> Evolution:
        seed = seed_for(self._settings.seed, source)
        best = max(self._scores, key=self._scores.__getitem__)
        reranked = base = Scored(best, self._scores[best])
        for text in await self._winners([inputs.requote(best)], base) if inputs.requote else ():
            base = Scored(text, self._scores[text])
        rewordings = Rewordings(base.text)
        offered = {rewordings.apply(each): each for each in rewordings.offered_by(inputs.donors)}
        lexical = self._lexical(rewordings, inputs, seed)
        winners = {}
        for text in await self._winners([text for text in offered | lexical if text.strip()], base):
            if text in lexical:
                winners[text] = lexical[text]
            elif not rewordings.only_adds(offered[text]) or self._is_voted_for(base.text, text):
                winners[text] = offered[text]
        history = await self._combine(rewordings, winners, base, seed)
        return Evolution([reranked, *history], len(self._scores))

    def _is_voted_for(self, before: str, after: str) -> bool:
        """chrF stresses recall, so it rewards a word that few voters have, even if the text says
        the same in other words. Under edit distance, a word needs a majority."""
        if self._voters is None:
            return True
        votes = zip(self._voters.references, self._voters.shares, strict=True)
        return sum(w * (Indel.distance(after, t) - Indel.distance(before, t)) for t, w in votes) < 0

    async def _combine(
        self, rewordings: Rewordings, winners: dict[str, Rewording], base: Scored, seed: int
    ) -> list[Scored]:
        """Evolve, and check the rewordings of the best text. Without any that fail, start again."""
        while winners:
            operators = AlignedOperators(rewordings, winners)
            generations = (self._settings.generations - 1) * (len(winners) > 1)
            settings = self._settings.model_copy(
                update={"generations": generations, "budget": None}
            )
            singles = {text: self._scores[text] for text in winners}
            evolution = await evolve(singles, operators, self._score, settings, seed)
            made = operators.genes[evolution.best.text]
            texts = [rewordings.apply(rewording) for rewording in made]
            refused = [t for t in texts if self._check and not await self._check(base.text, t)]
            if not refused:
                self.linked = list(map(rewordings.describe, made))
                return evolution.best_by_generation
            winners = {text: each for text, each in winners.items() if text not in refused}
        return [base]

    def _lexical(
        self, rewordings: Rewordings, inputs: SearchInputs, seed: int
    ) -> dict[str, Rewording]:
        if not (inputs.matches or inputs.wordlist):
            return {}
        words, count, lots = rewordings.words, 2 * self._settings.population, random.Random(seed)
        # A per-sentence list does not say which words its phrases translate.
        listed = [form for m in inputs.matches if not m.source for form in m.targets[0]]
        edited = chain(
            islice(dictionary_edits(words, inputs.matches), count),
            islice(wordlist_edits(words, listed, lots), count),
            islice(wordlist_edits(words, inputs.wordlist, lots), count),
        )
        found = (sum(rewordings.towards(other), ()) for other in dict.fromkeys(edited))
        return {rewordings.apply(rewording): rewording for rewording in found}

    async def _winners(self, texts: Sequence[str], base: Scored) -> list[str]:
        """Those that beat the base by enough, best first."""
        least = max(self._settings.least_gain, LEAST_VISIBLE_GAIN)
        scored = zip(texts, await self._score(texts), strict=True)
        gaining = [text for text, fitness in scored if fitness - base.fitness >= least]
        return sorted(gaining, key=lambda text: -self._scores[text])

    async def _score(self, texts: Sequence[str]) -> list[float]:
        budget, scores = self._settings.budget, self._scores
        room = None if budget is None else max(0, budget - len(scores))
        if new := [text for text in dict.fromkeys(texts) if text not in scores][:room]:
            scores.update(checked_scores(new, await self._evaluate(new)))
        return [scores.get(text, -float("inf")) for text in texts]
