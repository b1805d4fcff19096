"""Line-aligned text: one file per system, or N lines per source.

A file can have the right number of lines and still be something else, which is refused. The scores
or line numbers that a decoder prints beside each translation are dropped.
"""

import re
import statistics
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice

from rapidfuzz.distance import Indel

from ga_mt.errors import InputError
from ga_mt.formats.contents import Contents, Notices, ReadContext, Rows, SegmentEntry, within_length
from ga_mt.segment import Candidate
from ga_mt.text.decoding import StoredLines, read_lines
from ga_mt.text.sequences import Lazy, to_check

_LINES_LOOKED_AT = 200
_CLEAR_LEAD = 0.2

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
_SEPARATORS = re.compile(_SEPARATOR).findall
_ONLY_A_NUMBER = re.compile(_NUMBER, re.IGNORECASE).fullmatch
_NOT_DIGITS = re.compile(r"\D+")


def read(lines: Sequence[str], context: ReadContext) -> Contents:
    """A line does not say what it is, so it counts as both a source and a candidate."""

    def entry(at: int) -> SegmentEntry:
        text = lines[at] if context.keeps_spaces else lines[at].strip(" \t")
        within_length(text, context.at(at + 1))
        return SegmentEntry(text, (Candidate(text, context.origin),))

    entries = Lazy(len(lines), entry)
    if isinstance(lines, StoredLines) and lines:
        entry(lines.longest[1])  # A line that is too long is refused now, and not during the run.
        return Contents(context.name, "plain", entries)
    return Contents(context.name, "plain", entries[:])


def lines_for(path: str, count: int, source: str) -> list[str]:
    """Read a file that must have a line for each of the `count` segments of `source`."""
    lines = read_lines(path)
    if len(lines) < count or any(map(str.strip, lines[count:])):
        raise InputError(f"{path} has {len(lines)} lines, but {source} has {count}")
    return lines[:count]


def refuse_stacked_systems(file: Contents, per_source: int, sources: int) -> None:
    """In `cat *.de`, a line resembles the one a whole system further on, not its neighbour."""
    if per_source < 2 or sources < 2:
        return
    texts = Lazy(len(file.entries), lambda at: file.entries[at].candidates[0].text)
    starts = range(0, min(len(texts) - sources, _LINES_LOOKED_AT * per_source), per_source)

    def likeness(step: int) -> float:
        pairs = [(texts[at], texts[at + step]) for at in starts if at + step < len(texts)]
        return statistics.fmean([Indel.normalized_similarity(*pair) for pair in pairs] or [0])

    if likeness(sources) > likeness(1) + _CLEAR_LEAD:
        raise InputError(
            f"{file.name} looks like {per_source} systems one after another; give each its own "
            f"file, or -n {per_source} if it does have {per_source} lines for each source line"
        )


def refuse_wrapped_lines(name: str, sources: Sequence[str], rows: Rows) -> None:
    """Refuse a file whose every line holds its translation inside something else."""
    pairs = ((s, c.text) for s, row in zip(sources, rows, strict=True) for c in row if c.text and s)
    lines = list(islice(pairs, _LINES_LOOKED_AT))
    if lines and all(text.startswith(f"{source}\t") for source, text in lines):
        raise InputError(f"{name}: each line starts with its source; drop it with cut -f2")
    if lines and all(text[:2] + text[-2:] == '[""]' and s[0] != "[" for s, text in lines):
        raise InputError(f'{name}: each line is a JSON list; write {{"candidates": […]}}')


def without_score_columns(name: str, sources: Sequence[str], rows: Rows, notices: Notices) -> Rows:
    # Even a file for one system may be one of many, so only a few of its lines are searched.
    places = to_check(len(rows), _LINES_LOOKED_AT) if isinstance(rows, Lazy) else range(len(rows))
    seen, removers = [(sources[at], c.text) for at in places for c in rows[at]], []
    for column, is_separate in _COLUMNS:
        for _ in range(_MOST_COLUMNS):
            if not (bare := _remover(column, seen, is_separate=is_separate)):
                break
            seen = [(source, bare(source, text)) for source, text in seen]
            removers.append(bare)
    if not removers:
        return rows
    notices.tell(f"{name}: ignoring the column of numbers beside the translations")

    def row(at: int) -> tuple[Candidate, ...]:
        found = rows[at]
        for bare in removers:
            found = tuple(replace(c, text=bare(sources[at], c.text)) for c in found)
        return found

    return Lazy(len(rows), row) if isinstance(rows, Lazy) else list(map(row, range(len(rows))))


def _remover(
    column: re.Pattern[str], pairs: Sequence[tuple[str, str]], *, is_separate: bool
) -> Callable[[str, str], str] | None:
    """Return what drops the column from a source's translation, or None if no line has it."""

    def is_added(source: str, text: str) -> bool:
        """A number that the source accounts for is text, as in the row of a table."""
        if not (found := column.search(text)):
            return False
        has_more = len(_SEPARATORS(text)) > len(_SEPARATORS(source))
        if is_separate and not has_more and column.search(source):
            return False
        digits = _NOT_DIGITS.sub("", found[1])
        return not digits or digits not in (_NOT_DIGITS.sub("", word) for word in source.split())

    if not (added := sum(is_added(*pair) for pair in pairs)):
        return None
    filled = sum(bool(text) and not _ONLY_A_NUMBER(text) for _, text in pairs)
    is_throughout = 2 * added > filled and (is_separate or added > 1)
    if not (is_throughout or is_separate):
        return None

    def bare(source: str, text: str) -> str:
        if is_throughout and _ONLY_A_NUMBER(text):
            # The score of an empty translation stands alone.
            return ""
        is_score = is_throughout or (is_added(source, text) and re.search(r"\d\.\d", text))
        return column.sub("", text).strip(" \t") if is_score else text

    return bare if any(bare(source, text) != text for source, text in pairs) else None
