"""A segment's pseudo-references and their weights."""

import math
import random
from collections.abc import Sequence

from ga_mt.errors import InputError
from ga_mt.segment import Candidate, Segment, Task
from ga_mt.settings import Settings


def check_probabilities(tasks: Sequence[Task], settings: Settings) -> None:
    for task in tasks if settings.probability_weights else ():
        if task.pseudo_references or any(c.logprob is None for c in task.candidates):
            raise InputError(
                f"segment {task.index + 1}: probability weights need the candidates as "
                "pseudo-references, each with a log-probability from a model or an n-best list"
            )


def pseudo_references(
    source: str, offered: Sequence[str], candidates: Sequence[Candidate], settings: Settings
) -> Segment:
    if given := [text for text in offered if text.strip()]:
        return Segment.pooled(source, given)
    if not settings.probability_weights:
        return Segment.pooled(source, [candidate.text for candidate in candidates])
    # Each distinct text counts once, or a likely one would be weighted twice over.
    logprobs = {candidate.text: candidate.logprob or 0.0 for candidate in reversed(candidates)}
    best = max(logprobs.values())
    weights = [math.exp(logprob - best) for logprob in logprobs.values()]
    return Segment.pooled(source, list(logprobs), weights)


def capped(segment: Segment, limit: int | None, seed: int) -> Segment:
    """The heaviest pseudo-references. Ties are drawn by lot, so no system is favoured."""
    if limit is None or segment.weights is None or len(segment.references) <= limit:
        return segment
    pairs = list(zip(segment.references, segment.weights, strict=True))
    random.Random(seed).shuffle(pairs)
    texts, weights = zip(*sorted(pairs, key=lambda pair: -pair[1])[:limit], strict=True)
    return Segment.pooled(segment.source, texts, weights)
