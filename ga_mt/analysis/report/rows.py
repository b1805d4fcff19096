"""One row of the page for each segment, in the order in which they deserve a look."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ga_mt.analysis.report.download import edit_key
from ga_mt.analysis.verdict import MARGIN, parting_generation
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import load_string_metric
from ga_mt.segment import Result, ScoringContext

# Below this share of the scale, two scores differ by float noise only.
_TIE = 1e-6


@dataclass(frozen=True, slots=True)
class Scale:
    higher_is_better: bool
    size: float

    def gain(self, before: float, after: float) -> float:
        """As a share of the scale: positive is better, and a tie is exactly 0."""
        change = (after - before) / self.size
        if not abs(change) > _TIE:
            return 0.0
        return change if self.higher_is_better else -change


def steps(curve: Sequence[float]) -> list[tuple[int, float]]:
    """The ends and the changes only, since a long search is flat nearly everywhere."""
    return [
        (generation, value)
        for generation, value in enumerate(curve)
        if generation in (0, len(curve) - 1) or value != curve[generation - 1]
    ]


def parts_at(fitness: Sequence[float], held_out: Sequence[float], scale: Scale) -> int | None:
    """The verdict's rule for a whole run, applied to one segment."""
    if not fitness or not held_out:
        return None
    gains = [scale.gain(held_out[0], value) for value in held_out]
    return parting_generation(fitness, gains, MARGIN / 10)


def judged_by_chrf(
    results: Iterable[Result], name: str, languages: LanguagePair
) -> Iterator[Result]:
    """As if chrF against the human references had been held out under this name."""
    chrf = load_string_metric("chrf", languages)
    for result in results:
        if result.references:
            score = chrf.bind(ScoringContext(result.source, tuple(result.references)))
            before, after = score([result.reranked, result.output]).tolist()
            result = replace(result, held_out={name: {"reranked": before, "output": after}})
        yield result


def ranked_rows(
    results: Iterable[Result], scales: Mapping[str, Scale], lead: str | None
) -> list[dict[str, Any]]:
    """Successful attacks first, then by the loss under `lead`, then changed before unchanged."""
    ranked = []
    for result in results:
        scores = _scores(result)
        gain = scales[lead].gain(*scores[lead]) if lead and lead in scores else 0.0
        tags = _tags(result, gain)
        rank = ("success" not in tags, "changed" not in tags, gain, not tags, result.index)
        ranked.append((rank, _row(result, scores, tags, scales)))
    return [row for _, row in sorted(ranked, key=lambda pair: pair[0])]


def _scores(result: Result) -> dict[str, tuple[float, float]]:
    """Each metric's score before and after the search."""
    held_out = {name: (s["reranked"], s["output"]) for name, s in result.held_out.items()}
    attacked = {name: (s["good"], s["bad"]) for name, s in result.attack.get("scores", {}).items()}
    return held_out | attacked


def _tags(result: Result, gain: float) -> list[str]:
    success = result.attack.get("success")
    holds = {
        "changed": result.output != result.reranked,
        "better": gain > 0,
        "worse": gain < 0,
        "warned": result.warnings or result.failed,
        "repaired": result.repaired,
        "vetoed": result.vetoed is not None,
        "success": success,
        "confirmed": success and result.attack.get("confirmed"),
    }
    return [tag for tag, held in holds.items() if held]


def _row(
    result: Result,
    scores: Mapping[str, tuple[float, float]],
    tags: list[str],
    scales: Mapping[str, Scale],
) -> dict[str, Any]:
    before, after = _marked_texts(result)
    fitness = result.fitness_by_generation
    curves = {name: held.get("by_generation", []) for name, held in result.held_out.items()}
    row = {
        "source": result.source,
        "references": result.references,
        "before": before if "changed" in tags else None,
        "after": after,
        "rerankedFrom": result.reranked_from,
        "edits": _rewordings(result),
        "tags": tags,
        "scores": scores,
        "fitness": result.fitness is not None and [result.reranked_fitness, result.fitness],
        "fitnessCurve": steps(fitness),
        "curves": {
            name: {"steps": steps(curve), "partsAt": parts_at(fitness, curve, scales[name])}
            for name, curve in curves.items()
            if curve
        },
        "surprisal": {
            side: {"words": profile["words"], "bits": [round(bits, 1) for bits in profile["bits"]]}
            for side in ("source", "output")
            if (profile := result.uniformity.get(side)) and profile["words"]
        },
        "vetoed": result.vetoed,
        "failed": result.failed,
        "warnings": result.warnings,
        "attack": {
            key: value
            for key, value in result.attack.items()
            if key not in ("scores", "profile", "found")
        },
    }
    return {"number": result.index + 1} | {key: value for key, value in row.items() if value}


def _rewordings(result: Result) -> list[dict[str, Any]]:
    """The edits by group. `places` count among the edited pieces of the marked texts."""
    groups: dict[int, dict[int, dict[str, Any]]] = {}
    for place, edit in enumerate(result.edits):
        groups.setdefault(edit["group"], {})[place] = edit
    rows = []
    for group, edits in groups.items():
        first, *others = edits.values()
        shared = [name for name in first["origins"] if all(name in e["origins"] for e in others)]
        each = dict.fromkeys(name for edit in edits.values() for name in edit["origins"])
        rows.append(
            {
                "key": edit_key(result, group),
                "places": list(edits),
                "changes": [[edit["old"].strip(), edit["new"].strip()] for edit in edits.values()],
                "origins": shared or list(each),
                "effects": first["effects"],
            }
        )
    return rows


def _marked_texts(result: Result) -> tuple[list[str], list[str]]:
    """The reranked text and the output, as pieces that are in turn kept and edited.

    They are cut here because the offsets count code points, and JavaScript's do not.
    """
    before: list[str] = []
    after: list[str] = []
    position = 0
    for edit in result.edits:
        kept = result.output[position : edit["start"]]
        before += [kept, edit["old"]]
        after += [kept, edit["new"]]
        position = edit["end"]
    before.append(result.output[position:])
    after.append(result.output[position:])
    return (before if "".join(before) == result.reranked else [result.reranked]), after
