"""Each output's own scores, and the choice of a run's best outputs by one of them."""

import logging
import math
from collections.abc import Iterable

from ga_mt.errors import InputError
from ga_mt.runner.manifest import Manifest, digest
from ga_mt.segment import Result
from ga_mt.settings import GIVEN_TRUST


def score_signs(manifest: Manifest) -> dict[str, int]:
    """Name the run's scores, the default first. The sign is -1 where lower is better."""
    traits, trust = manifest.get("metrics", {}), str(manifest["settings"].get("trust"))
    signs = {name: 1 if own["higher_is_better"] else -1 for name, own in traits.items()}
    trusted = {name: signs[name] for name in (manifest.get("trust") or "").split(",") if name}
    given = {"given": GIVEN_TRUST[trust]} if trust in GIVEN_TRUST else {}
    return given | trusted | {"fitness": 1} | signs


def scores_of(result: Result) -> dict[str, float | None]:
    held_out = {name: own["output"] for name, own in result.held_out.items()}
    searched = result.nbest[0]["scores"] if result.nbest else {}
    return {**result.quality, "fitness": result.fitness, **searched, **held_out}


def best_indices(
    outputs: Iterable[tuple[Result, str]],
    signs: dict[str, int],
    by: str | None,
    keep: float,
    min_score: float | None,
    unique: bool,
) -> set[int]:
    """A text that the user has edited comes first, and one without the score comes last."""
    found = [name for name in signs if by is None or by.lower() in (name, name.partition(":")[0])]
    if by and by not in signs and len(found) != 1:
        raise InputError(f"--by {by}: this run's scores are {', '.join(signs)}")
    sign, ranked = signs[name := by if by in signs else found[0]], []
    for result, text in outputs:
        score = scores_of(result).get(name) if text == result.output else sign * math.inf
        key = digest(result.source.split()) if unique else result.index
        ranked.append((math.inf if score is None else -sign * score, result.index, key))
    if ranked and min(ranked)[0] == math.inf:
        raise InputError(f"no output of this run has a score by {name}; choose another with --by")
    best = sorted({row[2]: row for row in sorted(ranked, reverse=True)}.values())
    limit = math.inf if min_score is None else -sign * min_score
    kept = [row for row in best[: math.ceil(round(keep * len(best), 6))] if row[0] <= limit]
    cut = f", as far as {-sign * kept[-1][0]:.4g}" if kept and math.isfinite(kept[-1][0]) else ""
    note = "higher is better" if sign > 0 else "lower is better"
    note += "; with --trust, a quality estimate would decide" * (name == "fitness" and not by)
    if lacking := sum(row[0] == math.inf for row in ranked):
        note += f"; {lacking} rows have no such score, and come last"
    logging.getLogger("ga_mt").info(
        "kept the best %d of %d rows by %s%s (%s)", len(kept), len(ranked), name, cut, note
    )
    return {index for _, index, _ in kept}
