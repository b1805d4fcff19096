"""Score a challenge set with other metrics, to see whether an attack transfers."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from ga_mt.api.scoring import score
from ga_mt.formats.aces import score_columns
from ga_mt.settings import Settings

ALL = "all"


def score_pairs(
    rows: Sequence[dict[str, str]], languages: str, metrics: Sequence[str], settings: Settings
) -> list[dict[str, Any]]:
    """The rows, with two more columns for each metric."""
    texts = [row[side] for row in rows for side in ("good-translation", "incorrect-translation")]
    twice = [row for row in rows for _ in range(2)]
    scores = score(
        texts,
        languages,
        metrics,
        sources=[row["source"] for row in twice],
        references=[[row["reference"]] for row in twice],
        settings=settings,
    )
    scored: list[dict[str, Any]] = [dict(row) for row in rows]
    for name, found in scores.items():
        for row, good, bad in zip(scored, found.segments[::2], found.segments[1::2], strict=True):
            row |= score_columns(name, good, bad, higher_is_better=found.higher_is_better)
    return scored


def accuracy_by_kind(rows: Sequence[dict[str, Any]], metric: str) -> dict[str, dict[str, float]]:
    """How often the metric prefers the good translation. A tie counts against it, as in ACES."""
    pairs: Counter[str] = Counter()
    right: Counter[str] = Counter()
    for row in rows:
        for kind in {row["phenomena"], ALL}:
            pairs[kind] += 1
            right[kind] += row[f"{metric}-good"] > row[f"{metric}-bad"]
    return {
        kind: {"pairs": count, "accuracy": right[kind] / count, "tau": 2 * right[kind] / count - 1}
        for kind, count in sorted(pairs.items(), key=lambda item: (item[0] == ALL, item[0]))
    }
