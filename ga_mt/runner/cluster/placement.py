"""How many actors each stage gets, and what part of a GPU each actor holds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tabulate import tabulate

from ga_mt.errors import InputError
from ga_mt.inference.stages import Stage
from ga_mt.metrics.registry import MetricSpec
from ga_mt.models.hub import find_comet, find_transformer
from ga_mt.settings import Settings

SEARCH = "search"

_LARGEST_STARTING_SHARE = 0.25
_THREADS_PER_MODEL = 4
_MOST_ACTORS_PER_CPU = 16

_PLUGIN_BYTES = 1e9
_TEXTS_BEHIND_A_FLOOR = 30
_TEXTS_PER_INDIVIDUAL = 5
_HELD_OUT_TEXTS = 5


@dataclass(frozen=True)
class Allocation:
    replicas: int
    gpu_share: float = 0.0
    threads: int = 1

    @property
    def gpus(self) -> float:
        return self.replicas * self.gpu_share


@dataclass(frozen=True)
class Placement:
    cpus: int
    gpus: int
    stages: Mapping[str, Allocation]
    """Each stage, and `SEARCH` for the actors that run segment code."""

    def __str__(self) -> str:
        rows = [
            (
                name,
                allocation.replicas,
                f"{allocation.gpu_share:g}" if allocation.gpu_share else "-",
                allocation.threads,
            )
            for name, allocation in self.stages.items()
        ]
        table = tabulate(rows, ["stage", "replicas", "GPU each", "threads"], disable_numparse=True)
        return f"placement on {self.cpus} CPUs and {self.gpus} GPUs\n{table}"


def check_stage_names(stages: list[str], settings: Settings) -> None:
    for name in (*settings.replicas, *settings.gpu_share):
        if name not in stages:
            known = ", ".join(stages) or "none, since it has no model"
            raise InputError(f"no stage is called {name!r}; this run's stages are: {known}")


def place(work: Mapping[str, float], cpus: int, gpus: int, settings: Settings) -> Placement:
    """Start each stage small, then keep growing whichever has the most work for its size."""
    if settings.device.startswith("cuda:"):
        raise InputError("Ray assigns the GPUs; choose among them with CUDA_VISIBLE_DEVICES")
    if work and settings.device == "cuda" and not gpus:
        raise InputError("the plan does not fit: the device is cuda, and the cluster has no GPU")
    usable = 0 if settings.device == "cpu" else gpus
    if work and usable:
        workers = settings.workers or max(1, min(cpus, 2 * usable))
        stages = _on_gpus(work, usable, settings)
    else:
        workers = settings.workers or max(1, cpus // (_THREADS_PER_MODEL if work else 1))
        stages = _on_cpus(work, workers, cpus, settings)
    stages[SEARCH] = Allocation(workers)
    _check_fit(stages, cpus, usable)
    return Placement(cpus, gpus, stages)


def _on_cpus(
    work: Mapping[str, float], workers: int, cpus: int, settings: Settings
) -> dict[str, Allocation]:
    counts = {name: settings.replicas.get(name, 1) for name in work}
    free = [name for name in work if name not in settings.replicas]
    for _ in range(workers - 1 if free else 0):
        counts[max(free, key=lambda name: work[name] / counts[name])] += 1
    # More threads than cores would spin against each other, so the cores go by work.
    cores = {name: cpus * work[name] / sum(work.values()) for name in work}
    return {
        name: Allocation(
            count, settings.gpu_share.get(name, 0.0), max(1, round(cores[name] / count))
        )
        for name, count in counts.items()
    }


def _on_gpus(work: Mapping[str, float], gpus: int, settings: Settings) -> dict[str, Allocation]:
    # Shares are powers of two, which fill GPUs without gaps when the largest are placed first.
    def starting_at(share: float) -> dict[str, Allocation]:
        return {
            name: Allocation(settings.replicas.get(name, 1), settings.gpu_share.get(name, share))
            for name in work
        }

    share = _LARGEST_STARTING_SHARE
    while _gpus_needed(starting_at(share)) > gpus and share > 1 / 16:
        share /= 2
    stages = starting_at(share)

    def grown(name: str) -> Allocation | None:
        allocation = stages[name]
        if allocation.gpu_share < 1 and name not in settings.gpu_share:
            return Allocation(allocation.replicas, 2 * allocation.gpu_share)
        if allocation.gpu_share and name not in settings.replicas:
            return Allocation(allocation.replicas + 1, allocation.gpu_share)
        return None

    while options := {
        name: allocation
        for name in work
        if (allocation := grown(name)) and _gpus_needed({**stages, name: allocation}) <= gpus
    }:
        slowest = max(options, key=lambda name: work[name] / stages[name].gpus)
        stages[slowest] = options[slowest]
    return stages


def _gpus_needed(stages: Mapping[str, Allocation]) -> int:
    """No actor can span two GPUs, so shares are packed, largest first."""
    loads: list[float] = []
    for allocation in sorted(stages.values(), key=lambda allocation: -allocation.gpu_share):
        for _ in range(allocation.replicas if allocation.gpu_share else 0):
            fits = (at for at, load in enumerate(loads) if load + allocation.gpu_share <= 1 + 1e-9)
            at = next(fits, len(loads))
            loads[at : at + 1] = [math.fsum([*loads[at : at + 1], allocation.gpu_share])]
    return len(loads)


def _check_fit(stages: Mapping[str, Allocation], cpus: int, gpus: int) -> None:
    actors = sum(allocation.replicas for allocation in stages.values())
    if actors > _MOST_ACTORS_PER_CPU * cpus:
        raise InputError(f"the plan does not fit: {actors} actors are too many for {cpus} CPUs")
    if (needed := _gpus_needed(stages)) > gpus:
        asked = [f"{name} {r.replicas} x {r.gpu_share:g}" for name, r in stages.items() if r.gpus]
        raise InputError(
            f"the plan does not fit: it needs {needed} GPUs ({', '.join(asked)}), "
            f"and {gpus} can be used"
        )


def _bytes_of(folder: Path) -> int:
    weights = ("*.safetensors", "*.bin", "checkpoints/*.ckpt")
    return max(sum(path.stat().st_size for path in folder.glob(kind)) for kind in weights)


def _bytes_per_text(spec: MetricSpec, references: int) -> float:
    if spec.is_plugin:
        return _PLUGIN_BYTES
    if not spec.is_comet:
        return _bytes_of(find_transformer(spec.model).folder)
    import yaml

    files, checkpoint = find_comet(spec.model)
    options = yaml.load((files.folder / "hparams.yaml").read_bytes(), yaml.BaseLoader)
    is_joint = options.get("class_identifier") in ("unified_metric", "xcomet_metric")
    per_pair = is_joint and spec.family == "comet" and "ref" in options.get("input_segments", "ref")
    return checkpoint.stat().st_size * (3 * references if per_pair else 1)


def estimate_work(stage: Stage, searched: Sequence[MetricSpec], settings: Settings) -> float:
    """A rough guess, made without loading: bytes of weights, times the texts that pass them."""
    references = settings.max_references or settings.candidate_count
    texts = _TEXTS_BEHIND_A_FLOOR
    if settings.floor is None:
        texts = settings.budget or _TEXTS_PER_INDIVIDUAL * settings.population
    return sum(
        _bytes_per_text(spec, references) * texts
        if spec in searched
        else _bytes_per_text(spec, 1) * _HELD_OUT_TEXTS
        for spec in stage.metrics
    ) + sum(
        _bytes_of(find_transformer(model.name).folder) * model.texts_per_segment
        for model in stage.models
    )
