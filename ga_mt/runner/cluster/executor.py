"""Execute a job on Ray actors, and replace the actors that die."""

import logging
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ga_mt.errors import GaMtError, LostActorError
from ga_mt.inference.client import LoadedModels
from ga_mt.inference.stages import SEARCH, group_into_stages
from ga_mt.inference.timing import Seconds
from ga_mt.metrics.base import Traits
from ga_mt.redaction import SERVER_KEY_VARIABLES
from ga_mt.runner.cluster import placement
from ga_mt.runner.cluster.actors import ModelActor, SegmentActor, meaning_of
from ga_mt.runner.cluster.session import check_alive
from ga_mt.runner.executors import Executor, merging
from ga_mt.runner.job import Job, SegmentWork
from ga_mt.runner.schedule import Attempt, Schedule, segments_in_flight
from ga_mt.segment import Record
from ga_mt.settings import Settings

_LOG = logging.getLogger("ga_mt")
# By default an actor holds a whole CPU for life. If it asked for none, it could land on a head
# node that was given no CPUs in order to keep work away.
_CPU_SHARE = 0.01
_POLL_SECONDS = 0.5
_RESTARTS_IN_A_ROW = 3
_SEGMENTS_PER_REPLICA = 4


@dataclass(eq=False)
class Replica:
    stage: str
    actor: Any
    busy: int = 0
    restarts: int = 0
    probe: Any = None
    """A call that must come back before the actor gets work."""


class ActorSupervisor:
    """Knows which actors are ready, and replaces those that have died."""

    def __init__(self, plan: placement.Placement, timeout: float, is_private: bool) -> None:
        self._plan, self._timeout = plan, timeout
        # A private Ray was started with a home of its own; models and plug-ins need the user's.
        home = {"HOME": str(Path.home())} if is_private else {}
        self._surroundings = str(Path.cwd()), home, list(sys.path) if is_private else []
        self._arguments: dict[str, tuple[Any, ...]] = {}
        self._replicas: dict[str, list[Replica]] = {}
        self._unready_since: dict[str, float] = {}
        self._warned: set[str] = set()
        self.seconds = Seconds()
        self.traits: dict[str, Traits] = {}

    def _spawn(self, stage: str) -> Any:
        allocation = self._plan[stage]
        strategy: Any = "DEFAULT" if allocation.gpu_share else "SPREAD"
        if allocation.beside_driver:
            here = ray.get_runtime_context().get_node_id()
            strategy = NodeAffinitySchedulingStrategy(here, soft=False)
        remote: Any = ray.remote(SegmentActor if stage == SEARCH else ModelActor)
        return remote.options(
            num_cpus=_CPU_SHARE,
            num_gpus=allocation.gpu_share,
            enable_task_events=False,
            max_concurrency=10_000,
            scheduling_strategy=strategy,
        ).remote(*self._surroundings)

    def reserve(self) -> None:
        """Start every actor, those with the largest GPU share first, or small ones would leave
        no whole GPU free."""
        for share in sorted({own.gpu_share for own in self._plan.values()}, reverse=True):
            names = [name for name, own in self._plan.items() if own.gpu_share == share]
            for name in names:
                actors = [self._spawn(name) for _ in range(self._plan[name].replicas)]
                self._replicas[name] = [Replica(name, actor) for actor in actors]
            started = {r.actor.ping.remote(): name for name in names for r in self._replicas[name]}
            _, late = ray.wait(list(started), num_returns=len(started), timeout=self._timeout)
            if late:
                raise GaMtError(
                    f"Ray found no room for {started[late[0]]} in {self._timeout:g} s; "
                    "is another job using the cluster?"
                )

    def load(self, arguments: dict[str, tuple[Any, ...]]) -> None:
        """Load these stages' actors with their arguments, and wait until all are ready."""
        self._arguments |= arguments
        for replica in self._all():
            if replica.stage in arguments:
                replica.probe = replica.actor.load.remote(*arguments[replica.stage])
        while self._probes():
            self.wait([])

    def _all(self) -> Iterator[Replica]:
        return (replica for replicas in self._replicas.values() for replica in replicas)

    def _probes(self) -> dict[Any, Replica]:
        return {replica.probe: replica for replica in self._all() if replica.probe is not None}

    def least_busy(self) -> list[Replica] | None:
        """A ready actor of each stage, or None while some stage has none."""
        chosen = []
        for replicas in self._replicas.values():
            ready = [replica for replica in replicas if replica.probe is None]
            if not ready:
                return None
            chosen.append(min(ready, key=lambda replica: replica.busy))
        return chosen

    def suspect(self, replicas: Iterable[Replica]) -> None:
        for replica in replicas:
            if replica.probe is None:
                replica.probe = replica.actor.ping.remote()

    def wait(self, work: list[Any]) -> list[Any]:
        """Wait briefly, look after the actors, and return the pieces of work that have ended."""
        probes = self._probes()
        done, _ = ray.wait([*probes, *work], timeout=_POLL_SECONDS)
        check_alive()
        for reference in done:
            if reference in probes:
                self._examine(probes[reference])
        self._check_readiness()
        return [reference for reference in done if reference not in probes]

    def receive(self, reference: Any) -> Any:
        """An actor's reply. Its warnings are shown once, however many replicas give them."""
        try:
            value, warnings, seconds = ray.get(reference)
        except ray.exceptions.RayError as error:
            raise meaning_of(error, str(error).strip().rpartition("\n")[2]) from error
        self.seconds.add(seconds)
        for warning in warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                _LOG.warning("%s", warning)
        return value

    def _examine(self, replica: Replica) -> None:
        try:
            answer = self.receive(replica.probe)
        except LostActorError as error:
            self._replace(replica, error)
            return
        if isinstance(answer, GaMtError):
            raise answer
        self.traits.update(answer or {})
        replica.probe, replica.restarts = None, 0

    def _replace(self, replica: Replica, error: Exception) -> None:
        if replica.restarts == _RESTARTS_IN_A_ROW:
            raise GaMtError(f"the {replica.stage} actor keeps dying as it starts: {error}")
        _LOG.warning("a %s actor died; replacing it and redoing its work", replica.stage)
        ray.kill(replica.actor)
        replica.restarts += 1
        replica.actor = self._spawn(replica.stage)
        replica.probe = replica.actor.load.remote(*self._arguments[replica.stage])

    def _check_readiness(self) -> None:
        """A run goes on with fewer replicas for as long as each stage has one."""
        now = time.monotonic()
        for stage, replicas in self._replicas.items():
            if any(replica.probe is None for replica in replicas):
                self._unready_since.pop(stage, None)
            elif now - self._unready_since.setdefault(stage, now) > self._timeout:
                raise GaMtError(
                    f"no {stage} actor became ready in {self._timeout:g} s; "
                    "the cluster may have no room for it, or --ray-timeout is too short"
                )

    def close(self) -> None:
        check_alive()
        for replica in self._all():
            ray.kill(replica.actor)


