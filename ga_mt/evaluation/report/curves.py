"""Scores against generation, in the form that the page draws."""

from collections.abc import Sequence

from ga_mt.evaluation.report.scales import Scale


def steps(curve: Sequence[float]) -> list[tuple[int, float]]:
    """The ends and the changes only, since a long search is flat nearly everywhere."""
    return [
        (generation, value)
        for generation, value in enumerate(curve)
        if generation in (0, len(curve) - 1) or value != curve[generation - 1]
    ]


def parting_generation(curve: Sequence[float], scale: Scale) -> int | None:
    """The last generation with the best held-out score, if the search went on to a worse one."""
    if not curve:
        return None
    best = max(curve) if scale.higher_is_better else min(curve)
    if scale.gain(best, curve[-1]) >= 0:
        return None
    return max(at for at, value in enumerate(curve) if scale.gain(best, value) == 0)
