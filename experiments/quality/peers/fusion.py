"""Span fusion in the manner of QE-fusion (Vernikos and Popescu-Belis, 2024), under our fitness.

Arguments: BEAM OUTPUT SYSTEM... It prints how many texts it scored.
"""

import sys
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from experiments.quality.peers.pools import combine
from ga_mt import load_settings
from ga_mt.languages import LanguagePair
from ga_mt.metrics.base import Scorer
from ga_mt.metrics.registry import load_string_metric
from ga_mt.segment import ScoringContext
from ga_mt.text.words import differences, split_words

LANGUAGES = LanguagePair.parse("en-de")
FITNESS = load_settings("consensus").fitness


def fuse(pool: Sequence[str], scorer: Scorer, width: int) -> tuple[str, int]:
    """Go through the best candidate's divergent spans from left to right, with a beam."""
    scores: dict[str, float] = {}

    def score(texts: Sequence[str]) -> None:
        new = [text for text in dict.fromkeys(texts) if text not in scores]
        scores.update(zip(new, scorer(new), strict=True))

    score(pool)
    base = split_words(max(pool, key=scores.__getitem__))
    options: dict[tuple[int, int], list[str]] = defaultdict(list)
    for other in map(split_words, dict.fromkeys(pool)):
        for span in differences(base, other):
            options[span.start, span.end].append("".join(other[span.other_start : span.other_end]))
    # Each text, with what has been written of it so far, and where in the base the rest starts.
    beam = {"".join(base): ("", 0)}
    for (start, end), phrases in sorted(options.items()):
        for written, done in list(beam.values()):
            for phrase in phrases if done <= start else ():
                head = written + "".join(base[done:start]) + phrase
                beam.setdefault(head + "".join(base[end:]), (head, end))
        score(list(beam))
        beam = dict(sorted(beam.items(), key=lambda item: -scores[item[0]])[:width])
    return next(iter(beam)), len(scores)


def fitness_for(pool: Sequence[str]) -> Scorer:
    context = ScoringContext.pseudo("", pool)
    terms = [(load_string_metric(name, LANGUAGES).bind(context), w) for name, w in FITNESS.items()]
    return lambda texts: np.sum([weight * scorer(texts) for scorer, weight in terms], axis=0)


def main(width: str, *paths: str) -> None:
    counts = []

    def choose(pool: list[str]) -> str:
        text, evaluations = fuse(pool, fitness_for(pool), int(width))
        counts.append(evaluations)
        return text

    combine(paths, choose)
    print(sum(counts))


if __name__ == "__main__":
    main(*sys.argv[1:])
