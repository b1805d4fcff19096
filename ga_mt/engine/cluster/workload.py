"""A rough guess at each service's share of a segment's work, made without loading a model."""

from pathlib import Path

from ga_mt.engine.plan import Plan, ServiceSpec
from ga_mt.metrics.registry import DEFAULT_MODELS, MetricSpec
from ga_mt.models.hub import find_comet, find_transformer

_PLUGIN_BYTES = 1e9
# Decoding token by token uses the hardware far worse than encoding a whole text does.
_DECODING_SLOWDOWN = 10
_TEXTS_BEHIND_A_FLOOR = 30
_TEXTS_PER_INDIVIDUAL = 5
_HELD_OUT_TEXTS = 5


def _bytes_of(folder: Path) -> int:
    weights = ("*.safetensors", "*.bin", "checkpoints/*.ckpt")
    return max(sum(path.stat().st_size for path in folder.glob(kind)) for kind in weights)


def _bytes_per_text(spec: MetricSpec, references: int) -> float:
    if spec.family not in DEFAULT_MODELS:
        return _PLUGIN_BYTES
    if not spec.is_comet:
        return _bytes_of(find_transformer(spec.model).folder)
    import yaml

    files, checkpoint = find_comet(spec.model)
    options = yaml.load((files.folder / "hparams.yaml").read_bytes(), yaml.BaseLoader)
    is_joint = options.get("class_identifier") in ("unified_metric", "xcomet_metric")
    per_pair = is_joint and spec.family == "comet" and "ref" in options.get("input_segments", "ref")
    return checkpoint.stat().st_size * (3 * references if per_pair else 1)


def estimate_work(service: ServiceSpec, plan: Plan) -> float:
    """Bytes of weights, times the texts that pass through them."""
    settings = plan.settings
    candidates = settings.candidate_count
    searched = _TEXTS_BEHIND_A_FLOOR
    if settings.floor is None:
        searched = settings.budget or _TEXTS_PER_INDIVIDUAL * settings.population
    work = sum(
        _bytes_per_text(spec, settings.max_references or candidates) * searched
        if spec in plan.fitness
        else _bytes_per_text(spec, 1) * _HELD_OUT_TEXTS
        for spec in service.metrics
    )
    if service.sampler:
        work += (
            _bytes_of(find_transformer(service.sampler).folder) * candidates * _DECODING_SLOWDOWN
        )
    if service.language_model:
        work += _bytes_of(find_transformer(service.language_model).folder) * 2
    return work
