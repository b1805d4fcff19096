"""Which segment goes next, and what happens when one fails. Both pools follow this."""

import dataclasses
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from ga_mt.engine.requests import Pipeline, Steps
from ga_mt.errors import GaMtError, PluginTimeoutError, first_line
from ga_mt.segment import Result, Segment

_TRIES = 3
_RESCUES = 3
_HANGS_IN_A_ROW = 10


@dataclass(frozen=True)
class Failure:
    """An error as a value, which crosses processes without Ray's tracebacks."""

    message: str
    kind: type[GaMtError] = GaMtError
    lost_actor: bool = False

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        if isinstance(error, GaMtError):
            return cls(str(error), type(error))
        return cls(first_line(error))

    def as_error(self) -> GaMtError:
        return self.kind(self.message)


@dataclass(frozen=True)
class Attempt:
    segment: Segment
    failures: tuple[Failure, ...] = ()

    @property
    def runs_alone(self) -> bool:
        """A segment that kills its actor takes others with it. The last try is made alone, so
        that none of them is blamed."""
        return len(self.failures) >= _TRIES - 1 and self.failures[-1].lost_actor

    def start(self, pipeline: Pipeline) -> Steps[Result]:
        if len(self.failures) < _TRIES:
            return pipeline.run(self.segment)
        reason = self.failures[_TRIES - 1].message
        return pipeline.rescue(self.segment, reason, len(self.failures) - _TRIES)


class Schedule:
    def __init__(self, segments: Iterable[Segment], in_flight: int) -> None:
        self._waiting = deque(map(Attempt, segments))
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
        return self._waiting.popleft()

    def settle(self, attempt: Attempt, outcome: Result | Failure) -> list[Result]:
        """The segment's result if it has one now; otherwise it is queued again."""
        self._running -= 1
        self._exclusive = False
        if isinstance(outcome, Result):
            self._hangs = self._hangs if outcome.failed else 0
            return [outcome]
        self._hangs += outcome.kind is PluginTimeoutError
        if self._hangs >= _HANGS_IN_A_ROW:
            raise outcome.as_error()  # Waiting out every segment of a test set would take days.
        failures = (*attempt.failures, outcome)
        if len(failures) >= _TRIES + _RESCUES:
            raise GaMtError(f"segment {attempt.segment.index + 1}: {outcome.message}")
        self._waiting.appendleft(dataclasses.replace(attempt, failures=failures))
        return []
