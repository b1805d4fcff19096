"""The scores or line numbers that a decoder prints beside each translation in a plain file."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ga_mt.formats.contents import Notices
from ga_mt.segment import Candidate

Rows = list[tuple[Candidate, ...]]

_NUMBER = r"(?:[-+−]?(?:\d++(?:[.,]\d++)?|\.\d++)(?:e[-+]?\d++)?|-?inf|nan|n/a)"
_SEPARATOR = r"(?:\t|\|\|\|)"
# Beside a mere space, comma or semicolon, only a number that prose seldom has there counts.
_DECIMAL = r"(?:-\d++\.\d++|0\.\d{2,}+|\d++\.\d{4,}+)"
_COLUMNS = [
    (re.compile(pattern, re.IGNORECASE), is_separate)
    for pattern, is_separate in (
        (rf"{_SEPARATOR} *+({_NUMBER})$", True),
        (rf"^({_NUMBER}) *+{_SEPARATOR}", True),
        (rf"[ ,;]({_DECIMAL})$", False),
        (rf"^({_DECIMAL})[ ,;]", False),
    )
]
_MOST_COLUMNS = 8
_ONLY_A_NUMBER = re.compile(_NUMBER, re.IGNORECASE).fullmatch
_NOT_DIGITS = re.compile(r"\D+")


def without_score_columns(name: str, sources: Sequence[str], rows: Rows, notices: Notices) -> Rows:
    given = rows
    for column, is_separate in _COLUMNS:
        for _ in range(_MOST_COLUMNS):
            before, rows = rows, _without(column, sources, rows, is_separate=is_separate)
            if rows is before:
                break
    if rows is not given:
        notices.tell(f"{name}: ignoring the column of numbers beside the translations")
    return rows


def _without(
    column: re.Pattern[str], sources: Sequence[str], rows: Rows, *, is_separate: bool
) -> Rows:
    """The same list if there is no such column."""

    def is_added(source: str, text: str) -> bool:
        """A number that the source accounts for is text, as in the row of a table."""
        if not (found := column.search(text)):
            return False
        if (
            is_separate
            and text.count("\t") + text.count("|||") <= (source.count("\t") + source.count("|||"))
            and column.search(source)
        ):
            return False
        digits = _NOT_DIGITS.sub("", found[1])
        return not digits or digits not in (_NOT_DIGITS.sub("", word) for word in source.split())

    pairs = list(zip(sources, rows, strict=True))
    added = sum(is_added(source, c.text) for source, row in pairs for c in row)
    if not added:
        return rows
    filled = sum(bool(c.text) and not _ONLY_A_NUMBER(c.text) for row in rows for c in row)
    is_throughout = 2 * added > filled and (is_separate or added > 1)
    if not (is_throughout or is_separate):
        return rows

    def bare(source: str, text: str) -> str:
        if is_throughout and _ONLY_A_NUMBER(text):
            # The score of an empty translation stands alone.
            return ""
        is_score = is_throughout or (is_added(source, text) and re.search(r"\d\.\d", text))
        return column.sub("", text).strip(" \t") if is_score else text

    found = [tuple(replace(c, text=bare(source, c.text)) for c in row) for source, row in pairs]
    return rows if found == rows else found
