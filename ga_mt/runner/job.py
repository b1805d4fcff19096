"""What the runner needs to know about a job."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from ga_mt.errors import GaMtError
from ga_mt.inference.client import ModelClient
from ga_mt.inference.stages import ModelSpec
from ga_mt.languages import LanguagePair
from ga_mt.metrics.base import Traits
from ga_mt.metrics.registry import MetricSpec
from ga_mt.runner.manifest import digest
from ga_mt.segment import Record, Segment
from ga_mt.settings import Settings


class Indexed(Protocol):
    @property
    def index(self) -> int: ...


AnySegment = TypeVar("AnySegment", bound=Indexed)
"""Usually a `Segment`; anything with an index will do."""


class SegmentWork(ABC, Generic[AnySegment]):
    """What happens to one segment. It is pickled for Ray, so it must hold no loaded model."""

    keeps_replies: ClassVar[bool] = True
    """Whether the models' replies in this round of a first pass may be of use later."""

    @property
    def planned(self) -> int:
        """The most segments that a first pass gives it in all rounds, if that is known."""
        return 0

    @abstractmethod
    async def run(self, segment: AnySegment, models: ModelClient) -> Record:
        """The segment's record. Its "warnings" reach the user."""

    async def rescue(
        self, segment: AnySegment, models: ModelClient, reason: str, level: int
    ) -> Record:
        """The best that can be had once `run` has kept failing, with the reason under "failed".
        Each level, from 0 to 2, should do without more of the models."""
        return self.failed(segment, reason)

    def failed(self, segment: AnySegment, reason: str) -> Record:
        """The record of a segment that nothing can rescue. With none, the run stops."""
        raise GaMtError(reason)


Ask = Callable[[SegmentWork[Any], Sequence[Any]], list[Record]]
"""Does one round of a first pass, and returns the segments' records in their order."""
FirstPass = Callable[[Sequence[AnySegment], Ask, Mapping[str, Traits]], Any]
"""A look at the whole test set before any segment is done, given the metrics' traits. It returns a
value that JSON can hold, which all shards share."""


@dataclass(kw_only=True)
class Job(SegmentWork[AnySegment]):
    command: ClassVar[str]
    unit: ClassVar[str] = "segment"

    languages: LanguagePair
    settings: Settings
    first_pass_result: Any = None
    """Set by the runner, from `run.json` if the run is resumed."""

    @property
    def models(self) -> Sequence[ModelSpec]:
        return ()

    @property
    def metrics(self) -> Sequence[MetricSpec]:
        return ()

    @property
    def searched_metrics(self) -> Sequence[MetricSpec]:
        """Those of the metrics that see a search's many texts."""
        return ()

    @property
    def may_fork(self) -> bool:
        """Whether its code is all ours, and so keeps nothing from one segment to the next."""
        return False

    def length(self, segment: AnySegment) -> int:
        """In characters. A segment's time is expected to grow in step with it."""
        return len(segment.source) if isinstance(segment, Segment) else 0

    def check_metrics(self, traits: Mapping[str, Traits]) -> None:
        """Refuse a metric for what it declares, which is known only once it has loaded."""

    def first_pass(self) -> FirstPass[AnySegment] | None:
        return None

    def prepare(
        self, waiting: Iterable[AnySegment], segments: Sequence[AnySegment]
    ) -> Iterable[AnySegment]:
        """Add to the waiting segments what they need to know of the others, after the first pass.
        That must not depend on which are waiting."""
        return waiting

    def describe(self, segments: Sequence[AnySegment]) -> dict[str, Any]:
        """Its part of `run.json`. A run resumes only if its "inputs" and "options" are the same."""
        return {"inputs": {"text": digest(map(repr, segments))}}

    def failed(self, segment: AnySegment, reason: str) -> Record:
        return {"failed": reason}
