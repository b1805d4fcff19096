"""What a table's columns mean: which is which by the header, and the numbers in the weights."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import langcodes

from ga_mt.dictionaries.cells import Row
from ga_mt.errors import InputError
from ga_mt.languages import LanguagePair

_ROLES = {
    "source": ("source", "src", "headword", "original"),
    "target": ("target", "tgt", "trg", "translation", "translations"),
    "weight": ("weight", "score", "probability", "prob", "frequency", "freq", "count"),
}
_GENERIC = frozenset({"term", "terms", "word", "words", "phrase", "text", "language", "lemma"})
# Enough to notice a table for another pair. Most strings of two or three letters are some code.
_WIDESPREAD = ("ar", "cs", "de", "en", "es", "fr", "ja", "ko", "nl", "pl", "pt", "ru", "uk", "zh")
_MOST_TITLE_ROWS = 10
_NO_VALUE = frozenset({"", "-", "–", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"})
# For each decimal mark, the numbers that can be written with it.
_NUMBERS = {
    mark: re.compile(
        rf"[-+−]?(?:(?:[1-9]\d{{0,2}}(?:[ '’{other}]\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+]?\d+)? ?%?"
    )
    for mark, other in (".,", ",.")
}


class Header(NamedTuple):
    row: int
    """Its place among the rows. Those above it are titles."""
    source: int
    target: int
    weight: int | None


@cache
def _language_names(languages: LanguagePair) -> dict[str, str]:
    ours = languages.source.code, languages.target.code
    names = {}
    for code in (*_WIDESPREAD, *ours):
        language = langcodes.Language.get(code)
        names[code] = names[language.display_name().casefold()] = code
        if code in ours:
            names |= {language.display_name(spoken).casefold(): code for spoken in ours}
            names[language.to_alpha3()] = code
    return names


def _meaning(cell: str, languages: LanguagePair) -> str | None:
    """A role, a language's code, `term` for a label that could be either side, or None."""
    cell = re.sub(r"\b([a-z]{2,3})[-_](?:[A-Z]{2}|[A-Z][a-z]{3})\b", r"\1", cell)
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell).casefold())
    known = _language_names(languages) | {w: role for role, ws in _ROLES.items() for w in ws}
    meanings = [known.get(word) for word in words if word not in _GENERIC]
    if not words or None in meanings:
        return None
    # In `source (German)`, the language says more than the role.
    return min(meanings, key=lambda meaning: meaning in _ROLES, default="term")


def find_header(path: str, rows: Sequence[Row], languages: LanguagePair) -> Header | None:
    source, target = languages.source.code, languages.target.code
    for at, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        meanings = [_meaning(cell, languages) for cell in row.cells]
        # One label is not enough: `source⇥Quelle` and `English⇥Englisch` are entries.
        named = {meaning for meaning in meanings if meaning}
        if len(named) < 2:
            continue
        # Nor is `word⇥translation` a header once the entries have begun.
        if sum(sum(map(bool, above.cells)) == len(row.cells) for above in rows[:at]) > 1:
            return None
        source_at = _column(meanings, source, "source", "term")
        rest = [None if place == source_at else meaning for place, meaning in enumerate(meanings)]
        target_at = _column(rest, target, "target", "term")
        if source_at is not None and target_at is not None:
            return Header(at, source_at, target_at, _column(meanings, "weight"))
        if at == 0 and named & {source, target, *_ROLES}:
            lacking = languages.source if source_at is None else languages.target
            raise InputError(
                f"{path}, line {row.line}: the header names no column for {lacking.name}; "
                f"name the columns {source} and {target}, or source and target"
            )
    return None


def _column(meanings: Sequence[str | None], *wanted: str) -> int | None:
    return next((meanings.index(meaning) for meaning in wanted if meaning in meanings), None)


def is_weight(cell: str) -> bool:
    return any(number.fullmatch(cell) for number in _NUMBERS.values())


def is_blank(cell: str) -> bool:
    return cell.casefold() in _NO_VALUE


def _value(cell: str, mark: str) -> float:
    """Read a number with this decimal mark if it fits, and else with the other."""
    mark = next(each for each in (mark, *_NUMBERS) if _NUMBERS[each].fullmatch(cell))
    digits = re.sub(rf"[^-+\deE{mark}]", "", cell.replace("−", "-")).replace(",", ".")
    return float(digits) / (100 if cell.endswith("%") else 1)


def read_weights(path: str, cells: Mapping[int, str]) -> dict[int, float]:
    """By line. Whether `1,200` is above a thousand is learnt from the column's other numbers."""
    cells = {line: cell for line, cell in cells.items() if not is_blank(cell)}
    for line, cell in cells.items():
        if not is_weight(cell):
            raise InputError(f"{path}, line {line}: the weight {cell[:40]!r} is not a number")
    marks = [mark for mark in _NUMBERS if all(map(_NUMBERS[mark].fullmatch, cells.values()))]
    readings = [{at: _value(c, mark) for at, c in cells.items()} for mark in marks or _NUMBERS]
    first, last = readings[0], readings[-1]
    # Only the order is used, so a doubt matters only if that differs.
    if sorted(cells, key=first.__getitem__) != sorted(cells, key=last.__getitem__):
        line = next(line for line in cells if first[line] != last[line])
        raise InputError(
            f"{path}, line {line}: the weight {cells[line][:40]!r} could be a decimal or "
            "thousands; write it without a thousands mark, or with a fourth decimal"
        )
    return first
