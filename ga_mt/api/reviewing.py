"""Read filled-in sheets back, and keep the pairs that they confirm."""

import csv
import io
import json
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

from ga_mt.analysis.challenge_set import as_text, companions
from ga_mt.errors import InputError
from ga_mt.formats.aces import read_aces
from ga_mt.text.decoding import read_lines, read_text

_ANSWERS = {"a": "A", "b": "B", "same": "same"}


@dataclass(frozen=True)
class Review:
    rows: list[dict[str, str]]
    """The pairs whose incorrect translation was called worse by every sheet that judged them."""
    summary: dict[str, Any]
    """`pairs`, `judged`, `confirmed`; `sheets` and `kinds`, each with `judged` and `valid`; and,
    with several sheets, `agreement` and `kappa`."""


def review(pairs: str | Path, sheets: Sequence[str | Path]) -> Review:
    """Read filled-in sheets, as `ga-mt review` does.

    Args:
        pairs: The TSV file that `attack` wrote. Its JSONL file must lie beside it.
        sheets: Copies of its sheet, one for each reader. A blank answer is no judgment.
    """
    if isinstance(sheets, str | Path) or not sheets:
        raise InputError("sheets must be a list of files")
    rows, key = read_aces(str(pairs)), _read_key(Path(pairs))
    if len(rows) != len(key):
        raise InputError(f"{pairs} has {len(rows)} pairs, but its JSONL file has {len(key)}")
    answers = {str(sheet): _read_sheet(str(sheet), key) for sheet in sheets}
    valid = {
        name: {
            number: answer == key[number]["sheet"]["incorrect"] for number, answer in own.items()
        }
        for name, own in answers.items()
    }
    kept, judged = [], Counter[str]()
    for row, number in zip(rows, key, strict=True):
        votes = [own[number] for own in valid.values() if number in own]
        judged[row["phenomena"]] += bool(votes)
        kept += [row] * (bool(votes) and all(votes))
    confirmed = Counter(row["phenomena"] for row in kept)
    summary = {
        "pairs": len(rows),
        "judged": judged.total(),
        "confirmed": len(kept),
        "sheets": {n: {"judged": len(own), "valid": sum(own.values())} for n, own in valid.items()},
        "kinds": {kind: {"judged": n, "valid": confirmed[kind]} for kind, n in judged.items()},
    }
    return Review(kept, summary | _agreement(list(answers.values())))


def _read_key(pairs: Path) -> dict[int, dict[str, Any]]:
    """The records in the set's order, by their row in the sheet."""
    key: dict[int, dict[str, Any]] = {}
    for path in companions(pairs)[:1]:
        for number, line in enumerate(read_lines(path), 1):
            try:
                record = json.loads(line) if line.strip() else None
                key |= {record["sheet"]["row"]: record} if record else {}
            except (ValueError, KeyError, TypeError) as error:
                raise InputError(f"{path}, line {number}: not a record of ga-mt attack") from error
    return key


def _words(text: str) -> list[str]:
    return unicodedata.normalize("NFC", text).split()


def _read_sheet(path: str, key: Mapping[int, dict[str, Any]]) -> dict[int, str]:
    text = read_text(path)
    # A spreadsheet saves it with the separator of its own locale.
    header = text.partition("\n")[0]
    separator = max(",;\t", key=lambda mark: len(next(csv.reader([header], delimiter=mark), [])))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    try:
        names = [(name.casefold().split() or [""])[0] for name in next(reader, [])]
        lines = [(reader.line_num, dict(zip(names, cells, strict=False))) for cells in reader]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from error
    if lacking := [name for name in ("row", "a", "worse") if name not in names]:
        raise InputError(f"{path}, line 1: no column named {lacking[0]}")
    answers: dict[int, str] = {}
    for number, cells in lines:
        place, row = f"{path}, line {number}", cells.get("row", "").strip().removesuffix(".0")
        if not (answer := cells.get("worse", "").strip()):
            continue
        if answer.casefold() not in _ANSWERS:
            raise InputError(f"{place}: the answer is {answer!r}; write A, B or same")
        record = key.get(int(row)) if row.isdecimal() else None
        first = record and record["incorrect" if record["sheet"]["incorrect"] == "A" else "good"]
        if not first or _words(cells.get("a", "")) not in (_words(first), _words(as_text(first))):
            raise InputError(f"{place}: row {row} is not this set's; is the sheet of another set?")
        if int(row) in answers:
            raise InputError(f"{place}: row {row} is there twice")
        answers[int(row)] = _ANSWERS[answer.casefold()]
    if not answers:
        raise InputError(f'{path}: the column "worse" is not filled in')
    return answers


def _agreement(sheets: Sequence[Mapping[int, str]]) -> dict[str, float | None]:
    """Cohen's kappa, over the answers that each two sheets have for the same rows."""
    both = [(a[row], b[row]) for a, b in combinations(sheets, 2) for row in a.keys() & b.keys()]
    if not both:
        return {}
    observed = sum(a == b for a, b in both) / len(both)
    firsts, seconds = (Counter(column) for column in zip(*both, strict=True))
    chance = sum(firsts[answer] * seconds[answer] for answer in firsts) / len(both) ** 2
    return {
        "agreement": observed,
        "kappa": (observed - chance) / (1 - chance) if chance < 1 else None,
    }
