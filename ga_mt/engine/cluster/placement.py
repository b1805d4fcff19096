"""How many actors each stage gets, and what part of a GPU each actor holds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from tabulate import tabulate

from ga_mt.errors import InputError
from ga_mt.settings import Settings

SEARCH = "search"

_LARGEST_STARTING_SHARE = 0.25
_THREADS_PER_MODEL = 4
_MOST_ACTORS_PER_CPU = 16


@dataclass(frozen=True)
class Role:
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
    roles: Mapping[str, Role]
    """Each service, and `SEARCH` for the population loops."""

    def __str__(self) -> str:
        rows = [
            (name, role.replicas, f"{role.gpu_share:g}" if role.gpu_share else "-", role.threads)
            for name, role in self.roles.items()
        ]
        table = tabulate(rows, ["stage", "replicas", "GPU each", "threads"], disable_numparse=True)
        return f"placement on {self.cpus} CPUs and {self.gpus} GPUs\n{table}"


def check_stage_names(stages: list[str], settings: Settings) -> None:
    for name in (*settings.replicas, *settings.gpu_share):
        if name not in stages:
            known = ", ".join(stages) or "none, since it has no model"
            raise InputError(f"no stage is called {name!r}; this run's stages are: {known}")


def place(work: Mapping[str, float], cpus: int, gpus: int, settings: Settings) -> Placement:
    """Start each service small, then keep growing whichever has the most work for its size."""
    if settings.device.startswith("cuda:"):
        raise InputError("Ray assigns the GPUs; choose among them with CUDA_VISIBLE_DEVICES")
    if work and settings.device == "cuda" and not gpus:
        raise InputError("the plan does not fit: the device is cuda, and the cluster has no GPU")
    usable = 0 if settings.device == "cpu" else gpus
    if work and usable:
        workers = settings.workers or max(1, min(cpus, 2 * usable))
        roles = _on_gpus(work, usable, settings)
    else:
        workers = settings.workers or max(1, cpus // (_THREADS_PER_MODEL if work else 1))
        roles = _on_cpus(work, workers, cpus, settings)
    roles[SEARCH] = Role(workers)
    _check_fit(roles, cpus, usable)
    return Placement(cpus, gpus, roles)


def _on_cpus(
    work: Mapping[str, float], workers: int, cpus: int, settings: Settings
) -> dict[str, Role]:
    counts = {name: settings.replicas.get(name, 1) for name in work}
    free = [name for name in work if name not in settings.replicas]
    for _ in range(workers - 1 if free else 0):
        counts[max(free, key=lambda name: work[name] / counts[name])] += 1
    # More threads than cores would spin against each other, so the cores go by work.
    cores = {name: cpus * work[name] / sum(work.values()) for name in work}
    return {
        name: Role(count, settings.gpu_share.get(name, 0.0), max(1, round(cores[name] / count)))
        for name, count in counts.items()
    }


def _on_gpus(work: Mapping[str, float], gpus: int, settings: Settings) -> dict[str, Role]:
    # Shares are powers of two, which fill GPUs without gaps when the largest are placed first.
    def starting_at(share: float) -> dict[str, Role]:
        return {
            name: Role(settings.replicas.get(name, 1), settings.gpu_share.get(name, share))
            for name in work
        }

    share = _LARGEST_STARTING_SHARE
    while _gpus_needed(starting_at(share)) > gpus and share > 1 / 16:
        share /= 2
    roles = starting_at(share)

    def grown(name: str) -> Role | None:
        role = roles[name]
        if role.gpu_share < 1 and name not in settings.gpu_share:
            return Role(role.replicas, 2 * role.gpu_share)
        if role.gpu_share and name not in settings.replicas:
            return Role(role.replicas + 1, role.gpu_share)
        return None

    while options := {
        name: role
        for name in work
        if (role := grown(name)) and _gpus_needed({**roles, name: role}) <= gpus
    }:
        slowest = max(options, key=lambda name: work[name] / roles[name].gpus)
        roles[slowest] = options[slowest]
    return roles


def _gpus_needed(roles: Mapping[str, Role]) -> int:
    """No actor can span two GPUs, so shares are packed, largest first."""
    loads: list[float] = []
    for role in sorted(roles.values(), key=lambda role: -role.gpu_share):
        for _ in range(role.replicas if role.gpu_share else 0):
            fits = (at for at, load in enumerate(loads) if load + role.gpu_share <= 1 + 1e-9)
            at = next(fits, len(loads))
            loads[at : at + 1] = [math.fsum([*loads[at : at + 1], role.gpu_share])]
    return len(loads)


def _check_fit(roles: Mapping[str, Role], cpus: int, gpus: int) -> None:
    actors = sum(role.replicas for role in roles.values())
    if actors > _MOST_ACTORS_PER_CPU * cpus:
        raise InputError(f"the plan does not fit: {actors} actors are too many for {cpus} CPUs")
    if (needed := _gpus_needed(roles)) > gpus:
        asked = [f"{name} {r.replicas} x {r.gpu_share:g}" for name, r in roles.items() if r.gpus]
        raise InputError(
            f"the plan does not fit: it needs {needed} GPUs ({', '.join(asked)}), "
            f"and {gpus} can be used"
        )
