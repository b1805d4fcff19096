"""Sequences that are too long to hold in memory, or to check in full."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

Item = TypeVar("Item")

_CHECKED_TEXTS, _FEWEST_CHECKED, _STRETCH = 100_000, 2000, 50
_ALWAYS_CHECKED = 10_000
"""A test set is checked in full, however many systems or samples it has."""


@dataclass(eq=False)
class Lazy(Sequence[Item]):
    """It makes each item when that is asked for, and keeps none."""

    length: int
    item_at: Callable[[int], Item]

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, at: Any) -> Any:
        places = range(self.length)[at]
        return self.item_at(places) if isinstance(places, int) else list(map(self.item_at, places))


@dataclass(frozen=True, slots=True)
class LazyRow(Sequence[Item]):
    """It stands for `rows[at]`, and is pickled as that."""

    rows: Sequence[Sequence[Item]]
    at: int

    def __len__(self) -> int:
        return len(self.rows[self.at])

    def __getitem__(self, at: Any) -> Any:
        return self.rows[self.at][at]

    def __iter__(self) -> Iterator[Item]:
        return iter(self.rows[self.at])

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)


def to_check(count: int, texts_each: int) -> Sequence[int]:
    """All of `count` segments or, of a large set, even stretches from its start to its end."""
    most = max(_FEWEST_CHECKED, _CHECKED_TEXTS // max(1, texts_each))
    if count <= max(most, _ALWAYS_CHECKED):
        return range(count)
    starts = (n * (count - _STRETCH) // (most // _STRETCH - 1) for n in range(most // _STRETCH))
    return [at for start in starts for at in range(start, start + _STRETCH)]
