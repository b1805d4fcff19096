"""Whether a search improved its translations, or only fooled its fitness."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ga_mt.analysis.significance import FEWEST_FOR_SIGNIFICANCE, paired_mean
from ga_mt.metrics.base import Scores
from ga_mt.runner.manifest import Manifest
from ga_mt.runner.run_folder import RunFolder
from ga_mt.segment import Result

MARGIN = 0.001
"""For Table 2's counts, on a scale of 0 to 1. The paper states none, so this one is ours."""
TIE = 1e-6
"""Below this share of a metric's scale, two scores differ by float noise only."""


def _tally(gains: Scores) -> dict[str, int]:
    better, worse = int((gains > TIE).sum()), int((gains < -TIE).sum())
    return {"better": better, "worse": worse, "same": len(gains) - better - worse}


def _before_the_search(result: Result, scores: Mapping[str, Any]) -> float:
    """Pseudo-references lack the user's terms, so they cannot judge putting them in."""
    has_terms = (result.repaired and result.glossary) or result.fixed_words
    return float(
        scores["by_generation"][1] if has_terms and not result.references else scores["reranked"]
    )


def _judge_by(name: str, folder: RunFolder, fitness_curve: list[float]) -> dict[str, Any]:
    """Say what one held-out metric makes of the run."""
    traits = folder.manifest()["metrics"][name]
    sign, scale = (1 if traits["higher_is_better"] else -1), traits["scale"]
    improved, over_first, over_reranked = np.transpose(
        [
            (
                (result.fitness or 0) - (result.reranked_fitness or 0) > MARGIN,
                sign * (scores["output"] - scores["first"]),
                sign * (scores["output"] - _before_the_search(result, scores)),
            )
            for result in folder.results()
            if (scores := result.held_out.get(name))
        ]
    )
    curve = held_out_curve(folder.results(), name)
    upwards = [sign * value / scale for value in curve]
    return {
        "fitness_improved": int(improved.sum()),
        "fooled": int(improved[over_reranked / scale < -MARGIN].sum()),
        "against_first": _tally(over_first / scale),
        "against_reranked": _tally(over_reranked / scale),
        **paired_mean(over_reranked),
        "curve": curve,
        "parts_at": parting_generation(fitness_curve, upwards),
    }


def _comparison(name: str, test: Mapping[str, Any], baseline: str = "reranking") -> str:
    if test["segments"] < FEWEST_FOR_SIGNIFICANCE:
        return f"{name}: {test['gain']:+.3g} over {baseline} (too few segments to test it)."
    low, high = test["interval"]
    return (
        f"{name}: {test['gain']:+.3g} over {baseline} "
        f"(95% interval {low:+.3g} to {high:+.3g}, p = {test['p']:.3f})."
    )


def _against_systems(manifest: Manifest, best: Mapping[str, Any]) -> list[str]:
    lines = [
        _comparison(f"corpus {name}", test, f"the best single system, {test['system']}")
        for name, test in best.items()
    ]
    if below := [f"{test['system']} by {name}" for name, test in best.items() if test["gain"] < 0]:
        lines.append(f"The output is below the best single system: {', '.join(below)}.")
    settings = manifest["settings"]
    is_weighted = settings["trust"] or settings["system_weights"]
    if manifest.get("systems") and not is_weighted and (below or not best):
        risk = "" if below else ", so the result may be below the best of them"
        lines.append(
            f"Every system had an equal vote{risk}. To weigh the votes, use --preset qe or --trust "
            "with a QE metric, or give --system-weights, which ga-mt tune can find."
        )
    return lines


def give_verdict(
    folder: RunFolder, on_references: Mapping[str, Any], best_systems: Mapping[str, Any]
) -> dict[str, Any]:
    """The two mappings hold, for each corpus score against the human references, its bootstrap
    against reranking and against the best system."""
    fitness_curve = mean_curve(result.fitness_by_generation for result in folder.results())
    names = dict.fromkeys(name for result in folder.results() for name in result.held_out)
    metrics = {name: _judge_by(name, folder, fitness_curve) for name in names}
    lines = []
    for name, found in metrics.items():
        first = found["against_first"]
        lines += [
            _comparison(name, found),
            f"Fitness rose on {found['fitness_improved']} of {found['segments']} segments, and "
            f"{name} fell on {found['fooled']} of those. Against the first candidate it calls "
            f"{first['better']} better, {first['worse']} worse and {first['same']} the same.",
        ]
        if found["parts_at"] is not None:
            lines.append(f"Fitness and {name} part ways after generation {found['parts_at']}.")
    corpus = {f"corpus {name}": test for name, test in on_references.items()}
    lines += [_comparison(name, test) for name, test in corpus.items()]
    lines += _against_systems(folder.manifest(), best_systems)
    tests = metrics | corpus
    lower = [name for name, test in tests.items() if test["gain"] < 0]
    testable = [name for name in lower if tests[name]["segments"] >= FEWEST_FOR_SIGNIFICANCE]
    clearly = [name for name in testable if tests[name]["interval"][1] < 0]
    if clearly:
        lines.append(
            f"WARNING: this run is worse than reranking, by {', '.join(clearly)}. The search has "
            "fooled its fitness: tighten --floor, add a --veto, or use --generations 0."
        )
    elif lower:
        doubt = (
            "by no more than chance could explain" if testable else "on too few segments to tell"
        )
        lines.append(
            f"Warning: this run is worse than reranking by {', '.join(lower)}, though {doubt}."
        )
    elif folder.record_count and not tests and not folder.manifest()["settings"]["held_out"]:
        lines.append("Nothing judged this run: name a --held-out metric, or give references.")
    return {
        "lines": lines,
        "worse_than_reranking": bool(clearly),
        "below_best_system": any(test["gain"] < 0 for test in best_systems.values()),
        "fitness_curve": fitness_curve,
        "metrics": metrics,
        "references": dict(on_references),
    }


def mean_curve(curves: Iterable[Sequence[Any]]) -> list[Any]:
    """Average the segments' curves, whose points are numbers or rows of numbers.

    A search that has stopped keeps its last point. A number that is None is left out of its mean.
    """
    totals = None
    for curve in filter(None, curves):
        values = np.array(curve, dtype=float)
        own = np.stack([np.nan_to_num(values), ~np.isnan(values)])
        if totals is not None:
            points = np.arange(max(totals.shape[1], len(curve)))
            own = totals.take(points, axis=1, mode="clip") + own.take(points, axis=1, mode="clip")
        totals = own
    return [] if totals is None else list(np.ma.divide(*totals).tolist())


def held_out_curve(results: Iterable[Result], name: str) -> list[float]:
    return mean_curve(r.held_out[name]["by_generation"] for r in results if name in r.held_out)


def parting_generation(
    fitness: Sequence[float], held_out: Sequence[float], tie: float = MARGIN / 10
) -> int | None:
    """Find the held-out curve's peak, if the curve has since lost a third of its rise while the
    fitness went on rising."""
    if not fitness or not held_out:
        return None
    peak = len(held_out) - 1 - int(np.argmax(held_out[::-1]))
    has_fallen = held_out[peak] - held_out[-1] > max(tie, (held_out[peak] - held_out[0]) / 3)
    return peak if has_fallen and fitness[-1] > fitness[min(peak, len(fitness) - 1)] else None
