"""Refuse given quality scores that are missing, on different scales, or upside down."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from statistics import fmean, median

import numpy as np

from ga_mt.errors import InputError
from ga_mt.formats.contents import Locate
from ga_mt.segment import Segment

WORST_ERROR_SCORE = 25
"""The scales of MetricX and MQM end here."""
_MOST_SEGMENTS, _MOST_COMPARED = 500, 20


def check_given_scores(segments: Sequence[Segment], sign: int, locate: Locate) -> None:
    scores = defaultdict(list)
    for segment in segments:
        for candidate in (c for c in segment.candidates if c.text.strip()):
            if not (isinstance(own := candidate.quality, int | float) and math.isfinite(own)):
                raise InputError(
                    f"segment {segment.index + 1}: --trust given needs a number as each "
                    "candidate's quality"
                )
            scores[candidate.origin].append(own)
    pairs = sorted({*_far_apart(scores, sign), *_unequal_for_one_text(segments)})
    if pairs:
        counts = Counter(name for pair in pairs for name in pair)
        odd = max(counts, key=lambda name: (counts[name], abs(median(scores[name]))))
        other = next(name for pair in pairs if odd in pair for name in pair if name != odd)
        raise InputError(
            f"{locate(odd, None)}: its quality scores, around {median(scores[odd]):.3g}, are on "
            f"another scale than those of {locate(other, None)}, around "
            f"{median(scores[other]):.3g}; score every system with one metric, on one scale"
        )


def _far_apart(scores: Mapping[str, Sequence[float]], sign: int) -> Iterator[tuple[str, str]]:
    """Yield pairs of systems whose scores cannot be on one scale. The direction matters: a poor
    system can have 20 errors where a good one has 0.5, or 3 points where a good one has 90."""
    # Of two scores in the middle, the smaller is taken, since the other may be an outlier.
    usual = {name: sign * sorted(own, key=abs)[(len(own) - 1) // 2] for name, own in scores.items()}
    large_ones = {n: score for n, score in usual.items() if abs(score) > 2 and len(scores[n]) > 1}
    for small, own in scores.items():
        size = abs(usual[small])
        is_fraction = 0 < size < 1 and sum(abs(score) > 1.5 for score in own) <= len(own) / 20
        for large, score in large_ones.items():
            if is_fraction:
                is_far = not -WORST_ERROR_SCORE <= score <= 2
            else:
                is_far = not -WORST_ERROR_SCORE <= score <= 100 and abs(score) > 20 * size > 0
            if is_far:
                yield small, large


def _unequal_for_one_text(segments: Sequence[Segment]) -> Iterator[tuple[str, str]]:
    """Yield pairs of systems of which one nearly always scores far more for the very same text."""
    gaps = defaultdict(list)
    for segment in segments:
        by_text: defaultdict[str, dict[str, float]] = defaultdict(dict)
        for candidate in segment.candidates:
            if candidate.text.strip():
                by_text[candidate.text][candidate.origin] = candidate.quality or 0.0
        for scores in by_text.values():
            for (first, a), (second, b) in combinations(sorted(scores.items())[:_MOST_COMPARED], 2):
                is_far = abs(a - b) > max(1, abs(a) / 2, abs(b) / 2)
                gaps[first, second].append(math.copysign(is_far, a - b))
    return (pair for pair, own in gaps.items() if len(own) >= 5 and abs(fmean(own)) >= 0.7)


def check_direction(segments: Sequence[Segment], sign: int) -> None:
    """Right scores favour the candidates that agree with the others, or are indifferent to that."""
    origins, pairs = [], []
    for segment in segments[:: math.ceil(len(segments) / _MOST_SEGMENTS) or 1]:
        own = [c for c in segment.candidates if c.text.strip()][:_MOST_COMPARED]
        scores = np.clip([sign * (c.quality or 0.0) for c in own], -1e9, 1e9)
        if len(own) > 2 and np.ptp(scores):
            agreement = np.array(_agreement([c.text for c in own]))
            origins += [c.origin for c in own]
            # Standard scores keep a number such as -999 from deciding.
            standard = (scores - scores.mean()) / scores.std()
            pairs.append(np.column_stack([standard, agreement - agreement.mean()]))
    if not pairs:
        return
    table, systems = np.vstack(pairs), np.array(origins)
    # The best system may well be the one that differs, so each system's means are taken off.
    for system in set(origins):
        table[systems == system] -= table[systems == system].mean(axis=0)
    if table.std(axis=0).min() < 1e-6:
        return
    correlation = np.corrcoef(table.T)[0, 1]
    # With few systems, real scores can be a little below 0, and chance adds to that.
    if correlation < -0.4 * len(pairs) / len(table) - 3 / math.sqrt(len(table) - len(pairs)):
        better, flag = ("lower", "given:lower") if sign > 0 else ("higher", "given")
        raise InputError(
            "the quality scores are upside down: they favour the candidates that the others "
            f"disagree with (correlation {correlation:.2f}); if {better} scores are better, give "
            f"--trust {flag}, or else --no-health-check"
        )


def _agreement(texts: Sequence[str]) -> list[float]:
    """Each text's mean F2 score of character trigrams against the texts, much as in chrF."""
    joined = ["".join(text.split()) for text in texts]
    grams = [{text[at : at + 3] for at in range(max(1, len(text) - 2))} for text in joined]
    return [fmean(5 * len(a & b) / (len(a) + 4 * len(b)) for b in grams) for a in grams]
