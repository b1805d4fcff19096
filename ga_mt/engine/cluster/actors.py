"""The two kinds of actor. Neither holds anything that a replacement could not make again."""

import asyncio
import dataclasses
import os
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray

from ga_mt.engine.plan import Plan, ServiceSpec
from ga_mt.engine.requests import Pipeline, Request, SampleRequest
from ga_mt.engine.schedule import Attempt, Failure
from ga_mt.engine.service import Service
from ga_mt.metrics.base import Traits


@dataclass(frozen=True)
class Surroundings:
    """What an actor takes over from the driver."""

    folder: str
    environment: Mapping[str, str]

    def enter(self) -> None:
        os.environ.update(self.environment)
        if Path(self.folder).is_dir():
            os.chdir(self.folder)


class _Actor:
    async def ping(self) -> None:
        return


class ServiceActor(_Actor):
    """Serves on a thread of its own, so that requests queue up meanwhile and can be merged."""

    def __init__(self) -> None:
        self._waiting: list[tuple[Request, asyncio.Future[Any]]] = []
        self._thread = ThreadPoolExecutor(1)
        self._turn = asyncio.Lock()

    async def load(
        self,
        spec: ServiceSpec,
        plan: Plan,
        surroundings: Surroundings,
        threads: int,
        in_flight: int,
        merges: bool,
    ) -> tuple[dict[str, Traits], dict[str, str]] | Failure:
        """The metrics' traits, and the revisions of the models as this node finds them."""
        surroundings.enter()
        # Ray would leave an actor that holds no whole CPU with one thread.
        os.environ.update(OMP_NUM_THREADS=str(threads), RAYON_NUM_THREADS=str(threads))
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        if "torch" in sys.modules:
            sys.modules["torch"].set_num_threads(threads)
        if not ray.get_gpu_ids():
            os.environ["CUDA_VISIBLE_DEVICES"] = ""  # Or it would see, and use, all of them.
            on_cpu = plan.settings.model_copy(update={"device": "cpu"})
            plan = dataclasses.replace(plan, settings=on_cpu)
        self._merges = merges

        def start() -> tuple[dict[str, Traits], dict[str, str]]:
            self._service = Service(spec, plan, in_flight)
            return self._service.traits(), spec.fetch_models()

        try:
            return await asyncio.wrap_future(self._thread.submit(start))
        except Exception as error:
            return Failure.of(error)

    async def serve(self, request: Request) -> Any:
        reply: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        self._waiting.append((request, reply))
        async with self._turn:
            if not reply.done():
                # Sampling gains nothing from company, and would only hold back the others' replies.
                alone = not self._merges or isinstance(request, SampleRequest)
                taken = [
                    entry
                    for entry in self._waiting
                    if entry[1] is reply or not (alone or isinstance(entry[0], SampleRequest))
                ]
                work = self._thread.submit(self._service.serve_each, [asked for asked, _ in taken])
                for (_, waiter), answer in zip(taken, await asyncio.wrap_future(work), strict=True):
                    waiter.set_result(answer)
                self._waiting = [entry for entry in self._waiting if not entry[1].done()]
        return reply.result()


class SearchActor(_Actor):
    """Runs the pipelines of many segments, switching whenever one waits for a model."""

    async def load(self, pipeline: Pipeline, surroundings: Surroundings) -> None:
        surroundings.enter()
        self._pipeline = pipeline

    async def run(self, attempt: Attempt, services: Mapping[str, Any]) -> Any:
        try:
            steps = attempt.start(self._pipeline)
            requests = next(steps)
            while True:
                calls = [services[request.service].serve.remote(request) for request in requests]
                replies = await asyncio.gather(*calls)
                if failures := [reply for reply in replies if isinstance(reply, Failure)]:
                    return failures[0]
                requests = steps.send(replies)
        except StopIteration as finished:
            return finished.value
        except ray.exceptions.RayError:
            return Failure("a model's actor died", lost_actor=True)
        except Exception as error:
            return Failure.of(error)
