"""How a Python function becomes a metric, and stands where a metric's name would."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

Plugin = TypeVar("Plugin")
NameOrFunction = str | Callable[..., Any]


def metric(
    *, higher_is_better: bool, scale: float, needs: Sequence[str]
) -> Callable[[Plugin], Plugin]:
    """Declare a function or class as a metric. It can then be given in place of a metric's name.

    The function takes a list of samples and returns a score for each. A sample is a dict with a
    "translation", and with a "source" and a "reference" if the metric needs them.

    Args:
        higher_is_better: Whether a better translation gets a higher score.
        scale: The width of the scores' usual range, such as 1 or 100.
        needs: "source", "reference", both or neither.
    """

    def declare(plugin: Plugin) -> Plugin:
        declared = {"higher_is_better": higher_is_better, "scale": scale, "needs": needs}
        for name, value in declared.items():
            setattr(plugin, name, value)
        return plugin

    return declare


class FunctionName(str):
    """A name that carries its function, so that settings stay text and still reach Ray's actors."""

    function: Callable[..., Any]


def metric_name(given: NameOrFunction) -> str:
    if isinstance(given, str):
        return given
    if not callable(given):
        raise ValueError("a metric is a name, or a function marked with @ga_mt.metric")
    name = FunctionName(getattr(given, "__name__", type(given).__name__))
    name.function = given
    return name
