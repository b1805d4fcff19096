"""The paper's operators under chrF, against the same search scored by sacrebleu.

A population of 1,000 for 6 generations, on 3 segments spread over WMT22 en-de with its 9 systems as
pseudo-references. Both rows run the same loop with the same seed, and must end on the same text.
sacrebleu scores each changed individual against each pseudo-reference, unless that text has been
scored before, which favours it. It is timed once, and ga-mt at its best of three.
"""

import asyncio
from argparse import Namespace
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from random import Random
from statistics import mean

from sacrebleu import CHRF

from experiments.corpora import Corpus
from experiments.measuring import best_time
from experiments.reporting import table, write_results
from ga_mt import load_settings
from ga_mt.evolution.context import Context
from ga_mt.evolution.fitness import ScoreCache
from ga_mt.evolution.loop import Crossover, Mutation, Recipe, evolve
from ga_mt.evolution.mutations.paper import PaperGenome
from ga_mt.evolution.selection import tournament
from ga_mt.languages import LanguagePair
from ga_mt.metrics.chrf import Chrf
from ga_mt.segment import ScoringContext

GENERATIONS = 6
Bind = Callable[[Sequence[str]], Callable[[list[str]], list[float]]]


def with_sacrebleu(pool: Sequence[str]) -> Callable[[list[str]], list[float]]:
    score = CHRF().sentence_score
    return lambda texts: [mean(score(text, [other]).score for other in pool) for text in texts]


def with_ours(pool: Sequence[str]) -> Callable[[list[str]], list[float]]:
    scorer = Chrf().bind(ScoringContext.pseudo("", pool))
    return lambda texts: list(scorer(texts))


def search(pool: Sequence[str], bind: Bind) -> str:
    score, starts = bind(pool), list(dict.fromkeys(pool))

    async def evaluate(texts: list[str]) -> list[float]:
        return score(texts)

    settings, scores = (
        load_settings(operators="paper", generations=GENERATIONS),
        ScoreCache(evaluate),
    )
    asyncio.run(scores(starts))
    context = Context("", pool, LanguagePair.parse("en-de"), Random(0), None)  # type: ignore[arg-type]
    genome = PaperGenome(starts, context)
    founders = map(genome.read, sorted(starts, key=lambda text: -scores.known[text]))
    population = list(islice(cycle(founders), settings.population))
    crossover, selection = Crossover("one-point", genome.cross), tournament(settings.tournament)
    recipe = Recipe([Mutation("paper", genome.mutate)], crossover, selection)
    return asyncio.run(evolve(population, recipe, scores, settings, 0)).best.text


def measure(arguments: Namespace) -> None:
    pools = Corpus.open(arguments.data, "wmt22-en-de", 3).candidates
    outputs: set[tuple[str, ...]] = set()

    def seconds(bind: Bind, repeats: int) -> float:
        total = best_time(lambda: outputs.add(tuple(search(p, bind) for p in pools)), repeats)
        return total / len(pools) / GENERATIONS

    slow, fast = seconds(with_sacrebleu, 1), seconds(with_ours, 3)
    if len(outputs) > 1:
        raise SystemExit("the two searches ended on different texts")
    rows = [("sacrebleu", 1000 * slow, 1.0), ("ga-mt", 1000 * fast, slow / fast)]
    write_results(__file__, __doc__, table(["", "ms per generation", "times as fast"], rows, 1))
