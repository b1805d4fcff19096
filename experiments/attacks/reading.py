"""A blind reading of some pairs, which `instructions.md` describes to the reader."""

import random
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from experiments.labels import labels_of


class Pair(NamedTuple):
    source: str
    good: str
    incorrect: str
    kind: str


def validity(pairs: Iterable[Pair], count: int, name: str, work: Path) -> str:
    """Say how many of a random sample are valid, and what is wrong with the others."""
    generator = random.Random(0)
    sample = generator.sample(sorted(set(pairs)), count)
    sides = [generator.choice("AB") for _ in sample]
    items = []
    for pair, side in zip(sample, sides, strict=True):
        a, b = (pair.incorrect, pair.good) if side == "A" else (pair.good, pair.incorrect)
        items.append(f"Source: {pair.source}\nA: {a}\nB: {b}")
    labels = labels_of(items, Path(__file__).with_name(f"labels-{name}.tsv"), work / f"{name}.md")
    if labels is None:
        return "The pairs have not been read yet."
    faults = Counter(
        f"{pair.kind}, {'broken grammar' if label == f'{side} broken' else 'not worse'}"
        for pair, side, label in zip(sample, sides, labels, strict=True)
        if label != side
    )
    others = "; ".join(f"{fault} ({number})" for fault, number in sorted(faults.items()))
    valid = f"Of {count} {name} pairs, {count - faults.total()} are valid (model-labelled)."
    return f"{valid} The others: {others}." if faults else valid
