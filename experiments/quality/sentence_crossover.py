"""Breeding paragraphs from the best sentences, as professional raters judge it.

Rated sentences of one document are joined in fives, so that a text bred from whole sentences has
an MQM score. The stored QE scores are replayed by a plug-in: a text gets the mean score of the
rated sentences that it overlaps, by length. Mutation and `local_quotes` are off, since no rater has
seen the results. Where crossover cuts inside a rated sentence, the nearest lends its rating.
The figures are MQM errors as a share of the best system's. Constants were set on WMT23 zh-en.
"""

import re
from argparse import Namespace
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby, product
from statistics import fmean
from typing import Any

import numpy as np
from rapidfuzz import fuzz

import ga_mt
from experiments.rated_sets import RatedSet, text_key
from experiments.reporting import table, write_results

SIZE = 5
SETS = ("wmt23-zh-en", "wmt22-en-de")
Rows = Sequence[dict[str, Any]]


def paragraphs(rated: RatedSet) -> Iterator[Rows]:
    for _, own in groupby(rated.rows, key=lambda row: row["doc"]):
        rows = [row for row in own if all(c["text"].strip() for c in row["candidates"])]
        yield from (rows[at : at + SIZE] for at in range(0, len(rows) - SIZE + 1, SIZE))


def texts_of(row: dict[str, Any]) -> list[str]:
    return [text_key(candidate["text"]) for candidate in row["candidates"]]


def stored_scores(row: dict[str, Any]) -> dict[str, list[float]]:
    given = [candidate.get("quality") for candidate in row["candidates"]]
    scores: dict[str, list[float]] = row["stored"] | ({"CometKiwi": given} if all(given) else {})
    return scores


def replay(groups: Sequence[Rows], sources: Sequence[str], name: str) -> Any:
    @ga_mt.metric(higher_is_better=True, scale=1, needs=["source"])
    def estimate(samples: Sequence[dict[str, str]]) -> list[float]:
        return [score(sample["source"], sample["translation"]) for sample in samples]

    joined = [
        [" ".join(texts) for texts in zip(*map(texts_of, rows), strict=True)] for rows in groups
    ]

    @cache
    def holders(source: str) -> list[int]:
        return [at for at, whole in enumerate(sources) if source in whole]

    def longest_run(at: int, piece: str) -> tuple[float, int] | None:
        ends = [found.start() for found in re.finditer(r"(?<=[^\w,]) |$", piece)]
        for end, (system, text) in product(reversed(ends), enumerate(joined[at])):
            if end and (start := text.find(piece[:end])) >= 0:
                sizes = (len(text_key(r["candidates"][system]["text"])) + 1 for r in groups[at])
                overlaps = np.diff(np.clip(np.cumsum([0, *sizes]), start, start + end))
                own = [stored_scores(row)[name][system] for row in groups[at]]
                return float(np.average(own, weights=overlaps + 1e-9)), end
        return None

    def score(source: str, piece: str) -> float:
        for at in holders(source):
            # A bred text is read as the longest runs that some system has.
            parts, rest = [], piece
            while rest and (found := longest_run(at, rest)):
                parts.append(found)
                rest = rest[found[1] :].lstrip()
            if parts:
                return float(np.average([s for s, _ in parts], weights=[n for _, n in parts]))
        return min(min(stored_scores(row)[name]) for rows in groups for row in rows)

    estimate.__name__ = name
    return estimate


def errors(rows: Rows, output: str) -> float:
    total = 0.0
    for row in rows:
        texts, ratings = texts_of(row), row.get("human") or row["mqm"]
        found = max(
            texts, key=lambda t: (100 if t in output else fuzz.partial_ratio(t, output), len(t))
        )
        total -= fmean(rating for text, rating in zip(texts, ratings, strict=True) if text == found)
    return total


def compare(rated: RatedSet) -> list[list[Any]]:
    groups = list(paragraphs(rated))
    gap = "" if rated.languages.startswith("zh") else " "
    sources = [gap.join(row["source"].strip() for row in rows) for rows in groups]
    systems = [candidate["system"] for candidate in groups[0][0]["candidates"]]
    pools = [
        list(map(ga_mt.Candidate, map(" ".join, zip(*map(texts_of, rows), strict=True)), systems))
        for rows in groups
    ]
    best = -np.sum([row.get("human") or row["mqm"] for rows in groups for row in rows], 0).max()

    def share(**options: Any) -> float:
        settings = ga_mt.Settings(
            mutation_rate=0, local_quotes=False, generations=1, health_check=False, **options
        )
        run = ga_mt.translate(sources, rated.languages, candidates=pools, settings=settings)
        return float(sum(map(errors, groups, run.outputs)) / best)

    metrics = {name: [replay(groups, sources, name)] for name in stored_scores(groups[0][0])}
    strongest = [name for name in metrics if name == "CometKiwi-XXL" or "MetricX" in name]
    trusts = metrics | {" + ".join(strongest): [metrics[n][0] for n in strongest], "none": []}
    rows: list[list[Any]] = [
        [name, share(trust=trust, crossover="none"), share(trust=trust)]
        for name, trust in trusts.items()
    ]
    means = (fmean(row[column] for row in rows[: len(metrics)]) for column in (1, 2))
    rows.insert(len(metrics), ["**mean of the single models**", *means])
    return [
        [f"{rated.name}, {len(groups)} paragraphs", *row, f"{row[2] / row[1] - 1:+.1%}"]
        for row in rows
    ]


def measure(arguments: Namespace) -> None:
    sets = {rated.name: rated for rated in RatedSet.all_in(arguments.data)}
    rows = [row for name in SETS for row in compare(sets[name])]
    headers = ["set", "trust", "crossover off", "sentence crossover", "change"]
    write_results(__file__, __doc__, table(headers, rows, 3))
