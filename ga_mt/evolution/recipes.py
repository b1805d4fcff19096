"""Give the loop a run's operators, for either genome."""

import random
from collections.abc import Awaitable, Callable, Container

from ga_mt.evolution.genome import Genome
from ga_mt.evolution.loop import LEAST_VISIBLE_GAIN, Crossover, Mutation, Recipe
from ga_mt.evolution.mutations.paper import PaperGenome
from ga_mt.evolution.operators import Operators
from ga_mt.evolution.selection import Individual


def recipe_for(
    operators: Operators,
    genome: Genome,
    native: Container[str],
    accepts: Callable[[str], Awaitable[bool]],
    paper: PaperGenome | None = None,
) -> Recipe:
    """The genome's own mutation stands for the `native` ones. The other operators work on the text
    of one part, and the genome reads their results back into genes."""
    settings, parts, own = operators.settings, genome.parts, paper or genome

    def draw(*parents: Individual) -> tuple[int, list[str]]:
        if len(parts) == 1:
            return 0, [parent.text for parent in parents]
        at = random.randrange(len(parts))
        return at, [genome.part_text([g for g in p.genes if g.part == at], at) for p in parents]

    def on_text(name: str) -> Mutation:
        async def mutate(parent: Individual) -> Individual:
            at, [old] = draw(parent)
            found = await operators.mutate(name, old, context := parts[at].context)
            text = found if isinstance(found, str) else context.random.choice(found or [""])
            return own.read(text, name, at, parent) if text.strip() and text != old else parent

        return Mutation(name, mutate, operators.weights[name])

    async def cross_texts(*parents: Individual) -> list[Individual]:
        at, (mother, father) = draw(*parents)
        texts = await operators.cross(mother, father, parts[at].context)
        return [own.read(text, str(settings.crossover), at, *parents) for text in texts]

    mutations = [on_text(name) for name in operators.weights if name not in native]
    if names := [name for name in operators.weights if name in native]:
        mutations.append(
            Mutation(names[0], own.mutate, sum(map(operators.weights.__getitem__, names)))
        )
    crossover = Crossover(str(settings.crossover), cross_texts)
    if operators.is_built_in("crossover", settings.crossover):
        crossover = Crossover("one-point", own.cross)
    fitness = parts[0].fitness
    return Recipe(
        mutations,
        crossover if settings.crossover else None,
        operators.selection,
        accepts,
        fitness.objectives if operators.is_multi_objective else None,
        LEAST_VISIBLE_GAIN * fitness.unit,
    )
