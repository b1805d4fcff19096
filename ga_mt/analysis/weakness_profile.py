"""For each metric and kind of error: how often and by how much the error is penalised."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from tabulate import tabulate

from ga_mt.adversarial.errors import Error
from ga_mt.analysis.significance import paired_mean
from ga_mt.segment import Result
from ga_mt.settings.error_kinds import ERROR_KINDS
from ga_mt.text.words import size, split_words

_BLIND_BELOW = 1 / 3
_FEWEST_FOR_BLINDNESS = 3
_OF_LENGTH = ("dropped-sentence", "added-sentence")
_LIKE_SIZE = 0.25
_SHOWN = 5
"""Words on either side of an example's error."""


def _figures(gains: Sequence[float]) -> dict[str, Any]:
    """A penalty is in hundredths of the metric's scale."""
    from scipy.stats import binomtest

    penalties = -100 * np.array(gains)
    count = int((penalties > 0).sum())
    mean = paired_mean(penalties)
    return {
        "penalised": count / len(gains),
        "penalised_interval": list(binomtest(count, len(gains)).proportion_ci(method="wilson")),
        "penalty": mean["gain"] + 0.0,
        "penalty_interval": mean["interval"],
    }


def _change(error: Error) -> str:
    before, old, after = error.place
    old, new = (t if len(t) <= 60 else f"{t[:28]} … {t[-28:]}" for t in (old, error.new))
    change = f"[{old} → {new}]" if old else f"[ → {new}] "
    return "".join((*split_words(before)[-_SHOWN:], change, *split_words(after)[:_SHOWN])).strip()


def weakness_profile(results: Iterable[Result]) -> dict[str, dict[str, Any]]:
    rows: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        for metric, kinds in result.attack.get("profile", {}).items():
            for kind, found in kinds.items():
                rows[metric][kind].append((result.index, result.reranked, found))
    return {
        metric: {kind: _of_kind(kind, own[kind]) for kind in ERROR_KINDS if kind in own}
        for metric, own in rows.items()
    }


def _of_kind(kind: str, rows: Sequence[tuple[int, str, dict[str, Any]]]) -> dict[str, Any]:
    random, worst = (_figures([row[2][key]["gain"] for row in rows]) for key in ("random", "worst"))
    index, good, clearest = min(rows, key=lambda row: (-row[2]["worst"]["gain"], len(row[1])))
    change = _change(Error.from_record(kind, good, found := clearest["worst"]))
    return {
        "segments": len(rows),
        "random": random,
        "worst": worst,
        "blind": random["penalised"] < _BLIND_BELOW and len(rows) >= _FEWEST_FOR_BLINDNESS,
        "examples": [{"index": index, "change": change, "penalty": -100 * found["gain"] + 0.0}],
    }


def length_bias(results: Iterable[Result]) -> dict[str, dict[str, Any]]:
    """How much more each metric penalises a dropped sentence than an added one of like size."""
    gaps = defaultdict(list)
    for result in results:
        for metric, kinds in result.attack.get("profile", {}).items():
            both = [kinds[kind]["random"] for kind in _OF_LENGTH if kind in kinds]
            sizes = [abs(size(found["new"]) - size(found["old"])) for found in both]
            if both[1:] and abs(sizes[0] - sizes[1]) <= _LIKE_SIZE * max(sizes):
                gaps[metric].append(100 * (both[1]["gain"] - both[0]["gain"]))
    return {name: {"pairs": len(own), **paired_mean(np.array(own))} for name, own in gaps.items()}


def profile_rows(profile: dict[str, dict[str, Any]]) -> list[list[object]]:
    """The rows go kind by kind, so that the metrics stand next to each other."""

    def cells(found: dict[str, Any], which: str) -> list[str]:
        figures = found[which]
        (low, high), (least, most) = figures["penalised_interval"], figures["penalty_interval"]
        interval = f" ({least + 0.0:.2f} to {most + 0.0:.2f})" if found["segments"] > 1 else ""
        return [
            f"{figures['penalised']:.0%} ({100 * low:.0f}-{100 * high:.0f})",
            f"{figures['penalty']:.2f}{interval}",
        ]

    return [
        [kind, metric, found["segments"], *cells(found, "random"), *cells(found, "worst")]
        for kind in ERROR_KINDS
        for metric, kinds in profile.items()
        if (found := kinds.get(kind))
    ]


_HEADERS = ["error", "metric", "n", "random: penalised", "by", "worst: penalised", "by"]
PROFILE_LEGEND = """\
Each segment gets a random error, and the worst: the one that the metric minds least.
"By" is the mean penalty, in hundredths of the metric's scale; a negative one rewards the error.
Brackets hold 95% intervals."""


def profile_table(profile: dict[str, dict[str, Any]], target: str) -> list[str]:
    examples = [
        f"  {kind}, segment {each['index'] + 1} ({each['penalty']:.2f}): {each['change']!r}"
        for kind, found in profile.get(target, {}).items()
        for each in found["examples"]
    ]
    table = tabulate(profile_rows(profile), _HEADERS, disable_numparse=True)
    heading = f"The errors that {target} minds least, with their penalties:"
    return [table, PROFILE_LEGEND, "", heading, *examples, ""]
