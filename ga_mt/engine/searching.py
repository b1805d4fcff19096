"""Join the search to a run's metrics, for one text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ga_mt.engine.ledger import SegmentScorer
from ga_mt.engine.panel import Panel
from ga_mt.engine.plan import Plan
from ga_mt.engine.requests import Request, Steps
from ga_mt.metrics.base import Scores
from ga_mt.search.aligned import AlignedOperators
from ga_mt.search.fitness import CONSENSUS, REJECTED, Fitness
from ga_mt.search.guards.screening import Guard
from ga_mt.search.lexical import Allowance, DictionaryEdits
from ga_mt.search.loop import Evolution, Operators, evolve
from ga_mt.search.paper import PaperOperators
from ga_mt.search.stock import MutationVocabulary, words_of
from ga_mt.segment import DictionaryMatch, ScoringContext, seed_for
from ga_mt.settings import Settings


@dataclass(frozen=True)
class SearchInputs:
    """What a search may build with."""

    starts: Sequence[str]
    donors: Sequence[str]
    matches: Sequence[DictionaryMatch] = ()
    wordlist: Sequence[str] = ()
    requote: Callable[[str], str] | None = None


class TextSearch:
    def __init__(
        self,
        plan: Plan,
        panel: Panel,
        context: ScoringContext,
        guard_from: Callable[[str], Guard] | None,
        ledger: SegmentScorer | None,
    ) -> None:
        self._plan = plan
        self._ledger = ledger or SegmentScorer(panel, context)
        self._context = context
        self._guard_from = guard_from
        self._weights = {
            spec: weight * panel.traits[spec.typed].to_fitness
            for spec, weight in plan.fitness.items()
        }
        self._neural = [spec for spec in plan.fitness if not spec.is_string]
        cheap = {spec.family: weight for spec, weight in self._weights.items() if spec.is_string}
        has_floor = self._neural and plan.settings.floor is not None
        families = dict.fromkeys([*cheap, *(CONSENSUS if has_floor else ())])
        self.fitness: Fitness[list[Request], list[Any]] = Fitness(
            cheap,
            {family: panel.bind_string(family, context) for family in families},
            self._score_neural if self._neural else None,
            plan.settings.floor,
        )
        self.may_overflow: set[str] = set()
        """Texts that a metric may score in part, because no edit can hide in their tails."""
        self.warnings: list[str] = []

    def run(self, material: SearchInputs, settings: Settings) -> Steps[Evolution]:
        self.may_overflow.update(material.starts)
        seed = seed_for(settings.seed, self._context.source)
        search = evolve(material.starts, self._operators(material, settings), settings, seed)
        texts = next(search)
        values = yield from self.fitness.evaluate(texts)
        if settings.generations:
            self.constrain(texts[int(np.argmax(values))], max(values), material)
        while True:
            try:
                texts = search.send(values)
            except StopIteration as finished:
                evolution: Evolution = finished.value
                return evolution
            values = yield from self.fitness.evaluate(texts)

    def constrain(
        self, baseline: str, fitness: float, material: SearchInputs, parts: int = 1
    ) -> None:
        allowance, limit = None, parts * self._plan.settings.dictionary_allowance
        if material.matches and limit:
            allowance = Allowance(baseline, material.matches, words_of(material.donors), limit)
        guard = self._guard_from(baseline) if self._guard_from else None
        self.fitness.constrain(fitness, guard, allowance)

    def _operators(self, material: SearchInputs, settings: Settings) -> Operators:
        donors = material.donors if settings.generations else ()
        if settings.operators == "paper":
            forms = [form for match in material.matches for each in match.targets for form in each]
            vocabulary = MutationVocabulary(
                words_of(donors), list(dict.fromkeys(forms)), material.wordlist
            )
            return PaperOperators(vocabulary, uses_spaces=self._plan.languages.target.uses_spaces)
        edits = (
            DictionaryEdits(self._context.source, material.matches) if material.matches else None
        )
        return AlignedOperators(donors, material.wordlist, edits, material.requote)

    def _score_neural(self, texts: list[str]) -> Steps[Scores]:
        yield from self._ledger.score(self._neural, texts)
        self.warnings += self._ledger.warnings([t for t in texts if t in self.may_overflow])
        total = np.zeros(len(texts))
        for spec in self._neural:
            scores, cut = self._ledger.scores[spec.typed], self._ledger.overflows[spec.typed]
            total += self._weights[spec] * np.array([scores[text] for text in texts])
            total += REJECTED * np.array([t in cut and t not in self.may_overflow for t in texts])
        return total
