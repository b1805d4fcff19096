"""How a Python plug-in says what it is."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Plugin = TypeVar("Plugin")


def metric(
    *, higher_is_better: bool, scale: float, needs: Sequence[str]
) -> Callable[[Plugin], Plugin]:
    """Declare a function or class as a metric. `needs` holds "source", "reference", or neither."""

    def declare(plugin: Plugin) -> Plugin:
        declared = {"higher_is_better": higher_is_better, "scale": scale, "needs": needs}
        for name, value in declared.items():
            setattr(plugin, name, value)
        return plugin

    return declare
