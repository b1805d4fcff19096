"""The paired bootstrap (Koehn, 2004)."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ga_mt.metrics.base import Scores

RESAMPLES = 1000
FEWEST_FOR_SIGNIFICANCE = 10


def paired_bootstrap(rows: Scores, gain: Callable[[Scores], float]) -> dict[str, Any]:
    """`gain` turns the column sums of a resample of segments into a difference between systems.

    Gives the observed gain, its 95% interval, and a two-sided p for there being none.
    """
    random, count = np.random.default_rng(0), len(rows)
    draws = (
        np.bincount(random.integers(count, size=count), minlength=count) for _ in range(RESAMPLES)
    )
    gains = np.array([gain(times @ rows) for times in draws])
    one_side = min((gains <= 0).sum(), (gains >= 0).sum())
    return {
        "segments": count,
        "gain": gain(rows.sum(axis=0)),
        "interval": np.percentile(gains, [2.5, 97.5]).tolist(),
        "p": min(1.0, 2 * float(one_side + 1) / (RESAMPLES + 1)),
    }


def paired_mean(gains: Scores) -> dict[str, Any]:
    """Test the mean of a gain that each segment has."""
    return paired_bootstrap(gains[:, None], lambda total: float(total[0]) / len(gains))


def paired_gain(before: Scores, after: Scores, score: Callable[[Scores], float]) -> dict[str, Any]:
    """Test two systems. Each has a row for each segment, and `score` reads the column sums."""
    width = before.shape[1]
    return paired_bootstrap(
        np.hstack([before, after]), lambda totals: score(totals[width:]) - score(totals[:width])
    )
