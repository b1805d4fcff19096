"""Where a job runs: in this process, in copies of it, or on Ray."""

import multiprocessing
import os
import signal
import sys
import threading
import types
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, ClassVar

import psutil

from ga_mt.inference.client import LoadedModels
from ga_mt.inference.requests import ModelServer, Request
from ga_mt.inference.stages import SEARCH, Stage, group_into_stages, network_names
from ga_mt.inference.timing import Seconds
from ga_mt.runner.cluster.placement import check_memory, check_stage_names
from ga_mt.runner.cluster.session import joined_ray, private_ray
from ga_mt.runner.job import Job, SegmentWork
from ga_mt.runner.schedule import Attempt, Caches, Schedule, segments_in_flight
from ga_mt.segment import Record
from ga_mt.settings import Settings
from ga_mt.status import status

_BEFORE_FORKING, _BATCH, _MOST_CORES = 32, 16, 8


def merging(settings: Settings, *, on_gpu: bool) -> Settings:
    """On a GPU, requests are merged unless the user says otherwise."""
    is_implied = on_gpu and settings.merge_requests is None
    return settings.model_copy(update={"merge_requests": True} if is_implied else {})


@dataclass
class Executor(ABC):
    loaded: LoadedModels
    seconds: Seconds
    """The time that each model, neural metric and the search have worked, in all actors."""
    in_flight: int
    caches: Caches = field(default_factory=dict)

    @abstractmethod
    def run(self, work: SegmentWork[Any], segments: Iterable[Any]) -> Iterator[Record]:
        """Yield each segment's record, in the order in which they finish."""


@contextmanager
def open_executor(job: Job[Any], revisions: Mapping[str, str]) -> Iterator[Executor]:
    """Load the job's models, for any number of passes."""
    status.begin("loading")
    stages, address = group_into_stages(job.models, job.metrics), choose_ray(job)
    check_fit(job)
    if address == "off":
        is_free = not (stages or job.settings.ray or job.settings.workers) and job.may_fork
        yield (ForkingExecutor if is_free and _cores() > 1 else LocalExecutor)(job, stages)
        return
    check_stage_names([stage.name for stage in stages], job.settings)
    with private_ray() if address == "local" else joined_ray(address), ExitStack() as cleanup:
        from ga_mt.runner.cluster.executor import RayExecutor

        yield RayExecutor(job, revisions, address == "local", cleanup)


def choose_ray(job: Job[Any]) -> str:
    """Return `off`, `local` or a cluster's address."""
    settings = job.settings
    wants_actors = (settings.workers or 1) > 1 or settings.replicas or settings.gpu_share
    return settings.ray or ("local" if wants_actors or _gpus_for(job) > 1 else "off")


def _gpus_for(job: Job[Any]) -> int:
    if not network_names(job.models, job.metrics) or job.settings.device == "cpu":
        return 0
    import torch

    return torch.cuda.device_count() if job.settings.device in ("auto", "cuda") else 1


def check_fit(job: Job[Any]) -> None:
    """Refuse models that this machine cannot hold. No weights are read or downloaded."""
    settings, address, gpus = job.settings, choose_ray(job), _gpus_for(job)
    if address not in ("off", "local") or not network_names(job.models, job.metrics):
        return
    stages = group_into_stages(job.models, job.metrics)
    memory = psutil.virtual_memory().total + psutil.swap_memory().total
    with suppress(OSError, ValueError):  # A container may have a lower limit.
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    if gpus and settings.gpu_memory:
        memory = int(settings.gpu_memory * 1e9)
    elif gpus and settings.device != "mps":
        import torch

        if (index := int(settings.device.partition(":")[2] or 0)) < torch.cuda.device_count():
            memory = torch.cuda.get_device_properties(index).total_memory
    check_memory(stages, min(gpus, 1) if address == "off" else gpus, memory, settings)


@types.coroutine
def _suspend(requests: list[Request]) -> Generator[list[Request], list[Any], list[Any]]:
    return (yield requests)


