"""The two kinds of actor. Neither holds anything that a replacement could not make again."""

import asyncio
import logging
import os
import queue
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from logging.handlers import QueueHandler
from pathlib import Path
from typing import Any, NamedTuple

import ray

from ga_mt.errors import LostActorError, ModelError, as_failure
from ga_mt.inference.client import LoadedModels
from ga_mt.inference.requests import ModelServer, Request
from ga_mt.inference.stages import Stage, fetch_models
from ga_mt.inference.timing import Seconds
from ga_mt.metrics.base import Traits
from ga_mt.runner.cluster.placement import CONTEXT_BYTES
from ga_mt.runner.job import SegmentWork
from ga_mt.runner.schedule import Attempt

_LOG = logging.getLogger("ga_mt")


class ActorReply(NamedTuple):
    value: Any
    warnings: list[str]
    """What was logged in the actor since its last reply. Only the driver can show it."""
    seconds: dict[str, float]
    """The time worked since its last reply."""


def meaning_of(error: ray.exceptions.RayError, death: str) -> BaseException:
    """What the actor's own code raised, or else that it is lost. Raise it from Ray's error, which
    holds the remote traceback."""
    cause: BaseException = error
    while isinstance(cause, ray.exceptions.RayTaskError):
        cause = cause.cause
    # Ray reports a call whose arguments it could not unpickle as a task's error, too.
    is_lost = cause is error or isinstance(cause, ray.exceptions.RaySystemError)
    return LostActorError(death) if is_lost else cause


class _Actor:
    def __init__(self, folder: str, variables: Mapping[str, str], imports: Sequence[str]) -> None:
        """Take over the driver's surroundings."""
        os.environ.update(variables)
        if Path(folder).is_dir():
            os.chdir(folder)
        # A user's function is pickled as the name of its module, which the actor must find.
        sys.path += [entry for entry in imports if entry not in sys.path]

        self._seconds = Seconds()
        self._logged: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
        handler = QueueHandler(self._logged)
        handler.setLevel(logging.WARNING)
        handler.addFilter(lambda record: record.name.partition(".")[0] != "ray")
        logging.getLogger().addHandler(handler)
        logging.captureWarnings(True)

    def _reply(self, value: Any) -> ActorReply:
        records = [self._logged.get() for _ in range(self._logged.qsize())]
        warnings = [record.getMessage().strip() for record in records]
        return ActorReply(value, warnings, self._seconds.take())

    async def ping(self) -> ActorReply:
        return self._reply(None)


class ModelActor(_Actor):
    """Serves on a thread of its own, so that requests queue up meanwhile and can be merged."""

    async def load(
        self,
        stage: Stage,
        loaded: LoadedModels,
        threads: int,
        gpu_share: float,
        in_flight: int,
        revisions: Mapping[str, str],
        api_keys: Mapping[str, str],
    ) -> ActorReply:
        """Load the stage. Reply with its metrics' traits, or with why it failed."""
        self._waiting: list[tuple[Request, asyncio.Future[Any]]] = []
        self._thread = ThreadPoolExecutor(1)
        self._turn = asyncio.Lock()
        # Ray would leave an actor that holds no whole CPU with one thread.
        os.environ.update(OMP_NUM_THREADS=str(threads), RAYON_NUM_THREADS=str(threads))
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        if "torch" in sys.modules:
            sys.modules["torch"].set_num_threads(threads)
        os.environ.update(api_keys)
        settings = loaded.settings
        if not ray.get_gpu_ids() and settings.device != "mps":
            os.environ["CUDA_VISIBLE_DEVICES"] = ""  # Or it would see, and use, all of them.
            settings = settings.model_copy(update={"device": "cpu"})

        def start() -> dict[str, Traits]:
            if 0 < gpu_share < 1:  # Ray only counts shares, and torch keeps all that it once took.
                from ga_mt.models.compute import hold_to_share

                hold_to_share(gpu_share, CONTEXT_BYTES)
            self._server = ModelServer([stage], loaded.languages, settings, in_flight)
            # A function came with the stage, so there is no copy on this node to differ.
            on_disk = [spec for spec in stage.metrics if spec.family != "function"]
            for name, revision in fetch_models(stage.models, on_disk).items():
                if revision != revisions[name]:
                    raise ModelError(f"model {name}: a node has another revision than the driver")
            return self._server.traits

        try:
            return self._reply(await asyncio.wrap_future(self._thread.submit(start)))
        except Exception as error:
            return self._reply(as_failure(error))

    async def answer(self, request: Request) -> ActorReply:
        reply: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        self._waiting.append((request, reply))
        async with self._turn:
            if not reply.done():
                taken = [(request, reply)]
                if self._server.merges(request):
                    taken = [entry for entry in self._waiting if self._server.merges(entry[0])]
                work = self._thread.submit(self._server.answer, [other for other, _ in taken])
                for (_, waiter), answer in zip(taken, await asyncio.wrap_future(work), strict=True):
                    waiter.set_result(answer)
                self._seconds.add(self._server.seconds.take())
                self._waiting = [entry for entry in self._waiting if not entry[1].done()]
        return self._reply(reply.result())


class SegmentActor(_Actor):
    """Works on many segments, switching whenever one waits for a model."""

    async def load(self, work: SegmentWork[Any], loaded: LoadedModels) -> ActorReply:
        self._work = work
        self._loaded = loaded
        return self._reply(None)

    async def run(self, attempt: Attempt, by_role: Mapping[str, Any]) -> ActorReply:
        async def transport(requests: list[Request]) -> list[Any]:
            calls = [by_role[request.role].answer.remote(request) for request in requests]
            try:
                replies: list[ActorReply] = await asyncio.gather(*calls)
            except ray.exceptions.RayError as error:
                raise meaning_of(error, "a model's actor died") from error
            for reply in replies:
                self._seconds.add(reply.seconds)
                for warning in reply.warnings:
                    _LOG.warning("%s", warning)
            return [reply.value for reply in replies]

        outcome = await attempt.run(self._work, self._loaded, transport, self._seconds)
        return self._reply((outcome, attempt.cache))
