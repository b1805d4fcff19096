"""`summary.json`: the first candidate, the reranked one and the output, side by side."""

import statistics
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from ga_mt.analysis.closeness import gaps
from ga_mt.analysis.significance import paired_gain
from ga_mt.analysis.verdict import give_verdict, mean_curve
from ga_mt.information.language_check import warn_of_unknown_languages
from ga_mt.information.profile import Profile
from ga_mt.information.uniformity import MEASURES, difference, global_variance
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import load_string_metric
from ga_mt.runner.manifest import Manifest, run_signature
from ga_mt.runner.run_folder import RunFolder
from ga_mt.segment import Record, Result

VERSIONS = ("first", "reranked", "output")
POPULATION_FIGURES = ("best", "mean", "diversity")
_SIDES = ("source", "output")


def finish_translation(folder: RunFolder) -> dict[str, Any]:
    """Put the records in order, fill in what needs all of them, and write the summary."""
    manifest = folder.manifest()
    means = _mean_surprisals(folder.results())
    folder.rewrite(_with_global_variance(result, means) for result in folder.results())
    scores, tests, best = _by_references(folder, LanguagePair.parse(manifest["languages"]))
    verdict = give_verdict(folder, tests, best)
    summary = {
        "signature": run_signature(manifest),
        **_totals(folder.results()),
        "held_out": _held_out(folder.results(), manifest, verdict["metrics"]),
        "references": scores,
        "best_system": best,
        "trust_shares": manifest.get("first_pass", {}).get("shares", {}),
        "verdict": verdict,
        "uniformity": _uniformity(folder.results()),
        "mean_surprisal": means,
        "unknown_languages": _unknown_languages(folder.results(), manifest) if means else [],
        "dictionary_coverage": manifest.get("dictionary_coverage"),
        "glossary": Counter(term["status"] for row in folder.results() for term in row.glossary),
        "fixed_words": Counter(fix["cause"] for row in folder.results() for fix in row.fixed_words),
        **summarise_evolution(folder),
    }
    folder.write_summary(summary)
    return summary


def summarise_evolution(folder: RunFolder) -> dict[str, Any]:
    """Count the edits that each operator made, and average the segments' generations."""
    operators = (edit.get("operator") for result in folder.results() for edit in result.edits)
    means = mean_curve(
        [[generation[name] for name in POPULATION_FIGURES] for generation in result.generations]
        for result in folder.results()
    )
    return {
        "edits_by_operator": dict(Counter(filter(None, operators)).most_common()),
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
        "evaluations": result.evaluations,
        "neural_evaluations": result.neural_evaluations,
    }


def _totals(results: Iterable[Result]) -> dict[str, Any]:
    # A run with no segments still has every count.
    counts, fitness = Counter(dict.fromkeys(_counts(Result(0, "", "")), 0)), []
    for result in results:
        counts.update(_counts(result))
        if result.fitness is not None:
            fitness.append((result.reranked_fitness or 0.0, result.fitness))
    means = np.mean(fitness, axis=0).tolist() if fitness else []
    return {**counts, "fitness": dict(zip(VERSIONS[1:], means, strict=False))}


def _held_out(
    results: Iterable[Result], manifest: Manifest, verdicts: dict[str, Any]
) -> dict[str, Any]:
    totals = {name: np.zeros(len(VERSIONS)) for name in verdicts}
    kinds = set()
    for result in results:
        for name, scores in result.held_out.items():
            totals[name] += [scores[version] for version in VERSIONS]
            kinds.add("references" if result.references else "pseudo-references")
    against = " or ".join(sorted(kinds, reverse=True))
    return {
        name: {
            **dict(zip(VERSIONS, (totals[name] / verdict["segments"]).tolist(), strict=True)),
            **verdict["against_reranked"],
            "against": against if manifest["metrics"][name]["needs_references"] else "no reference",
        }
        for name, verdict in verdicts.items()
    }


