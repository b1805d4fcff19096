"""How many actors each stage gets, and what part of a GPU each actor holds.

A stage's work and memory are estimated from its files, without loading them.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tabulate import tabulate

from ga_mt.errors import InputError
from ga_mt.inference.stages import SEARCH, Stage, network_names
from ga_mt.metrics.registry import MetricSpec
from ga_mt.models.hub import comet_options
from ga_mt.models.sizes import size_of
from ga_mt.settings import Settings

_PLUGIN_BYTES = 1e9
_TEXTS_BEHIND_A_FLOOR = 30
_TEXTS_PER_INDIVIDUAL = 5
_HELD_OUT_TEXTS = 5
# This leaves room for the smallest batches.
_HEADROOM = 1.1
# A process takes this much of a GPU before it loads anything.
CONTEXT_BYTES = 5e8
# A plan leaves each actor the first of these for its batches, or the most that fits.
_BATCH_BYTES = (2e9, 1.5e9, 1e9, 5e8, 2.5e8, 0)
_STARTING_SHARES = (1 / 4, 1 / 8, 1 / 16)
_THREADS_PER_MODEL = 4
_MOST_ACTORS_PER_CPU = 16


def _bytes_per_text(spec: MetricSpec, references: int) -> float:
    if spec.is_plugin:
        return _PLUGIN_BYTES
    if spec.network != "comet":
        passes = references if spec.family == "metricx" else 1
        return size_of(spec.model).stored * passes
    options = comet_options(spec.model)
    is_joint = options.get("class_identifier") in ("unified_metric", "xcomet_metric")
    per_pair = is_joint and spec.family == "comet" and "ref" in options.get("input_segments", "ref")
    return size_of(spec.model).stored * (3 * references if per_pair else 1)


def estimate_work(stage: Stage, searched: Sequence[MetricSpec], settings: Settings) -> float:
    """Work is the size of the weights times the number of texts that pass through them."""
    references = settings.max_references or settings.candidate_count
    texts = _TEXTS_BEHIND_A_FLOOR
    if settings.floor is None:
        texts = settings.budget or _TEXTS_PER_INDIVIDUAL * settings.population
    return sum(
        _bytes_per_text(spec, references) * texts
        if spec in searched
        else _bytes_per_text(spec, 1) * _HELD_OUT_TEXTS
        for spec in stage.metrics
    ) + sum(size_of(model.name).stored * model.texts_per_segment for model in stage.models)


def estimate_memory(stage: Stage, settings: Settings, *, on_gpu: bool = True) -> float:
    """Estimate the bytes of the stage's one network. A plug-in's or a server's count as 0."""
    sizes = [size_of(name) for name in network_names(stage.models, stage.metrics)]
    dtype = settings.dtype
    if dtype == "auto" and on_gpu and any(spec.network == "metricx" for spec in stage.metrics):
        dtype = "bfloat16" if sizes[0].dtype == "bfloat16" else dtype
    parameters = max((size.parameters for size in sizes), default=0)
    return parameters * (2 if "16" in dtype else 4) * _HEADROOM


def _too_large(needs: dict[str, float], room: str, settings: Settings) -> InputError:
    listed = ", ".join(f"{name} {size / 1e9:.1f} GB" for name, size in needs.items() if size)
    hint = "a smaller model"
    if settings.dtype in ("auto", "float32"):
        hint = f"--dtype bfloat16 or {hint}"
    return InputError(f"the plan does not fit: {listed}, on {room}; try {hint}")


def check_memory(stages: Sequence[Stage], gpus: int, memory: float, settings: Settings) -> None:
    """`memory` is that of each GPU or, with none, of the machine."""
    needs = {stage.name: estimate_memory(stage, settings, on_gpu=gpus > 0) for stage in stages}
    if gpus > 1:
        _check_memory(Memory(memory, needs), gpus, settings)
    # In int8, only the model that is being loaded takes its full size.
    elif (max if settings.dtype == "int8" else sum)([CONTEXT_BYTES, *needs.values()]) > memory:
        device = "one GPU" if gpus else "a machine"
        raise _too_large(needs, f"{device} of {memory / 1e9:.1f} GB", settings)


@dataclass(frozen=True)
class Allocation:
    replicas: int
    gpu_share: float = 0.0
    threads: int = 1
    beside_driver: bool = False
    """A served stage runs on the driver's node, which has the key and the file of replies."""

    @property
    def gpus(self) -> float:
        return self.replicas * self.gpu_share


Placement = dict[str, Allocation]
"""For each stage, and under `SEARCH` for the actors that run segment code."""


def as_table(placement: Placement) -> str:
    rows = [
        (name, own.replicas, f"{own.gpu_share:g}" if own.gpu_share else "-", own.threads)
        for name, own in placement.items()
    ]
    return tabulate(rows, ["stage", "replicas", "GPU each", "threads"], disable_numparse=True)


def check_stage_names(stages: list[str], settings: Settings) -> None:
    for name in (*settings.replicas, *settings.gpu_share):
        if name not in stages:
            known = ", ".join(stages) or "none, since it has no model"
            raise InputError(f"no stage is called {name!r}; this run's stages are: {known}")


@dataclass(frozen=True)
class Memory:
    """The size of the smallest GPU and the memory that each stage needs, in bytes."""

    gpu: float
    stages: Mapping[str, float]

    def shares(self, batch_bytes: float = 0) -> dict[str, float]:
        """The part of a GPU that holds each stage with batches of this size."""
        return {
            name: math.ceil(100 * (need + CONTEXT_BYTES + batch_bytes) / self.gpu) / 100
            if need
            else 0
            for name, need in self.stages.items()
        }


