"""A count of the work done, a forecast of a run's time, and the segments' warnings."""

import logging
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import regex
from tqdm import tqdm

from ga_mt.runner.job import Job
from ga_mt.segment import Record
from ga_mt.status import status

_LOG = logging.getLogger("ga_mt")
_SHOWN_OF_A_KIND = 10
_ROUTINE = regex.compile("dropped .*blank|took .* wrapper off|a sentence was too long")
"""These segments' warnings tell of nothing that was lost."""
_FIRST_FORECAST_SECONDS = 20
_LONG_SECONDS = 120
_FORECAST_ERROR = 1.5
# Even an empty segment takes about as long as this many characters.
_LEAST_LENGTH = 20


def _count(text: str) -> None:
    if text.strip():
        status.count, status.search = text.strip().removesuffix(", ? left"), ""


def with_progress(
    items: Any, total: int | None, done: int, shown: bool, unit: str = "segment", name: str = ""
) -> "tqdm[Any]":
    """A command counts in its status line, and a program that asks gets a bar."""
    how: dict[str, Any] = {"mininterval": 0.1 if sys.stderr.isatty() else 30, "disable": not shown}
    if status.is_shown:
        status.begin(name or "working")
        text = "{n}/{total} {unit}s, {remaining} left"
        how = {"file": SimpleNamespace(write=_count), "bar_format": text, "position": 0}
    return tqdm(items, name, total, initial=done, unit=unit, smoothing=0, **how)


class Forecast:
    """Says early how long a long pass will take, and again only if that proves far off."""

    def __init__(self, what: str, job: Job[Any], segments: Sequence[Any], start: float) -> None:
        """The time since `start` counts towards the total, but not towards the pace."""
        self._what, self._segments, self._start = what, segments, start
        self._lengths = {s.index: _LEAST_LENGTH + job.length(s) for s in segments}
        self._begun = 0

    def segments(self) -> Iterator[Any]:
        """A schedule reads one segment ahead, so one has begun when the next is read."""
        for segment in self._segments:
            yield segment
            self._begun += self._lengths[segment.index]

    def following(self, records: Iterable[Record]) -> Iterator[Record]:
        first, whole = time.perf_counter(), sum(self._lengths.values())
        done, said, due = 0, 0.0, float(_FIRST_FORECAST_SECONDS)
        for earlier, record in enumerate(records):
            length = self._lengths[record["index"]]
            if self._begun == length and not earlier:
                # A first segment that ran alone paid for warming up, so it sets no pace.
                first, whole, self._begun = time.perf_counter(), whole - length, 0
            else:
                done += length
            spent = time.perf_counter() - first
            if done and spent >= due:
                # Segments that share batches end together, so those in flight count as half done.
                left = spent * (2 * whole / (done + max(done, self._begun)) - 1)
                total = first - self._start + spent + left
                is_news = not said / _FORECAST_ERROR < total < said * _FORECAST_ERROR
                if is_news and left >= _LONG_SECONDS:
                    _LOG.info("%s will take about %s in all", self._what, _roughly(total))
                    said, due = total, 2 * spent
            yield record


def _roughly(seconds: float) -> str:
    minutes = seconds / 60
    return f"{minutes:.0f} minutes" if minutes < 100 else f"{minutes / 60:.1f} hours"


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
