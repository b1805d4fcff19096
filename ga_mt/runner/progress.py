"""A progress bar and the segments' warnings, on standard error."""

import logging
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypeVar

import regex
from tqdm import tqdm

Item = TypeVar("Item")

_LOG = logging.getLogger("ga_mt")
_SHOWN_OF_A_KIND = 10


def with_progress(
    items: Iterable[Item], total: int, done: int, shown: bool, unit: str = "segment"
) -> Iterator[Item]:
    # A log file gets a line now and then, not ten a second.
    interval = 0.1 if sys.stderr.isatty() else 30
    yield from tqdm(
        items, total=total, initial=done, unit=unit, mininterval=interval, disable=not shown
    )


class WarningLog:
    """Names the first few segments with each kind of warning, and counts the rest."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def add(self, index: int, warnings: Iterable[str]) -> None:
        for warning in warnings:
            kind = regex.sub(r" \(.*\)$| \d+\b", "", warning)
            self._counts[kind] += 1
            if self._counts[kind] <= _SHOWN_OF_A_KIND:
                _LOG.warning("segment %d: %s", index + 1, warning)

    def close(self) -> None:
        for kind, count in self._counts.items():
            if count > _SHOWN_OF_A_KIND:
                _LOG.warning("%d more segments: %s", count - _SHOWN_OF_A_KIND, kind)
