"""Execute a job on Ray actors."""

import logging
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import ray

from ga_mt.errors import Failure, LostActorError, ModelError
from ga_mt.inference.client import LoadedModels
from ga_mt.inference.stages import Stage
from ga_mt.metrics.base import Traits
from ga_mt.runner.cluster.actors import DriverEnvironment
from ga_mt.runner.cluster.placement import SEARCH, estimate_work, place
from ga_mt.runner.cluster.supervisor import ActorSupervisor, Replica
from ga_mt.runner.job import AnySegment, Job, SegmentWork
from ga_mt.runner.schedule import MERGED_SEGMENTS, Attempt, Caches, Schedule
from ga_mt.segment import Record

_LOG = logging.getLogger("ga_mt")
_SEGMENTS_PER_REPLICA = 4


class RayExecutor:
    loaded: LoadedModels

    def __init__(
        self,
        job: Job[Any],
        stages: Sequence[Stage],
        revisions: Mapping[str, str],
        *,
        is_private: bool,
    ) -> None:
        self._job = job
        self._stages = stages
        self._revisions = revisions
        self._traits: dict[str, Traits] = {}

        settings, resources = job.settings, ray.cluster_resources()
        work = {s.name: estimate_work(s, job.searched_metrics, settings) for s in stages}
        cpus, gpus = int(resources.get("CPU", 0)), int(resources.get("GPU", 0))
        self._placement = place(work, cpus, gpus, settings)
        allocations = self._placement.stages.values()
        on_gpus = any(allocation.gpu_share for allocation in allocations)
        self._merges = on_gpus if settings.merge_requests is None else settings.merge_requests
        depth = MERGED_SEGMENTS if self._merges else _SEGMENTS_PER_REPLICA
        self._in_flight = settings.in_flight or depth * max(a.replicas for a in allocations)

        # A private Ray was started with a home of its own; models and plug-ins need the user's.
        home = {"HOME": str(Path.home())} if is_private else {}
        driver = DriverEnvironment(str(Path.cwd()), home, list(sys.path) if is_private else [])
        self._actors = ActorSupervisor(
            self._placement, driver, settings.ray_timeout, self._check_loaded
        )

    def start(self) -> None:
        _LOG.info("%s\n%d %ss in flight", self._placement, self._in_flight, self._job.unit)
        self._actors.reserve()
        self._actors.load({stage.name: partial(self._load_stage, stage) for stage in self._stages})
        stage_of = {role: stage.name for stage in self._stages for role in stage.roles}
        self.loaded = LoadedModels(self._job.languages, self._job.settings, stage_of, self._traits)

    def close(self) -> None:
        self._actors.close()

    def _load_stage(self, stage: Stage, actor: Any) -> Any:
        job, threads = self._job, self._placement.stages[stage.name].threads
        return actor.load.remote(
            stage, job.languages, job.settings, threads, self._in_flight, self._merges
        )

    def _check_loaded(self, answer: Any) -> None:
        traits, revisions = answer or ({}, {})
        self._traits |= traits
        for name, revision in revisions.items():
            if revision != self._revisions[name]:
                raise ModelError(f"model {name}: a node has another revision than the driver")

    def run(
        self,
        work: SegmentWork[AnySegment],
        segments: Iterable[AnySegment],
        caches: Caches | None = None,
    ) -> Iterator[Record]:
        shared = ray.put(work)
        self._actors.load({SEARCH: lambda actor: actor.load.remote(shared, self.loaded)})
        schedule = Schedule(segments, self._in_flight, caches)
        running: dict[Any, tuple[Attempt, list[Replica]]] = {}
        while schedule.unfinished:
            while (replicas := self._actors.least_busy()) and (attempt := schedule.take()):
                actors = {replica.stage: replica.actor for replica in replicas}
                running[actors.pop(SEARCH).run.remote(attempt, actors)] = attempt, replicas
                for replica in replicas:
                    replica.busy += 1
            for reference in self._actors.wait(list(running)):
                attempt, replicas = running.pop(reference)
                for replica in replicas:
                    replica.busy -= 1
                try:
                    outcome = self._actors.receive(reference)
                except ray.exceptions.RayError:
                    outcome = Failure("its search actor died", LostActorError)
                if isinstance(outcome, Failure) and outcome.lost_actor:
                    self._actors.suspect(replicas)
                yield from schedule.settle(attempt, outcome)
