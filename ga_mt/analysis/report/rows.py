"""One row of the page for each segment, in the order in which they deserve a look."""

import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from math import inf
from typing import Any

from ga_mt.analysis.totals import POPULATION_FIGURES, WORD_SOURCES
from ga_mt.analysis.verdict import TIE, parting_generation
from ga_mt.analysis.weakness_profile import recorded_error
from ga_mt.formats.layout import Layout
from ga_mt.judging.provenance import Edit, edits_between, undone
from ga_mt.languages import LanguagePair
from ga_mt.metrics.base import Traits
from ga_mt.metrics.registry import load_string_metric
from ga_mt.segment import Result, ScoringContext


def steps(curve: Sequence[float | None], first: int = 0) -> list[tuple[int, float | None]]:
    """Keep a curve's ends and changes only, since a long search is flat nearly everywhere."""
    return [
        (first + at, value)
        for at, value in enumerate(curve)
        if at in (0, len(curve) - 1) or value != curve[at - 1]
    ]


def population_curves(generations: Sequence[Mapping[str, Any]]) -> dict[str, Any] | None:
    curves = {name: steps([row[name] for row in generations], 1) for name in POPULATION_FIGURES}
    return curves if len(generations) > 1 else None


def parts_at(fitness: Sequence[float], held_out: Sequence[float], traits: Traits) -> int | None:
    """Apply the verdict's rule for a whole run to one segment."""
    return parting_generation(fitness, [_gain(held_out[0], value, traits) for value in held_out])


def _gain(before: float, after: float, traits: Traits) -> float:
    """A gain is a share of the metric's scale. Positive is better, and a tie is exactly 0."""
    gain = (after - before) * traits.to_fitness
    return gain if abs(gain) > TIE else 0.0


def _evidence(result: Result, before: float, after: float, traits: Traits) -> float:
    """Against the candidates that voted, only a loss counts."""
    is_circular = traits.needs_references and not (result.references or result.attack)
    return min(_gain(before, after, traits), 0.0 if is_circular else inf)


def judged_by_chrf(
    results: Iterable[Result], name: str, languages: LanguagePair
) -> Iterator[Result]:
    """Score the results as if chrF against the references had been held out under this name."""
    chrf = load_string_metric("chrf", languages)
    for result in results:
        if result.references:
            score = chrf.bind(ScoringContext(result.source, tuple(result.references)))
            edits = [
                Edit(e["start"], e["end"], e["old"], e["new"], e["group"]) for e in result.edits
            ]
            without = {edit.group: undone(result.output, edits, edit.group) for edit in edits}
            texts = [result.reranked, result.output, *without.values()]
            before, after, *others = score(texts).tolist()
            effects = {group: after - other for group, other in zip(without, others, strict=True)}
            result = replace(
                result,
                held_out={name: {"reranked": before, "output": after}} | result.held_out,
                edits=[
                    edit | {"effects": edit["effects"] | {name: effects[edit["group"]]}}
                    for edit in result.edits
                ],
            )
        yield result


def ranked_rows(
    results: Iterable[Result], metrics: Mapping[str, Traits], lead: str | None
) -> list[dict[str, Any]]:
    """Successful attacks come first, then changed segments, each by their loss under `lead`."""
    ranked = []
    for result in results:
        scores = _scores(result)
        gain = _evidence(result, *scores[lead], metrics[lead]) if lead and lead in scores else 0.0
        tags = _tags(result, gain)
        rank = ("success" not in tags, "changed" not in tags, gain, not tags, result.index)
        ranked.append((rank, _row(result, scores, tags, metrics, lead)))
    return [row for _, row in sorted(ranked, key=lambda pair: pair[0])]


def _scores(result: Result) -> dict[str, tuple[float, float]]:
    """Return each metric's score before and after the search."""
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
    metrics: Mapping[str, Traits],
    lead: str | None,
) -> dict[str, Any]:
    before = _pieces(result, "old")
    if "".join(before) != result.reranked:
        before = [result.reranked]
    fitness = result.fitness_by_generation
    curves = {name: held.get("by_generation", []) for name, held in result.held_out.items()}
    row = {
        "source": result.source,
        "references": result.references,
        "before": before if "changed" in tags else None,
        "after": _pieces(result, "new"),
        "rerankedFrom": result.reranked_from,
        "edits": _rewordings(result),
        "looks": [_look(result, edit, metrics, lead) for edit in result.edits],
        "pairs": _worst_pairs(result, lead),
        "tags": tags,
        "scores": scores,
        "fitness": result.fitness is not None and [result.reranked_fitness, result.fitness],
        "fitnessCurve": steps(fitness),
        "curves": {
            name: {"steps": steps(curve), "partsAt": parts_at(fitness, curve, metrics[name])}
            for name, curve in curves.items()
            if curve
        },
        "population": population_curves(result.generations),
        "front": result.front,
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
            if key in ("labels", "confirmed", "error", "judge_agrees")
        },
    }
    return {"number": result.index + 1} | {key: value for key, value in row.items() if value}


