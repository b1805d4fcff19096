"""Execute a pipeline's requests in this process."""

from collections.abc import Iterable, Iterator
from typing import Any

from ga_mt.engine.panel import Panel
from ga_mt.engine.plan import Plan
from ga_mt.engine.requests import Pipeline
from ga_mt.engine.service import Service
from ga_mt.segment import Task


class LocalPool:
    def __init__(self, plan: Plan) -> None:
        specs = plan.services()
        self._services = {spec.name: Service(spec, plan, 1) for spec in specs}
        traits = {k: v for service in self._services.values() for k, v in service.traits().items()}
        self.panel = Panel(plan, specs, traits)

    def run(self, pipeline: Pipeline, tasks: Iterable[Task]) -> Iterator[Any]:
        for task in tasks:
            steps = pipeline.run(task)
            try:
                requests = next(steps)
                while True:
                    replies = [self._services[r.service].serve([r])[0] for r in requests]
                    requests = steps.send(replies)
            except StopIteration as finished:
                yield finished.value
