"""The small COMET models that the experiments use in place of the published ones."""

from pathlib import Path

from ga_mt import load_settings
from ga_mt.languages import LanguagePair
from ga_mt.metrics.base import Metric
from ga_mt.metrics.registry import load_metric, parse_metric
from ga_mt.model_loader import ModelLoader


def small_model(work: Path, name: str) -> str:
    if not (work / name).is_dir():
        raise SystemExit(f"first run: python -m metrics.train_small_comet --data DATA --out {work}")
    return str(work / name)


def load(name: str, **options: object) -> Metric:
    loader = ModelLoader(LanguagePair.parse("en-de"), load_settings("consensus", None, **options))
    return load_metric(parse_metric(name, loader.settings, loader.languages), loader)
