"""Scores against generation, in the form that the page draws."""

from collections.abc import Sequence

from ga_mt.evaluation.curves import parting_generation
from ga_mt.evaluation.report.scales import Scale
from ga_mt.evaluation.verdict import MARGIN


def steps(curve: Sequence[float]) -> list[tuple[int, float]]:
    """The ends and the changes only, since a long search is flat nearly everywhere."""
    return [
        (generation, value)
        for generation, value in enumerate(curve)
        if generation in (0, len(curve) - 1) or value != curve[generation - 1]
    ]


def parts_at(fitness: Sequence[float], held_out: Sequence[float], scale: Scale) -> int | None:
    """The verdict's rule for a whole run, applied to one segment."""
    if not fitness or not held_out:
        return None
    gains = [scale.gain(held_out[0], value) for value in held_out]
    return parting_generation(fitness, gains, MARGIN / 10)
