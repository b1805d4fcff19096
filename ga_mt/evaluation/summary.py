"""`summary.json`: the first candidate, the reranked one and the output, side by side."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from ga_mt.engine.manifest import Manifest, run_signature
from ga_mt.engine.run_folder import RunFolder
from ga_mt.evaluation.uniformity import (
    mean_surprisals,
    summarise_uniformity,
    with_global_variance,
)
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import load_string_metric
from ga_mt.segment import Result

STAGES = ("first", "reranked", "output")
# Below this, two scores differ by float noise only.
_TIE = 1e-6


def finish_run(folder: RunFolder) -> dict[str, Any]:
    """Put the records in order, fill in what needs all of them, and write the summary."""
    manifest = folder.manifest()
    means = mean_surprisals(folder.results())
    folder.rewrite(with_global_variance(folder.results(), means))
    summary = {
        "signature": run_signature(manifest),
        **_effort(folder.results()),
        "held_out": _held_out(folder.results(), manifest),
        "references": _corpus_scores(folder.results(), LanguagePair.parse(manifest["languages"])),
        "uniformity": summarise_uniformity(folder.results()),
        "mean_surprisal": means,
        "dictionary_coverage": manifest.get("dictionary_coverage"),
        "glossary": Counter(term["status"] for row in folder.results() for term in row.glossary),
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
            failed=bool(result.failed),
            warned=bool(result.warnings),
            evaluations=result.evaluations,
            neural_evaluations=result.neural_evaluations,
            searched=result.fitness is not None,
        )
        fitness += (result.reranked_fitness or 0.0, result.fitness or 0.0)
    means = (fitness / counts["searched"]).tolist() if counts["searched"] else []
    names = ("segments", "changed", "failed", "warned", "evaluations", "neural_evaluations")
    return {
        **{name: int(counts[name]) for name in names},
        "fitness": dict(zip(STAGES[1:], means, strict=False)),
    }


def _held_out(results: Iterable[Result], manifest: Manifest) -> dict[str, Any]:
    rows: dict[str, list[list[float]]] = {}
    against = "pseudo-references"
    for result in results:
        for name, scores in result.held_out.items():
            rows.setdefault(name, []).append([scores[stage] for stage in STAGES])
            against = "references" if result.references else against
    summary = {}
    for name, scores_by_stage in rows.items():
        traits = manifest["metrics"][name]
        table = np.array(scores_by_stage)
        gains = (table[:, 2] - table[:, 1]) * (1 if traits["higher_is_better"] else -1)
        tie = _TIE * traits["scale"]
        summary[name] = {
            **dict(zip(STAGES, table.mean(axis=0).tolist(), strict=True)),
            "better": int((gains > tie).sum()),
            "worse": int((gains < -tie).sum()),
            "same": int((np.abs(gains) <= tie).sum()),
            "against": against if traits["needs_references"] else "no reference",
        }
    return summary


def _corpus_scores(results: Iterable[Result], languages: LanguagePair) -> dict[str, Any]:
    """Corpus BLEU and chrF against the human references, as sacrebleu would print them."""
    totals: dict[str, Any] = {}
    counts = set()
    for result in results:
        for name in ("bleu", "chrf") if result.references else ():
            texts = [getattr(result, stage) for stage in STAGES]
            statistics = load_string_metric(name, languages).statistics(texts, result.references)
            totals[name] = totals.get(name, 0) + statistics
            counts.add(len(result.references))
    summary = {}
    for name, rows in totals.items():
        metric = load_string_metric(name, languages)
        summary[name] = {
            **dict(zip(STAGES, map(metric.corpus_score, rows), strict=True)),
            "signature": metric.corpus_signature(min(counts) if len(counts) == 1 else "var"),
        }
    return summary