def place(
    work: Mapping[str, float],
    cpus: int,
    gpus: int,
    settings: Settings,
    memory: Memory | None = None,
    served: Sequence[str] = (),
) -> Placement:
    """Start each stage small, then keep growing whichever has the most work for its size."""
    if settings.device.startswith("cuda:"):
        raise InputError("Ray assigns the GPUs; choose among them with CUDA_VISIBLE_DEVICES")
    if work and settings.device == "cuda" and not gpus:
        raise InputError("the plan does not fit: the device is cuda, and the cluster has no GPU")
    usable = 0 if settings.device == "cpu" else gpus
    if work and usable:
        workers = settings.workers or max(1, min(cpus, 2 * usable))
        needs = [dict.fromkeys(work, 0.0)]
        if memory:
            _check_memory(memory, usable, settings)
            needs = [memory.shares(room) for room in _BATCH_BYTES]
        stages = _on_gpus(work, needs, usable, settings)
    else:
        workers = settings.workers or max(1, cpus // (_THREADS_PER_MODEL if work else 1))
        stages = _on_cpus(work, workers, cpus, settings)
    stages |= dict.fromkeys(served, Allocation(1, beside_driver=True))
    stages[SEARCH] = Allocation(workers)
    _check_fit(stages, cpus, usable)
    return stages


def _on_cpus(work: Mapping[str, float], workers: int, cpus: int, settings: Settings) -> Placement:
    counts = {name: settings.replicas.get(name, 1) for name in work}
    free = [name for name in work if name not in settings.replicas]
    for _ in range(workers - 1 if free else 0):
        counts[max(free, key=lambda name: work[name] / counts[name])] += 1
    # More threads than cores would spin against each other, so the cores go by work.
    cores = {name: cpus * work[name] / sum(work.values()) / counts[name] for name in work}
    return {
        name: Allocation(counts[name], settings.gpu_share.get(name, 0.0), max(1, round(own)))
        for name, own in cores.items()
    }


def _with_shares(shares: Mapping[str, float], settings: Settings) -> Placement:
    """Give each stage one replica with this share, unless the settings say otherwise."""
    return {
        name: Allocation(settings.replicas.get(name, 1), settings.gpu_share.get(name, share))
        for name, share in shares.items()
    }


def _check_memory(memory: Memory, gpus: int, settings: Settings) -> None:
    least = memory.shares()
    size, stages = f"{memory.gpu / 1e9:.1f} GB", _with_shares(least, settings)
    for name, allocation in stages.items():
        share = min(1, allocation.gpu_share)
        if 0 < share < least[name]:
            room = f"a GPU of {size}" if share == 1 else f"{share:g} of a GPU of {size}"
            raise _too_large({name: memory.stages[name]}, room, settings)
    if _gpus_needed(stages) > gpus and not (settings.replicas or settings.gpu_share):
        raise _too_large(dict(memory.stages), f"{gpus} GPUs of {size}", settings)


def _on_gpus(
    work: Mapping[str, float], needs: Sequence[Mapping[str, float]], gpus: int, settings: Settings
) -> Placement:
    """`needs` has the stages' shares with less and less room for batches."""
    # Powers of two fill GPUs without gaps when the largest are placed first. Where memory is too
    # short for them, each stage starts with just what it needs.
    rounded = {n: min(1, 2 ** math.ceil(math.log2(s))) if s else 0 for n, s in needs[0].items()}
    starts = [{n: max(rounded[n], share) for n in work} for share in _STARTING_SHARES]
    starts += [{n: min(1, need[n]) or _STARTING_SHARES[-1] for n in work} for need in needs]
    plans = [_with_shares(shares, settings) for shares in starts]
    stages = next((plan for plan in plans if _gpus_needed(plan) <= gpus), plans[-1])

    def grown(name: str) -> Allocation | None:
        allocation = stages[name]
        if allocation.gpu_share < 1 and name not in settings.gpu_share:
            return Allocation(allocation.replicas, min(1, 2 * allocation.gpu_share))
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


def _gpus_needed(stages: Placement) -> int:
    """No actor can span two GPUs, so shares are packed, largest first."""
    loads: list[float] = []
    for allocation in sorted(stages.values(), key=lambda allocation: -allocation.gpu_share):
        for _ in range(allocation.replicas if allocation.gpu_share else 0):
            fits = (at for at, load in enumerate(loads) if load + allocation.gpu_share <= 1 + 1e-9)
            at = next(fits, len(loads))
            loads[at : at + 1] = [math.fsum([*loads[at : at + 1], allocation.gpu_share])]
    return len(loads)


def _check_fit(stages: Placement, cpus: int, gpus: int) -> None:
    actors = sum(allocation.replicas for allocation in stages.values())
    if actors > _MOST_ACTORS_PER_CPU * cpus:
        raise InputError(f"the plan does not fit: {actors} actors are too many for {cpus} CPUs")
    if (needed := _gpus_needed(stages)) > gpus:
        asked = [f"{name} {r.replicas} x {r.gpu_share:g}" for name, r in stages.items() if r.gpus]
        raise InputError(
            f"the plan does not fit: it needs {needed} GPUs ({', '.join(asked)}), "
            f"and {gpus} can be used"
        )
