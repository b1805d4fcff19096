"""Write candidates in the shapes that `ga-mt translate` and mbrs read."""

import json
from collections.abc import Iterator, Sequence
from itertools import cycle, islice

from ga_mt.segment import Candidate

Rows = Sequence[Sequence[Candidate]]


def _padded(rows: Rows, count: int) -> Iterator[Candidate]:
    """Readers of N lines per source need exactly N, so a short row repeats itself."""
    for row in rows:
        yield from islice(cycle(row or [Candidate("", logprob=0.0)]), count)


def plain_lines(rows: Rows, count: int) -> Iterator[str]:
    return (" ".join(candidate.text.splitlines()) + "\n" for candidate in _padded(rows, count))


def logprob_lines(rows: Rows, count: int) -> Iterator[str]:
    return (f"{candidate.logprob}\n" for candidate in _padded(rows, count))


def jsonl_lines(sources: Sequence[str], rows: Rows) -> Iterator[str]:
    for source, row in zip(sources, rows, strict=True):
        candidates = [{"text": candidate.text, "logprob": candidate.logprob} for candidate in row]
        yield json.dumps({"source": source, "candidates": candidates}) + "\n"
