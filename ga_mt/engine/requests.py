"""What a pipeline asks of the models. A request carries all it needs, so any worker will do."""

from collections.abc import Generator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from ga_mt.metrics.base import Scores
from ga_mt.segment import Result, ScoringContext, Segment


@dataclass(frozen=True)
class SampleRequest:
    """Answered with candidates and warnings."""

    service: str
    source: str
    seed: int


@dataclass(frozen=True)
class ScoreRequest:
    """Answered with a `Scoring` for each metric."""

    service: str
    metrics: tuple[str, ...]
    context: ScoringContext
    texts: tuple[str, ...]


@dataclass(frozen=True)
class SurprisalRequest:
    """Answered with the words and bits of each text."""

    service: str
    texts: tuple[str, ...]


@dataclass(frozen=True)
class Scoring:
    scores: Scores
    overflows: list[bool]


Request = SampleRequest | ScoreRequest | SurprisalRequest
Outcome = TypeVar("Outcome")
Steps = Generator[list[Request], list[Any], Outcome]
"""Yields requests that may be served at the same time, and receives their replies in order."""
Scorings = Mapping[str, Scoring]


class Pipeline(Protocol):
    def run(self, segment: Segment) -> Steps[Result]: ...

    def rescue(self, segment: Segment, reason: str, level: int) -> Steps[Result]:
        """The best that can be had without the models that may have made `run` fail.
        Each level, from 0 to 2, does without more of them."""
