"""Execute a pipeline's requests in this process."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ga_mt.engine.panel import Panel
from ga_mt.engine.plan import Plan
from ga_mt.engine.requests import Pipeline, Request, Steps
from ga_mt.engine.schedule import Attempt, Failure, Schedule
from ga_mt.engine.service import MERGED_SEGMENTS, Service
from ga_mt.segment import Result, Segment


@dataclass
class _Flight:
    attempt: Attempt
    steps: Steps[Result]
    requests: list[Request] = field(default_factory=list)
    replies: list[Any] = field(default_factory=list)

    def advance(self) -> Result | Failure | None:
        for reply in self.replies:
            if isinstance(reply, Failure):
                return reply
        try:
            self.requests = self.steps.send(self.replies) if self.requests else next(self.steps)
        except StopIteration as finished:
            result: Result = finished.value
            return result
        except Exception as error:
            return Failure.of(error)
        self.replies = [None] * len(self.requests)
        return None


class LocalPool:
    """Segments go one at a time, or, to fill a GPU, many in step with their requests merged."""

    def __init__(self, plan: Plan, *, has_gpu: bool) -> None:
        specs, settings = plan.services(), plan.settings
        merges = has_gpu if settings.merge_requests is None else settings.merge_requests
        self._in_flight = (settings.in_flight or MERGED_SEGMENTS) if merges else 1
        self._services = {spec.name: Service(spec, plan, self._in_flight) for spec in specs}
        traits = {k: v for service in self._services.values() for k, v in service.traits().items()}
        self.panel = Panel(plan, specs, traits)

    def run(self, pipeline: Pipeline, segments: Iterable[Segment]) -> Iterator[Result]:
        schedule = Schedule(segments, self._in_flight)
        flights: list[_Flight] = []
        while schedule.unfinished:
            while attempt := schedule.take():
                flights.append(_Flight(attempt, attempt.start(pipeline)))
            outcomes = [(flight, flight.advance()) for flight in flights]
            for flight, outcome in outcomes:
                if outcome is not None:
                    yield from schedule.settle(flight.attempt, outcome)
            flights = [flight for flight, outcome in outcomes if outcome is None]
            self._serve(flights)

    def _serve(self, flights: list[_Flight]) -> None:
        for name, service in self._services.items():
            asked = [
                (flight, at)
                for flight in flights
                for at, request in enumerate(flight.requests)
                if request.service == name
            ]
            replies = service.serve_each([flight.requests[at] for flight, at in asked])
            for (flight, at), reply in zip(asked, replies, strict=True):
                flight.replies[at] = reply
