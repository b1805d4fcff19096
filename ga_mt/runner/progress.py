"""A count of the work done and of the time left, and the segments' warnings."""

import logging
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate
from types import SimpleNamespace
from typing import Any

import regex
from tqdm import tqdm

from ga_mt.status import status

_LOG = logging.getLogger("ga_mt")
_SHOWN_OF_A_KIND = 10
_ROUTINE = regex.compile("dropped .*blank|took .* wrapper off|a sentence was too long")
"""These segments' warnings tell of nothing that was lost."""
# Even an empty segment takes about as long as this many characters.
_LEAST_LENGTH = 20


def _count(text: str) -> None:
    if text.strip():
        status.count, status.search = text.strip().removesuffix(", ? left"), ""


class Progress(tqdm):  # type: ignore[type-arg]
    _work: Sequence[int] = ()

    def weigh(self, lengths: Iterable[int]) -> None:
        """Tell the time left by the lengths of the items to come, and not by their number."""
        self._work = list(accumulate(_LEAST_LENGTH + length for length in lengths))

    @property
    def format_dict(self) -> Any:
        shown: Any = super().format_dict
        done = shown["n"] - (shown["initial"] or 0)
        if 0 < done < len(self._work) and shown["elapsed"]:
            left = shown["elapsed"] * (self._work[-1] / self._work[done - 1] - 1)
            shown["rate"] = (len(self._work) - done) / left
        return shown


def with_progress(
    items: Any, total: int | None, done: int, shown: bool, unit: str = "segment", name: str = ""
) -> Progress:
    """A command counts in its status line, and a program that asks gets a bar."""
    how: dict[str, Any] = {"mininterval": 0.1 if sys.stderr.isatty() else 30, "disable": not shown}
    if status.is_shown:
        status.begin(name or "working")
        text = "{n}/{total} {unit}s, {remaining} left"
        how = {"file": SimpleNamespace(write=_count), "bar_format": text, "position": 0}
        how |= {"mininterval": 0, "miniters": 1}  # Segments that share batches end in bursts.
    return Progress(items, name, total, initial=done, unit=unit, smoothing=0, **how)


class WarningLog:
    """Names the first few segments with each kind of warning. It only counts routine ones."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def add(self, index: int, warnings: Iterable[str]) -> None:
        for warning in warnings:
            kind = regex.sub(r" \(.*\)$| \d+\b", "", warning)
            self._counts[kind] += 1
            if _ROUTINE.match(kind):
                _LOG.debug("segment %d: %s", index + 1, warning)
            elif self._counts[kind] <= _SHOWN_OF_A_KIND:
                _LOG.warning("segment %d: %s", index + 1, warning)

    def close(self) -> None:
        routine = Counter({kind: n for kind, n in self._counts.items() if _ROUTINE.match(kind)})
        for kind, count in (self._counts - routine).items():
            if count > _SHOWN_OF_A_KIND:
                _LOG.warning("%d more segments: %s", count - _SHOWN_OF_A_KIND, kind)
        for kind, _ in routine.most_common(1):
            _LOG.info('%d routine notice(s), such as "%s"; see --verbose', routine.total(), kind)