def _by_references(folder: RunFolder, languages: LanguagePair) -> tuple[dict[str, Any], ...]:
    """For corpus BLEU and chrF, return each version's score, the output's bootstrap against
    reranking, and its bootstrap against the best input system."""
    # The bootstrap resamples segments, so it needs the counts of each, but only for one system.
    rivals = _best_systems(folder.results(), languages)
    counted: dict[str, array[float]] = defaultdict(lambda: array("d"))
    sizes = Counter[int]()
    for result in filter(lambda result: result.references, folder.results()):
        sizes[len(result.references)] += 1
        texts = [getattr(result, version) for version in VERSIONS]
        for name in ("bleu", "chrf"):
            counts = load_string_metric(name, languages).statistics(texts, result.references)
            by_system = result.system_counts.get(name)
            rival = by_system[rivals[name]] if by_system else np.full_like(counts[0], np.nan)
            counted[name].extend([*counts.ravel(), *rival])
    scores, tests, best = {}, {}, {}
    for name, values in counted.items():
        metric = load_string_metric(name, languages)
        rows = np.frombuffer(values).reshape(sizes.total(), len(VERSIONS) + 1, -1)
        totals = map(metric.corpus_score, rows[:, :-1].sum(axis=0))
        scores[name] = {
            **dict(zip(VERSIONS, totals, strict=True)),
            "signature": metric.corpus_signature(min(sizes) if len(sizes) == 1 else "var"),
        }
        tests[name] = paired_gain(rows[:, 1], rows[:, 2], metric.corpus_score)
        if name in rivals:
            rows = rows[~np.isnan(rows[:, -1, 0])]
            score = metric.corpus_score(rows[:, -1].sum(axis=0))
            test = paired_gain(rows[:, -1], rows[:, 2], metric.corpus_score)
            best[name] = {"system": rivals[name], "score": score, **test}
    return scores, tests, best


def _best_systems(results: Iterable[Result], languages: LanguagePair) -> dict[str, str]:
    """Map each metric to the input system with the highest corpus score."""
    totals: dict[str, dict[str, Any]] = defaultdict(dict)
    for result in results:
        for name, by_system in result.system_counts.items():
            for system, counts in by_system.items():
                totals[name][system] = np.add(totals[name].get(system, 0.0), counts)
    best = {}
    for name, own in totals.items():
        scores = list(map(load_string_metric(name, languages).corpus_score, own.values()))
        best[name] = list(own)[int(np.argmax(scores))]
    return best


def _mean_surprisals(results: Iterable[Result]) -> dict[str, float]:
    """Return the whole run's bits per word, for each side that has any."""
    bits, words = dict.fromkeys(_SIDES, 0.0), dict.fromkeys(_SIDES, 0)
    for result in filter(lambda result: result.uniformity, results):
        for side in _SIDES:
            bits[side] += sum(result.uniformity[side]["bits"])
            words[side] += len(result.uniformity[side]["bits"])
    return {side: bits[side] / words[side] for side in _SIDES if words[side]}


def _with_global_variance(result: Result, means: dict[str, float]) -> Record:
    """GV is taken around the whole run's mean, which no segment knew while it ran."""
    if sides := result.uniformity:
        for side in _SIDES:
            sides[side]["measures"]["gv"] = global_variance(sides[side]["bits"], means.get(side))
        sides["difference"] = difference(*(sides[side]["measures"] for side in _SIDES))
    return result.record()


def _unknown_languages(results: Iterable[Result], manifest: Manifest) -> list[str]:
    lines = (
        [Profile(sides[side]["words"], sides[side]["bits"]) for side in _SIDES]
        for result in results
        if (sides := result.uniformity)
    )
    settings, pair = manifest["settings"], LanguagePair.parse(manifest["languages"])
    one_model = settings.get("source_lm") in (None, settings.get("lm"))
    return warn_of_unknown_languages(pair.sides, lines, one_model=one_model)


def _uniformity(results: Iterable[Result]) -> dict[str, Any]:
    """Compare the sources with the outputs by each measure."""
    pairs: dict[str, list[tuple[float, float]]] = {name: [] for name in MEASURES}
    for result in filter(lambda result: result.uniformity, results):
        for name in MEASURES:
            source, output = (result.uniformity[side]["measures"][name] for side in _SIDES)
            if source is not None and output is not None:
                pairs[name].append((source, output))
    return {name: _compare(*zip(*found, strict=True)) for name, found in pairs.items() if found}


def _compare(source: tuple[float, ...], output: tuple[float, ...]) -> dict[str, float | None]:
    try:
        correlation = statistics.correlation(source, output)
    except statistics.StatisticsError:
        correlation = None
    means = {"source": statistics.fmean(source), "output": statistics.fmean(output)}
    return {**means, "correlation": correlation, **gaps(source, output)}
