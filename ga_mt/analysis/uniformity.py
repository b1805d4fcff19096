"""The parts of uniformity that need the whole run: GV, and source-to-output correlation."""

import statistics
from collections.abc import Iterable, Iterator
from typing import Any

from ga_mt.information.uniformity import MEASURES, difference, global_variance
from ga_mt.segment import Result

_SIDES = ("source", "output")


def mean_surprisals(results: Iterable[Result]) -> dict[str, float]:
    """Bits per word over the whole run, for each side that has any."""
    bits, words = dict.fromkeys(_SIDES, 0.0), dict.fromkeys(_SIDES, 0)
    for result in results:
        for side in _SIDES if result.uniformity else ():
            bits[side] += sum(result.uniformity[side]["bits"])
            words[side] += len(result.uniformity[side]["bits"])
    return {side: bits[side] / words[side] for side in _SIDES if words[side]}


def with_global_variance(results: Iterable[Result], means: dict[str, float]) -> Iterator[Result]:
    for result in results:
        if sides := result.uniformity:
            for side in _SIDES:
                sides[side]["measures"]["gv"] = global_variance(
                    sides[side]["bits"], means.get(side)
                )
            sides["difference"] = difference(*(sides[side]["measures"] for side in _SIDES))
        yield result


def summarise_uniformity(results: Iterable[Result]) -> dict[str, Any]:
    pairs: dict[str, list[tuple[float, float]]] = {name: [] for name in MEASURES}
    for result in results:
        for name in MEASURES if result.uniformity else ():
            source, output = (result.uniformity[side]["measures"][name] for side in _SIDES)
            if source is not None and output is not None:
                pairs[name].append((source, output))
    return {name: _compare(*zip(*found, strict=True)) for name, found in pairs.items() if found}


def _compare(source: tuple[float, ...], output: tuple[float, ...]) -> dict[str, float | None]:
    try:
        correlation = statistics.correlation(source, output)
    except statistics.StatisticsError:
        correlation = None
    return {
        "source": statistics.fmean(source),
        "output": statistics.fmean(output),
        "correlation": correlation,
    }
