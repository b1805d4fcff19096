"""Give the loop its founders and a run's operators, for either genome."""

import random
from collections.abc import Awaitable, Callable, Container, Iterable, Sequence
from functools import partial
from itertools import cycle, islice

from rapidfuzz.distance import Indel

from ga_mt.evolution.fitness import ScoreCache
from ga_mt.evolution.genome import Gene, Genome, layers_of
from ga_mt.evolution.loop import LEAST_VISIBLE_GAIN, Crossover, Evolution, Mutation, Recipe, evolve
from ga_mt.evolution.mutations.paper import PaperGenome
from ga_mt.evolution.selection import Individual
from ga_mt.evolution.witnesses import Witnesses
from ga_mt.segment import Step, seed_for


async def evolve_edits(
    genome: Genome, base_fitness: float, witnesses: Witnesses, native: set[str]
) -> Evolution:
    """The founders are the base text, each admitted gene alone, and the greedy text."""
    operators, settings = genome.operators, genome.operators.settings
    whole, *more_parts = genome.parts

    async def evaluate(texts: list[str]) -> list[float]:
        return [base_fitness + await genome.gain(genome.genes_of[text]) for text in texts]

    async def accepts(text: str) -> bool:
        for gene in genome.genes_of.get(text, ()):
            if not await witnesses.admit(gene):
                return False
        return not more_parts or genome.pool.allows(genome.base, text)

    founders = [genome.individual([]), await genome.greedy()]
    founders += [genome.individual([gene]) for gene in genome.admitted[: settings.population]]
    has_crossover = not operators.is_built_in("crossover", settings.crossover)
    for at, part in enumerate(genome.parts if has_crossover else ()):
        founders += [genome.read(text, "rewording", at) for text in part.context.candidates]
    founders = list({founder.text: founder for founder in founders}.values())
    finds_more = has_crossover or native != set(operators.weights) or genome.admitted[1:]
    later = {"generations": settings.generations - 1 if finds_more else 0}
    return await evolve(
        founders[: settings.population],
        _recipe(genome, native, accepts),
        ScoreCache(evaluate) if more_parts else whole.scores,
        settings.model_copy(update=later),
        seed_for(settings.seed, genome.pool.vote.source),
    )


async def evolve_words(
    genome: Genome, candidates: Iterable[str]
) -> tuple[Evolution, list[Sequence[Gene]]]:
    """The published search, whose population starts as the candidates, repeated. Return also the
    genes of each step to the best text."""
    operators, [part], base = genome.operators, genome.parts, genome.base
    settings, known, checker = operators.settings, part.scores.known, part.context.models.checker
    roots = dict.fromkeys(candidates, "candidate")
    roots |= {genome.part_text([gene], 0): gene.operator for gene in genome.admitted}
    ranked = sorted(roots, key=lambda text: (text != base, -known[text]))
    paper = PaperGenome(ranked, part.context)

    async def accepts(text: str) -> bool:
        if known[text] - known[base] < settings.least_gain * part.fitness.unit:
            return operators.is_multi_objective
        return not checker or text in roots or await checker.accepts(base, text)

    native = ["paper"] if operators.is_built_in("mutation", "paper") else []
    founders = list(islice(cycle(map(paper.read, ranked)), settings.population))
    recipe = _recipe(genome, native, accepts, paper)
    seed = seed_for(settings.seed, part.context.source)
    evolution = await evolve(founders, recipe, part.scores, settings, seed)
    steps, text = [], evolution.best.text
    while text not in roots:
        operator, parents = evolution.parents[text]
        steps.append(Step(operator, text))
        text = min(parents, key=partial(Indel.distance, text))
    return evolution, layers_of([Step("", base), Step(roots[text], text), *steps[::-1]])


def _recipe(
    genome: Genome,
    native: Container[str],
    accepts: Callable[[str], Awaitable[bool]],
    paper: PaperGenome | None = None,
) -> Recipe:
    """The genome's own mutation stands for the `native` ones. The other operators work on the text
    of one part, and the genome reads their results back into genes."""
    operators, parts, own = genome.operators, genome.parts, paper or genome
    crossover_name, fitness = operators.settings.crossover, parts[0].fitness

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
        return [own.read(text, str(crossover_name), at, *parents) for text in texts]

    mutations = [on_text(name) for name in operators.weights if name not in native]
    if weights := {name: weight for name, weight in operators.weights.items() if name in native}:
        mutations.append(Mutation(next(iter(weights)), own.mutate, sum(weights.values())))
    crossover = Crossover(crossover_name, cross_texts) if crossover_name else None
    if crossover and operators.is_built_in("crossover", crossover_name):
        crossover = Crossover("one-point", own.cross)
    objectives = fitness.objectives if operators.is_multi_objective else None
    least_gain = LEAST_VISIBLE_GAIN * fitness.unit
    return Recipe(mutations, crossover, operators.selection, accepts, objectives, least_gain)
