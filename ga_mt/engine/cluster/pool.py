"""Execute a pipeline on Ray actors."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import ray

from ga_mt.engine.cluster.actors import Surroundings
from ga_mt.engine.cluster.fleet import ActorSupervisor, Replica
from ga_mt.engine.cluster.placement import SEARCH, place
from ga_mt.engine.cluster.workload import estimate_work
from ga_mt.engine.panel import Panel
from ga_mt.engine.plan import Plan, ServiceSpec
from ga_mt.engine.requests import Pipeline
from ga_mt.engine.schedule import Attempt, Failure, Schedule
from ga_mt.engine.service import MERGED_SEGMENTS
from ga_mt.errors import ModelError
from ga_mt.metrics.base import Traits
from ga_mt.segment import Result, Segment

_LOG = logging.getLogger("ga_mt")
_SEGMENTS_PER_REPLICA = 4


class RayPool:
    panel: Panel

    def __init__(self, plan: Plan, revisions: Mapping[str, str], *, is_private: bool) -> None:
        self._plan = plan
        self._revisions = revisions
        self._specs = plan.services()
        self._traits: dict[str, Traits] = {}
        settings, resources = plan.settings, ray.cluster_resources()
        work = {spec.name: estimate_work(spec, plan) for spec in self._specs}
        cpus, gpus = int(resources.get("CPU", 0)), int(resources.get("GPU", 0))
        self._placement = place(work, cpus, gpus, settings)
        roles = self._placement.roles.values()
        on_gpus = any(role.gpu_share for role in roles)
        self._merges = on_gpus if settings.merge_requests is None else settings.merge_requests
        depth = MERGED_SEGMENTS if self._merges else _SEGMENTS_PER_REPLICA
        self._in_flight = settings.in_flight or depth * max(role.replicas for role in roles)
        # A private Ray was started with a home of its own; models and plug-ins need the user's.
        home = {"HOME": str(Path.home())} if is_private else {}
        self._surroundings = Surroundings(os.fspath(Path.cwd()), home)
        self._fleet = ActorSupervisor(self._placement, settings.ray_timeout)
        self._fleet.check_loaded = self._check_loaded

    def start(self) -> None:
        _LOG.info("%s\n%d segments in flight", self._placement, self._in_flight)
        self._fleet.reserve()
        self._fleet.load({spec.name: partial(self._load_service, spec) for spec in self._specs})
        self.panel = Panel(self._plan, self._specs, self._traits)

    def close(self) -> None:
        self._fleet.close()

    def _load_service(self, spec: ServiceSpec, actor: Any) -> Any:
        threads = self._placement.roles[spec.name].threads
        return actor.load.remote(
            spec, self._plan, self._surroundings, threads, self._in_flight, self._merges
        )

    def _check_loaded(self, role: str, answer: Any) -> None:
        traits, revisions = answer or ({}, {})
        self._traits |= traits
        for name, revision in revisions.items():
            if revision != self._revisions[name]:
                raise ModelError(f"model {name}: a node has another revision than the driver")

    def run(self, pipeline: Pipeline, segments: Iterable[Segment]) -> Iterator[Result]:
        shared = ray.put(pipeline)
        self._fleet.load({SEARCH: lambda actor: actor.load.remote(shared, self._surroundings)})
        schedule = Schedule(segments, self._in_flight)
        running: dict[Any, tuple[Attempt, list[Replica]]] = {}
        while schedule.unfinished:
            while (team := self._fleet.team()) and (attempt := schedule.take()):
                services = {replica.role: replica.actor for replica in team}
                running[services.pop(SEARCH).run.remote(attempt, services)] = attempt, team
                for replica in team:
                    replica.busy += 1
            for reference in self._fleet.wait(list(running)):
                attempt, team = running.pop(reference)
                for replica in team:
                    replica.busy -= 1
                try:
                    outcome = ray.get(reference)
                except ray.exceptions.RayError:
                    outcome = Failure("its search actor died", lost_actor=True)
                if isinstance(outcome, Failure) and outcome.lost_actor:
                    self._fleet.suspect(team)
                yield from schedule.settle(attempt, outcome)
