"""The driver's view of the actors: which are ready, and replacing those that are not."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import ray

from ga_mt.engine.cluster.actors import SearchActor, ServiceActor
from ga_mt.engine.cluster.placement import SEARCH, Placement
from ga_mt.engine.schedule import Failure
from ga_mt.errors import GaMtError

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
    role: str
    actor: Any
    busy: int = 0
    failed_starts: int = 0
    loading: bool = True
    probe: Any = None
    """A call that must come back before the actor gets work."""


class ActorSupervisor:
    def __init__(self, placement: Placement, timeout: float) -> None:
        self._placement = placement
        self._timeout = timeout
        self._loaders: dict[str, Loader] = {}
        self._replicas: dict[str, list[Replica]] = {}
        self._unstaffed_since: dict[str, float] = {}
        self.check_loaded: Callable[[str, Any], None] = lambda role, answer: None

    def _spawn(self, role: str) -> Any:
        share = self._placement.roles[role].gpu_share
        remote: Any = ray.remote(SearchActor if role == SEARCH else ServiceActor)
        return remote.options(
            num_cpus=_CPU_SHARE,
            num_gpus=share,
            enable_task_events=False,
            max_concurrency=10_000,
            scheduling_strategy="DEFAULT" if share else "SPREAD",
        ).remote()

    def reserve(self) -> None:
        """Start every actor, those with the largest GPU share first, or small ones would leave
        no whole GPU free."""
        roles = self._placement.roles
        for share in sorted({role.gpu_share for role in roles.values()}, reverse=True):
            names = [name for name, role in roles.items() if role.gpu_share == share]
            for name in names:
                actors = [self._spawn(name) for _ in range(roles[name].replicas)]
                self._replicas[name] = [Replica(name, actor) for actor in actors]
            started = {r.actor.ping.remote(): name for name in names for r in self._replicas[name]}
            _, late = ray.wait(list(started), num_returns=len(started), timeout=self._timeout)
            if late:
                raise GaMtError(
                    f"Ray found no room for {started[late[0]]} in {self._timeout:g} s; "
                    "is another job using the cluster?"
                )

    def load(self, loaders: dict[str, Loader]) -> None:
        """Load these roles' actors, and wait until all are ready."""
        self._loaders |= loaders
        for role, loader in loaders.items():
            for replica in self._replicas[role]:
                replica.probe = loader(replica.actor)
        while self._probes():
            self.wait([])

    def _all(self) -> Iterator[Replica]:
        return (replica for replicas in self._replicas.values() for replica in replicas)

    def _probes(self) -> dict[Any, Replica]:
        return {replica.probe: replica for replica in self._all() if replica.probe is not None}

    def team(self) -> list[Replica] | None:
        """The least busy ready actor of each role, or None while some role has none."""
        team = []
        for replicas in self._replicas.values():
            ready = [replica for replica in replicas if replica.probe is None]
            if not ready:
                return None
            team.append(min(ready, key=lambda replica: replica.busy))
        return team

    def suspect(self, team: Iterable[Replica]) -> None:
        for replica in team:
            if replica.probe is None:
                replica.probe = replica.actor.ping.remote()

    def wait(self, work: list[Any]) -> list[Any]:
        """Wait briefly, look after the actors, and return the pieces of work that have ended."""
        probes = self._probes()
        done, _ = ray.wait([*probes, *work], timeout=_POLL_SECONDS)
        for reference in done:
            if reference in probes:
                self._examine(probes[reference])
        self._check_staffing()
        return [reference for reference in done if reference not in probes]

    def _examine(self, replica: Replica) -> None:
        try:
            answer = ray.get(replica.probe)
        except ray.exceptions.RayError as error:
            self._replace(replica, error)
            return
        if isinstance(answer, Failure):
            raise answer.as_error()
        if replica.loading:
            self.check_loaded(replica.role, answer)
        replica.probe, replica.loading, replica.failed_starts = None, False, 0

    def _replace(self, replica: Replica, error: Exception) -> None:
        replica.failed_starts += replica.loading
        if replica.failed_starts >= _FAILED_STARTS:
            cause = str(error).strip().splitlines()[-1]
            raise GaMtError(f"the {replica.role} actor keeps dying as it starts: {cause}")
        _LOG.warning("a %s actor died; replacing it and redoing its work", replica.role)
        ray.kill(replica.actor)
        replica.actor = self._spawn(replica.role)
        replica.probe, replica.loading = self._loaders[replica.role](replica.actor), True

    def _check_staffing(self) -> None:
        """A run goes on with fewer replicas for as long as each role has one."""
        now = time.monotonic()
        for role, replicas in self._replicas.items():
            if any(replica.probe is None for replica in replicas):
                self._unstaffed_since.pop(role, None)
            elif now - self._unstaffed_since.setdefault(role, now) > self._timeout:
                raise GaMtError(
                    f"no {role} actor became ready in {self._timeout:g} s; "
                    "the cluster may have no room for it, or --ray-timeout is too short"
                )

    def close(self) -> None:
        for replica in self._all():
            ray.kill(replica.actor)
