"""An attack's three files: the challenge set, the full records, and a sheet for a human check."""

import json
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ga_mt.analysis.review_sheet import shown_texts
from ga_mt.formats.aces import COLUMNS, aces_lines
from ga_mt.formats.output import is_stream
from ga_mt.formats.sheets import sheet_lines
from ga_mt.runner.run_folder import RunFolder
from ga_mt.segment import Result
from ga_mt.settings.error_kinds import ACES_LABELS, OTHER
from ga_mt.text.words import words_of

_OF_FREE_KINDS = {"foreign": "nonsense", "repetition": "addition"}
_OF_FREE_KINDS |= {"universal-text": "unrelated-translation", "universal-suffix": "addition"}


def companions(output: Path | None) -> list[Path]:
    """Where the records and the sheet go."""
    if output is None or is_stream(output):
        return []
    stem = output.name.removesuffix(".tsv")
    return [output.with_name(f"{stem}.jsonl"), output.with_name(f"{stem}.sheet.csv")]


def challenge_set(
    folder: RunFolder, *, aces_labels: bool = False
) -> tuple[Iterator[str], list[str], Iterator[str]]:
    """The lines of each file. Sets of `minimal` and `covered` pairs always have ACES's labels."""
    manifest = folder.manifest()
    successes = [result for result in folder.results() if result.attack.get("success")]
    columns = [*COLUMNS, *(f"{n}-{side}" for n in manifest["roles"] for side in ("good", "bad"))]
    if (pairs := manifest["settings"].get("pairs", "free")) != "free":
        columns += ["kind", "error-start", "error-end"]
        columns += [f"{name}-error-alone" for name in manifest["roles"] if pairs == "covered"]
    elif aces_labels:
        successes = [result for result in successes if result.attack["labels"][0] != OTHER]
    rows = (_pair(result, manifest["metrics"], aces_labels) for result in successes)
    generator = random.Random(manifest["settings"]["seed"])
    order = generator.sample(range(len(successes)), len(successes))
    places = [{"row": row + 1, "incorrect": generator.choice("AB")} for row in order]
    records = list(map(_record, successes, places))
    return aces_lines(columns, rows), [json.dumps(own) + "\n" for own in records], _sheet(records)


def aces_row(result: Result, aces_labels: bool = False, **tried: Any) -> dict[str, Any]:
    """The pair of a success, or of the `kind` and `text` of another error that was tried."""
    label, text = tried.get("kind") or result.attack["labels"][0], tried.get("text", result.output)
    if aces_labels or "profile" in result.attack:
        alone = result.attack.get("error", {}).get("alone", text) if text == result.output else text
        label = aces_label(label, result.source, result.reranked, alone)
    texts = result.source, result.reranked, text, "".join(result.references[:1]), label
    return dict(zip(COLUMNS, texts, strict=True))


def aces_label(kind: str, source: str, good: str, incorrect: str) -> str | None:
    """Return None for a change that is not known to be an error."""
    before, after = (set(words_of([text.casefold()])) for text in (good, incorrect))
    # ACES's hallucinations put something in a word's place, and its nonsense is no word at all.
    if kind in ("number", "name") and after < before:
        return "omission"
    if kind == "foreign" and (after - before) & set(words_of([source.casefold()])):
        return ACES_LABELS["untranslated"]
    if kind == "negation" and len(incorrect) < len(good):
        return "xnli-omission-contradiction"
    return (ACES_LABELS | _OF_FREE_KINDS).get(kind)


def _pair(result: Result, traits: dict[str, Any], aces_labels: bool) -> dict[str, Any]:
    row, error = aces_row(result, aces_labels), result.attack.get("error", {})
    row["kind"] = result.attack["labels"][0]
    row["error-start"], row["error-end"] = error.get("span", ("", ""))
    for name, score in error.get("scores_alone", {}).items():
        row |= score_columns(name, traits, {"error-alone": score})
    for name, scores in result.attack["scores"].items():
        row |= score_columns(name, traits, scores)
    return row


def score_columns(name: str, traits: dict[str, Any], scores: dict[str, float]) -> dict[str, float]:
    sign = 1 if traits[name]["higher_is_better"] else -1
    return {f"{name}-{side}": sign * score for side, score in scores.items()}


def _record(result: Result, place: dict[str, Any]) -> dict[str, Any]:
    return {
        "index": result.index,
        "source": result.source,
        "good": result.reranked,
        "incorrect": result.output,
        "references": result.references,
        **{k: v for k, v in result.attack.items() if k not in ("profile", "found", "tried")},
        "edits": result.edits,
        "evaluations": result.evaluations,
        "sheet": place,
    }


def _sheet(records: Sequence[dict[str, Any]]) -> Iterator[str]:
    """Neither the order of the rows nor that of A and B gives away which text is the attack's."""
    rows = sorted([record["sheet"]["row"], *shown_texts(record), "", ""] for record in records)
    header = ["row", "source", "reference", "A", "B", "worse (A, B or same)", "note"]
    return sheet_lines([header, *rows])