def _look(
    result: Result, edit: Mapping[str, Any], metrics: Mapping[str, Traits], lead: str | None
) -> str:
    """Say whether the evidence calls an edit "good" or "bad". The fitness is no evidence, and in
    an attack only a rule's confirmation is."""
    if result.attack:
        start, end = result.attack.get("error", {}).get("span", (0, len(result.output)))
        is_error = result.attack.get("confirmed") and edit["start"] <= end and start <= edit["end"]
        return "bad" if is_error else ""
    if lead is None or lead not in result.held_out:
        return ""
    gain = _evidence(result, 0, edit["effects"].get(lead, 0), metrics[lead])
    return "good" if gain > 0 else "bad" if gain < 0 else ""


def _worst_pairs(result: Result, target: str | None) -> dict[str, list[Any]]:
    """For each kind, give the error that the target minds least, as the start and end of the
    replaced text, the text in its place, and the penalty."""
    good, pairs = result.reranked, {}
    for kind, found in result.attack.get("profile", {}).get(target, {}).items():
        text, gain = recorded_error(kind, good, found["worst"]).text, found["worst"]["gain"]
        if edits := edits_between(good, text):
            start, end = edits[0].start, edits[-1].end
            pairs[kind] = [start, end + len(good) - len(text), text[start:end], -100 * gain + 0.0]
    return pairs


def _rewordings(result: Result) -> list[dict[str, Any]]:
    """Give each group of linked edits a row. `places` count among the text's edited pieces."""
    groups: dict[int, dict[int, dict[str, Any]]] = {}
    for place, edit in enumerate(result.edits):
        groups.setdefault(edit["group"], {})[place] = edit
    rows = []
    for group, edits in groups.items():
        first, *others = edits.values()
        shared = [name for name in first["origins"] if all(name in e["origins"] for e in others)]
        # Older runs credit each change alone, and a system with only some of them is not named.
        names = (name for edit in edits.values() for name in edit["origins"])
        each = dict.fromkeys(name if name in WORD_SOURCES else "candidates" for name in names)
        operators = dict.fromkeys(edit.get("operator") for edit in edits.values())
        rows.append(
            {
                "key": _edit_key(result, group),
                "places": list(edits),
                "changes": [[edit["old"].strip(), edit["new"].strip()] for edit in edits.values()],
                "operators": list(filter(None, operators)),
                "origins": shared or list(each),
                "effects": first["effects"],
            }
        )
    return rows


def _edit_key(result: Result, group: int) -> str:
    return f"{result.index + 1}.{group + 1}"


def _pieces(result: Result, side: str) -> list[str]:
    """Cut the text with the `old` or the `new` words into pieces that are in turn kept and edited.

    It is cut here because the offsets count code points, and JavaScript's do not.
    """
    pieces, position = [], 0
    for edit in result.edits:
        pieces += [result.output[position : edit["start"]], edit[side]]
        position = edit["end"]
    return [*pieces, result.output[position:]]


def file_pieces(results: Iterable[Result], layout: Layout) -> dict[str, Any]:
    """Cut up the output file, so that the page can build it without the rejected edits.

    `fixed` has the text before, between and after the `edits`, each of which is [key, old, new].
    """
    gap, edits, outputs = uuid.uuid4().hex, [], []
    for result in results:
        outputs.append(gap.join(_pieces(result, "new")[::2]))
        for edit in result.edits:
            texts = map(layout.escape_inside, (edit["old"], edit["new"]))
            edits.append([_edit_key(result, edit["group"]), *texts])
    return {"fixed": "".join(layout.fill(outputs)).split(gap), "edits": edits}


def document_choices(results: Iterable[Result]) -> list[dict[str, Any]]:
    """Each document's recurring choices, with the segments that keep to them and that switch."""
    found: dict[tuple[str | None, ...], dict[str, Any]] = {}
    for result in results:
        for choice in result.choices:
            row: dict[str, Any] = {"document": result.document, "variants": choice["variants"]}
            key = result.document, *choice["variants"]
            row = found.setdefault(key, row | {"kept": [], "switched": []})
            if choice["used"]:
                outcome = "kept" if choice["used"] == choice["variants"][:1] else "switched"
                row[outcome].append(result.index + 1)
    return list(found.values())
