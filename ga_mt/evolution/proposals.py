"""Collect the genes that each feature proposes, and keep those that gain fitness."""

import math
from collections.abc import Sequence

from ga_mt.constraints.pool import Pool
from ga_mt.evolution.context import Context
from ga_mt.evolution.fitness import REJECTED
from ga_mt.evolution.genome import Gene, Genome
from ga_mt.evolution.llm import rewrites
from ga_mt.evolution.loop import LEAST_VISIBLE_GAIN, OwnRandom
from ga_mt.evolution.operators import Operators
from ga_mt.evolution.sentences import exchanges
from ga_mt.evolution.witnesses import Witnesses
from ga_mt.segment import seed_for


async def proposals(
    genome: Genome, pool: Pool, operators: Operators, context: Context, witnesses: Witnesses
) -> tuple[list[Gene], set[str]]:
    """Return every feature's genes, and the mutations that have no more to offer."""
    settings, genes = operators.settings, []
    if context.models.llm and operators.with_llm:
        genes += await rewrites(genome, pool, operators, context)
    if settings.operators == "paper":
        return genes, set()
    # The vote alone never bears out the exchange of a whole sentence.
    if settings.crosses_sentences and witnesses.can_judge_sentences:
        genes += exchanges(genome, pool.vote.paragraph, list(dict.fromkeys(pool.donors)))
    listed, total = set(), sum(operators.weights.values())
    own_random = OwnRandom(seed_for(settings.seed, pool.vote.source))
    for at, part in enumerate(genome.parts):
        for name, weight in operators.weights.items():
            calls = math.ceil(settings.population * settings.mutation_rate * weight / total)
            for _ in range(calls):
                found = await own_random.lend_to(operators.mutate(name, part.text, part.context))
                texts = filter(str.strip, [found] if isinstance(found, str) else found)
                genes += [Gene(genome.changes_to(t, part.passage), name, at) for t in texts]
                if not isinstance(found, str):
                    listed.add(name)
                    break
    # A sentence that differs in one place is a rewording, if that mutation has offered it too.
    return sorted(genes, key=lambda g: g.operator == "sentence" and len(g.changes) == 1), listed


async def gaining(genome: Genome, genes: Sequence[Gene], operators: Operators) -> list[Gene]:
    """The genes that gain enough alone, or in any objective, with the best first."""
    by_part: list[dict[str, Gene]] = [{} for _ in genome.parts]
    for gene in genes:
        by_part[gene.part].setdefault(genome.part_text([gene], gene.part), gene)
    gains, least = {}, max(operators.settings.least_gain, LEAST_VISIBLE_GAIN)
    for part, own in zip(genome.parts, by_part, strict=True):
        objectives = part.fitness.objectives
        for (text, gene), gain in zip(own.items(), await part.gains(list(own)), strict=True):
            if gain >= least * part.fitness.unit or (
                operators.is_multi_objective
                and gain > REJECTED / 2
                and any(map(float.__gt__, objectives(text), objectives(part.text)))
            ):
                gains[gene] = gain
    return sorted(gains, key=lambda gene: -gains[gene])
