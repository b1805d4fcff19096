"""An attack's three files: the challenge set, the full records, and a sheet for a human check."""

import json
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ga_mt.adversarial.errors import aces_label
from ga_mt.adversarial.labels import OTHER
from ga_mt.formats.aces import COLUMNS, aces_lines, score_columns
from ga_mt.formats.output import is_stream
from ga_mt.formats.sheets import sheet_lines
from ga_mt.runner.run_folder import RunFolder
from ga_mt.segment import Result


def companions(output: Path | None) -> list[Path]:
    """Where the records and the sheet go."""
    if output is None or is_stream(output):
        return []
    stem = output.name.removesuffix(".tsv")
    return [output.with_name(f"{stem}.jsonl"), output.with_name(f"{stem}.sheet.csv")]


class ChallengeSet(NamedTuple):
    """The lines of each file."""

    pairs: Iterator[str]
    records: list[str]
    sheet: Iterator[str]


def challenge_set(folder: RunFolder, *, aces_labels: bool = False) -> ChallengeSet:
    """Sets of `minimal` and `covered` pairs always have ACES's labels."""
    manifest = folder.manifest()
    successes = [result for result in folder.results() if result.attack.get("success")]
    columns = [*COLUMNS, *(f"{n}-{side}" for n in manifest["roles"] for side in ("good", "bad"))]
    pairs = manifest["settings"].get("pairs", "free")
    if pairs != "free":
        columns += ["kind", "error-start", "error-end"]
        if pairs == "covered":
            columns += [f"{name}-error-alone" for name in manifest["roles"]]
    elif aces_labels:
        successes = [result for result in successes if result.attack["labels"][0] != OTHER]
    rows = (_pair(result, manifest["metrics"], aces_labels) for result in successes)
    generator = random.Random(manifest["settings"]["seed"])
    order = generator.sample(range(len(successes)), len(successes))
    places = [{"row": row + 1, "incorrect": generator.choice("AB")} for row in order]
    records = [json.dumps(record) + "\n" for record in map(_record, successes, places)]
    return ChallengeSet(aces_lines(columns, rows), records, _sheet(successes, places))


def aces_row(result: Result, aces_labels: bool = False) -> dict[str, Any]:
    label = result.attack["labels"][0]
    if aces_labels or "profile" in result.attack:
        alone = result.attack.get("error", {}).get("alone", result.output)
        label = aces_label(label, result.source, result.reranked, alone)
    texts = result.source, result.reranked, result.output, "".join(result.references[:1])
    return dict(zip(COLUMNS, (*texts, label), strict=True))


def _pair(result: Result, traits: dict[str, Any], aces_labels: bool) -> dict[str, Any]:
    row = aces_row(result, aces_labels)
    if error := result.attack.get("error"):
        start, end = error["span"]
        row |= {"kind": result.attack["labels"][0], "error-start": start, "error-end": end}
        for name, score in error["scores_alone"].items():
            row[f"{name}-error-alone"] = score if traits[name]["higher_is_better"] else -score
    for name, scores in result.attack["scores"].items():
        row |= score_columns(name, **scores, higher_is_better=traits[name]["higher_is_better"])
    return row


def _record(result: Result, place: dict[str, Any]) -> dict[str, Any]:
    return {
        "index": result.index,
        "source": result.source,
        "good": result.reranked,
        "incorrect": result.output,
        "references": result.references,
        **{
            k: value for k, value in result.attack.items() if k not in ("profile", "found", "tried")
        },
        "edits": result.edits,
        "evaluations": result.evaluations,
        "sheet": place,
    }


def _sheet(successes: Sequence[Result], places: Sequence[dict[str, Any]]) -> Iterator[str]:
    """Neither the order of the rows nor that of A and B gives away which text is the attack's."""
    rows: list[list[object]] = []
    for place, result in sorted(zip(places, successes, strict=True), key=lambda p: p[0]["row"]):
        good, bad = result.reranked, result.output
        pair = (bad, good) if place["incorrect"] == "A" else (good, bad)
        rows.append([place["row"], result.source, "".join(result.references[:1]), *pair, "", ""])
    header = ["row", "source", "reference", "A", "B", "worse (A, B or same)", "note"]
    return sheet_lines([header, *rows])