class LocalExecutor(Executor):
    """Each segment runs until it has a request that may be merged, and waits there for the others.

    It resumes the segments' coroutines itself. An event loop would make the batches depend on
    timing, and could not start inside a notebook's own.
    """

    def __init__(self, job: Job[Any], stages: Sequence[Stage]) -> None:
        settings = merging(job.settings, on_gpu=_gpus_for(job) > 0)
        usual = segments_in_flight(stages, settings)
        in_flight = (settings.in_flight or usual) if usual > 1 else 1
        # Segments that only sample together are scored in turn, so few need to stay prepared.
        merges = settings.merge_requests or any(stage.is_served for stage in stages)
        self._server = ModelServer(stages, job.languages, settings, in_flight if merges else 1)
        loaded = LoadedModels(job.languages, settings, self._server.traits)
        super().__init__(loaded, self._server.seconds, in_flight)

    def run(self, work: SegmentWork[Any], segments: Iterable[Any]) -> Iterator[Record]:
        schedule = Schedule(segments, self.in_flight, self.caches if work.keeps_replies else {})
        running: dict[Any, Attempt] = {}
        replies: dict[Any, list[Any]] = {}
        while schedule.unfinished:
            # New segments start together, so that their first requests share a batch.
            has_room = len(running) <= self.in_flight // 2
            while has_room and (attempt := schedule.take()):
                running[attempt.run(work, self.loaded, _suspend, self.seconds)] = attempt
            waiting = {}
            for coroutine in list(running):
                try:
                    asked = coroutine.send(replies.get(coroutine))
                    while not any(map(self._server.merges, asked)):
                        asked = coroutine.send(self._server.answer(asked))
                    waiting[coroutine] = asked
                    continue
                except StopIteration as end:
                    outcome = end.value
                # The record goes out at once, so that a bug in the next segment cannot lose it.
                yield from schedule.settle(running.pop(coroutine), outcome)
            found = iter(self._server.answer([r for asked in waiting.values() for r in asked]))
            replies = {own: list(islice(found, len(asked))) for own, asked in waiting.items()}


def _cores() -> int:
    """Those that forked processes may use. Only Linux forks safely."""
    can_fork = sys.platform == "linux" and not multiprocessing.current_process().daemon
    return min(_MOST_CORES, len(os.sched_getaffinity(0))) if can_fork else 1


class ForkingExecutor(LocalExecutor):
    """For a job with no model, which is often over before Ray would have started."""

    _inherited: ClassVar[tuple["ForkingExecutor", SegmentWork[Any]]]

    def run(self, work: SegmentWork[Any], segments: Iterable[Any]) -> Iterator[Record]:
        # The first segments load the tables and kernels, which the copies then share.
        rest, running = iter(segments), deque[Future[tuple[list[Record], dict[str, float]]]]()
        yield from super().run(work, islice(rest, _BEFORE_FORKING))
        # A stop loses the batches in progress, so slow segments go in small ones.
        size = max(1, min(_BATCH, int(_BEFORE_FORKING / 2 / self.seconds.get(SEARCH, 1))))
        fork, pipe = multiprocessing.get_context("fork"), multiprocessing.Pipe()
        with ProcessPoolExecutor(_cores(), fork, self._start, (work, *pipe)) as pool, pipe[1]:
            while (batch := list(islice(rest, size))) or running:
                running += [pool.submit(self._do, batch)] if batch else []
                if not batch or len(running) > 2 * _cores():
                    records, seconds = running.popleft().result()
                    self.seconds.add(seconds)
                    yield from records

    def _start(self, work: SegmentWork[Any], own_end: Connection, parents_end: Connection) -> None:
        """A copy ends when its parent closes the pipe or dies, or it would keep the run's lock."""
        ForkingExecutor._inherited = self, work
        self.seconds.clear()
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        parents_end.close()
        threading.Thread(target=lambda: own_end.poll(None) and os._exit(0), daemon=True).start()

    @staticmethod
    def _do(batch: list[Any]) -> tuple[list[Record], dict[str, float]]:
        own, work = ForkingExecutor._inherited
        return list(LocalExecutor.run(own, work, batch)), own.seconds.take()
