"""A genetic-algorithm decoder for machine translation.

The names in `__all__` are the public API; every submodule is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ga_mt.errors import GaMtError, InputError, ModelError
from ga_mt.models.cache import free_models
from ga_mt.plugins import crossover, metric, mutation
from ga_mt.segment import Candidate, Generation, Result
from ga_mt.version import VERSION as __version__

if TYPE_CHECKING:
    from ga_mt.analysis.paper_table import Table
    from ga_mt.analysis.systems import ComparedScore, Score
    from ga_mt.api.attacks import Attack, Challenge, attack, challenge
    from ga_mt.api.exporting import export
    from ga_mt.api.information import Surprisal, compare, surprisal
    from ga_mt.api.reviewing import Review, review
    from ga_mt.api.runs import merge, report
    from ga_mt.api.sampling import Entropy, entropy, sample
    from ga_mt.api.scoring import score, score_systems, table
    from ga_mt.api.training import train
    from ga_mt.api.translation import Translation, fetch, translate
    from ga_mt.api.tuning import tune
    from ga_mt.settings import Settings
    from ga_mt.settings.loading import load_settings
    from ga_mt.tuning.outcome import Tuning

__all__ = [
    "Attack",
    "Candidate",
    "Challenge",
    "ComparedScore",
    "Entropy",
    "GaMtError",
    "Generation",
    "InputError",
    "ModelError",
    "Result",
    "Review",
    "Score",
    "Settings",
    "Surprisal",
    "Table",
    "Translation",
    "Tuning",
    "__version__",
    "attack",
    "challenge",
    "compare",
    "crossover",
    "entropy",
    "export",
    "fetch",
    "free_models",
    "load_settings",
    "merge",
    "metric",
    "mutation",
    "report",
    "review",
    "sample",
    "score",
    "score_systems",
    "surprisal",
    "table",
    "train",
    "translate",
    "tune",
]

# Imported on first use, which keeps `ga-mt --help` quick.
_MODULES = {
    "api.attacks": ("Attack", "Challenge", "attack", "challenge"),
    "api.exporting": ("export",),
    "api.information": ("Surprisal", "compare", "surprisal"),
    "api.reviewing": ("Review", "review"),
    "api.runs": ("merge", "report"),
    "api.sampling": ("Entropy", "entropy", "sample"),
    "analysis.systems": ("ComparedScore", "Score"),
    "analysis.paper_table": ("Table",),
    "api.scoring": ("score", "score_systems", "table"),
    "api.training": ("train",),
    "api.translation": ("Translation", "fetch", "translate"),
    "api.tuning": ("tune",),
    "settings": ("Settings",),
    "settings.loading": ("load_settings",),
    "tuning.outcome": ("Tuning",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"ga_mt.{module}"), name)
    raise AttributeError(f"module 'ga_mt' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
