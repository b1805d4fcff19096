"""Line-aligned text: one file per system, or N lines per source.

A file can have the right number of lines and still be something else, which is refused.
"""

import statistics
from collections.abc import Iterable, Sequence

from rapidfuzz.distance import Indel

from ga_mt.errors import InputError
from ga_mt.formats.contents import Contents, ReadContext, SegmentEntry, within_length
from ga_mt.segment import Candidate

_LINES_LOOKED_AT = 200
_CLEAR_LEAD = 0.2


def read(lines: Iterable[str], context: ReadContext) -> Contents:
    """A line does not say what it is, so it counts as both a source and a candidate."""
    texts = [line if context.keeps_spaces else line.strip(" \t") for line in lines]
    origin = context.origin
    blank = SegmentEntry("", (Candidate("", origin),))
    entries = [
        SegmentEntry(within_length(line, context.at(number)), (Candidate(line, origin),))
        if line
        else blank
        for number, line in enumerate(texts, 1)
    ]
    return Contents(context.name, "plain", entries)


def _texts(file: Contents) -> list[str]:
    return [entry.candidates[0].text for entry in file.entries]


def refuse_stacked_systems(file: Contents, per_source: int, sources: int) -> None:
    """In `cat *.de`, a line resembles the one a whole system further on, not its neighbour."""
    if per_source < 2 or sources < 2:
        return
    texts = _texts(file)
    starts = range(0, min(len(texts) - sources, _LINES_LOOKED_AT * per_source), per_source)

    def likeness(step: int) -> float:
        pairs = [(texts[at], texts[at + step]) for at in starts if at + step < len(texts)]
        return statistics.fmean([Indel.normalized_similarity(*pair) for pair in pairs] or [0])

    if likeness(sources) > likeness(1) + _CLEAR_LEAD:
        raise InputError(
            f"{file.name} looks like {per_source} systems one after another; give each its own "
            f"file, or -n {per_source} if it does have {per_source} lines for each source line"
        )


def refuse_wrapped_lines(
    name: str, sources: Sequence[str], rows: Sequence[Sequence[Candidate]]
) -> None:
    lines = [(s, c.text) for s, row in zip(sources, rows, strict=True) for c in row if c.text and s]
    lines = lines[:_LINES_LOOKED_AT]
    if lines and all(text.startswith(f"{source}\t") for source, text in lines):
        raise InputError(f"{name}: each line starts with its source; drop it with cut -f2")
    if lines and all(text[:2] + text[-2:] == '[""]' and s[0] != "[" for s, text in lines):
        raise InputError(f'{name}: each line is a JSON list; write {{"candidates": […]}}')
