"""The generational loop. The aligned search, the published one and the attacks are its recipes."""

import random
import types
from collections.abc import Awaitable, Callable, Coroutine, Generator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from deap import tools

from ga_mt.evolution.fitness import REJECTED, ScoreCache, may_win
from ga_mt.evolution.selection import DeapFitness, Individual, Selection, pareto_front
from ga_mt.settings import Settings
from ga_mt.status import status

# Sums of the same scores can differ in the last bits, which is no reason to change a text.
LEAST_VISIBLE_GAIN = 1e-9

Value = TypeVar("Value")


class Mutation(NamedTuple):
    name: str
    apply: Callable[[Individual], Awaitable[Individual]]
    weight: float = 1.0


class Crossover(NamedTuple):
    name: str
    apply: Callable[[Individual, Individual], Awaitable[Sequence[Individual]]]


@dataclass(frozen=True)
class Recipe:
    """Operators may await a model. They draw from the global `random`, as DEAP's do."""

    mutations: Sequence[Mutation]
    crossover: Crossover | None
    selection: Selection
    accepts: Callable[[str], Awaitable[bool]] | None = None
    """A costly test, which sees only the texts that are about to win."""
    objectives: Callable[[str], tuple[float, ...]] | None = None
    """Gives a scored text's objectives, if NSGA-II is to decide who survives."""
    least_gain: float = LEAST_VISIBLE_GAIN


class Scored(NamedTuple):
    text: str
    fitness: float


@dataclass(kw_only=True)
class Evolution:
    history: list[Scored] = field(default_factory=list)
    """The best text so far in each generation. The first population is generation 0."""
    statistics: list[dict[str, Any]] = field(default_factory=list)
    front: list[Scored] = field(default_factory=list)
    parents: dict[str, tuple[str, tuple[str, ...]]] = field(default_factory=dict)
    """Maps each offspring's text to the operator that first made it, and to its parents' texts."""

    @property
    def best(self) -> Scored:
        return self.history[-1]

    def add(self, best: Scored, population: Sequence[Individual] = ()) -> None:
        """Add a generation, which by default has only the best text."""
        scored = [(i.text, i.score) for i in population] or [best]
        # The texts that may not win count only towards the diversity.
        admitted = [score for _, score in scored if may_win(score)]
        mean = sum(admitted) / len(admitted) if admitted else None
        diversity = round((len(dict(scored)) - 1) / max(1, len(scored) - 1), 4)
        self.history.append(best)
        self.statistics.append({"best": best.fitness, "mean": mean, "diversity": diversity})


async def evolve(
    population: list[Individual],
    recipe: Recipe,
    scores: ScoreCache,
    settings: Settings,
    seed: int,
    until: Callable[[], object] = lambda: False,
) -> Evolution:
    """Evolve a population whose first individual is the one to beat."""
    await _score(population, recipe, scores)
    best = Scored(population[0].text, population[0].score)
    best = await _accepted_leader(population, best.fitness, recipe, scores) or best
    evolution, own_random, last_gain = Evolution(), random.Random(seed), 0
    evolution.add(best, population)
    for generation in range(1, settings.generations + 1):
        if until() or scores.is_spent:
            break
        status.search = f"generation {generation}, best fitness {best.fitness:.3f}"
        offspring = await with_random(own_random, _breed(population, recipe, settings, evolution))
        await _score(offspring, recipe, scores)
        if leader := await _accepted_leader(offspring, best.fitness, recipe, scores):
            best, last_gain = leader, generation
        if recipe.objectives:
            earlier = {individual.text for individual in population}
            offspring = tools.selNSGA2(_distinct([*population, *offspring]), settings.population)
            if any(i.text not in earlier for i in pareto_front(offspring)):
                last_gain = generation
        population = offspring
        evolution.add(best, population)
        if settings.patience is not None and generation - last_gain >= settings.patience:
            break
    if recipe.objectives:
        evolution.front = await _accepted_front(recipe, scores)
    return evolution


async def _breed(
    population: list[Individual], recipe: Recipe, settings: Settings, evolution: Evolution
) -> list[Individual]:
    count = 0 if recipe.objectives else min(settings.elite, settings.population - 1)
    elite = list(tools.selBest(_distinct(population), count, fit_attr="score")) if count else []
    children = list(recipe.selection(population, settings.population - len(elite)))
    for at in range(0, len(children) - 1, 2):
        if recipe.crossover and random.random() < settings.crossover_rate:
            mother, father = children[at : at + 2]
            children[at : at + 2] = await recipe.crossover.apply(mother, father)
            made = recipe.crossover.name, (mother.text, father.text)
            for child in children[at : at + 2]:
                if child.text not in made[1]:
                    evolution.parents.setdefault(child.text, made)
    mutations, rate = recipe.mutations, settings.mutation_rate
    weights = [mutation.weight for mutation in mutations]
    for at, child in enumerate(children):
        if mutations and (rate == 1 or random.random() < rate):
            [mutation] = random.choices(mutations, weights) if mutations[1:] else mutations
            children[at] = await mutation.apply(child)
            if children[at].text != child.text:
                evolution.parents.setdefault(children[at].text, (mutation.name, (child.text,)))
    return elite + children


def _distinct(individuals: Sequence[Individual]) -> list[Individual]:
    return list({individual.text: individual for individual in individuals}.values())


async def _score(individuals: Sequence[Individual], recipe: Recipe, scores: ScoreCache) -> None:
    found = await scores([individual.text for individual in individuals])
    for individual, score in zip(individuals, found, strict=True):
        individual.score = score
        if recipe.objectives:
            own = recipe.objectives(individual.text)
            individual.objectives = DeapFitness(own if may_win(score) else (REJECTED,) * len(own))


async def _accepted_leader(
    population: Sequence[Individual], to_beat: float, recipe: Recipe, scores: ScoreCache
) -> Scored | None:
    while True:
        leader = max(population, key=lambda individual: individual.score)
        if leader.score <= to_beat + recipe.least_gain:
            return None
        if not recipe.accepts or await recipe.accepts(leader.text):
            return Scored(leader.text, leader.score)
        scores.known[leader.text] += REJECTED
        await _score(population, recipe, scores)


async def _accepted_front(recipe: Recipe, scores: ScoreCache) -> list[Scored]:
    """The texts that no other text of the whole search dominates, the best weighted sum first."""
    while True:
        admitted = [Individual((), text) for text, score in scores.known.items() if may_win(score)]
        await _score(admitted, recipe, scores)
        front = [Scored(i.text, i.score) for i in pareto_front(admitted)]
        refused = [text for text, _ in front if recipe.accepts and not await recipe.accepts(text)]
        if not refused:
            return sorted(front, key=lambda scored: -scored.fitness)
        for text in refused:
            scores.known[text] += REJECTED


@types.coroutine
def with_random(own: random.Random, work: Coroutine[Any, Any, Value]) -> Generator[Any, Any, Value]:
    """Do what `await work` does, with the global generator in the state of `own`. Other segments
    run, and draw numbers, whenever it waits."""
    resume: Callable[[Any], Any] = work.send
    value = None
    while True:
        outer = random.getstate()
        random.setstate(own.getstate())
        try:
            awaited = resume(value)
        except StopIteration as end:
            result: Value = end.value
            return result
        finally:
            own.setstate(random.getstate())
            random.setstate(outer)
        try:
            resume, value = work.send, (yield awaited)
        except BaseException as error:
            resume, value = work.throw, error
