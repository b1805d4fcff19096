"""Against the best system, as professional raters judge it.

The figures are the mean MQM error of the candidate that each method chooses, so lower is better.
Brackets hold the difference from the best system, with a paired bootstrap's 95% interval. The best
system is picked with hindsight. A text that several systems wrote gets the mean of its ratings.

The ratings judge only existing candidates, so the first two tables stop at reranking
(`--generations 0`). The QE scores are those that the metrics' authors published with the ratings;
no QE model was run. The constants of `--trust` and the floor were chosen on these same two sets.
"""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import numpy as np
import sacrebleu

import ga_mt
from experiments.rated_sets import RatedSet, quality_scores, text_key
from experiments.reporting import table, write_results
from ga_mt.analysis.significance import paired_bootstrap

SETS = ("zh-en", "en-de")
ESTIMATORS = ("CometKiwi", "CometKiwi-XXL", "MetricX-23-QE")
FLOORS = (0.01, 0.02, 0.05, 0.1, 0.2, None)


def best_system(rated: RatedSet) -> tuple[list[str], list[float]]:
    """Its texts, and their MQM errors."""
    best = int(np.mean([row["mqm"] for row in rated.rows], axis=0).argmax())
    texts = [row["candidates"][best]["text"] for row in rated.rows]
    return texts, [-row["mqm"][best] for row in rated.rows]


def as_metric(rated: RatedSet, estimator: str) -> Any:
    """The stored scores, for a fitness that sees only the candidates."""
    stored = {
        (row["source"], text_key(candidate["text"])): score
        for row in rated.rows
        for candidate, score in zip(row["candidates"], quality_scores(row, estimator), strict=True)
    }

    @ga_mt.metric(higher_is_better=True, scale=1, needs=["source"])
    def estimate(samples: Sequence[dict[str, Any]]) -> list[float]:
        # A repaired candidate has no stored score.
        return [stored.get((s["source"], text_key(s["translation"])), 0.0) for s in samples]

    return estimate


def error(rated: RatedSet, estimator: str = ESTIMATORS[0], **options: Any) -> str:
    results = rated.translate(estimator, **options)
    errors = -np.array([rated.rating(result.index, result.reranked) for result in results])
    differences = (errors - best_system(rated)[1])[:, None]
    test = paired_bootstrap(differences, lambda total: float(total[0]) / len(errors))
    low, high = test["interval"]
    return f"{errors.mean():.2f} ({test['gain']:+.2f}; {low:+.2f} to {high:+.2f})"


def methods(sets: Sequence[RatedSet]) -> str:
    rows = [
        ["best system", *(f"{np.mean(best_system(s)[1]):.2f}" for s in sets)],
        ["`consensus`", *map(error, sets)],
    ]
    for name in ESTIMATORS:
        reranking = (error(s, fitness=as_metric(s, name), floor=None, guards=False) for s in sets)
        rows.append([f"reranking by {name}", *reranking])
        rows.append([f"**`--trust`, {name}**", *(error(s, name, trust="given") for s in sets)])
    return table(["WMT23", *SETS], rows)


def floors(sets: Sequence[RatedSet]) -> str:
    def row(floor: float | None, trust: str | None) -> list[str]:
        fitness = [{as_metric(s, ESTIMATORS[0]): 0.8, "chrf": 0.1, "bleu": 0.1} for s in sets]
        cells = (
            error(s, fitness=f, floor=floor, trust=trust)
            for s, f in zip(sets, fitness, strict=True)
        )
        return [f"floor {floor}".lower() + ("" if trust else ", no trust"), *cells]

    return table(["", *SETS], [row(0.05, None), *(row(floor, "given") for floor in FLOORS)])


def search(sets: Sequence[RatedSet]) -> str:
    rows = []
    for rated in sets:
        results = rated.translate(ESTIMATORS[0], trust="given", generations=30)
        changed = sum(result.output != result.reranked for result in results) / len(results)
        references = [[row["references"][0] for row in rated.rows]]
        best, _ = best_system(rated)
        versions = best, [r.reranked for r in results], [r.output for r in results]
        scores = (sacrebleu.corpus_chrf(texts, references).score for texts in versions)
        rows.append([rated.languages, *scores, f"{changed:.0%}"])
    return table(["chrF", "best system by MQM", "reranked", "output", "segments changed"], rows)


def measure(arguments: Namespace) -> None:
    sets = [RatedSet.open(arguments.data / "ratings" / f"wmt23-{pair}.jsonl") for pair in SETS]
    write_results(
        __file__,
        __doc__,
        methods(sets),
        "### The floor of the `comet` preset",
        "CometKiwi's scores stand in for both of its neural metrics, with a weight of 0.8.",
        floors(sets),
        "### The search on top of `--trust`, with CometKiwi",
        search(sets),
    )
