"""Against the best system, as professional raters judge it.

The figures are the mean MQM error of the candidate that each method chooses, so lower is better.
Brackets hold the difference from the best system, with a paired bootstrap's 95% interval. The best
system is picked with hindsight. A text that several systems wrote gets the mean of its ratings.

The ratings judge only existing candidates, so the first two tables stop at reranking
(`--generations 0`). The QE scores are those that the metrics' authors published with the ratings;
no QE model was run. The constants of `--trust` and the floor were chosen on these same two sets.
"""

import json
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import sacrebleu

import ga_mt
from experiments.reporting import parser_for, table, write_results
from ga_mt.analysis.significance import paired_bootstrap

SETS = ("zh-en", "en-de")
ESTIMATORS = ("CometKiwi", "CometKiwi-XXL", "MetricX-23-QE")
FLOORS = (0.01, 0.02, 0.05, 0.1, 0.2, None)


def _key(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


class RatedSet:
    def __init__(self, data: Path, languages: str) -> None:
        self.languages = languages
        lines = (data / "ratings" / f"wmt23-{languages}.jsonl").read_bytes().splitlines()
        self.rows = list(map(json.loads, lines))
        errors = -np.array([row["mqm"] for row in self.rows])
        best = int(errors.mean(axis=0).argmin())
        self.best_errors = errors[:, best]
        self.best_texts = [row["candidates"][best]["text"] for row in self.rows]

    def scores(self, row: dict[str, Any], estimator: str) -> list[float]:
        found: list[float] = row["stored"].get(estimator) or [
            c["quality"] for c in row["candidates"]
        ]
        return found

    def as_metric(self, estimator: str) -> Any:
        """The stored scores, for a fitness that sees only the candidates."""
        stored = {
            (row["source"], _key(candidate["text"])): score
            for row in self.rows
            for candidate, score in zip(row["candidates"], self.scores(row, estimator), strict=True)
        }

        @ga_mt.metric(higher_is_better=True, scale=1, needs=["source"])
        def estimate(samples: Sequence[dict[str, Any]]) -> list[float]:
            # A repaired candidate has no stored score.
            return [stored.get((s["source"], _key(s["translation"])), 0.0) for s in samples]

        return estimate

    def translate(self, estimator: str = ESTIMATORS[0], **options: Any) -> list[ga_mt.Result]:
        candidates = [
            [
                ga_mt.Candidate(c["text"], c["system"], quality=score)
                for c, score in zip(row["candidates"], self.scores(row, estimator), strict=True)
            ]
            for row in self.rows
        ]
        sources = [row["source"] for row in self.rows]
        settings = ga_mt.load_settings("consensus", **{"generations": 0, **options})
        return ga_mt.translate(
            sources, self.languages, candidates=candidates, settings=settings
        ).results

    def error(self, estimator: str = ESTIMATORS[0], **options: Any) -> str:
        errors = []
        for row, result in zip(self.rows, self.translate(estimator, **options), strict=True):
            rated = zip(row["candidates"], row["mqm"], strict=True)
            errors.append(
                -np.mean([m for c, m in rated if _key(c["text"]) == _key(result.reranked)])
            )
        differences = (np.array(errors) - self.best_errors)[:, None]
        test = paired_bootstrap(differences, lambda total: float(total[0]) / len(errors))
        low, high = test["interval"]
        return f"{np.mean(errors):.2f} ({test['gain']:+.2f}; {low:+.2f} to {high:+.2f})"

    def chrf(self, texts: Sequence[str]) -> str:
        references = [[row["references"][0] for row in self.rows]]
        return f"{sacrebleu.corpus_chrf(texts, references).score:.2f}"


def methods(sets: Sequence[RatedSet]) -> str:
    rows = [
        ["best system", *(f"{s.best_errors.mean():.2f}" for s in sets)],
        ["`consensus`", *(s.error() for s in sets)],
    ]
    for name in ESTIMATORS:
        reranking = (s.error(fitness=s.as_metric(name), floor=None, guards=False) for s in sets)
        rows.append([f"reranking by {name}", *reranking])
        rows.append([f"**`--trust`, {name}**", *(s.error(name, trust="given") for s in sets)])
    return table(["WMT23", *SETS], rows)


def floors(sets: Sequence[RatedSet]) -> str:
    def row(floor: float | None, trust: str | None) -> list[str]:
        fitness = [{s.as_metric(ESTIMATORS[0]): 0.8, "chrf": 0.1, "bleu": 0.1} for s in sets]
        cells = (
            s.error(fitness=f, floor=floor, trust=trust) for s, f in zip(sets, fitness, strict=True)
        )
        return [f"floor {floor}".lower() + ("" if trust else ", no trust"), *cells]

    return table(["", *SETS], [row(0.05, None), *(row(floor, "given") for floor in FLOORS)])


def search(sets: Sequence[RatedSet]) -> str:
    rows = []
    for rated in sets:
        results = rated.translate(trust="given", generations=30)
        changed = sum(result.output != result.reranked for result in results) / len(results)
        versions = rated.best_texts, [r.reranked for r in results], [r.output for r in results]
        rows.append([rated.languages, *map(rated.chrf, versions), f"{changed:.0%}"])
    return table(["chrF", "best system by MQM", "reranked", "output", "segments changed"], rows)


def main() -> None:
    arguments = parser_for(__doc__).parse_args()
    sets = [RatedSet(arguments.data, languages) for languages in SETS]
    write_results(
        __file__,
        __doc__,
        methods(sets),
        "## The floor of the `comet` preset",
        "CometKiwi's scores stand in for both of its neural metrics, with a weight of 0.8.",
        floors(sets),
        "## The search on top of `--trust`, with CometKiwi",
        search(sets),
    )


if __name__ == "__main__":
    main()
