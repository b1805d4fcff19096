"""Plug-ins in our process: a function itself, one in a file or module, or an entry point."""

from importlib.metadata import EntryPoint, entry_points
from typing import Any

from ga_mt.metrics.base import Sample
from ga_mt.metrics.plugins.adapter import PluginMetric, read_traits
from ga_mt.plugins import FunctionName, guarded, import_target

ENTRY_POINT_GROUP = "ga_mt.metrics"


def installed_plugins() -> dict[str, EntryPoint]:
    return {point.name.lower(): point for point in entry_points(group=ENTRY_POINT_GROUP)}


def load_python_plugin(name: str, family: str, argument: str, timeout: float) -> PluginMetric:
    def load() -> Any:
        plugin: Any
        model: list[str] = []
        if isinstance(name, FunctionName):
            plugin = name.function
        elif family == "python":
            plugin = import_target(argument)
        else:
            plugin, model = installed_plugins()[family].load(), [argument] if argument else []
        if isinstance(plugin, type):
            return plugin(*model)
        if model:
            raise TypeError("it is a function, so it takes no model")
        return plugin

    plugin = guarded(f"metric {name}", " while loading", timeout, load)
    keys = ("higher_is_better", "scale", "needs", "signature")
    traits = read_traits(name, {key: getattr(plugin, key, None) for key in keys})

    def call(samples: list[Sample]) -> Any:
        return guarded(f"metric {name}", " while scoring", timeout, lambda: plugin(samples))

    return PluginMetric(name, traits, call)
