"""Cut a text into rows of cells, as editors and spreadsheets save them."""

import csv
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
    """The one that the most lines hold, and the earlier choice in a tie.

    csv.Sniffer guesses wrong where cells hold lists or rows differ in length.
    """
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
    lines = ["" if _COMMENT.fullmatch(line) else line for line in text.split("\n")]
    if _DECLARED_SEPARATOR.match(lines[0]):
        lines[0] = ""
    if separator not in ("\t", SPACE):
        return _read_csv(path, lines, separator)
    try:
        rows = _read_csv(path, lines, "\t")
    except InputError:
        # Among tabs nothing needs quoting, so a quotation mark may be just that.
        rows = _read_csv(path, lines, "\t", quoted=False)
    return [
        Row(line, cells[0].split() if len(cells) == 1 and lines[line - 1][0] != '"' else cells)
        for line, cells in rows
    ]


def _read_csv(path: str, lines: list[str], separator: str, quoted: bool = True) -> list[Row]:
    # In a typed table, spaces may follow a closing quotation mark; csv allows none.
    padding = re.compile(rf'" +(?={re.escape(separator)}|$)')
    reader = csv.reader(
        (padding.sub('"', line) + "\n" for line in lines),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    rows, line = [], 1
    try:
        for found in reader:
            if any("\n" in cell and "\t" in cell for cell in found):
                raise csv.Error("it runs into the next row")
            if any(cells := [_cell_text(cell) for cell in found]):
                rows.append(Row(line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        cause = " ".join(str(error).split())
        raise InputError(
            f"{path}, line {line}: a quotation mark opens a cell and does not end it ({cause})"
        ) from error
    return rows


def _cell_text(cell: str) -> str:
    # A line break inside a cell sets one translation off from the next.
    return "; ".join(filter(None, map(tidy, cell.split("\n")))) if "\n" in cell else tidy(cell)
