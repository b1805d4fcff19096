"""One row of the page for each segment, in the order in which they deserve a look."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import itemgetter, sub
from typing import Any

from ga_mt.adversarial.errors import Error
from ga_mt.analysis.totals import POPULATION_FIGURES, WORD_SOURCES, before_the_search
from ga_mt.analysis.verdict import TIE, parts_at
from ga_mt.formats.layout import Layout
from ga_mt.judging.provenance import Edit, edits_between, undone
from ga_mt.languages import LanguagePair
from ga_mt.metrics.base import Traits
from ga_mt.metrics.registry import load_string_metric
from ga_mt.segment import Result, ScoringContext

_SPAN = itemgetter("start", "end", "old", "new", "group")
_SHOWN_OF_AN_ATTACK = ("labels", "confirmed", "error", "judge_agrees")


def steps(curve: Sequence[float | None], first: int = 0) -> list[tuple[int, float | None]]:
    """Keep a curve's ends and changes only, since a long search is flat nearly everywhere."""
    return [
        (first + at, value)
        for at, value in enumerate(curve)
        if at in (0, len(curve) - 1) or value != curve[at - 1]
    ]


def curves(
    fitness: Sequence[float],
    held_out: Mapping[str, tuple[Sequence[float], int | None]],
    generations: Sequence[Mapping[str, Any]],
) -> dict[str, Any]:
    """The plots of a segment or a run. A held-out curve comes with where it leaves the fitness."""
    population = {name: steps([row[name] for row in generations], 1) for name in POPULATION_FIGURES}
    return {
        "fitnessCurve": steps(fitness),
        "curves": {n: {"steps": steps(c), "partsAt": at} for n, (c, at) in held_out.items() if c},
        "population": population if len(generations) > 1 else None,
    }


def _gain(result: Result, change: float, traits: Traits) -> float:
    """A gain is a share of the metric's scale, and a tie is exactly 0. Against the candidates that
    voted, only a loss counts."""
    is_circular = traits.needs_references and not (result.references or result.attack)
    gain = change * traits.to_fitness
    return gain if gain < -TIE or (gain > TIE and not is_circular) else 0.0


def judged_by_chrf(
    results: Iterable[Result], name: str, languages: LanguagePair
) -> Iterator[Result]:
    """Score the results as if chrF against the references had been held out under this name."""
    chrf = load_string_metric("chrf", languages)
    for result in results:
        if result.references:
            score = chrf.bind(ScoringContext(result.source, tuple(result.references)))
            edits = [Edit(*_SPAN(edit)) for edit in result.edits]
            without = [undone(result.output, edits, edit.group) for edit in edits]
            before, after, *others = score([result.reranked, result.output, *without]).tolist()
            result.held_out[name] = {"reranked": before, "output": after}
            for edit, other in zip(result.edits, others, strict=True):
                edit["effects"][name] = after - other
        yield result


def ranked_rows(
    results: Iterable[Result], metrics: Mapping[str, Traits], lead: str | None
) -> list[dict[str, Any]]:
    """Successful attacks come first, then changed segments, each by their loss under `lead`."""
    ranked = sorted((_row(result, metrics, lead) for result in results), key=itemgetter(0))
    return [row for _, row in ranked]


