"""What a metric, or a file of scores, makes of several systems."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import numpy as np

from ga_mt.analysis.paper_table import Column
from ga_mt.analysis.significance import FEWEST_FOR_SIGNIFICANCE, paired_gain, sacrebleu_p_values
from ga_mt.errors import InputError
from ga_mt.formats.ratings import read_ratings
from ga_mt.metrics.base import Scores
from ga_mt.segment import Candidate, Segment


@dataclass(frozen=True)
class Score:
    score: float
    """For a string metric, the corpus score; for the others, the mean over segments."""
    signature: str
    segments: list[float]
    higher_is_better: bool


@dataclass(frozen=True)
class ComparedScore(Score):
    """With its `difference` from the first system's, and that difference's 95% `interval` and
    two-sided `p` from a paired bootstrap. They are None where there is nothing to test."""

    difference: float | None = None
    interval: list[float] | None = None
    p: float | None = None


@dataclass
class Measured:
    signature: str
    higher_is_better: bool
    total: Callable[[Scores], float] = lambda sums: float(sums[0] / sums[1])
    rows: dict[str, Scores] = field(default_factory=dict)
    """For each system, a row for each segment. `total` makes a score of their column sums."""
    segments: dict[str, list[float]] = field(default_factory=dict)
    unrated: Container[int] = ()

    def score(self, system: str) -> Score:
        total = self.total(self.rows[system].sum(axis=0))
        return Score(total, self.signature, self.segments[system], self.higher_is_better)

    def compared(self, system: str) -> ComparedScore:
        first, own, test = next(iter(self.rows.values())), self.rows[system], []
        if own is not first:
            paired = paired_gain(first, own, self.total)
            keys = ("gain", "interval", "p") if len(own) >= FEWEST_FOR_SIGNIFICANCE else ("gain",)
            test = [paired[key] for key in keys]
        return ComparedScore(*vars(self.score(system)).values(), *test)

    def column(self, group: str, name: str, members: Sequence[int], baseline: str) -> Column:
        """A system that lacks a score for one of these segments gets no figure."""
        members = [at for at in members if at not in self.unrated]
        part = {row: own[members] for row, own in self.rows.items()}
        part = {row: own for row, own in part.items() if members and np.isfinite(own).all()}
        scores = {row: self.total(own.sum(axis=0)) for row, own in part.items()}
        is_tested = len(members) >= FEWEST_FOR_SIGNIFICANCE and baseline in part
        p = sacrebleu_p_values(part, baseline, self.total) if is_tested else {}
        traits = self.signature, self.higher_is_better
        return Column(group, name, len(members), *traits, dict.fromkeys(self.rows) | scores, p)


def stored_scores(
    name: str, path: str | Path, systems: Mapping[str, list[str]], sources: list[str] | None
) -> tuple[str, Measured]:
    """Take the segments in which every system that the file names has a score. A score belongs to
    a text, so a system without its own takes that of the same text, or has none."""
    pools = (tuple(map(Candidate, own, systems)) for own in zip(*systems.values(), strict=True))
    segments = [Segment(at, sources[at] if sources else "", own) for at, own in enumerate(pools)]
    ratings = read_ratings(path, segments)
    rows = {system: np.full((len(segments), 2), [np.nan, 1]) for system in systems}
    for (at, given), (system, texts) in product(ratings.items(), systems.items()):
        alike = [score for other, score in given.items() if systems[other][at] == texts[at]]
        rows[system][at, 0] = given.get(system, np.mean(alike or np.nan))
    named = sorted(set[str]().union(*ratings.values()))
    if not (rated := np.isfinite([rows[system][:, 0] for system in named]).all(axis=0)).any():
        raise InputError(f"{path}: no segment has a score for all of {', '.join(named)}")
    signature = f"the mean of {Path(path).name} on {rated.sum()} segments"
    for system, own in rows.items():
        if lacking := np.isnan(own[rated]).sum():
            signature += f"; {system} has no score for {lacking} of its texts there"
    label, unrated = name.removesuffix(":lower"), set(np.flatnonzero(~rated))
    return label, Measured(signature, label == name, rows=rows, unrated=unrated)
