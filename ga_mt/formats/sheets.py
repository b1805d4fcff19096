"""Tables that people fill in: write them for a spreadsheet, and read them as it saves them."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import product

from ga_mt.errors import InputError
from ga_mt.text.decoding import read_bytes

_NOT_TEXT = re.compile(r"[\t\r\n]|\s*[-=+@－＝＋＠]|(?=.*\d)(.{1,25}|[\W\d]+)$|(?i:true|false)$")
"""A formula, or what could be a number, a date or a truth value."""

Words = tuple[str, ...]


def csv_line(cells: Iterable[object], *, tabs: bool = False) -> str:
    # The Unix dialect quotes every cell, or a lone carriage return would end the row for a reader.
    csv.writer(line := io.StringIO(), csv.excel_tab if tabs else csv.unix_dialect).writerow(cells)
    return line.getvalue()


def sheet_lines(rows: Iterable[Iterable[object]], *, tabs: bool = False) -> Iterator[str]:
    yield "\ufeff"  # Or Excel takes the file for a legacy encoding.
    for row in rows:
        yield csv_line((as_text(c) if isinstance(c, str) else c for c in row), tabs=tabs)


def as_text(cell: str) -> str:
    """A leading apostrophe stops a spreadsheet from reading a cell as anything but its text."""
    return f"'{cell}" if _NOT_TEXT.match(cell) else cell


def read_sheet(
    path: str, answer: str, keys: Sequence[str], unnamed: Sequence[str] = ()
) -> tuple[list[tuple[str, dict[str, str]]], bool]:
    """Return each row's place and cells by name, and whether characters were lost in decoding.

    The header is the first line that names `answer` and one of the `keys`, so a title may stand
    above it. A table without a header has the columns `unnamed`.
    """
    data = read_bytes(path)
    text = data.decode(json.detect_encoding(data), errors="replace")
    lines = io.StringIO(text, newline="").readlines()
    for start, separator, cells in _splits(lines):
        names = [(cell.casefold().split() or [""])[0] for cell in cells]
        if answer in names and set(keys) & set(names):
            if names.count(answer) > 1:
                raise InputError(f"{path}, line {start + 1}: give each reader a sheet of their own")
            return list(_rows(path, lines, start + 1, separator, names)), "\ufffd" in text
    for _, separator, cells in _splits(lines):
        if 0 < len(unnamed) <= len(cells) and whole_number(cells[0]) is not None:
            return list(_rows(path, lines, 0, separator, unnamed)), "\ufffd" in text
    raise InputError(f'{path}: no header names "{keys[0]}" and "{answer}"; save the sheet as CSV')


def _splits(lines: Sequence[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Spaces come last, since they also set a title's words apart."""
    for separators, (at, line) in product(("\t;,|", " "), enumerate(lines)):
        for separator in separators if len(line) <= csv.field_size_limit() else "":
            reader = csv.reader([line], delimiter=separator, skipinitialspace=True)
            yield at, separator, next(reader)


def _rows(
    path: str, lines: Sequence[str], start: int, separator: str, names: Sequence[str]
) -> Iterator[tuple[str, dict[str, str]]]:
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    place = f"{path}, line {start + 1}"
    try:
        for found in reader:
            beyond = found[len(names) - 1 : len(names) + 1]
            if separator == "," and re.fullmatch(r"-?\d+,\d+", ",".join(beyond)):
                raise csv.Error("a number with a decimal comma needs quotation marks")
            # Of two columns with one name, the first is the sheet's own.
            yield place, dict(reversed(list(zip(names, found, strict=False))))
            place = f"{path}, line {start + reader.line_num + 1}"
    except csv.Error as error:
        raise InputError(f"{place}: not valid CSV ({error})") from error


def whole_number(cell: str) -> int | None:
    found = re.fullmatch(r"\s*(\d{1,9})([.,]00?)?\s*", cell)
    return int(found[1]) if found else None


def words_of(text: str) -> Words:
    """A spreadsheet may keep or drop the apostrophe that stops a formula."""
    text = unicodedata.normalize("NFC", text).lstrip("' \t\r\n")
    return tuple(re.findall(r"\S+", text, re.ASCII))


def could_be(cell: Words, text: Words, is_lossy: bool) -> bool:
    """Whether a spreadsheet could have made this cell of the text."""
    if " ".join(cell).split() == " ".join(text).split():
        return True
    return len(cell) == len(text) and all(
        saved == word or _saved_forms(word, is_lossy).fullmatch(saved)
        for saved, word in zip(cell, text, strict=True)
    )


@lru_cache(maxsize=2**16)
def _saved_forms(word: str, is_lossy: bool) -> re.Pattern[str]:
    """Only ASCII is sure to survive. A character that the code page lacks becomes `?` or a
    look-alike. One that it has becomes one or two bytes, which a lossy reading has replaced."""

    def form(run: str) -> str:
        if run.isascii():
            return re.escape(run)
        if is_lossy:
            return f".{{1,{2 * len(run)}}}"
        return "".join(f"[{c}!-~]" if ord(c) <= 0xFFFF else rf"(?:{c}|\?\??)" for c in run)

    return re.compile("".join(map(form, re.findall("[\0-\x7f]+|[^\0-\x7f]+", word))))
