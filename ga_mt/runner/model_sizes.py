"""How much work and GPU memory a stage needs, guessed from its files without loading them."""

import json
from collections.abc import Sequence
from pathlib import Path

from ga_mt.errors import InputError
from ga_mt.inference.stages import Stage
from ga_mt.metrics.registry import MetricSpec
from ga_mt.models.hub import comet_options, find_comet, find_transformer
from ga_mt.settings import Settings

_PLUGIN_BYTES = 1e9
_TEXTS_BEHIND_A_FLOOR = 30
_TEXTS_PER_INDIVIDUAL = 5
_HELD_OUT_TEXTS = 5
_HEADROOM = 1.1
"""For the smallest batches."""
CONTEXT_BYTES = 5e8
"""What a process takes on a GPU before it loads anything."""


def _bytes_of(folder: Path) -> int:
    weights = ("*.safetensors", "*.bin", "checkpoints/*.ckpt")
    return max(sum(path.stat().st_size for path in folder.glob(kind)) for kind in weights)


def _bytes_per_text(spec: MetricSpec, references: int) -> float:
    if spec.is_plugin:
        return _PLUGIN_BYTES
    if not spec.is_comet:
        return _bytes_of(find_transformer(spec.model).folder)
    (_, checkpoint), options = find_comet(spec.model), comet_options(spec.model)
    is_joint = options.get("class_identifier") in ("unified_metric", "xcomet_metric")
    per_pair = is_joint and spec.family == "comet" and "ref" in options.get("input_segments", "ref")
    return checkpoint.stat().st_size * (3 * references if per_pair else 1)


def estimate_work(stage: Stage, searched: Sequence[MetricSpec], settings: Settings) -> float:
    """Bytes of weights, times the texts that pass them."""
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


def _parameters(name: str) -> float:
    folder = find_transformer(name).folder
    config = json.loads((folder / "config.json").read_bytes())
    stored = config.get("dtype") or config.get("torch_dtype") or "float32"
    return _bytes_of(folder) / (2 if "16" in stored else 4)


def estimate_memory(stage: Stage, settings: Settings) -> float:
    """In bytes. A stage's models share one network; a plug-in's and a server's are unknown."""
    counts = [_parameters(model.name) for model in stage.models if not model.is_served] + [
        find_comet(spec.model)[1].stat().st_size / 4 if spec.is_comet else _parameters(spec.model)
        for spec in stage.metrics
        if not (spec.is_plugin or spec.is_served)
    ]
    return max(counts, default=0) * (2 if "16" in settings.dtype else 4) * _HEADROOM


def too_large(needs: dict[str, float], room: str, settings: Settings) -> InputError:
    listed = ", ".join(f"{name} {size / 1e9:.1f} GB" for name, size in needs.items() if size)
    hint = "--dtype bfloat16 or " * (settings.dtype == "float32") + "a smaller model"
    return InputError(f"the plan does not fit: {listed} in {settings.dtype}, on {room}; try {hint}")


def check_one_gpu(stages: Sequence[Stage], memory: float, settings: Settings) -> None:
    needs = {stage.name: estimate_memory(stage, settings) for stage in stages}
    if sum(needs.values()) + CONTEXT_BYTES > memory:
        raise too_large(needs, f"one GPU of {memory / 1e9:.1f} GB", settings)
