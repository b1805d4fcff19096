"""Which segment goes next, and what happens when one fails. Every executor follows this."""

import dataclasses
import time
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from ga_mt import errors
from ga_mt.errors import GaMtError
from ga_mt.inference.client import LoadedModels, ModelClient, ReplyCache, Transport
from ga_mt.inference.requests import Request
from ga_mt.inference.stages import SEARCH, Stage
from ga_mt.inference.timing import Seconds
from ga_mt.runner.job import Indexed, SegmentWork
from ga_mt.segment import Record
from ga_mt.settings import Settings

_MERGED_SEGMENTS = 64
_MERGED_SAMPLED_SEGMENTS = 256
_SAMPLED_SEGMENTS_ON_CPU = 64
_SEGMENTS_PER_REQUEST = 4
_TRIES = 3
_RESCUES = 3
_HANGS_IN_A_ROW = 10

Caches = dict[int, ReplyCache]
"""By a segment's index: the replies to keep for a later pass over the same segments."""


def segments_in_flight(stages: Sequence[Stage], settings: Settings) -> int:
    """Enough, for one replica, to fill its batches or to keep a server busy."""
    merges = settings.merge_requests
    counts = [_MERGED_SEGMENTS if merges else 1]
    for stage in stages:
        if stage.is_served:
            counts.append(_SEGMENTS_PER_REQUEST * settings.server_requests)
        elif settings.merges_sampling and "sampler" in stage.roles:
            counts.append(_MERGED_SAMPLED_SEGMENTS if merges else _SAMPLED_SEGMENTS_ON_CPU)
    return max(counts)


@dataclass(frozen=True)
class Attempt:
    segment: Indexed
    cache: ReplyCache | None = None
    failures: tuple[GaMtError, ...] = ()

    @property
    def runs_alone(self) -> bool:
        """A segment that kills its actor takes others with it. The last try is made alone, so
        that none of them is blamed."""
        is_last = len(self.failures) >= _TRIES - 1
        return is_last and isinstance(self.failures[-1], errors.LostActorError)

    async def run(
        self, work: SegmentWork[Any], loaded: LoadedModels, transport: Transport, seconds: Seconds
    ) -> Record | GaMtError:
        """The time that it does not spend waiting for a model is added to `seconds`."""
        resumed = time.perf_counter()

        async def untimed(requests: list[Request]) -> list[Any]:
            nonlocal resumed
            seconds.add({SEARCH: time.perf_counter() - resumed})
            try:
                return await transport(requests)
            finally:
                resumed = time.perf_counter()

        models = ModelClient(loaded, untimed, self.cache or ReplyCache())
        try:
            if (level := len(self.failures) - _TRIES) < 0:
                record = await work.run(self.segment, models)
            else:
                reason = str(self.failures[_TRIES - 1])
                record = await work.rescue(self.segment, models, reason, level)
        except Exception as error:
            return errors.as_failure(error)
        finally:
            models.string_scorer.cache_clear()  # Cycles would keep the large tries for a while.
            seconds.add({SEARCH: time.perf_counter() - resumed})
        return {"index": self.segment.index, **record}


class Schedule:
    def __init__(self, segments: Iterable[Indexed], in_flight: int, caches: Caches) -> None:
        self._new = (Attempt(s, caches.get(s.index)) for s in segments)
        self._waiting = deque(islice(self._new, 1))
        self._limit = in_flight
        self._running = 0
        self._exclusive = False
        self._hangs = 0

    @property
    def unfinished(self) -> bool:
        return bool(self._waiting or self._running)

    def take(self) -> Attempt | None:
        if not self._waiting or self._exclusive or self._running >= self._limit:
            return None
        if self._waiting[0].runs_alone and self._running:
            return None
        self._exclusive = self._waiting[0].runs_alone
        self._running += 1
        if len(self._waiting) == 1:
            self._waiting.extend(islice(self._new, 1))
        return self._waiting.popleft()

    def settle(self, attempt: Attempt, outcome: Record | GaMtError) -> list[Record]:
        """The segment's record if it has one now; otherwise it is queued again."""
        self._running -= 1
        self._exclusive = False
        if not isinstance(outcome, GaMtError):
            self._hangs = self._hangs if outcome.get("failed") else 0
            return [outcome]
        self._hangs += type(outcome) is errors.PluginTimeoutError
        self._hangs += type(outcome) is errors.RequestError and not attempt.failures
        if self._hangs >= _HANGS_IN_A_ROW or isinstance(outcome, errors.FatalError):
            raise outcome  # Waiting out every segment of a test set would take days.
        failures = (*attempt.failures, outcome)
        if len(failures) >= _TRIES + _RESCUES:
            raise GaMtError(f"segment {attempt.segment.index + 1}: {outcome}")
        self._waiting.appendleft(dataclasses.replace(attempt, failures=failures))
        return []
