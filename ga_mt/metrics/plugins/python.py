"""Plug-ins in our process: a function itself, one in a file or module, or an entry point."""

from importlib.metadata import EntryPoint, entry_points
from typing import Any

from ga_mt.metrics.base import Sample
from ga_mt.metrics.plugins.adapter import PluginMetric, read_traits
from ga_mt.plugins import FunctionName, guarded, import_target

ENTRY_POINT_GROUP = "ga_mt.metrics"


def installed_plugins() -> dict[str, EntryPoint]:
    return {point.name.lower(): point for point in entry_points(group=ENTRY_POINT_GROUP)}


def _load(name: str, family: str, argument: str) -> Any:
    plugin: Any
    model: list[str] = []
    if isinstance(name, FunctionName):
        plugin = name.function
    elif family == "python":
        plugin = import_target(argument)
    else:
        plugin, model = installed_plugins()[family].load(), [argument] if argument else []
    if model and not isinstance(plugin, type):
        raise TypeError("it is a function, so it takes no model")
    return plugin(*model) if isinstance(plugin, type) else plugin


class PythonMetric(PluginMetric):
    def __init__(self, family: str, name: str, argument: str, timeout: float) -> None:
        self._name, self._timeout = name, timeout
        self._plugin = guarded(
            f"metric {name}", " while loading", timeout, lambda: _load(name, family, argument)
        )
        keys = ("higher_is_better", "scale", "needs", "signature")
        self.traits = read_traits(name, {key: getattr(self._plugin, key, None) for key in keys})

    def _call(self, samples: list[Sample]) -> Any:
        name = f"metric {self._name}"
        return guarded(name, " while scoring", self._timeout, lambda: self._plugin(samples))
