"""The generational loop, on DEAP's selection. It awaits the fitness of texts that are new."""

import random
import types
from collections.abc import Awaitable, Callable, Coroutine, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

from deap import tools

from ga_mt.settings import Settings

# Sums of the same scores can differ in the last bits; that is no reason to change a text.
LEAST_VISIBLE_GAIN = 1e-9

Evaluate = Callable[[list[str]], Awaitable[Sequence[float]]]


@dataclass(slots=True)
class Individual:
    """A plain class: those of DEAP's `creator` pickle badly and clone slowly."""

    genes: tuple[Any, ...]
    text: str
    score: float = -float("inf")


class Operators(Protocol):
    """Variation, which may await a model. All randomness comes from `random`, as in DEAP."""

    def populate(self, candidates: Sequence[str], size: int) -> list[Individual]:
        """The first generation, from the candidates in order of fitness."""

    async def cross(
        self, mother: Individual, father: Individual
    ) -> tuple[Individual, Individual]: ...

    async def mutate(self, individual: Individual) -> Individual: ...


@dataclass(frozen=True)
class Scored:
    text: str
    fitness: float


@dataclass(frozen=True)
class Evolution:
    best_by_generation: list[Scored]
    """The best text so far, starting with the reranked candidate at generation 0."""
    evaluations: int

    @property
    def reranked(self) -> Scored:
        return self.best_by_generation[0]

    @property
    def best(self) -> Scored:
        return self.best_by_generation[-1]


class _OwnRandom:
    """Lends the global generator to one search at a time, and takes it back while that waits."""

    def __init__(self, seed: int) -> None:
        self._state = random.Random(seed).getstate()

    @contextmanager
    def _installed(self) -> Iterator[None]:
        outer = random.getstate()
        random.setstate(self._state)
        try:
            yield
        finally:
            self._state = random.getstate()
            random.setstate(outer)

    @types.coroutine
    def lend_to(
        self, breeding: Coroutine[Any, Any, list[Individual]]
    ) -> Generator[Any, Any, list[Individual]]:
        """Like `await breeding`. Other segments run, and draw numbers, whenever it waits."""
        resume: Callable[[Any], Any] = breeding.send
        value = None
        while True:
            try:
                with self._installed():
                    awaited = resume(value)
            except StopIteration as end:
                children: list[Individual] = end.value
                return children
            try:
                resume, value = breeding.send, (yield awaited)
            except BaseException as error:
                resume, value = breeding.throw, error


async def evolve(
    candidates: Mapping[str, float],
    operators: Operators,
    evaluate: Evaluate,
    settings: Settings,
    seed: int,
    until: Callable[[], bool] = lambda: False,
) -> Evolution:
    """Search from the candidates, which come with their fitness and count against the budget."""
    scores = checked_scores(list(candidates), list(candidates.values()))
    ranked = sorted(scores, key=lambda text: -scores[text])
    best = Scored(ranked[0], scores[ranked[0]])
    history = [best]
    own_random = _OwnRandom(seed)
    population = operators.populate(ranked, settings.population) if settings.generations else []
    for individual in population:
        individual.score = scores[individual.text]
    last_gain = 0
    for generation in range(1, settings.generations + 1):
        room = None if settings.budget is None else settings.budget - len(scores)
        if until() or (room is not None and room <= 0):
            break
        population = await own_random.lend_to(_breed(population, operators, settings))
        unseen = list(dict.fromkeys(i.text for i in population if i.text not in scores))[:room]
        if unseen:
            scores.update(checked_scores(unseen, await evaluate(unseen)))
        for individual in population:
            individual.score = scores.get(individual.text, -float("inf"))
        leader = max(population, key=lambda individual: individual.score)
        if leader.score > best.fitness + LEAST_VISIBLE_GAIN:
            best, last_gain = Scored(leader.text, leader.score), generation
        history.append(best)
        if settings.patience is not None and generation - last_gain >= settings.patience:
            break
    least = history[0].fitness + settings.least_gain
    return Evolution([b if b.fitness >= least else history[0] for b in history], len(scores))


def checked_scores(texts: list[str], values: Sequence[float]) -> dict[str, float]:
    if any(value != value for value in values):
        raise ValueError("a fitness is NaN, which would win every tournament")
    return dict(zip(texts, values, strict=True))


async def _breed(
    population: list[Individual], operators: Operators, settings: Settings
) -> list[Individual]:
    elite: list[Individual] = []
    if settings.elite:
        distinct = list({individual.text: individual for individual in population}.values())
        count = min(settings.elite, settings.population - 1)
        elite = tools.selBest(distinct, count, fit_attr="score")
    places = settings.population - len(elite)
    children = tools.selTournament(population, places, settings.tournament, fit_attr="score")
    for at in range(0, places - 1, 2):
        if random.random() < settings.crossover_rate:
            children[at : at + 2] = await operators.cross(*children[at : at + 2])
    return elite + [await operators.mutate(child) for child in children]
