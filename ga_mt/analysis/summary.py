"""`summary.json`: the first candidate, the reranked one and the output, side by side."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from ga_mt.analysis.significance import paired_gain
from ga_mt.analysis.uniformity import (
    mean_surprisals,
    summarise_uniformity,
    with_global_variance,
)
from ga_mt.analysis.verdict import give_verdict
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import load_string_metric
from ga_mt.runner.manifest import Manifest, run_signature
from ga_mt.runner.run_folder import RunFolder
from ga_mt.segment import Result

VERSIONS = ("first", "reranked", "output")


def finish_translation(folder: RunFolder) -> dict[str, Any]:
    """Put the records in order, fill in what needs all of them, and write the summary."""
    manifest = folder.manifest()
    means = mean_surprisals(folder.results())
    folder.rewrite(result.record() for result in with_global_variance(folder.results(), means))
    languages = LanguagePair.parse(manifest["languages"])
    scores, tests = corpus_scores(folder.results(), languages)
    best = best_systems(folder.results(), languages) if scores else {}
    verdict = give_verdict(folder, tests, best)
    summary = {
        "signature": run_signature(manifest),
        **_effort(folder.results()),
        "held_out": _held_out(folder.results(), manifest, verdict["metrics"]),
        "references": scores,
        "best_system": best,
        "trust_shares": manifest.get("first_pass", {}).get("shares", {}),
        "verdict": verdict,
        "uniformity": summarise_uniformity(folder.results()),
        "mean_surprisal": means,
        "dictionary_coverage": manifest.get("dictionary_coverage"),
        "glossary": Counter(term["status"] for row in folder.results() for term in row.glossary),
        "fixed_words": Counter(fix["cause"] for row in folder.results() for fix in row.fixed_words),
    }
    folder.write_summary(summary)
    return summary


def _effort(results: Iterable[Result]) -> dict[str, Any]:
    counts: Counter[str] = Counter()
    fitness = np.zeros(2)
    for result in results:
        counts.update(
            segments=1,
            changed=result.output != result.reranked,
            repaired=result.repaired,
            failed=bool(result.failed),
            vetoed=bool(result.vetoed),
            warned=bool(result.warnings),
            evaluations=result.evaluations,
            neural_evaluations=result.neural_evaluations,
            searched=result.fitness is not None,
        )
        fitness += (result.reranked_fitness or 0.0, result.fitness or 0.0)
    means = (fitness / counts["searched"]).tolist() if counts["searched"] else []
    names = (
        "segments",
        "changed",
        "repaired",
        "vetoed",
        "failed",
        "warned",
        "evaluations",
        "neural_evaluations",
    )
    return {
        **{name: int(counts[name]) for name in names},
        "fitness": dict(zip(VERSIONS[1:], means, strict=False)),
    }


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


def corpus_scores(
    results: Iterable[Result], languages: LanguagePair
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The scores of each version, and the output's bootstrap against reranking."""
    counts = {"bleu": array("d"), "chrf": array("d")}
    sizes = []
    for result in filter(lambda result: result.references, results):
        texts = [getattr(result, version) for version in VERSIONS]
        sizes.append(len(result.references))
        for name, flat in counts.items():
            metric = load_string_metric(name, languages)
            flat.frombytes(metric.statistics(texts, result.references).tobytes())
    scores, tests = {}, {}
    for name, flat in counts.items() if sizes else ():
        metric = load_string_metric(name, languages)
        rows = np.array(flat).reshape(len(sizes), len(VERSIONS), -1)
        scores[name] = {
            **dict(zip(VERSIONS, map(metric.corpus_score, rows.sum(axis=0)), strict=True)),
            "signature": metric.corpus_signature(sizes[0] if len(set(sizes)) == 1 else "var"),
        }
        tests[name] = paired_gain(rows[:, 1], rows[:, 2], metric.corpus_score)
    return scores, tests


def best_systems(results: Iterable[Result], languages: LanguagePair) -> dict[str, Any]:
    """By each corpus metric: the best input system, and the output's bootstrap against it."""
    counts: dict[str, array[float]] = defaultdict(lambda: array("d"))
    systems, segments = [], 0
    for result in filter(lambda result: result.system_counts, results):
        segments += 1
        for name, by_system in result.system_counts.items():
            own = load_string_metric(name, languages).statistics([result.output], result.references)
            counts[name].frombytes(np.vstack([*by_system.values(), own]).tobytes())
            systems = list(by_system)
    found = {}
    for name, flat in counts.items():
        score = load_string_metric(name, languages).corpus_score
        rows = np.array(flat).reshape(segments, len(systems) + 1, -1)
        totals = list(map(score, rows.sum(axis=0)[:-1]))
        best = int(np.argmax(totals))
        test = paired_gain(rows[:, best], rows[:, -1], score)
        found[name] = {"system": systems[best], "score": totals[best], **test}
    return found
