"""How closely translations follow their source's uniformity, and whether machines do so more."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ga_mt.analysis.significance import FEWEST_FOR_SIGNIFICANCE
from ga_mt.information.uniformity import MEASURES, Measures
from ga_mt.metrics.base import Scores

_FEWEST_DOCUMENTS = 5
_MOST_GROUPS = 50


def _standardised(values: Scores) -> Scores:
    """Standardise each row by its own mean and deviation. A constant row becomes NaN."""
    deviation = np.where(np.ptp(values, axis=1) > 0, values.std(axis=1), np.nan)
    scores: Scores = (values - values.mean(axis=1)[:, None]) / deviation[:, None]
    return scores


def closeness(values: Scores) -> dict[str, Scores]:
    """The first row is a source's measure by segment. Give the figures of each other row."""
    scores = _standardised(values)
    return {
        "correlation": (scores[1:] * scores[0]).mean(axis=1),
        "gap": np.abs(values[1:] - values[0]).mean(axis=1),
        "standardised_gap": np.abs(scores[1:] - scores[0]).mean(axis=1),
    }


def gaps(source: Sequence[float] | Scores, other: Sequence[float] | Scores) -> dict[str, Any]:
    """The mean distance between two texts' values, before and after each is standardised."""
    values = np.array([source, other], dtype=float)
    values = values[:, ~np.isnan(values).any(axis=0)]
    found = closeness(values) if values.size else {}
    return {
        name: float(found[name][0]) if found and np.isfinite(found[name][0]) else None
        for name in ("gap", "standardised_gap")
    }


def machines_against_people(
    source: Sequence[Measures],
    machines: Sequence[Sequence[Measures]],
    people: Sequence[Sequence[Measures]],
    documents: Sequence[range] = (),
) -> dict[str, Any]:
    """For each measure, test the machines' mean closeness to the source against the people's."""
    units = np.arange(len(source))
    # A document's lines resemble each other, so they are left out together where there are enough.
    if by_document := len(documents) >= _FEWEST_DOCUMENTS:
        units = np.repeat(np.arange(len(documents)), [len(lines) for lines in documents])
    tests = {}
    for name in MEASURES:
        texts = (source, *machines, *people)
        values = np.array([[row[name] for row in text] for text in texts], dtype=float)
        known = ~np.isnan(values).any(axis=0)
        tests[name] = _test(values[:, known], len(machines), units[known])
    return {"keeps_documents_whole": by_document, "measures": tests}


def _test(values: Scores, machines: int, units: Any) -> dict[str, Any] | None:
    distinct, groups = np.unique(units, return_inverse=True)
    if len(units) < FEWEST_FOR_SIGNIFICANCE or len(distinct) < _FEWEST_DOCUMENTS:
        return None
    # Neighbours are grouped, so that the time grows only linearly with the text.
    count = min(len(distinct), _MOST_GROUPS)
    groups = groups * count // len(distinct)
    whole = closeness(values)
    parts = [closeness(values[:, groups != group]) for group in range(count)]

    def means(figures: Scores) -> tuple[float, float]:
        return float(figures[:machines].mean()), float(figures[machines:].mean())

    tests = {
        name: _jackknife(*means(figures), [np.subtract(*means(part[name])) for part in parts])
        for name, figures in whole.items()
    }
    return {"n": len(units), "groups": count, **tests}


def _jackknife(machines: float, people: float, left_out: Sequence[float]) -> dict[str, Any] | None:
    """`left_out` has the difference without each group. With as few groups as a test set has
    documents, Student's t on these keeps its level, which the percentile bootstrap does not."""
    from scipy.stats import t

    difference, freedom = machines - people, len(left_out) - 1
    error = math.sqrt(freedom * np.var(left_out))
    if math.isnan(error):
        return None
    margin = float(t.ppf(0.975, freedom)) * error
    # The floor keeps rounding from passing for a difference between texts that measure alike.
    p = 2 * float(t.sf(abs(difference) / max(error, 1e-9), freedom))
    return {
        "machines": machines,
        "people": people,
        "difference": difference,
        "interval": [difference - margin, difference + margin],
        "p": p,
    }


TEST_HEADERS = ("measure", "figure", "machines", "people", "difference, 95% interval", "p")


def shown_tests(found: Mapping[str, Any], measures: Sequence[str]) -> list[list[str]]:
    """Give the rows under `TEST_HEADERS` for what `machines_against_people` found."""
    return [
        [
            *(name, figure.replace("_", " "), f"{test['machines']:.3f}", f"{test['people']:.3f}"),
            "{:+.3f} [{:+.3f}, {:+.3f}]".format(test["difference"], *test["interval"]),
            f"{test['p']:.3f}" if test["p"] >= 0.001 else "<0.001",
        ]
        for name in measures
        for figure in ("correlation", "gap", "standardised_gap")
        if (test := (found["measures"][name] or {}).get(figure))
    ]
