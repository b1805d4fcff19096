"""Check the lists that a program passes in."""

from collections.abc import Sequence
from typing import TypeVar

from ga_mt.errors import InputError
from ga_mt.segment import Candidate, Segment

Item = TypeVar("Item")


def check_texts(name: str, texts: Sequence[str]) -> None:
    if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
        raise InputError(f"{name} must be a list of strings")


def per_segment(
    name: str, rows: Sequence[Sequence[Item]] | None, count: int
) -> list[tuple[Item, ...]]:
    """One tuple for each of `count` segments; all empty if there are no rows."""
    if rows is None:
        return [()] * count
    if any(isinstance(row, str) for row in rows):
        raise InputError(f"{name} must hold one list for each segment, not one string")
    if len(rows) != count:
        raise InputError(f"{name} has {len(rows)} rows for {count} segments")
    if not all(isinstance(item, str | Candidate) for row in rows for item in row):
        raise InputError(f"{name} must hold only strings")
    return [tuple(row) for row in rows]


def segments_from(
    sources: Sequence[str],
    candidates: Sequence[Sequence[str | Candidate]] | None,
    pseudo_references: Sequence[Sequence[str]] | None,
    references: Sequence[Sequence[str]] | None,
) -> list[Segment]:
    check_texts("sources", sources)
    rows = zip(
        sources,
        per_segment("candidates", candidates, len(sources)),
        per_segment("pseudo_references", pseudo_references, len(sources)),
        per_segment("references", references, len(sources)),
        strict=True,
    )
    return [
        Segment(
            at,
            source,
            tuple(Candidate(c) if isinstance(c, str) else c for c in offered),
            pool,
            human,
        )
        for at, (source, offered, pool, human) in enumerate(rows)
    ]