def _row(result: Result, metrics: Mapping[str, Traits], lead: str | None) -> tuple[Any, Any]:
    """Give the segment's rank, and its row."""
    scores = {n: (before_the_search(result, s), s["output"]) for n, s in result.held_out.items()}
    scores |= {name: (s["good"], s["bad"]) for name, s in result.attack.get("scores", {}).items()}
    gain = _gain(result, -sub(*scores[lead]), metrics[lead]) if lead and lead in scores else 0.0
    holds = {
        "better": gain > 0,
        "worse": gain < 0,
        "changed": result.output != result.reranked,
        "warned": result.warnings or result.failed,
        "repaired": result.repaired,
        "vetoed": result.vetoed is not None,
        "success": result.attack.get("success"),
        "confirmed": result.attack.get("success") and result.attack.get("confirmed"),
    }
    tags = [tag for tag, is_true in holds.items() if is_true]
    before = _pieces(result, "old")
    if "".join(before) != result.reranked:
        before = [result.reranked]
    fitness = result.fitness_by_generation
    held = {name: own.get("by_generation", []) for name, own in result.held_out.items()}
    parted = {name: (own, parts_at(fitness, own, metrics[name])) for name, own in held.items()}
    row = {
        "source": result.source,
        "references": result.references,
        "before": before if holds["changed"] else None,
        "after": _pieces(result, "new"),
        "rerankedFrom": result.reranked_from,
        "edits": list(_rewordings(result)),
        "looks": [_look(result, edit, metrics, lead) for edit in result.edits],
        "pairs": _worst_pairs(result, lead),
        "tags": tags,
        "scores": scores,
        "fitness": result.fitness is not None and [result.reranked_fitness, result.fitness],
        **curves(fitness, parted, result.generations),
        "document": result.document,
        "choices": result.choices,
        "front": result.front,
        "surprisal": {
            side: {"words": profile["words"], "bits": [round(bits, 1) for bits in profile["bits"]]}
            for side in ("source", "output")
            if (profile := result.uniformity.get(side)) and profile["words"]
        },
        "vetoed": result.vetoed,
        "failed": result.failed,
        "warnings": result.warnings,
        "attack": {key: result.attack[key] for key in _SHOWN_OF_AN_ATTACK if key in result.attack},
    }
    rank = not holds["success"], not holds["changed"], gain, not tags, result.index
    return rank, {"number": result.index + 1} | {key: value for key, value in row.items() if value}


def _look(
    result: Result, edit: Mapping[str, Any], metrics: Mapping[str, Traits], lead: str | None
) -> str:
    """Say whether the evidence calls an edit "good" or "bad". The fitness is no evidence, and in
    an attack only a rule's confirmation is."""
    if result.attack:
        start, end = result.attack.get("error", {}).get("span", (0, len(result.output)))
        is_error = result.attack.get("confirmed") and edit["start"] <= end and start <= edit["end"]
        return "bad" if is_error else ""
    gain = _gain(result, edit["effects"].get(lead, 0), metrics[lead]) if lead else 0
    return "good" if gain > 0 else "bad" if gain < 0 else ""


def _worst_pairs(result: Result, target: str | None) -> dict[str, list[Any]]:
    """For each kind, give the error that the target minds least, as the start and end of the
    replaced text, the text in its place, and the penalty."""
    good, pairs = result.reranked, {}
    for kind, found in result.attack.get("profile", {}).get(target, {}).items():
        text, gain = Error.from_record(kind, good, found["worst"]).text, found["worst"]["gain"]
        if edits := edits_between(good, text):
            start, end = edits[0].start, edits[-1].end
            pairs[kind] = [start, end + len(good) - len(text), text[start:end], -100 * gain + 0.0]
    return pairs


def _rewordings(result: Result) -> Iterator[dict[str, Any]]:
    """Give each group of linked edits a row. `places` count among the text's edited pieces."""
    groups = defaultdict[int, dict[int, Any]](dict)
    for place, edit in enumerate(result.edits):
        groups[edit["group"]][place] = edit
    for placed in groups.values():
        first, *others = edits = list(placed.values())
        shared = [name for name in first["origins"] if all(name in e["origins"] for e in others)]
        # Older runs credit each change alone, and a system with only some of them is not named.
        each = (n if n in WORD_SOURCES else "candidates" for e in edits for n in e["origins"])
        yield {
            "key": _edit_key(result, first),
            "places": list(placed),
            "changes": [[edit["old"].strip(), edit["new"].strip()] for edit in edits],
            "operators": list(dict.fromkeys(e["operator"] for e in edits if e.get("operator"))),
            "origins": shared or list(dict.fromkeys(each)),
            "effects": first["effects"],
        }


def _edit_key(result: Result, edit: Mapping[str, Any]) -> str:
    return f"{result.index + 1}.{edit['group'] + 1}"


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
            edits.append([_edit_key(result, edit), *texts])
    return {"fixed": "".join(layout.fill(outputs)).split(gap), "edits": edits}
