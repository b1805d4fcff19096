"""`summary.json`: the first candidate, the reranked one and the output, side by side."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ga_mt.analysis.closeness import gaps
from ga_mt.analysis.ranking import rank_systems
from ga_mt.analysis.significance import paired_gain
from ga_mt.analysis.totals import SIDES, VERSIONS, Totals
from ga_mt.analysis.verdict import give_verdict
from ga_mt.information.language_check import unknown_languages
from ga_mt.information.profile import Profile
from ga_mt.information.uniformity import MEASURES, difference, global_variance
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import load_string_metric
from ga_mt.runner.manifest import Manifest, run_signature
from ga_mt.runner.run_folder import RunFolder
from ga_mt.segment import Record, Result


def finish_translation(folder: RunFolder) -> dict[str, Any]:
    """Put the records in order, fill in what needs all of them, and write the summary."""
    manifest, totals = folder.manifest(), Totals(folder.results())
    languages = LanguagePair.parse(manifest["languages"])
    means = {side: totals.bits[side] / words for side, words in totals.words.items() if words}
    if means or not folder.is_in_order:
        folder.rewrite(_with_global_variance(result, means) for result in folder.results())
    corpus = {
        name: {s: load_string_metric(name, languages).corpus_score(own) for s, own in by.items()}
        for name, by in totals.system_counts.items()
    }
    ranking = rank_systems(manifest, totals, corpus)
    rivals = {n: ranking.get("best") or max(by, key=by.__getitem__) for n, by in corpus.items()}
    referenced = folder.results() if totals.counts["with_references"] else ()
    scores, tests, best = _by_references(referenced, languages, rivals)
    verdict = give_verdict(manifest, totals, ranking, tests, best)
    fitness = np.mean(totals.fitness, axis=0).tolist() if totals.fitness else []
    summary = {
        "signature": run_signature(manifest),
        **totals.counts,
        "fitness": dict(zip(VERSIONS[1:], fitness, strict=False)),
        "held_out": _held_out(totals, manifest, verdict["metrics"]),
        "references": scores,
        "best_system": best,
        "ranking": ranking,
        "trust_shares": manifest.get("first_pass", {}).get("shares", {}),
        "verdict": verdict,
        "uniformity": _uniformity(folder.results()) if means else {},
        "mean_surprisal": means,
        "unknown_languages": _unknown_languages(folder.results(), manifest) if means else [],
        "dictionary_coverage": manifest.get("dictionary_coverage"),
        "glossary": totals.glossary,
        "fixed_words": totals.fixed_words,
        **totals.evolution(),
    }
    folder.write_summary(summary)
    return summary


def _held_out(totals: Totals, manifest: Manifest, verdicts: dict[str, Any]) -> dict[str, Any]:
    return {
        name: {
            **dict(zip(VERSIONS, np.mean(totals.held_out[name], axis=0).tolist(), strict=False)),
            **verdict["against_reranked"],
            "not_scored": verdict["segments"] - len(totals.held_out[name]),
            "against": " or ".join(sorted(totals.against[name], reverse=True))
            if manifest["metrics"][name]["needs_references"]
            else "no reference",
        }
        for name, verdict in verdicts.items()
    }


def _by_references(
    results: Iterable[Result], languages: LanguagePair, rivals: Mapping[str, str]
) -> tuple[dict[str, Any], ...]:
    """For corpus BLEU and chrF, return each version's score, the output's bootstrap against
    reranking, and its bootstrap against that metric's rival among the input systems."""
    # The bootstrap resamples segments, so it needs the counts of each, but only for one system.
    counted: dict[str, array[float]] = defaultdict(lambda: array("d"))
    sizes = Counter[int]()
    for result in filter(lambda result: result.references, results):
        sizes[len(result.references)] += 1
        texts = [getattr(result, version) for version in VERSIONS]
        for name in ("bleu", "chrf"):
            counts = load_string_metric(name, languages).statistics(texts, result.references)
            by_system = result.system_counts.get(name, {})
            rival = by_system.get(rivals.get(name, ""), np.full_like(counts[0], np.nan))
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
        if len(rows := rows[~np.isnan(rows[:, -1, 0])]):
            score = metric.corpus_score(rows[:, -1].sum(axis=0))
            test = paired_gain(rows[:, -1], rows[:, 2], metric.corpus_score)
            best[name] = {"system": rivals[name], "score": score, **test}
    return scores, tests, best


def _with_global_variance(result: Result, means: dict[str, float]) -> Record:
    """GV is taken around the whole run's mean, which no segment knew while it ran."""
    if sides := result.uniformity:
        for side in SIDES:
            sides[side]["measures"]["gv"] = global_variance(sides[side]["bits"], means.get(side))
        sides["difference"] = difference(*(sides[side]["measures"] for side in SIDES))
    return result.record()


def _unknown_languages(results: Iterable[Result], manifest: Manifest) -> list[str]:
    lines = (
        [Profile(sides[side]["words"], sides[side]["bits"]) for side in SIDES]
        for result in results
        if (sides := result.uniformity)
    )
    settings, pair = manifest["settings"], LanguagePair.parse(manifest["languages"])
    one_model = settings.get("source_lm") in (None, settings.get("lm"))
    return unknown_languages(pair.sides, lines, one_model=one_model)


def _uniformity(results: Iterable[Result]) -> dict[str, Any]:
    """Compare the sources with the outputs by each measure."""
    rows = [[r.uniformity[side]["measures"] for side in SIDES] for r in results if r.uniformity]
    found = {}
    for name in MEASURES:
        if pairs := [(a[name], b[name]) for a, b in rows if None not in (a[name], b[name])]:
            both = np.transpose(pairs)
            found[name] = dict(zip(SIDES, both.mean(axis=1).tolist(), strict=True)) | gaps(*both)
    return found
