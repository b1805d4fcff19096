"""Join the search to a run's metrics, for one segment."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ga_mt.engine.panel import Panel
from ga_mt.engine.plan import Plan
from ga_mt.engine.requests import Request, Steps
from ga_mt.metrics.base import Scores
from ga_mt.search.aligned import AlignedOperators
from ga_mt.search.fitness import CONSENSUS, REJECTED, Fitness
from ga_mt.search.loop import Evolution, Operators, evolve
from ga_mt.search.paper import PaperOperators
from ga_mt.search.stock import WordStock
from ga_mt.segment import Segment, seed_for


class SegmentSearch:
    def __init__(self, plan: Plan, panel: Panel, segment: Segment) -> None:
        self._plan = plan
        self._panel = panel
        self._segment = segment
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
            {family: panel.bind_string(family, segment) for family in families},
            self._score_neural if self._neural else None,
            plan.settings.floor,
        )
        self._candidates: Sequence[str] = ()
        self.warnings: list[str] = []

    def run(self, candidates: Sequence[str], stock: WordStock) -> Steps[Evolution]:
        self._candidates = candidates
        settings = self._plan.settings
        operators: Operators = (
            PaperOperators(stock, uses_spaces=self._plan.languages.target.uses_spaces)
            if settings.operators == "paper"
            else AlignedOperators(candidates, stock)
        )
        seed = seed_for(settings.seed, self._segment.source)
        search = evolve(candidates, operators, settings, seed)
        texts = next(search)
        while True:
            values = yield from self.fitness.evaluate(texts)
            try:
                texts = search.send(values)
            except StopIteration as finished:
                evolution: Evolution = finished.value
                return evolution

    def _score_neural(self, texts: list[str]) -> Steps[Scores]:
        scorings = yield from self._panel.score(self._neural, self._segment, texts)
        total = np.zeros(len(texts))
        for spec in self._neural:
            scoring = scorings[spec.typed]
            total += self._weights[spec] * scoring.scores
            for at in np.flatnonzero(scoring.overflows):
                if texts[at] in self._candidates:
                    self.warnings.append(f"{overflow_warning(spec.typed)}, so it was not edited")
                else:
                    total[at] += REJECTED  # An edit could hide in the tail that was cut off.
        return total


def overflow_warning(metric: str) -> str:
    return f"a text is past the token limit of {metric} and was scored in part"
