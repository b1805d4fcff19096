"""Line-aligned text: one file per system, or N lines per source."""

from collections.abc import Iterable

from ga_mt.formats.contents import Contents, Entry, Request
from ga_mt.formats.limits import within_length
from ga_mt.segment import Candidate


def read(lines: Iterable[str], request: Request) -> Contents:
    """A line does not say what it is, so it is offered as both a source and a candidate."""
    # In full first, so that a file past the limits is refused before anything is built on it.
    texts = [line if request.keeps_spaces else line.strip(" \t") for line in lines]
    origin = request.origin
    blank = Entry("", (Candidate("", origin),))
    entries = [
        Entry(within_length(line, request.at(number)), (Candidate(line, origin),))
        if line
        else blank
        for number, line in enumerate(texts, 1)
    ]
    return Contents(request.name, "plain", entries)
