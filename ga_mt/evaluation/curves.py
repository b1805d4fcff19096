"""Mean scores by generation, as in the paper's Figure 9."""

from collections.abc import Iterable, Sequence

import numpy as np


def mean_curve(curves: Iterable[Sequence[float]]) -> list[float]:
    """A search that has stopped keeps its last value."""
    total, count = np.zeros(1), 0
    for curve in filter(None, curves):
        length = max(len(total), len(curve))
        total = np.pad(total, (0, length - len(total)), "edge") if length > len(total) else total
        total[: len(curve)] += curve
        total[len(curve) :] += curve[-1]
        count += 1
    means: list[float] = (total / count).tolist() if count else []
    return means


def parting_generation(
    fitness: Sequence[float], held_out: Sequence[float], tie: float
) -> int | None:
    """The held-out curve's peak, if it has since lost a third of its rise while the fitness went
    on rising."""
    peak = len(held_out) - 1 - int(np.argmax(held_out[::-1]))
    has_fallen = held_out[peak] - held_out[-1] > max(tie, (held_out[peak] - held_out[0]) / 3)
    return peak if has_fallen and fitness[-1] > fitness[min(peak, len(fitness) - 1)] else None
