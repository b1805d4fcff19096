"""`summary.json`: the first candidate, the reranked one and the output, side by side."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from ga_mt.engine.manifest import Manifest, run_signature
from ga_mt.engine.run_folder import RunFolder
from ga_mt.evaluation.corpus_scores import STAGES, corpus_scores
from ga_mt.evaluation.uniformity import (
    mean_surprisals,
    summarise_uniformity,
    with_global_variance,
)
from ga_mt.evaluation.verdict import give_verdict
from ga_mt.languages import LanguagePair
from ga_mt.segment import Result


def finish_run(folder: RunFolder) -> dict[str, Any]:
    """Put the records in order, fill in what needs all of them, and write the summary."""
    manifest = folder.manifest()
    means = mean_surprisals(folder.results())
    folder.rewrite(with_global_variance(folder.results(), means))
    scores, tests = corpus_scores(folder.results(), LanguagePair.parse(manifest["languages"]))
    verdict = give_verdict(folder, tests)
    summary = {
        "signature": run_signature(manifest),
        **_effort(folder.results()),
        "held_out": _held_out(folder.results(), manifest, verdict["metrics"]),
        "references": scores,
        "verdict": verdict,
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
        "vetoed",
        "failed",
        "warned",
        "evaluations",
        "neural_evaluations",
    )
    return {
        **{name: int(counts[name]) for name in names},
        "fitness": dict(zip(STAGES[1:], means, strict=False)),
    }


def _held_out(
    results: Iterable[Result], manifest: Manifest, verdicts: dict[str, Any]
) -> dict[str, Any]:
    totals = {name: np.zeros(len(STAGES)) for name in verdicts}
    kinds = set()
    for result in results:
        for name, scores in result.held_out.items():
            totals[name] += [scores[stage] for stage in STAGES]
            kinds.add("references" if result.references else "pseudo-references")
    against = " or ".join(sorted(kinds, reverse=True))
    return {
        name: {
            **dict(zip(STAGES, (totals[name] / verdict["segments"]).tolist(), strict=True)),
            **verdict["against_reranked"],
            "against": against if manifest["metrics"][name]["needs_references"] else "no reference",
        }
        for name, verdict in verdicts.items()
    }
