"""Line-aligned text: one file per system, or N lines per source."""

from collections.abc import Sequence
from pathlib import Path

from ga_mt.errors import InputError
from ga_mt.segment import Candidate, Task
from ga_mt.text.decoding import read_lines


def read_aligned(
    path: str, count: int, lead: str, per_source: int | None = None
) -> list[list[str]]:
    """The lines that belong to each of `count` segments, which come from the file `lead`."""
    lines = read_lines(path)
    if len(lines) == count:
        return [[line] for line in lines]
    if per_source and len(lines) == count * per_source:
        return [lines[at : at + per_source] for at in range(0, len(lines), per_source)]
    expected = f"{count} or {count * per_source} (-n {per_source})" if per_source else count
    raise InputError(f"{path} has {len(lines)} lines, but {lead} calls for {expected}")


def read_columns(
    paths: Sequence[str], count: int, lead: str, per_source: int | None = None
) -> list[tuple[Candidate, ...]]:
    rows: list[tuple[Candidate, ...]] = [()] * count
    for path in paths:
        origin = Path(path).stem
        for at, texts in enumerate(read_aligned(path, count, lead, per_source)):
            rows[at] += tuple(Candidate(text, origin) for text in texts)
    return rows


def read_tasks(
    source: str,
    candidates: Sequence[str],
    pseudo_references: Sequence[str],
    references: Sequence[str],
    per_source: int | None,
) -> list[Task]:
    sources = read_lines(source)
    columns = zip(
        sources,
        read_columns(candidates, len(sources), source, per_source),
        read_columns(pseudo_references, len(sources), source, per_source),
        read_columns(references, len(sources), source),
        strict=True,
    )
    return [
        Task(index, text, offered, tuple(c.text for c in pool), tuple(c.text for c in human))
        for index, (text, offered, pool, human) in enumerate(columns)
    ]
