"""Plug-ins in our process: a function itself, one in a file or module, or an entry point."""

import contextlib
import hashlib
import importlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from ga_mt.errors import InputError, PluginError, first_line
from ga_mt.metrics.plugins.adapter import PluginMetric, Sample, read_traits, within
from ga_mt.user_metrics import FunctionName

ENTRY_POINT_GROUP = "ga_mt.metrics"


def installed_plugins() -> dict[str, EntryPoint]:
    return {point.name.lower(): point for point in entry_points(group=ENTRY_POINT_GROUP)}


def find_source(target: str) -> Path | None:
    """Check that `FILE.py:NAME` or `MODULE:NAME` exists, and return the file that holds it."""
    place, _, attribute = target.rpartition(":")
    if not place or not attribute:
        raise InputError(f"metric python:{target}: write python:FILE.py:NAME or python:MODULE:NAME")
    if place.endswith(".py"):
        if not Path(place).is_file():
            raise InputError(f"metric python:{target}: there is no file {place}")
        return Path(place)
    try:
        found = importlib.util.find_spec(place)
    except (ImportError, ValueError):
        found = None
    if found is None:
        raise InputError(f"metric python:{target}: there is no module {place} on Python's path")
    return Path(found.origin) if found.origin and found.has_location else None


def hash_function(function: Callable[..., Any]) -> str:
    """Of its source code, so that a run is not resumed with an edited metric."""
    defined = (
        function if inspect.isroutine(function) or inspect.isclass(function) else type(function)
    )
    try:
        source = inspect.getsource(defined)
    except (OSError, TypeError):
        source = defined.__qualname__  # It was typed at a prompt, which keeps no source.
    return hashlib.sha256(source.encode()).hexdigest()[:40]


def _import(target: str) -> Any:
    place, _, attribute = target.rpartition(":")
    if not place.endswith(".py"):
        return getattr(importlib.import_module(place), attribute)
    sys.path.append(str(Path(place).resolve().parent))  # So that it can import its neighbours.
    spec = importlib.util.spec_from_file_location(f"ga_mt_plugin_{Path(place).stem}", place)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return getattr(module, attribute)


def load_python_plugin(name: str, family: str, argument: str, timeout: float) -> PluginMetric:
    def guarded(doing: str, work: Callable[[], Any]) -> Any:
        try:
            # Standard output may be carrying the results.
            with contextlib.redirect_stdout(sys.stderr):
                return within(timeout, name, work)
        except PluginError:
            raise
        except (Exception, SystemExit) as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{Path(frame.filename).name}, line {frame.lineno}"
            raise PluginError(
                f"metric {name} crashed {doing}: {first_line(error)} ({place})"
            ) from error

    def load() -> Any:
        plugin: Any
        model: list[str] = []
        if isinstance(name, FunctionName):
            plugin = name.function
        elif family == "python":
            plugin = _import(argument)
        else:
            plugin, model = installed_plugins()[family].load(), [argument] if argument else []
        if isinstance(plugin, type):
            return plugin(*model)
        if model:
            raise TypeError("it is a function, so it takes no model")
        return plugin

    plugin = guarded("while loading", load)
    keys = ("higher_is_better", "scale", "needs", "signature")
    traits = read_traits(name, {key: getattr(plugin, key, None) for key in keys})

    def call(samples: list[Sample]) -> Any:
        return guarded("while scoring", lambda: plugin(samples))

    return PluginMetric(name, traits, call)
