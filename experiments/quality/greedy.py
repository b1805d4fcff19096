"""Evolution against greedy search over the same genes, at the same number of evaluations.

The preset is `consensus` with `evidence=False` and no `local_quotes`, so fitness alone decides.
Every search starts from the same genes, those that gain alone, and the same first generation,
which has one greedy pass. Restarted greedy repeats that pass in random orders, up to 100 times.
Steepest ascent starts from the pass's text, and puts in or takes out the best gene until none
gains. In each part of a text, both may score as many distinct texts as evolution did, and stop
sooner if they find no new one. Gains are over the reranked candidate after its repairs, in points
of fitness (100 times the weighted sum). The intervals are 95% paired bootstraps over segments.
The segments are seeded samples, and `embedding-source` has no floor. Fitness is all that is
measured here, and not quality.
"""

import random
from argparse import Namespace
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

import ga_mt
from experiments.corpora import Corpus
from experiments.rated_sets import RatedSet
from experiments.reporting import table, write_results
from ga_mt.evolution.fitness import ScoreCache
from ga_mt.evolution.genome import Genome
from ga_mt.evolution.loop import Evolution, Recipe, evolve
from ga_mt.evolution.selection import Individual

RESTARTS = 100
NEURAL = {"fitness": {"embedding-source": 1}, "floor": None}
_TIE = 1e-4
"""In points. A neural score's last bits depend on its batch."""
Row = tuple[str, Sequence[str]]


class Found(NamedTuple):
    gain: float
    evaluations: int


async def one_pass(genome: Genome) -> list[Individual]:
    """The first generation has its result already."""
    return []


async def restarted(genome: Genome) -> list[Individual]:
    genes, generator, found = genome.admitted, random.Random(0), []
    for _ in range(RESTARTS):
        if all(part.scores.is_spent for part in genome.parts):
            break
        with patch.object(genome, "admitted", generator.sample(genes, len(genes))):
            found.append(await genome.greedy())
    return found


async def steepest(genome: Genome) -> list[Individual]:
    path = [await genome.greedy()]
    while True:
        own = path[-1].genes
        moves = (
            [g for g in own if g != new] if new in own else [new, *own] for new in genome.admitted
        )
        near = [path[-1], *map(genome._combined, moves)]
        gains = [await genome.gain(individual.genes) for individual in near]
        if not (best := int(np.argmax(gains))):
            return path
        path.append(near[best])


RIVALS = {"one greedy pass": one_pass, "restarted greedy": restarted, "steepest ascent": steepest}


def searched(rows: Sequence[Row], languages: str, **options: Any) -> list[dict[str, Found]]:
    """Each segment's searches run in turn in the place of `evolve`, each from the same scores."""
    segments = []

    async def compare(
        founders: list[Individual],
        recipe: Recipe,
        scores: ScoreCache,
        settings: ga_mt.Settings,
        seed: int,
    ) -> Evolution:
        genome: Genome = recipe.crossover.apply.__self__  # type: ignore[union-attr]
        parts = [part.scores for part in genome.parts]
        start = {cache: dict(cache.known) for cache in (*parts, scores)}

        def found(evolution: Evolution) -> Found:
            gain = evolution.best.fitness - founders[0].score
            return Found(100 * gain, sum(len(part.known) for part in parts))

        evolution = await evolve(founders, recipe, scores, settings, seed)
        own = {"evolution": found(evolution)}
        for part in parts:
            part.budget = len(part.known)
        # With no generations, `evolve` only picks the best text that the guards accept.
        only_pick = settings.model_copy(update={"generations": 0})
        for name, rival in RIVALS.items():
            for cache, known in start.items():
                cache.known = dict(known)
            texts = [*founders, *await rival(genome)]
            own[name] = found(await evolve(texts, recipe, scores, only_pick, seed))
        segments.append(own)
        return evolution

    # A forked worker would append to its own copy of `segments`.
    settings = ga_mt.Settings(evidence=False, local_quotes=False, workers=1, **options)
    sources, candidates = zip(*rows, strict=True)
    with patch("ga_mt.evolution.recipes.evolve", compare):
        run = ga_mt.translate(sources, languages, candidates=candidates, settings=settings)
    if failed := [result.failed for result in run.results if result.failed]:
        raise SystemExit(f"{len(failed)} segments failed: {failed[0]}")
    return segments


def compared(segments: Sequence[dict[str, Found]]) -> str:
    lines = []
    for name in (*RIVALS, "evolution"):
        gain, evaluations = map(fmean, zip(*(own[name] for own in segments), strict=True))
        lines.append([name, gain, f"{evaluations:.1f}"])
        if name in RIVALS:
            lead = np.array([own["evolution"].gain - own[name].gain for own in segments])
            means = np.random.default_rng(0).choice(lead, (10_000, len(lead))).mean(axis=1)
            low, high = np.percentile(means, [2.5, 97.5])
            wins, losses = (lead > _TIE).sum(), (lead < -_TIE).sum()
            lines[-1].append(f"{lead.mean():+.3f} ({low:+.3f} to {high:+.3f})")
            lines[-1].append(f"{wins} / {len(lead) - wins - losses} / {losses}")
    headers = ["search", "mean gain", "evaluations", "evolution's lead", "it wins / ties / loses"]
    return table(headers, lines, 3)


def measure(arguments: Namespace) -> None:
    strong = RatedSet.open(arguments.data / "strong-systems" / "wmt24-en-ru.jsonl.gz")
    paragraphs = [(r["source"], [c["text"] for c in r["candidates"]]) for r in strong.rows]
    corpus = Corpus.open(arguments.data, "wmt22-en-de")
    sentences = list(zip(corpus.sources, corpus.candidates, strict=True))
    blocks = []
    for title, rows, count, languages, options in (
        ("chrF and BLEU, on {} paragraphs of WMT24", paragraphs, 300, "en-ru", {}),
        ("`embedding-source`, on {} paragraphs of WMT24", paragraphs, 100, "en-ru", NEURAL),
        ("`embedding-source`, on {} sentences of WMT22", sentences, 60, "en-de", NEURAL),
    ):
        segments = searched(random.Random(0).sample(rows, count), languages, **options)
        blocks += [f"### {title.format(len(segments))} {languages}", compared(segments)]
    write_results(__file__, __doc__, *blocks)
