"""What a summary needs of a run's records, gathered in one pass without holding them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from ga_mt.segment import Result

VERSIONS = ("first", "reranked", "output")
POPULATION_FIGURES = ("best", "mean", "diversity")
SIDES = ("source", "output")
WORD_SOURCES = {"glossary", "dictionary", "local quotes", "source", "wordlist", "operator"}
"""The origins that are not systems."""


class MeanCurve:
    """Averages the segments' curves, whose points are numbers or rows of numbers.

    A search that has stopped keeps its last point. A number that is None is left out of its mean.
    """

    _totals: Any = None

    def add(self, curve: Sequence[Any]) -> None:
        if not curve:
            return
        values, totals = np.array(curve, dtype=float), self._totals
        own = np.array([np.where(known := ~np.isnan(values), values, 0), known])
        if totals is not None:
            points = np.arange(max(totals.shape[1], len(curve)))
            own = totals.take(points, axis=1, mode="clip") + own.take(points, axis=1, mode="clip")
        self._totals = own

    def points(self) -> list[Any]:
        return [] if self._totals is None else list(np.ma.divide(*self._totals).tolist())


class Totals:
    def __init__(self, results: Iterable[Result]) -> None:
        # A run with no segments still has every count.
        self.counts = Counter(dict.fromkeys(_counts(Result(0, "", "")), 0))
        self.glossary, self.fixed_words = Counter[str](), Counter[str]()
        self.operators, self.words = Counter[str](), Counter[str]()
        self.bits = defaultdict[str, float](float)
        self.characters = defaultdict[str, float](float)
        """How much of the output each origin wrote."""
        self.fitness: list[tuple[float, float]] = []
        self.judged: list[float] = []
        """The output's leads over the best system, by the system judge."""
        self.held_out = defaultdict[str, list[tuple[float, ...]]](list)
        """Each segment's scores: of the `VERSIONS`, before the search, and the fitness's gain."""
        self.unedited = Counter[frozenset[str]]()
        """The segments that kept their reranked text, by the held-out metrics that scored them."""
        self.against = defaultdict[str, set[str]](set)
        self.curves = defaultdict[str, MeanCurve](MeanCurve)
        self.fitness_curve, self._generations = MeanCurve(), MeanCurve()
        self.system_counts = defaultdict[str, dict[str, Any]](dict)
        for result in results:
            self._add(result)

    def _add(self, result: Result) -> None:
        self.counts.update(_counts(result))
        self.glossary.update(term["status"] for term in result.glossary)
        self.fixed_words.update(fix["cause"] for fix in result.fixed_words)
        self.operators.update(edit["operator"] for edit in result.edits if edit.get("operator"))
        self.fitness_curve.add(result.fitness_by_generation)
        self._generations.add(list(map(itemgetter(*POPULATION_FIGURES), result.generations)))
        if result.fitness is not None:
            self.fitness.append((result.reranked_fitness or 0.0, result.fitness))
        if result.judged:
            self.judged.append(result.judged["output"] - result.judged["best"])
        if result.fitness is not None and result.output == result.reranked and not result.failed:
            self.unedited[frozenset(result.held_out)] += 1
        rise = (result.fitness or 0) - (result.reranked_fitness or 0)
        for name, scores in result.held_out.items():
            before = before_the_search(result, scores)
            self.held_out[name].append((*(scores[version] for version in VERSIONS), before, rise))
            self.against[name].add("references" if result.references else "pseudo-references")
            self.curves[name].add(scores["by_generation"])
        for name, by_system in result.system_counts.items():
            for system, counts in by_system.items():
                own = self.system_counts[name]
                own[system] = np.add(own.get(system, 0.0), counts)
        for side in SIDES if result.uniformity else ():
            self.bits[side] += sum(result.uniformity[side]["bits"])
            self.words[side] += len(result.uniformity[side]["bits"])
        pieces = [(len(edit["new"]), edit["origins"]) for edit in result.edits]
        kept = len(result.output) - sum(size for size, _ in pieces)
        for size, origins in [*pieces, (kept, result.reranked_from)]:
            for origin in origins or ["candidates"]:
                self.characters[origin] += size / max(1, len(origins))

    def evolution(self) -> dict[str, Any]:
        """The edits that each operator made, and the mean of the segments' generations."""
        means = self._generations.points()
        return {
            "edits_by_operator": dict(self.operators.most_common()),
            "generations": [dict(zip(POPULATION_FIGURES, row, strict=True)) for row in means],
        }


def _counts(result: Result) -> dict[str, int]:
    return {
        "segments": 1,
        "changed": int(result.output != result.reranked),
        "repaired": int(result.repaired),
        "vetoed": int(bool(result.vetoed)),
        "failed": int(bool(result.failed)),
        "warned": int(bool(result.warnings)),
        "with_references": int(bool(result.references)),
        "evaluations": result.evaluations,
        "neural_evaluations": result.neural_evaluations,
    }


def before_the_search(result: Result, scores: dict[str, Any]) -> float:
    """Pseudo-references lack the user's terms, so they cannot judge putting them in."""
    has_terms = (result.repaired and result.glossary) or result.fixed_words
    is_blind = has_terms and not result.references
    return float(scores["by_generation"][1] if is_blind else scores["reranked"])
