"""Whether a search improved its translations, or only fooled its fitness."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ga_mt.analysis.ranking import LOSS, SEARCH, Finding, advise, judge_warnings
from ga_mt.analysis.significance import comparison, direction, is_testable, paired_mean
from ga_mt.analysis.totals import Totals
from ga_mt.metrics.base import Scores, Traits
from ga_mt.runner.manifest import Manifest

MARGIN = 0.001
"""For Table 2's counts, on a scale of 0 to 1. The paper states none, so this one is ours."""
TIE = 1e-6
"""Below this share of a metric's scale, two scores differ by float noise only."""


def _tally(gains: Scores) -> dict[str, int]:
    better, worse = int((gains > TIE).sum()), int((gains < -TIE).sum())
    return {"better": better, "worse": worse, "same": len(gains) - better - worse}


def _judge_by(name: str, totals: Totals, traits: Traits) -> dict[str, Any]:
    """Say what one held-out metric makes of the run."""
    sign, scale = (1 if traits.higher_is_better else -1), traits.scale
    # The search moves towards the candidates, so a gain against them proves nothing.
    is_circular = traits.needs_references and "pseudo-references" in totals.against[name]
    # A slow metric that reads the candidates has not scored the segments with no edit.
    spared = sum(n for names, n in totals.unedited.items() if is_circular and name not in names)
    rows = np.pad(totals.held_out[name], [(0, spared), (0, 0)])
    first, _, output, before, rise = rows.T  # A segment with no edit neither gains nor loses.
    improved, over_reranked = rise > MARGIN, sign * (output - before)
    curve, test = totals.curves[name].points(), paired_mean(over_reranked)
    return {
        "fitness_improved": int(improved.sum()),
        "fooled": int(improved[over_reranked / scale < -MARGIN].sum()),
        "against_first": None if spared else _tally(sign * (output - first) / scale),
        "against_reranked": _tally(over_reranked / scale),
        **test,
        "p": None if is_circular and test["gain"] >= 0 else test["p"],
        "is_circular": is_circular,
        "curve": curve,
        "parts_at": parts_at(totals.fitness_curve.points(), curve, traits),
    }


def _metric_lines(name: str, found: Mapping[str, Any]) -> Iterator[str]:
    if found["p"] is None:
        yield f"{name} did not fall. It reads the candidates that voted, so a rise is no evidence."
    else:
        yield comparison(name, found)
    tally = (
        " Against the first candidate it calls {better} better, {worse} worse and {same} the same."
    )
    yield (
        f"Fitness rose on {found['fitness_improved']} of {found['segments']} segments, and {name} "
        f"got worse on {found['fooled']} of those."
    ) + ("" if found["is_circular"] else tally.format(**found["against_first"]))
    if found["parts_at"] is not None:
        yield f"Fitness and {name} part ways after generation {found['parts_at']}."


def _against_reranking(tests: Mapping[str, Any], counts: Mapping[str, int]) -> Finding:
    tests = {name: test for name, test in tests.items() if test["p"] is not None}
    if clearly := [name for name, test in tests.items() if direction(test) < 0]:
        step = "Tighten --floor, add a --veto, or use --generations 0."
        return Finding(f"the search did WORSE than reranking, by {', '.join(clearly)}", step, LOSS)
    done, step = f"the search edited {counts['changed']}", ""
    if lower := {name: test for name, test in tests.items() if test["gain"] < 0}:
        doubt = "maybe by chance" if any(map(is_testable, lower.values())) else "on few segments"
        found = f"{done} and did worse than reranking by {', '.join(lower)}, though {doubt}"
    elif higher := [name for name, test in tests.items() if direction(test) > 0]:
        found = f"{done} and beat reranking by {', '.join(higher)}"
    elif not counts["changed"]:
        found = "the best candidates stand unedited"
    elif any(map(is_testable, tests.values())):
        found = f"{done}, with no clear gain over reranking"
    elif tests:
        found = f"{done}, on too few segments to tell if that helped"
    else:
        found = f"{done}, and nothing independent says if that helped"
        step = "Give references with -r, or a --held-out metric that needs none."
    return Finding(found, step, SEARCH)


def give_verdict(
    manifest: Manifest,
    totals: Totals,
    ranking: Mapping[str, Any],
    on_references: Mapping[str, Any],
    best_systems: Mapping[str, Any],
) -> dict[str, Any]:
    """The last two hold, for each corpus score against the human references, its bootstrap
    against reranking and against the best system."""
    metrics = {n: _judge_by(n, totals, Traits(**manifest["metrics"][n])) for n in totals.held_out}
    corpus = {f"corpus {name}": test for name, test in on_references.items()}
    figures = [line for name, found in metrics.items() for line in _metric_lines(name, found)]
    figures += [comparison(name, test) for name, test in corpus.items()]
    findings, advice, placing, is_below = (
        advise(ranking, best_systems) if ranking else ([], "", [], False)
    )
    search = _against_reranking(metrics | corpus, totals.counts)
    first, *others = findings = sorted([search, *findings], key=lambda finding: -finding.rank)
    count, systems = totals.counts["segments"], len(ranking.get("systems", ()))
    done = f"Combined {systems} systems on" if systems > 1 else "Translated"
    headline = f"{done} {count} segment{'s' * (count != 1)}; {first.says}."
    sentences = {other: f"{other.says[0].upper()}{other.says[1:]}." for other in others}
    notes = [*(sentences.pop(f) for f in others if f.rank == LOSS), *judge_warnings(ranking)]
    steps = [finding.step for finding in findings if finding.step]
    rest = [*notes, *sentences.values(), advice, *steps, *placing, *figures]
    return {
        "headline": headline,
        "notes": notes,
        "advice": advice or None,
        "next": next(iter(steps), None),
        "lines": [headline, *filter(None, rest)],
        "worse_than_reranking": search.rank == LOSS,
        "below_best_system": is_below,
        "fitness_curve": totals.fitness_curve.points(),
        "metrics": metrics,
        "references": dict(on_references),
    }


def parts_at(fitness: Sequence[float], scores: Sequence[float], traits: Traits) -> int | None:
    """Find the held-out curve's peak, if the curve has since lost a third of its rise while the
    fitness went on rising."""
    if not fitness or not scores:
        return None
    held_out = np.multiply(scores, traits.to_fitness)
    peak = len(held_out) - 1 - int(np.argmax(held_out[::-1]))
    rise, fall = held_out[peak] - held_out[0], held_out[peak] - held_out[-1]
    has_fallen = fall > max(MARGIN / 10, rise / 3)
    return peak if has_fallen and fitness[-1] > fitness[min(peak, len(fitness) - 1)] else None
