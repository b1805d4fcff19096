"""Choose where a run executes."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Protocol

from ga_mt.engine.cluster.placement import check_stage_names
from ga_mt.engine.cluster.session import joined_ray, private_ray
from ga_mt.engine.local_pool import LocalPool
from ga_mt.engine.panel import Panel
from ga_mt.engine.plan import Plan
from ga_mt.engine.requests import Pipeline
from ga_mt.metrics.registry import DEFAULT_MODELS
from ga_mt.segment import Result, Segment


class Pool(Protocol):
    panel: Panel

    def run(self, pipeline: Pipeline, segments: Iterable[Segment]) -> Iterator[Result]:
        """Each task's result, in the order in which they finish."""


def _gpus_for(plan: Plan) -> int:
    has_neural_metric = any(spec.family in DEFAULT_MODELS for spec in plan.metrics)
    if (
        not (plan.sampler or plan.language_model or has_neural_metric)
        or plan.settings.device == "cpu"
    ):
        return 0
    import torch

    return 1 if ":" in plan.settings.device else torch.cuda.device_count()


def choose_ray(plan: Plan) -> str:
    """`off`, `local` or an address."""
    settings = plan.settings
    wants_actors = (settings.workers or 1) > 1 or settings.replicas or settings.gpu_share
    return settings.ray or ("local" if wants_actors or _gpus_for(plan) > 1 else "off")


@contextmanager
def open_pool(plan: Plan, revisions: Mapping[str, str]) -> Iterator[Pool]:
    address = choose_ray(plan)
    if address == "off":
        yield LocalPool(plan, has_gpu=_gpus_for(plan) > 0)
        return
    check_stage_names([spec.name for spec in plan.services()], plan.settings)
    with private_ray() if address == "local" else joined_ray(address):
        from ga_mt.engine.cluster.pool import RayPool

        with closing(RayPool(plan, revisions, is_private=address == "local")) as pool:
            pool.start()
            yield pool
