"""Read dictionaries with an entry a row: MUSE's pairs, TSV and CSV."""

import re
from collections.abc import Iterator, Sequence

from ga_mt.dictionaries.cells import Row, tidy
from ga_mt.dictionaries.entry import Entry
from ga_mt.dictionaries.header import Columns, find_header
from ga_mt.errors import InputError
from ga_mt.languages import LanguagePair

_NUMBER = re.compile(r"([-+−]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?) ?(%?)")
_GROUPED_NUMBER = re.compile(r"[1-9]\d{0,2}(?:[ ,.'’]\d{3})+(?:[.,]\d+)?")
_NO_VALUE = frozenset({"", "-", "–", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"})
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|NAME\?|REF!|VALUE!|DIV/0!)")
_NOTE = re.compile(r" (?:\([^()]*\)|\[[^\[\]]*\]|<[^<>]*>|\{[^{}]*\})")
_BRACKETED = r"\([^()]*\)|\[[^\[\]]*\]"
_SEMICOLON_ITEM = re.compile(rf"(?:{_BRACKETED}|[^;；])+")
_COMMA_ITEM = re.compile(rf"(?:{_BRACKETED}|(?<=\d),(?=\d)|[^,;，；、])+")


def is_weight(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _GROUPED_NUMBER.fullmatch(cell))


def read_table(
    path: str, rows: Sequence[Row], languages: LanguagePair, is_glossary: bool
) -> Iterator[Entry]:
    header = find_header(path, rows, languages)
    if header:
        columns, labels = header.columns, rows[header.row].cells
        rows = [row for row in rows[header.row :] if row.cells != labels]
    else:
        columns, labels = Columns(0, 1, 2), ["source", "target", "weight"]
        rows = _without_margins(rows)
    for line, found in rows:
        where = f"{path}, line {line}"
        cells = found + [""] * (len(labels) - len(found))
        weight = "" if columns.weight is None else cells[columns.weight]
        readable = is_weight(weight) or weight.casefold() in _NO_VALUE
        if header and not readable:
            raise InputError(f"{where}: the weight {weight[:40]!r} is not a number")
        if not readable or any(cells[len(labels) :]):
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
            for translation in targets:
                yield Entry(headword, translation, _weight(weight))


def _without_margins(rows: Sequence[Row]) -> list[Row]:
    """Drop empty columns on the left, and a header known only by its standing over numbers."""
    margin = min((next(at for at, cell in enumerate(row.cells) if cell) for row in rows), default=0)
    rows = [Row(line, cells[margin:]) for line, cells in rows]
    weighted = [len(row.cells) > 2 and is_weight(row.cells[2]) for row in rows]
    labelled = len(rows) > 2 and len(rows[0].cells) == 3 and rows[0].cells[2].isalpha()
    return rows[1:] if labelled and all(weighted[1:]) else rows


def _check_both_sides(where: str, source: str, target: str, is_glossary: bool) -> None:
    if _SPREADSHEET_ERROR.fullmatch(source) or _SPREADSHEET_ERROR.fullmatch(target):
        raise InputError(f"{where}: {_shown([source, target])} holds a spreadsheet's error")
    if source and target:
        return
    alone = f"{where}: {(source or target)[:40]!r} stands alone"
    if is_glossary:
        raise InputError(
            f"{alone}, so no segment would require it; write the source term, a tab and the "
            "target term"
        )
    raise InputError(
        f"{alone}; write a word, a tab and its translation (a list of target words is a "
        "--wordlist, and a line for each segment is --dictionary-format per-sentence)"
    )


def _shown(cells: Sequence[str]) -> str:
    return repr(" | ".join(cells)[:80])


def _items(cell: str, item: re.Pattern[str], is_glossary: bool) -> list[str]:
    """A glossary's terms are kept to the letter; a dictionary's `Zug (m)` loses its note."""
    items = item.findall(cell if is_glossary else _NOTE.sub("", cell))
    return list(filter(None, map(tidy, items))) or [cell]


def _weight(cell: str) -> float:
    if number := _NUMBER.fullmatch(cell):
        return float(number[1].replace(",", ".").replace("−", "-")) / (100 if number[2] else 1)
    if _GROUPED_NUMBER.fullmatch(cell):
        grouping = re.sub(r"\d", "", cell)[0]
        return float(re.sub("[ '’]", "", cell.replace(grouping, "")).replace(",", "."))
    return 0.0
