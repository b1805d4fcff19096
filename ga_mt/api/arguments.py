"""Check the lists that a program passes in."""

from collections.abc import Sequence
from typing import TypeVar

from ga_mt.errors import InputError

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
    return [tuple(row) for row in rows]
