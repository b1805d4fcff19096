"""How closely translations follow their source's uniformity, and whether machines do so more."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ga_mt.analysis.significance import FEWEST_FOR_SIGNIFICANCE
from ga_mt.information.uniformity import MEASURES, Measures
from ga_mt.metrics.base import Scores

_FIGURES = ("correlation", "gap", "standardised_gap")
_FEWEST_DOCUMENTS = 5
_MOST_GROUPS = 50


def closeness(values: Scores) -> dict[str, Scores]:
    """The first row is a source's measure by segment. Give the figures of each other row."""
    # Each row is standardised by its own mean and deviation. A constant row becomes NaN.
    deviation = np.where(np.ptp(values, axis=1) > 0, values.std(axis=1), np.nan)
    scores = (values - values.mean(axis=1)[:, None]) / deviation[:, None]
    return {
        "correlation": (scores[1:] * scores[0]).mean(axis=1),
        "gap": np.abs(values[1:] - values[0]).mean(axis=1),
        "standardised_gap": np.abs(scores[1:] - scores[0]).mean(axis=1),
    }


def gaps(source: Sequence[float] | Scores, other: Sequence[float] | Scores) -> dict[str, Any]:
    """The `closeness` of two texts, on the segments that both have a value for."""
    values = np.array([source, other], dtype=float)
    values = values[:, ~np.isnan(values).any(axis=0)]
    found = closeness(values).items() if values.size else ()
    known = {name: float(figure) for name, [figure] in found if np.isfinite(figure)}
    return {name: known.get(name) for name in _FIGURES}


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
    parts = [closeness(values[:, groups != group]) for group in range(count)]
    tests = {
        name: _jackknife(np.array([figures, *(part[name] for part in parts)]), machines)
        for name, figures in closeness(values).items()
    }
    return {"n": len(units), "groups": count, **tests}


def _jackknife(figures: Scores, machines: int) -> dict[str, Any] | None:
    """The rows after the first each leave out a group. With as few groups as a test set has
    documents, Student's t on these keeps its level, which the percentile bootstrap does not."""
    from scipy.stats import t

    ours, theirs = (side.mean(axis=1) for side in np.hsplit(figures, [machines]))
    (difference, *left_out), freedom = (ours - theirs).tolist(), len(figures) - 2
    if np.isnan(error := np.sqrt(freedom * np.var(left_out))):
        return None
    interval = (difference + t.ppf([0.025, 0.975], freedom) * error).tolist()
    # The floor keeps rounding from passing for a difference between texts that measure alike.
    p = 2 * float(t.sf(abs(difference) / max(error, 1e-9), freedom))
    means = {"machines": float(ours[0]), "people": float(theirs[0])}
    return means | {"difference": difference, "interval": interval, "p": p}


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
        for figure in _FIGURES
        if (test := (found["measures"][name] or {}).get(figure))
    ]
