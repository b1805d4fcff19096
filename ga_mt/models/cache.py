"""The models that this process has loaded, so that a second call loads none again."""

import gc
import sys
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Loaded = TypeVar("Loaded")

_LOADED: dict[Hashable, Any] = {}


def load_once(key: Hashable, load: Callable[[], Loaded]) -> Loaded:
    """The key must hold all that decides the result: the model's revision, device and dtype."""
    if key not in _LOADED:
        _LOADED[key] = load()
    loaded: Loaded = _LOADED[key]
    return loaded


def free_models() -> None:
    """Give back the memory of every model and plug-in that this process has loaded.

    It takes no arguments. A later call that needs a model loads it again.
    """
    if not _LOADED:
        return
    _LOADED.clear()
    gc.collect()
    if "torch" in sys.modules:
        sys.modules["torch"].cuda.empty_cache()
