"""A genetic-algorithm decoder for machine translation.

The names in `__all__` are the public API; every submodule is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ga_mt.errors import GaMtError, InputError, ModelError
from ga_mt.metrics.plugins.declaration import metric
from ga_mt.segment import Candidate, Result
from ga_mt.version import VERSION as __version__

if TYPE_CHECKING:
    from ga_mt.api.attacking import Attack, attack
    from ga_mt.api.scoring import Score, score
    from ga_mt.api.translation import Translation, translate
    from ga_mt.settings import Settings, load_settings

__all__ = [
    "Attack",
    "Candidate",
    "GaMtError",
    "InputError",
    "ModelError",
    "Result",
    "Score",
    "Settings",
    "Translation",
    "__version__",
    "attack",
    "load_settings",
    "metric",
    "score",
    "translate",
]

# Imported on first use, which keeps `ga-mt --help` quick.
_HOMES = {
    "Attack": "api.attacking",
    "attack": "api.attacking",
    "Score": "api.scoring",
    "score": "api.scoring",
    "Translation": "api.translation",
    "translate": "api.translation",
    "Settings": "settings",
    "load_settings": "settings",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ga_mt' has no attribute {name!r}")
    return getattr(import_module(f"ga_mt.{_HOMES[name]}"), name)
