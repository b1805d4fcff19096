"""One segment's whole search: from screened candidates, and part by part if it is long."""

import dataclasses
from collections.abc import Callable, Sequence

from ga_mt.engine.ledger import SegmentScorer
from ga_mt.engine.panel import Panel
from ga_mt.engine.plan import Plan
from ga_mt.engine.requests import Steps
from ga_mt.engine.searching import SearchInputs, TextSearch
from ga_mt.search.guards.screening import Guard
from ga_mt.search.loop import Evolution, Scored
from ga_mt.search.parts import LONGEST_PART, Parts
from ga_mt.segment import DictionaryMatch, ScoringContext
from ga_mt.settings import Settings
from ga_mt.text.words import split_words


class SegmentSearch:
    def __init__(
        self,
        plan: Plan,
        panel: Panel,
        pool: ScoringContext,
        guard_from: Callable[[str], Guard] | None,
    ) -> None:
        self._plan = plan
        self._panel = panel
        self._pool = pool
        self._guard_from = guard_from
        self._reranking = plan.settings.model_copy(update={"generations": 0})
        self.ledger = SegmentScorer(panel, pool)
        self._searches: list[TextSearch] = []

    @property
    def neural_evaluations(self) -> int:
        return sum(search.fitness.neural_evaluations for search in self._searches)

    @property
    def warnings(self) -> list[str]:
        return [warning for search in self._searches for warning in search.warnings]

    def _search(self, context: ScoringContext) -> TextSearch:
        ledger = self.ledger if context is self._pool else None
        self._searches.append(
            TextSearch(self._plan, self._panel, context, self._guard_from, ledger)
        )
        return self._searches[-1]

    def measure(self, texts: Sequence[str], spent: int) -> Steps[int]:
        """Enter texts in the ledger for every metric of the fitness, as far as the budget goes.
        Returns how many of them a neural metric had not seen."""
        if len(set(texts)) < 2:
            return 0
        neural = [spec for spec in self._plan.fitness if not spec.is_string]
        budget = self._plan.settings.budget
        new = self.ledger.unscored(neural, texts)[
            : None if budget is None else max(0, budget - spent)
        ]
        yield from self.ledger.score(neural, new)
        yield from self.ledger.score([spec for spec in self._plan.fitness if spec.is_string], texts)
        return len(new)

    def run(self, material: SearchInputs, closest: Sequence[str]) -> Steps[Evolution]:
        """`closest` are the best candidates as given, of which the starts may be repairs."""
        settings = self._plan.settings
        is_long = max(map(len, material.starts)) > LONGEST_PART
        is_long = is_long and len(split_words(material.starts[0])) > LONGEST_PART
        if is_long and settings.generations and settings.operators == "aligned":
            evolution = yield from self._by_parts(material)
        else:
            evolution = yield from self._search(self._pool).run(material, settings)
        if closest == material.starts:
            return evolution
        as_given = yield from self._search(self._pool).run(
            SearchInputs(closest, ()), self._reranking
        )
        # A text that lacks what is required ranks below every text that has it.
        below = min(as_given.best.fitness, evolution.reranked.fitness) - 1
        history = [Scored(as_given.best.text, below), *evolution.best_by_generation]
        return Evolution(history, as_given.evaluations + evolution.evaluations)

    def _by_parts(self, material: SearchInputs) -> Steps[Evolution]:
        whole = self._search(self._pool)
        reranking = yield from whole.run(material, self._reranking)
        pivot = reranking.best
        parts = Parts(pivot.text, self._pool.source, self._plan.languages)
        settings, budget = self._plan.settings, self._plan.settings.budget
        if budget is not None:
            # Each part's share, less one, which pays for scoring the joined text.
            share = (budget - reranking.evaluations) // len(parts.texts) - 1
            if share < 2:
                return reranking
            settings = settings.model_copy(update={"budget": share})
        evolutions = yield from self._each_part(parts, material, settings)
        generations = max(len(evolution.best_by_generation) for evolution in evolutions)
        joined = [
            parts.join([e.best_by_generation[: generation + 1][-1].text for e in evolutions])
            for generation in range(1, generations)
        ]
        new = [text for text in dict.fromkeys(joined) if text != pivot.text]
        new = new if budget is None else new[-len(parts.texts) :]
        whole.may_overflow.update(new)
        whole.constrain(pivot.text, pivot.fitness, material, parts=len(parts.texts))
        values = (yield from whole.fitness.evaluate(new)) if new else []
        scores, history = dict(zip(new, values, strict=True)), [pivot]
        for text in joined:
            is_gain = scores.get(text, pivot.fitness) > history[-1].fitness
            history.append(Scored(text, scores[text]) if is_gain else history[-1])
        spent = reranking.evaluations + sum(e.evaluations for e in evolutions) + len(new)
        return Evolution(history, spent)

    def _each_part(
        self, parts: Parts, material: SearchInputs, settings: Settings
    ) -> Steps[list[Evolution]]:
        cut = {text: parts.of(text) for text in {*material.donors, *self._pool.references}}
        evolutions = []
        for at, start in enumerate(parts.texts):
            votes = zip(self._pool.references, self._pool.shares, strict=True)
            voters = [(cut[text][at], share) for text, share in votes if cut[text][at]]
            pool = ScoringContext.pseudo(
                parts.sources[at], *zip(*voters or [(start, 1.0)], strict=True)
            )
            donors = [cut[text][at] for text in material.donors if cut[text][at]]
            matches = _matches_in(material.matches, parts.sources[at], parts.shares[at])
            own = dataclasses.replace(
                material, starts=[start], donors=[start, *donors], matches=matches
            )
            evolutions.append((yield from self._search(pool).run(own, settings)))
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
