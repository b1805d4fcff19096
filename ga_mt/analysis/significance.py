"""The paired bootstrap (Koehn, 2004)."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ga_mt.metrics.base import Scores

RESAMPLES = 1000
FEWEST_FOR_SIGNIFICANCE = 10
SACREBLEU_SEED = 12345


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


def sacrebleu_p_values(
    systems: Mapping[str, Scores], baseline: str, score: Callable[[Scores], float]
) -> dict[str, float]:
    """Test each system against the baseline as `sacrebleu --paired-bs` does, with the same draws.

    sacrebleu gives its smallest p to a system that never differs from the baseline. Here it gets 1.
    """
    random, count = np.random.default_rng(SACREBLEU_SEED), len(systems[baseline])
    rows = np.array(list(systems.values()), dtype=float)
    draws = (np.bincount(random.choice(count, count), minlength=count) for _ in range(RESAMPLES))
    scores = np.array([list(map(score, times @ rows)) for times in (np.ones(count), *draws)])
    gaps = abs(scores - scores[:, [list(systems).index(baseline)]])
    beyond = (gaps[1:] - gaps[1:].mean(axis=0) > gaps[0]).sum(axis=0)
    p = np.where(gaps.any(axis=0), (beyond + 1) / (RESAMPLES + 1), 1.0)
    return {name: float(own) for name, own in zip(systems, p, strict=True) if name != baseline}


def paired_mean(gains: Scores) -> dict[str, Any]:
    """Test the mean of a gain that each segment has."""
    return paired_bootstrap(gains[:, None], lambda total: float(total[0]) / len(gains))


def paired_gain(before: Scores, after: Scores, score: Callable[[Scores], float]) -> dict[str, Any]:
    """Test two systems. Each has a row for each segment, and `score` reads the column sums."""
    width = before.shape[1]
    return paired_bootstrap(
        np.hstack([before, after]), lambda totals: score(totals[width:]) - score(totals[:width])
    )


def is_testable(test: Mapping[str, Any]) -> bool:
    return bool(test["segments"] >= FEWEST_FOR_SIGNIFICANCE)


def direction(test: Mapping[str, Any]) -> int:
    """1 for a gain and -1 for a loss, if its interval excludes zero; and otherwise 0."""
    low, high = test["interval"]
    return int(low > 0) - int(high < 0) if is_testable(test) else 0


def comparison(name: str, test: Mapping[str, Any], baseline: str = "reranking") -> str:
    low, high = test["interval"]
    found = f"95% interval {low:+.3g} to {high:+.3g}, p = {test['p']:.3f}"
    doubt = found if is_testable(test) else "too few segments to test it"
    return f"{name}: {test['gain']:+.3g} over {baseline} ({doubt})."
