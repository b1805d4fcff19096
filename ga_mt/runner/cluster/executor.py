"""Execute a job on Ray actors."""

import logging
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ga_mt.errors import Failure, LostActorError, ModelError
from ga_mt.inference.client import LoadedModels
from ga_mt.inference.stages import Stage
from ga_mt.metrics.base import Traits
from ga_mt.runner.cluster.actors import DriverEnvironment
from ga_mt.runner.cluster.placement import SEARCH, Memory, place
from ga_mt.runner.cluster.supervisor import ActorSupervisor, Replica
from ga_mt.runner.job import AnySegment, Job, SegmentWork
from ga_mt.runner.model_sizes import estimate_memory, estimate_work
from ga_mt.runner.schedule import Attempt, Caches, Schedule, segments_in_flight
from ga_mt.segment import Record
from ga_mt.settings import Settings

_LOG = logging.getLogger("ga_mt")
_SEGMENTS_PER_REPLICA = 4


def _gpu_sizes_here() -> list[float]:
    """Ray does not report GPU memory, and torch would take some of it to tell."""
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
    sizes = subprocess.run(query, capture_output=True, text=True, check=False).stdout.split()
    return [int(size) * 2**20 for size in sizes if size.isdigit()]


def _smallest_gpu(settings: Settings) -> float | None:
    task = ray.remote(num_cpus=0)(_gpu_sizes_here)
    calls = [
        task.options(
            scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        ).remote()
        for node in ray.nodes()
        if node["Alive"] and node["Resources"].get("GPU")
    ]
    found = ray.get(calls, timeout=settings.ray_timeout)
    return min((size for sizes in found for size in sizes), default=None)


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
        local = [stage for stage in stages if not stage.is_served]
        work = {s.name: estimate_work(s, job.searched_metrics, settings) for s in local}
        cpus, gpus = int(resources.get("CPU", 0)), int(resources.get("GPU", 0))
        memory = None
        if local and gpus and settings.device != "cpu":
            size = settings.gpu_memory * 1e9 if settings.gpu_memory else _smallest_gpu(settings)
            needs = {stage.name: estimate_memory(stage, settings) for stage in local}
            memory = Memory(size, needs) if size else None
        served = [stage.name for stage in stages if stage.is_served]
        self._placement = place(work, cpus, gpus, settings, memory, served)
        allocations = self._placement.stages.values()
        on_gpus = any(allocation.gpu_share for allocation in allocations)
        self._merges = on_gpus if settings.merge_requests is None else settings.merge_requests
        usual = segments_in_flight(stages, settings, merges=self._merges)
        depth = max(usual, _SEGMENTS_PER_REPLICA)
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
        key = os.environ.get("OPENAI_API_KEY", "") if stage.is_served else None
        return actor.load.remote(
            stage, job.languages, job.settings, threads, self._in_flight, self._merges, key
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
                except LostActorError:
                    outcome = Failure("its search actor died", LostActorError)
                if isinstance(outcome, Failure) and outcome.lost_actor:
                    self._actors.suspect(replicas)
                yield from schedule.settle(attempt, outcome)