def _gpu_sizes_here() -> list[float]:
    """Ray does not report GPU memory, and torch would take some of it to tell."""
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
    sizes = subprocess.run(query, capture_output=True, text=True, check=False).stdout.split()
    return [int(size) * 2**20 for size in sizes if size.isdigit()]


def _smallest_gpu(settings: Settings) -> float | None:
    nodes = (n["NodeID"] for n in ray.nodes() if n["Alive"] and n["Resources"].get("GPU"))
    places = (NodeAffinitySchedulingStrategy(node, soft=False) for node in nodes)
    task = ray.remote(num_cpus=0)(_gpu_sizes_here)
    calls = [task.options(scheduling_strategy=place).remote() for place in places]
    found = ray.get(calls, timeout=settings.ray_timeout)
    return min((size for sizes in found for size in sizes), default=None)


class RayExecutor(Executor):
    def __init__(
        self, job: Job[Any], revisions: Mapping[str, str], is_private: bool, cleanup: ExitStack
    ) -> None:
        """Every node must have the models at these `revisions`. The actors end with `cleanup`."""
        settings, resources = job.settings, ray.cluster_resources()
        self._stages = group_into_stages(job.models, job.metrics)
        local = [stage for stage in self._stages if not stage.is_served]
        work = {s.name: placement.estimate_work(s, job.searched_metrics, settings) for s in local}
        cpus, gpus = int(resources.get("CPU", 0)), int(resources.get("GPU", 0))
        memory = None
        if local and gpus and settings.device != "cpu":
            size = settings.gpu_memory * 1e9 if settings.gpu_memory else _smallest_gpu(settings)
            needs = {stage.name: placement.estimate_memory(stage, settings) for stage in local}
            memory = placement.Memory(size, needs) if size else None
        served = [stage.name for stage in self._stages if stage.is_served]
        plan = placement.place(work, cpus, gpus, settings, memory, served)
        settings = merging(settings, on_gpu=any(own.gpu_share for own in plan.values()))
        depth = max(segments_in_flight(self._stages, settings), _SEGMENTS_PER_REPLICA)
        in_flight = settings.in_flight or depth * max(own.replicas for own in plan.values())
        table = f"placement on {cpus} CPUs and {gpus} GPUs\n{placement.as_table(plan)}"
        _LOG.info("%s\n%d %ss in flight", table, in_flight, job.unit)

        self._actors = ActorSupervisor(plan, settings.ray_timeout, is_private)
        cleanup.callback(self._actors.close)
        loaded = LoadedModels(job.languages, settings, self._actors.traits)
        super().__init__(loaded, self._actors.seconds, in_flight)
        keys, arguments = {name: os.environ.get(name, "") for name in SERVER_KEY_VARIABLES}, {}
        for stage in self._stages:
            # A plug-in's size is unknown, so its share may be too small to hold it to.
            share = plan[stage.name].gpu_share if memory and memory.stages.get(stage.name) else 0
            limits = plan[stage.name].threads, share, in_flight
            own_keys = keys if stage.is_served else {}
            arguments[stage.name] = stage, loaded, *limits, revisions, own_keys
        self._actors.reserve()
        self._actors.load(arguments)

    def run(self, work: SegmentWork[Any], segments: Iterable[Any]) -> Iterator[Record]:
        schedule = Schedule(segments, self.in_flight, self.caches if work.keeps_replies else {})
        self._actors.load({SEARCH: (ray.put(work), self.loaded)})
        running: dict[Any, tuple[Attempt, list[Replica]]] = {}
        while schedule.unfinished:
            while (replicas := self._actors.least_busy()) and (attempt := schedule.take()):
                actors = {replica.stage: replica.actor for replica in replicas}
                by_role = {role: actors[s.name] for s in self._stages for role in s.roles}
                running[actors[SEARCH].run.remote(attempt, by_role)] = attempt, replicas
                for replica in replicas:
                    replica.busy += 1
            for reference in self._actors.wait(list(running)):
                attempt, replicas = running.pop(reference)
                for replica in replicas:
                    replica.busy -= 1
                try:
                    outcome, cache = self._actors.receive(reference)
                    if cache:  # The actor filled a copy.
                        self.caches[attempt.segment.index] = cache
                except LostActorError:
                    outcome = LostActorError("its search actor died")
                if isinstance(outcome, LostActorError):
                    self._actors.suspect(replicas)
                yield from schedule.settle(attempt, outcome)
