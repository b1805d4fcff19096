"""Cut a text into rows of cells, as editors and spreadsheets save them."""

import re
import unicodedata
from typing import NamedTuple

from ga_mt.errors import InputError
from ga_mt.text.decoding import read_text

SPACE = " "
_QUOTED = r'"((?:[^"]|"")*+)"'
_DECLARED_SEPARATOR = re.compile(r'"?sep=([\t;,|])"?[\t;,| ]*$', re.M | re.I)
_COMMENT = re.compile(r"#+(?: [^\n]*|)(?=\n|\Z)|#[^\t;,|\n]*(?=\n|\Z)")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")
_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_plain_text(path: str) -> str:
    """Unlike a segment, an entry never holds a carriage return, so each ends a line."""
    text = read_text(path).replace("\r", "\n")
    if control := _CONTROL.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise InputError(f"{path}, line {line}: not plain text; save the file as CSV or TSV")
    if re.match(r'\s*(?:[\[{]\s*[{"][^\t\n]*"\s*[:,]|<\?xml|<!DOCTYPE)', text):
        raise InputError(f"{path}, line 1: JSON and XML are not read here; save it as CSV or TSV")
    return text if text.isascii() else unicodedata.normalize("NFC", _INVISIBLE.sub("", text))


def tidy(cell: str) -> str:
    return " ".join(cell.split())


def find_separator(text: str, choices: str) -> str:
    """The one that the most lines hold, and the earlier choice in a tie."""
    if declared := _DECLARED_SEPARATOR.match(text):
        return declared[1]
    unquoted = re.sub(rf"(?<![^\t;,| \n]){_QUOTED}(?![^\t;,| \n])", "x", text[:200_000])
    lines = [line.strip() for line in unquoted.split("\n") if not _COMMENT.fullmatch(line)]
    counts = {choice: sum(choice in line for line in lines) for choice in choices}
    if SPACE in choices:
        pairs = (line for line in lines if len(line.split()) == 2 and "\t" not in line)
        counts[SPACE] = sum(not re.search("[;,|]", line) for line in pairs)
        # Lines with a tab and lines with a space may share a file.
        if counts["\t"]:
            counts["\t"] += counts[SPACE]
    best = max(choices, key=counts.__getitem__)
    return best if counts[best] else choices[0]


def split_rows(path: str, text: str, separator: str) -> list[Row]:
    """The rows that hold anything. Among tabs, a line without one is cut at its spaces."""
    lines_of_pairs = separator in ("\t", SPACE)
    separator = "\t" if lines_of_pairs else separator
    mark = re.escape(separator)
    cell = re.compile(rf" *{_QUOTED} *(?={mark}|\n|\Z)|[^{mark}\n]*")
    rows = []
    position, line = 0, 1
    while position < len(text):
        start = position
        skipped = _COMMENT.match(text, start) or (line == 1 and _DECLARED_SEPARATOR.match(text))
        cells: list[str] = []
        while not skipped and (not cells or text[position - 1 : position] == separator):
            found = cell.match(text, position)
            assert found
            cells.append(_cell_text(found, separator, f"{path}, line {line}"))
            position = found.end() + 1
        if skipped:
            position = skipped.end() + 1
        elif any(cells):
            cut = lines_of_pairs and len(cells) == 1 and not text.startswith('"', start)
            rows.append(Row(line, cells[0].split() if cut else cells))
        line += text.count("\n", start, position)
    return rows


def _cell_text(found: re.Match[str], separator: str, where: str) -> str:
    quoted = found[1]
    if quoted is None:
        # Among tabs nothing needs quoting, so a quotation mark may be just that.
        unclosed = separator != "\t" and found[0].lstrip()[:1] == '"' and found[0].count('"') % 2
    else:
        unclosed = "\n" in quoted and "\t" in quoted
    if unclosed:
        raise InputError(f"{where}: a quotation mark opens a cell and does not close it")
    if quoted is None:
        return tidy(found[0])
    # A line break inside a cell sets one translation off from the next.
    return "; ".join(filter(None, map(tidy, quoted.replace('""', '"').split("\n"))))
