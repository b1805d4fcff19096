"""Read dictionaries with an entry a row: MUSE's pairs, TSV and CSV."""

import re
from collections.abc import Sequence
from statistics import fmean

from ga_mt.dictionaries.cells import Row, tidy
from ga_mt.dictionaries.columns import Header, find_header, is_blank, is_weight, read_weights
from ga_mt.dictionaries.phrases import DictionaryEntry
from ga_mt.errors import InputError
from ga_mt.languages import LanguagePair
from ga_mt.text.morphology import known_lemmas

_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|NAME\?|REF!|VALUE!|DIV/0!)")
_NOTE = re.compile(r" (?:\([^()]*\)|\[[^\[\]]*\]|<[^<>]*>|\{[^{}]*\})")
_BRACKETED = r"\([^()]*\)|\[[^\[\]]*\]"
_SEMICOLON_ITEM = re.compile(rf"(?:{_BRACKETED}|[^;；])+")
_COMMA_ITEM = re.compile(rf"(?:{_BRACKETED}|(?<=\d),(?=\d)|[^,;，；、])+")


def read_table(
    path: str, rows: Sequence[Row], languages: LanguagePair, is_glossary: bool
) -> list[DictionaryEntry]:
    header = find_header(path, rows, languages)
    if header:
        columns, labels = header, rows[header.row].cells
        rows = [row for row in rows[header.row :] if row.cells != labels]
    else:
        columns, labels = Header(0, 0, 1, 2), ["source", "target", "weight"]
        rows = _without_margins(rows)
    pairs, weight_cells = [], {}
    for line, found in rows:
        where = f"{path}, line {line}"
        cells = found + [""] * (len(labels) - len(found))
        weight = weight_cells[line] = "" if columns.weight is None else cells[columns.weight]
        if not (header or is_blank(weight) or is_weight(weight)) or any(cells[len(labels) :]):
            raise InputError(
                f"{where}: cannot tell the source from its translation in {_shown(found)}; put "
                "one tab between the two, or name every column in a header (source, target, note)"
            )
        source, target = cells[columns.source], cells[columns.target]
        _check_both_sides(where, source, target, is_glossary)
        # The comma in `yes, please` is part of the phrase, and so is the one in `ja, bitte`.
        in_phrase = re.search(r"(?<!\d)[,，]", source)
        targets = _items(target, _SEMICOLON_ITEM if in_phrase else _COMMA_ITEM, is_glossary)
        for headword in _items(source, _SEMICOLON_ITEM, is_glossary):
            pairs += [(line, (headword, translation)) for translation in targets]
    weights = read_weights(path, weight_cells)
    entries = [DictionaryEntry(*pair, weights.get(line, 0.0)) for line, pair in pairs]
    if not header:
        _check_column_order(path, entries, languages)
    return entries


def _check_column_order(
    path: str, entries: Sequence[DictionaryEntry], languages: LanguagePair
) -> None:
    """A dictionary for the other direction would be read without fault, and match nothing."""
    if len(sample := entries[:: 1 + len(entries) // 500]) < 3:
        return
    known = known_lemmas(languages.source.code).get
    sides = [entry.source for entry in sample], [entry.target for entry in sample]
    first, second = (fmean(all(map(known, p.split())) for p in side) for side in sides)
    if first < 0.3 and second > first + 0.5:
        source, target = languages.source.code, languages.target.code
        raise InputError(
            f"{path}: the second column looks like {languages.source.name}, and the first does "
            f"not; name the columns in a first line, as '{target} {source}' or '{source} {target}' "
            "with the file's separator"
        )


def _without_margins(rows: Sequence[Row]) -> list[Row]:
    """Drop empty columns on the left, and a header known only by its standing over numbers."""
    margin = min((next(at for at, cell in enumerate(row.cells) if cell) for row in rows), default=0)
    rows = [Row(line, cells[margin:]) for line, cells in rows]
    weighted = [len(row.cells) > 2 and is_weight(row.cells[2]) for row in rows]
    label = rows[0].cells[2] if len(rows) > 2 and len(rows[0].cells) == 3 else ""
    is_label = label.isalpha() and not (is_blank(label) or label.casefold() in ("inf", "infinity"))
    return rows[1:] if is_label and all(weighted[1:]) else rows


def _check_both_sides(where: str, source: str, target: str, is_glossary: bool) -> None:
    if _SPREADSHEET_ERROR.fullmatch(source) or _SPREADSHEET_ERROR.fullmatch(target):
        raise InputError(f"{where}: {_shown([source, target])} holds a spreadsheet's error")
    if not (source or target):
        raise InputError(f"{where}: the row has neither a source nor a translation")
    if not (source and target):
        advice = (
            ", so no segment would require it; write the source term, a tab and the target term"
            if is_glossary
            else "; write a word, a tab and its translation (a list of target words is a "
            "--wordlist, and a line for each segment is --dictionary-format per-sentence)"
        )
        raise InputError(f"{where}: {(source or target)[:40]!r} stands alone{advice}")


def _shown(cells: Sequence[str]) -> str:
    return repr(" | ".join(cells)[:80])


def _items(cell: str, item: re.Pattern[str], is_glossary: bool) -> list[str]:
    """A glossary's terms are kept to the letter; a dictionary's `Zug (m)` loses its note."""
    items = item.findall(cell if is_glossary else _NOTE.sub("", cell))
    return list(filter(None, map(tidy, items))) or [cell]
