"""The driver's view of the actors: which are ready, and replacing those that are not."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ga_mt.errors import Failure, GaMtError, LostActorError
from ga_mt.runner.cluster.actors import DriverEnvironment, ModelActor, SegmentActor, meaning_of
from ga_mt.runner.cluster.placement import SEARCH, Placement
from ga_mt.runner.cluster.session import check_alive

_LOG = logging.getLogger("ga_mt")
# Not a whole CPU, which an actor would hold for life; not none, which would land it on a head
# node that was given no CPUs in order to keep work away.
_CPU_SHARE = 0.01
_POLL_SECONDS = 0.5
_FAILED_STARTS = 3

Loader = Callable[[Any], Any]
"""Given a new actor, starts its loading and returns the reference to wait on."""


@dataclass(eq=False)
class Replica:
    stage: str
    actor: Any
    busy: int = 0
    failed_starts: int = 0
    loading: bool = True
    probe: Any = None
    """A call that must come back before the actor gets work."""


class ActorSupervisor:
    def __init__(
        self,
        placement: Placement,
        driver: DriverEnvironment,
        timeout: float,
        check_loaded: Callable[[Any], None],
    ) -> None:
        self._driver = driver
        self._placement = placement
        self._timeout = timeout
        self._loaders: dict[str, Loader] = {}
        self._replicas: dict[str, list[Replica]] = {}
        self._unready_since: dict[str, float] = {}
        self._check_loaded = check_loaded
        self._warned: set[str] = set()

    def _spawn(self, stage: str) -> Any:
        allocation = self._placement.stages[stage]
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
        ).remote(self._driver)

    def reserve(self) -> None:
        """Start every actor, those with the largest GPU share first, or small ones would leave
        no whole GPU free."""
        stages = self._placement.stages
        for share in sorted({a.gpu_share for a in stages.values()}, reverse=True):
            names = [name for name, a in stages.items() if a.gpu_share == share]
            for name in names:
                actors = [self._spawn(name) for _ in range(stages[name].replicas)]
                self._replicas[name] = [Replica(name, actor) for actor in actors]
            started = {r.actor.ping.remote(): name for name in names for r in self._replicas[name]}
            _, late = ray.wait(list(started), num_returns=len(started), timeout=self._timeout)
            if late:
                raise GaMtError(
                    f"Ray found no room for {started[late[0]]} in {self._timeout:g} s; "
                    "is another job using the cluster?"
                )

    def load(self, loaders: dict[str, Loader]) -> None:
        """Load these stages' actors, and wait until all are ready."""
        self._loaders |= loaders
        for stage, loader in loaders.items():
            for replica in self._replicas[stage]:
                replica.probe = loader(replica.actor)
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
            value, warnings = ray.get(reference)
        except ray.exceptions.RayError as error:
            raise meaning_of(error, str(error).strip().rpartition("\n")[2]) from error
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
        if isinstance(answer, Failure):
            raise answer.as_error()
        if replica.loading:
            self._check_loaded(answer)
        replica.probe, replica.loading, replica.failed_starts = None, False, 0

    def _replace(self, replica: Replica, error: Exception) -> None:
        replica.failed_starts += replica.loading
        if replica.failed_starts >= _FAILED_STARTS:
            raise GaMtError(f"the {replica.stage} actor keeps dying as it starts: {error}")
        _LOG.warning("a %s actor died; replacing it and redoing its work", replica.stage)
        ray.kill(replica.actor)
        replica.actor = self._spawn(replica.stage)
        replica.probe, replica.loading = self._loaders[replica.stage](replica.actor), True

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
